// Everything that w.Write takes, and the agreement of the generated reader with the schema decoder.
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <shardkeep/persist/database.h>

#include <deque>
#include <random>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "record/codec.h"
#include "record/value_file.h"
#include "record/value_text.h"
#include "support/testing.h"

namespace shardkeep::test {

struct Foreign {
  float x = 0;
  double y = 0;
};
struct Opaque {
  std::string secret;
};
struct Celsius {
  int degrees = 0;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Foreign> {
  static constexpr auto kFields =
      std::tuple(Field("x", &test::Foreign::x), Field("y", &test::Foreign::y));
};
template <>
struct shardkeep::Converter<shardkeep::test::Opaque> {
  static constexpr const char* kName = "Opaque";
  static void Write(GenericWriter& w, const test::Opaque& value) { w.Write(value.secret); }
  static void Read(GenericReader& r, test::Opaque& value) { r.Read(value.secret); }
};
template <>
struct shardkeep::Converter<shardkeep::test::Celsius> {
  static int ToSaved(const test::Celsius& value) { return value.degrees; }
  static test::Celsius FromSaved(int degrees) { return {degrees}; }
};

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Shape {
  SHARDKEEP_PERSISTENT(Shape, "Shape");
  Shape() = default;
  Shape(Shape&&) = default;
  virtual ~Shape() = default;
  virtual void Serialize(GenericWriter& w) const { w.Write(inner); }
  [[nodiscard]] virtual int Corners() const = 0;
  Owned<Shape> inner;
};

struct Polygon final : Shape {
  SHARDKEEP_PERSISTENT(Polygon, "Polygon");
  explicit Polygon(int count = 3) : corners(count) {}
  void Serialize(GenericWriter& w) const override {
    Shape::Serialize(w);
    w.Write(corners);
  }
  [[nodiscard]] int Corners() const override { return corners; }
  int corners;
};

class Everything {
  SHARDKEEP_PERSISTENT(Everything, "Everything");
  enum class Mood : std::int16_t { kGlum = -1, kGlad = 7 };  // NOLINT(*-enum-size): wide on purpose

 public:
  void Serialize(GenericWriter& w) const {
    w.Write(small);
    w.Write(mood_);
    w.Write(text);
    w.Write(bytes);
    w.Write(times);
    w.Write(place);
    w.Write(choice);
    w.Write(grid);
    w.Write(bits);
    w.Write(flags);
    w.Write(queue);
    w.Write(names);
    w.Write(shapes);
    w.Write(foreign);
    w.WriteSecret(opaque);
    w.Write(warmth);
  }

  std::pair<std::int8_t, std::uint8_t> small{};
  std::string text;
  std::vector<std::byte> bytes;
  std::tuple<std::chrono::seconds, WorldTime, WallTime> times;
  Point3D place;
  std::vector<std::variant<std::monostate, int, std::optional<std::string>>> choice;
  std::uint16_t grid[2][2] = {};
  std::bitset<3> bits;
  std::vector<bool> flags;
  std::deque<std::array<int, 2>> queue;
  std::unordered_map<std::string, std::unordered_set<int>> names;
  std::map<int, Owned<Shape>> shapes;
  Foreign foreign;
  Opaque opaque;
  Celsius warmth;

 private:
  Mood mood_ = Mood::kGlum;
};

// Every kind of condition, on members that the property test fills at random.
struct Branchy {
  SHARDKEEP_PERSISTENT(Branchy, "Branchy");
  static constexpr std::uint32_t kMask = 0x30;

  void Serialize(GenericWriter& w) const {
    w.Write(kind);
    w.Write(this->bits);
    const bool noted = w.Flag(!note.empty());
    if ((bits & kMask) != 0 && !(kind < -2)) {
      w.Write(a);
    } else if (static_cast<std::uint8_t>(kind) > 200 or (bits >> 7 & 1U)) {
      w.WriteUnless(b, 5);
    }
    switch (kind) {
      case 1:
      case 2:
        w.Write(c);
        if (c > 0) break;
        [[fallthrough]];
      default:
        if (noted) w.Write(note);
        break;
      case 3:
        return;
    }
    for (const auto& [key, values] : w.Each(groups)) {
      w.Write(key);
      if (key < 0) continue;
      for (const int value : w.Each(values)) w.Write(value);
    }
  }

