// Types that between them use every encoding. Files in format-1/ hold them, so their bodies and
// their values may never change.
#pragma once

#include <shardkeep/persist/persist.h>
#include <shardkeep/world/chart_state.h>
#include <shardkeep/world/quest.h>

#include <cmath>
#include <unordered_set>

namespace shardkeep::golden {

struct Pair {
  int left = 0;
  double right = 0;

  friend bool operator==(const Pair&, const Pair&) = default;
};

struct Hooked {
  std::string text;

  friend bool operator==(const Hooked&, const Hooked&) = default;
};

}  // namespace shardkeep::golden

template <>
struct shardkeep::Converter<shardkeep::golden::Pair> {
  static constexpr auto kFields =
      std::tuple(Field("left", &golden::Pair::left), Field("right", &golden::Pair::right));
};

template <>
struct shardkeep::Converter<shardkeep::golden::Hooked> {
  static constexpr const char* kName = "Hooked";
  static void Write(GenericWriter& w, const golden::Hooked& value) { w.Write(value.text); }
  static void Read(GenericReader& r, golden::Hooked& value) { r.Read(value.text); }
};

namespace shardkeep::golden {

enum class Metal : std::int16_t { kTin = -2, kGold = 300 };

// Each kind of value that can be compared; the rest are in Holder.
inline auto PlainValues() {
  using namespace std::chrono_literals;
  std::vector<std::uint64_t> widths = {0, UINT64_MAX};  // Both ends of each length of varint.
  for (unsigned bits = 7; bits <= 63; bits += 7)
    widths.insert(widths.end(), {(1ULL << bits) - 1, 1ULL << bits});
  return std::tuple(
      std::tuple(true, false, std::int8_t{-128}, std::uint8_t{255}, std::int16_t{-32768},
                 std::uint16_t{65535}, std::int32_t{INT32_MIN}, std::uint32_t{UINT32_MAX},
                 std::int64_t{INT64_MIN}, -1, 63, -65),
      widths, std::pair(0.1F, -1e300), Metal::kTin, std::string("Zoë\0\xFF", 6),
      std::vector{std::byte{0}, std::byte{0xAB}},
      std::tuple(90s, std::chrono::duration<double, std::ratio<1, 3>>(1.5), WorldTime(5ms),
                 WallTime(-1ms)),
      std::vector<std::optional<Point3D>>{std::nullopt, Point3D{1, -2, 3}},
      std::vector<std::variant<std::monostate, int, std::string>>{std::monostate(), 4, "x"},
      std::array<std::int16_t, 3>{1, -1, 300}, std::bitset<11>(0b10110000101),
      std::vector<bool>{true, false, true},
      std::map<std::string, std::set<int>>{{"a", {}}, {"b", {3, 1}}},
      std::unordered_set<int>{9, -4, 70}, Pair{7, 0.25}, Hooked{"by hand"});
}

struct Part {
  SHARDKEEP_PERSISTENT(Part, "GoldenPart");
  void Serialize(GenericWriter& w) const { w.Write(number); }

  int number = 0;
};

struct Holder {
  SHARDKEEP_PERSISTENT(Holder, "GoldenHolder");

  void Serialize(GenericWriter& w) const {
    const int version = w.Version(3);
    if (version >= 3) w.Write(part);
    w.Write(link);
    w.Write(no_link);
    w.Write(boxed);
    w.Write(steps);
    w.Write(quests);
    w.Write(chart);
    w.WriteSecret(secret);
    w.WriteUnless(usual, 5);
    w.WriteUnless(unusual, 5);
    w.Write(odd_numbers);
  }

  Part part;
  Ref<Entity> link;
  Ref<Entity> no_link;
  Boxed<Part> boxed;
  std::vector<Owned<QuestStep>> steps;
  QuestLog quests;
  SavedChart chart;
  std::string secret;
  int usual = 0;
  int unusual = 0;
  std::array<double, 3> odd_numbers{};
};

// Each kind of step and of operator. What a condition lets through is a number other than 0.
struct Choices {
  SHARDKEEP_PERSISTENT(Choices, "GoldenChoices");

  void Serialize(GenericWriter& w) const {
    w.Write(kind);
    w.Write(bits);
    w.Write(real);
    const bool noted = w.Flag(!note.empty());
    if (kind == 1 || kind <= -2) w.Write(passed[0], "p0");
    if (kind != 1 && !(kind >= 3)) w.Write(passed[1], "p1");
    if (((bits >> 4U & 3U) | (bits ^ 1U)) > 8U) w.Write(passed[2], "p2");
    if (real < 0.5) {
      w.Write(passed[3], "p3");
    } else if (static_cast<std::uint8_t>(kind) > 200 && w.Flag(passed[4] != 0)) {
      w.Write(passed[4], "p4");
    }
    switch (kind) {
      case 1:
        if (noted) w.Write(note);
        break;
      case 3:
        return;
      default:
        w.Write(passed[5], "p5");
    }
    for (const auto& [key, value] : w.Each(entries)) {
      w.Write(key);
      if (key < 0) continue;
      w.Write(value);
    }
    for (const int corner : w.Each(corners)) w.Write(corner);
  }

  friend bool operator==(const Choices&, const Choices&) = default;

  std::int8_t kind = 0;
  std::uint32_t bits = 0;
  float real = 0;
  std::string note;
  std::array<int, 6> passed{};
  std::map<int, int> entries;
  std::array<int, 2> corners{};
};

inline std::vector<Choices> EveryPath() {
  std::map<int, int> nine = {{-1, 0}};
  for (int i = 1; i <= 8; ++i) nine[i] = i * i;
  return {{1, 0x30, 0.25F, "a note", {10, 0, 12, 13, 0, 0}, nine, {1, 2}},
          {-3, 1, 0.5F, "", {20, 21, 0, 0, 24, 25}, {}, {3, 4}},
          {3, 9, 2.0F, "", {}, {}, {}}};
}

}  // namespace shardkeep::golden