  std::int8_t kind = 0;
  std::uint32_t bits = 0;
  int a = 11;
  int b = 12;
  int c = 13;
  std::string note = "unset";
  std::map<int, std::vector<int>> groups;
};

// Only plain fields, flags and loops, with references in each kind of place.
struct Linked {
  SHARDKEEP_PERSISTENT(Linked, "Linked");

  void Serialize(GenericWriter& w) const {
    w.WriteUnless(number, 3);
    if (w.Flag(number > 0)) {
      w.Write(link);
    } else {
      w.Write(links);
    }
    for (const auto& [key, target] : w.Each(by_key)) {
      w.WriteUnless(key, 0);
      if (w.Flag(target.IsSet())) w.Write(target);
    }
    w.Write(choice);
  }

  int number = 0;
  Ref<Entity> link;
  std::vector<Ref<Entity>> links;
  std::vector<std::pair<int, Ref<Entity>>> by_key;
  std::variant<int, Ref<Entity>> choice;
};

// Whether a skim of the fields that `mask` picks finds what a whole decode does, and whether a copy
// and a join give the same bytes back.
bool CodecAgreesWithItself(const std::vector<std::byte>& bytes, std::uint32_t mask) {
  const detail::ValueFile file = detail::ParseValueFile(bytes);
  const detail::Codec codec(file.layouts);
  const detail::Value whole = codec.Decode(file.record);
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < whole.items.size(); ++i) {
    if ((mask >> i & 1U) != 0) wanted.push_back(i);
  }
  detail::Value skimmed;
  std::array<std::vector<detail::Link>, 2> links;
  codec.Skim(detail::Decoder(file.record), wanted, skimmed, links.data());
  codec.AppendLinks(detail::Decoder(file.record), links[1]);
  const auto is_same_field = [&](std::size_t i) {
    return ValueText(whole.items[i], {}) == ValueText(skimmed.items[i], {});
  };
  const auto is_same_link = [](const auto& a, const auto& b) {
    return a.field == b.field && a.id == b.id;
  };
  return std::ranges::all_of(wanted, is_same_field) &&
         std::ranges::equal(links[0], links[1], is_same_link) &&
         codec.Rewritten(file.record, {}) == detail::AsText(file.record) &&
         codec.Join(codec.Split(file.record)) == detail::AsText(file.record);
}

// Whether splitting two values side by side gives each cell that differs, and each that `mask`
// picks, as splitting them one by one does; and no others that differ.
bool ComparesAsItSplits(const std::vector<std::byte>& one, const std::vector<std::byte>& other,
                        std::uint32_t mask) {
  const std::array files = {detail::ParseValueFile(one), detail::ParseValueFile(other)};
  const detail::Codec codec(files[0].layouts);
  const std::array whole = {codec.Split(files[0].record), codec.Split(files[1].record)};
  std::vector<std::size_t> wanted;
  for (std::size_t cell = 0; cell < whole[0].cells.size(); ++cell) {
    if ((mask >> cell & 1U) != 0) wanted.push_back(cell);
  }
  std::array split = {whole[1], whole[0]};  // Nothing of what they had may stay.
  codec.SplitToCompare(files[0].record, files[1].record, wanted, split[0], split[1]);
  for (std::size_t cell = 0; cell < whole[0].cells.size(); ++cell) {
    const bool is_needed = (mask >> cell & 1U) != 0 || whole[0].cells[cell] != whole[1].cells[cell];
    const bool is_right = is_needed ? split[0].cells[cell] == whole[0].cells[cell] &&
                                          split[1].cells[cell] == whole[1].cells[cell]
                                    : split[0].cells[cell] == split[1].cells[cell];
    if (!is_right) return false;
  }
  return true;
}

template <class Property>
void CheckProperty(const Property& property) {
  rc::detail::TestParams params;
  params.seed = 20'260'301;
  params.maxSuccess = Scaled(200, 20'000);
  rc::detail::TestListenerAdapter silent;
  std::ostringstream report;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), params, silent);
  rc::detail::printResultMessage(result, report);
  CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), report.str());
}

TEST_CASE("every kind of value comes back, and shows by field from the schema alone") {
  Everything value;
  value.small = {-128, 255};
  value.text = "Zoë\n\xFF";
  value.bytes = {std::byte{0}, std::byte{0xAB}};
  value.times = {90s, WorldTime(5ms), WallTime(-1ms)};
  value.place = {INT32_MIN, INT32_MAX, -1};
  value.choice = {std::monostate(), 4, std::optional<std::string>("x")};
  value.grid[1][0] = 65535;
  value.bits = 0b101;
  value.flags = {true, false};
  value.queue = {{1, 2}};
  value.names = {{"b", {3, 1, 2}}, {"a", {}}};
  value.shapes[1] = MakeOwned<Polygon>(6);
  value.shapes[2] = nullptr;
  value.foreign = {0.1F, std::numeric_limits<double>::infinity()};
  value.opaque.secret = "hunter2";
  value.warmth.degrees = -40;
  const std::vector<std::byte> bytes = ToBytes(value);
  CHECK(
      ToJson(bytes) ==
      R"({"small":[-128,255],"mood":"kGlum","text":"Zoë\u000a\ufffd","bytes":"00ab","times":[90,5,-1],)"
      R"("place":{"x":-2147483648,"y":2147483647,"z":-1},"choice":[[],4,"x"],"grid":[[0,0],[65535,0]],"bits":[1,0,1],)"
      R"("flags":[true,false],"queue":[[1,2]],"names":[["a",[]],["b",[1,2,3]]],)"
      R"("shapes":[[1,{"$type":"Polygon","inner":null,"corners":6}],[2,null]],"foreign":{"x":0.1,"y":"Infinity"},)"
      R"("opaque":"<secret>","warmth":-40})");
  const auto loaded = FromBytes<Everything>(bytes);
  CHECK(loaded.shapes.at(1)->Corners() == 6);
  CHECK(loaded.opaque.secret == "hunter2");
  CHECK((ToBytes(loaded) == bytes));
  for (const std::uint32_t mask : {0U, 0x5555U, 0xAAAAU}) CHECK(CodecAgreesWithItself(bytes, mask));
}

TEST_CASE("the skimmer finds the fields and references that the walker does") {
  CheckProperty([](int number, const std::vector<std::uint8_t>& serials, std::uint8_t mask) {
    Linked value;
    value.number = number % 5;
    for (const std::uint8_t serial : serials) {
      detail::Access::State(value.link).id = {Serial{serial % 4U}, serial};
      value.links.push_back(value.link);
      value.by_key.emplace_back(serial % 3, value.link);
      value.choice = value.link;
    }
    RC_ASSERT(CodecAgreesWithItself(ToBytes(value), mask));
  });
}

TEST_CASE("numbers are bit-exact, and equal values give equal bytes") {
  CheckProperty([](std::uint64_t bits, const std::vector<std::int64_t>& numbers) {
    const auto shifted = bits >> (bits % 64);
    const auto value = std::tuple(shifted, std::bit_cast<double>(bits),
                                  std::bit_cast<float>(static_cast<std::uint32_t>(bits)), numbers);
    const auto loaded = FromBytes<std::remove_const_t<decltype(value)>>(ToBytes(value));
    RC_ASSERT(std::get<0>(loaded) == shifted &&
              std::bit_cast<std::uint64_t>(std::get<1>(loaded)) == bits &&
              std::get<3>(loaded) == numbers);
    RC_ASSERT((ToBytes(loaded) == ToBytes(value)) == true);
    const auto narrow =
        std::pair(static_cast<std::int32_t>(bits) >> bits % 32, static_cast<std::int16_t>(bits));
    RC_ASSERT(FromBytes<std::remove_const_t<decltype(narrow)>>(ToBytes(narrow)) == narrow);
    const std::unordered_set<std::int64_t> forwards(numbers.begin(), numbers.end());
    const std::unordered_set<std::int64_t> backwards(numbers.rbegin(), numbers.rend(), 1000);
    RC_ASSERT((ToBytes(forwards) == ToBytes(backwards)) == true);
  });
}

TEST_CASE("the schema decoder and the generated reader agree on every path") {
  CheckProperty([](std::int8_t kind, std::uint8_t bits, int c, bool noted,
                   const std::map<int, std::vector<int>>& groups) {
    const Branchy value{static_cast<std::int8_t>(kind % 6),
                        bits,
                        c + 1,
                        c % 2 == 0 ? 5 : c,
                        c,
                        noted ? "note" : "",
                        groups};
    const std::vector<std::byte> bytes = ToBytes(value);
    const auto loaded = FromBytes<Branchy>(bytes);
    RC_ASSERT((ToBytes(loaded) == bytes) == true || (noted && loaded.note.empty()));
    const std::string expected =
        R"({"kind":)" + std::to_string(loaded.kind) + R"(,"bits":)" + std::to_string(loaded.bits) +
        R"(,"a":)" + std::to_string(loaded.a) + R"(,"b":)" + std::to_string(loaded.b) + R"(,"c":)" +
        std::to_string(loaded.c) + R"(,"note":")" + loaded.note + R"(","groups":[)";
    RC_ASSERT(ToJson(bytes).starts_with(expected));
    RC_ASSERT(CodecAgreesWithItself(bytes, bits));
    RC_ASSERT(loaded.a ==
              ((bits & 0x30) != 0 && value.kind >= -2 ? value.a : 0));  // Skipped is T{}, not 11.
    RC_ASSERT(loaded.groups.size() == (value.kind == 3 ? 0 : groups.size()));
  });
}

// Changes a few members of one value again and again, and compares each state with the last.
template <class T>
void CompareVersions(const std::vector<std::function<void(T&, int)>>& changes) {
  std::mt19937 random(1);
  T value;
  for (int round = 0; round < Scaled(1500, 100'000); ++round) {
    const std::vector<std::byte> before = ToBytes(value);
    for (auto left = random() % 3; left > 0; --left)
      changes[random() % changes.size()](value, static_cast<int>(random() % 6));
    CAPTURE(round);
    REQUIRE(ComparesAsItSplits(before, ToBytes(value), random() % 2 == 0 ? 0 : 1U << round % 16));
  }
}

TEST_CASE("comparing two records side by side finds what splitting both does") {
  CompareVersions<Branchy>(
      {[](Branchy& value, int n) { value.kind = static_cast<std::int8_t>(n); },
       [](Branchy& value, int n) { value.bits = static_cast<std::uint32_t>(n) << 5U; },
       [](Branchy& value, int n) { value.a = 1 << 4 * n; },
       [](Branchy& value, int n) { value.b = n; }, [](Branchy& value, int n) { value.c = n - 2; },
       [](Branchy& value, int n) { value.note.assign(static_cast<std::size_t>(n), 'n'); },
       [](Branchy& value, int n) { value.groups[n - 2] = {n, value.a}; }});
  CompareVersions<Everything>(
      {[](Everything& value, int n) { value.small.first = static_cast<std::int8_t>(n); },
       [](Everything& value, int n) { value.text.assign(static_cast<std::size_t>(n), 't'); },
       [](Everything& value, int n) { value.place.y = 1 << 4 * n; },
       [](Everything& value, int n) { value.choice.resize(static_cast<std::size_t>(n)); },
       [](Everything& value, int n) { value.bits.flip(static_cast<std::size_t>(n % 3)); },
       [](Everything& value, int n) { value.flags.resize(3 * static_cast<std::size_t>(n), n > 2); },
       [](Everything& value, int n) { value.opaque.secret = std::to_string(n); },
       [](Everything& value, int n) { value.warmth.degrees = n; }});
}

TEST_CASE("sub-objects nest to the limit, and a deeper one is refused when writing") {
  Polygon root;
  Shape* deepest = &root;
  for (int i = 0; i < kMaxNesting; ++i) deepest = (deepest->inner = MakeOwned<Polygon>(i)).Get();
  CHECK((ToBytes(FromBytes<Polygon>(ToBytes(root))) == ToBytes(root)));
  CHECK_CONTAINS(ToJson(ToBytes(root)), "\"corners\":511");
  deepest->inner = MakeOwned<Polygon>();
  CHECK_ERROR(ToBytes(root), "deeper than the limit of 512");
}

TEST_CASE("damaged or mistyped bytes throw") {
  const std::vector<std::byte> bytes = ToBytes(Polygon(5));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::vector<std::byte> changed = bytes;
    changed[at] ^= std::byte{1};
    CHECK_THROWS_AS(FromBytes<Polygon>(changed), DamageError);
    CHECK_THROWS_AS(FromBytes<Polygon>(std::span(bytes).first(at)), DamageError);
  }
  CHECK_ERROR(FromBytes<Branchy>(bytes), "is a Polygon, not a Branchy");
  CHECK_ERROR(FromBytes<int>(ToBytes(std::string())), "is a string, not a i32");
}

TEST_CASE("the registry creates by name, and the self-test fails only the type with a fault") {
  CHECK(Registry::Linked().Create<Shape>("Polygon")->Corners() == 3);
  CHECK_ERROR(Registry::Linked().Create<Shape>("Shape"), "abstract");
  const std::vector<std::string> failures = Registry::Linked().SelfTest();
  REQUIRE(failures.size() == 1);
  CHECK_CONTAINS(failures[0], "Branchy: when a condition skips a, it loads as zero");
}

}  // namespace
}  // namespace shardkeep::test
