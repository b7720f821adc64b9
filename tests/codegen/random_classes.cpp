#include "codegen/random_classes.h"

#include <array>
#include <random>
#include <tuple>
#include <vector>

#include "base/concat.h"

namespace shardkeep::test {
namespace {

using detail::Concat;

struct FieldType {
  enum Kind : std::uint8_t { kOther, kNumber, kBitField, kRange };

  std::string_view declaration;  // @ stands for the member, here and below.
  std::string_view fill;
  std::string_view is_filled;
  Kind kind = kOther;
};

constexpr std::array<FieldType, 37> kFieldTypes = {{
    {"int @{}", "@ = -7", "@ == -7", FieldType::kNumber},
    {"std::uint64_t @{}", "@ = ~0ULL", "@ == ~0ULL", FieldType::kNumber},
    {"std::int8_t @{}", "@ = -128", "@ == -128", FieldType::kNumber},
    {"bool @{}", "@ = true", "@", FieldType::kNumber},
    {"float @{}", "@ = 0.25F", "@ == 0.25F", FieldType::kNumber},
    {"double @{}", "@ = -1e300", "@ == -1e300", FieldType::kNumber},
    {"Colour @{}", "@ = Colour::kBlue", "@ == Colour::kBlue", FieldType::kNumber},
    {"unsigned @ : 3 {}", "@ = 6", "@ == 6", FieldType::kBitField},
    {"Colour @ : 2 {}", "@ = Colour::kBlue", "@ == Colour::kBlue", FieldType::kBitField},
    {"std::atomic<long> @{}", "@ = 99", "@ == 99"},
    {"std::string @", R"(@ = "a\nb")", R"(@ == "a\nb")"},
    {"std::filesystem::path @", R"(@ = "a/b")", R"(@ == "a/b")"},
    {"std::vector<std::byte> @", "@.resize(3)", "@.size() == 3"},
    {"std::chrono::seconds @{}", "@ = 5s", "@ == 5s"},
    {"WorldTime @", "@ = WorldTime(5s)", "@ == WorldTime(5s)"},
    {"WallTime @", "@ = WallTime(5s)", "@ == WallTime(5s)"},
    {"Point2D @", "@ = {1, -2}", "@.y == -2"},
    {"Point3D @", "@ = {1, 2, -3}", "@.z == -3"},
    {"Ref<Entity> @", "@ = RefTo(*this)", "@.Get() == this"},
    {"Owned<Part> @", "@ = MakeOwned<Part>(); @->n = 4", "@ && @->n == 4"},
    {"Boxed<std::string> @", R"(@ = std::string("b"))", R"(@ && *@ == "b")"},
    {"std::unique_ptr<Part> @", "@ = std::make_unique<Part>(); @->n = 4", "@ && @->n == 4"},
    {"std::optional<Part> @", "@.emplace().n = 4", "@ && @->n == 4"},
    {"std::variant<int, std::string> @", R"(@ = "v")", "@.index() == 1"},
    {"std::pair<int, bool> @", "@ = {1, true}", "@.second"},
    {"std::tuple<int, Part> @", "std::get<1>(@).n = 4", "std::get<1>(@).n == 4"},
    {"std::bitset<70> @", "@.set(69)", "@.count() == 1 && @[69]"},
    {"short @[2]{}", "@[1] = 8", "@[1] == 8", FieldType::kRange},
    {"std::array<int, 3> @{}", "@[2] = 8", "@[2] == 8", FieldType::kRange},
    {"std::vector<int> @", "@ = {3, 1}", "@ == (decltype(@){3, 1})", FieldType::kRange},
    {"std::deque<int> @", "@ = {3, 1}", "@ == (decltype(@){3, 1})", FieldType::kRange},
    {"std::list<int> @", "@ = {3, 1}", "@ == (decltype(@){3, 1})", FieldType::kRange},
    {"std::multiset<int> @", "@ = {3, 3}", "@.count(3) == 2", FieldType::kRange},
    {"std::unordered_set<int> @", "@ = {3, 1}", "@ == (decltype(@){3, 1})", FieldType::kRange},
    {"std::map<int, std::set<int>> @", "@[1] = {2}", "@.size() == 1 && @.at(1).contains(2)"},
    {"std::multimap<int, int> @", "@ = {{1, 3}, {1, 2}}", "@ == (decltype(@){{1, 3}, {1, 2}})"},
    {"std::unordered_multimap<int, int> @", "@ = {{1, 3}, {1, 2}}", "@.count(1) == 2"},
}};

std::string With(std::string_view pattern, const std::string& name) {
  std::string text;
  for (const char c : pattern) text += c == '@' ? name : std::string(1, c);
  return text;
}

// The parts of one class, as source text.
struct ClassText {
  std::string name;
  std::string before;  // Declarations that it needs.
  std::string bases;
  std::string members;
  std::string writes;
  std::string fills;
  std::string checks;
  std::string after;
};

class GameWriter {
 public:
  explicit GameWriter(unsigned seed) : random_(seed), next_type_(std::size_t{seed} * 11) {}

  // Returns the name of the last class of the chain.
  std::string Family(int number, Flaw flaw) {
    const bool is_in_namespace = OneIn(3);
    if (is_in_namespace) text_ += "BEGIN_SPACE(realm)\n";
    std::string base = "Entity";
    serializer_ = "";
    const unsigned depth = (flaw == Flaw::kNone ? 1 : 2) + Below(3);
    for (unsigned layer = 0; layer < depth; ++layer) {
      const std::string name = Concat("C", number, "x", layer);
      const bool is_last = layer + 1 == depth;
      Class(name, base, is_last, is_last ? flaw : Flaw::kNone);
      base = name;
    }
    if (is_in_namespace) text_ += "END_SPACE\n";
    return is_in_namespace ? "realm::" + base : base;
  }

  [[nodiscard]] const std::string& Text() const { return text_; }

 private:
  unsigned Below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  bool OneIn(unsigned count) { return Below(count) == 0; }

  std::string WriteOf(const FieldType& type, const std::string& member) {
    std::string plain = With("w.Write(@);", member);
    const bool is_number = type.kind == FieldType::kNumber || type.kind == FieldType::kBitField;
    if (is_number && OneIn(3)) return With("w.WriteUnless(@, {});", member);
    if (type.kind == FieldType::kRange && OneIn(2))
      return With("for (const auto& e : w.Each(@)) w.Write(e);", member);
    switch (Below(6)) {
      case 0:
        return Concat("if (w.Flag(gate > 0)) ", plain);
      case 1:
        return Concat("if (gate == 2 && version >= 0) { ", plain, " }");
      case 2:
        return Concat("switch (gate) { case 1: break; case 2: default: ", plain, " }");
      default:
        return plain;
    }
  }

  // The types come in turn, so that a few dozen fields have them all.
  void AddField(ClassText& type, const std::string& member, unsigned first_version) {
    const FieldType& field = kFieldTypes[next_type_++ % kFieldTypes.size()];
    const bool is_new = OneIn(4);
    type.members += With(field.declaration, member) + ";\n";
    type.fills += With(field.fill, member) + ";\n";
    const std::string write = WriteOf(field, member);
    type.writes +=
        is_new ? Concat("if (RELEASE == 1 && version > ", first_version, ") { ", write, " }\n")
               : write + "\n";
    type.checks += Concat("EXPECT(static_cast<bool>(", With(field.is_filled, member),
                          ") == ", is_new ? "(saved_by == 1)" : "true", ");\n");
  }

  static void AddRetiredField(ClassText& type, unsigned first_version) {
    type.before += Concat("constexpr int kFirstOf", type.name, " = ", first_version, ";\n");
    type.writes +=
        Concat("if (version < kFirstOf", type.name, R"() w.Retired<int>("gone");)", "\n");
  }

  // `counter` ends up as the number of times that the hook has run.
  void AddHook(ClassText& type, const std::string& signature, const std::string& counter) {
    const std::string hook =
        Concat("void ", signature, " { ++", counter, "; } mutable int ", counter, " = 0;\n");
    switch (Below(3)) {
      case 0:
        type.members += hook;
        break;
      case 1:
        type.before += Concat("#define HOOK_", counter, " ", hook);
        type.members += Concat("HOOK_", counter, ";\n");
        break;
      default:
        type.before += Concat("struct Has_", counter, " { ", hook, "};\n");
        type.bases += Concat(", public Has_", counter);
    }
  }

  void AddHooks(ClassText& type, bool has_versions, Flaw flaw) {
    const std::string loads = "loads_" + type.name;
    if (flaw == Flaw::kMisspeltHook || OneIn(2)) {
      if (flaw == Flaw::kMisspeltHook) {
        type.members += With("void Afterload() const { ++@; } mutable int @ = 0;\n", loads);
      } else {
        AddHook(type, "AfterLoad() const", loads);
      }
      type.checks += Concat("EXPECT(", loads, " == 1);\n");
    }
    if (has_versions && OneIn(2)) {
      const std::string upgrades = "upgrades_" + type.name;
      AddHook(type, OneIn(2) ? "Upgrade(UpgradeContext&)" : "Upgrade(const Old&)", upgrades);
      type.checks += Concat("EXPECT(", upgrades, " == (saved_by < RELEASE ? 1 : 0));\n");
    }
    if (OneIn(4)) type.members += "void Upgrade(int levels) { (void)levels; }\n";
  }

  static void AddFlawedMember(ClassText& type, Flaw flaw) {
    std::string declaration = "int lost = 0;\n";
    std::string fill = "lost = 5;\n";
    std::string check = "lost == 5";
    std::string write;
    if (flaw == Flaw::kForgottenBump) {
      write = "if (version >= 9) w.Write(lost);\n";
    } else if (flaw == Flaw::kSkippedMixin) {
      type.bases += ", public Unlisted";
      declaration = "";
    } else if (flaw == Flaw::kTwoPersistentBases) {
      type.bases += ", public Part";
      std::tie(declaration, fill, check) = std::tuple("", "n = 5;\n", "n == 5");
    } else if (flaw == Flaw::kLopsidedConverter) {
      std::tie(declaration, fill, check) =
          std::tuple("Lopsided lost;\n", "lost.b = 5;\n", "lost.b == 5");
      write = "w.Write(lost);\n";
    } else if (flaw == Flaw::kSetThroughRef) {
      declaration = "std::set<Ref<Entity>, ThroughRef> lost;\n";
      fill = "for (int i : {1, 2}) lost.insert(GetDatabase().Create<Pebble>());\n";
      check = "lost.size() == 2";
      write = "w.Write(lost);\n";
    } else if (flaw != Flaw::kForgottenMember) {
      return;
    }
    type.members += declaration;
    type.fills += fill;
    type.writes += write;
    type.checks += Concat("EXPECT(", check, ");\n");
  }

  void AddSerialize(ClassText& type, unsigned version, Flaw flaw) {
    const bool calls_base = !serializer_.empty() && flaw != Flaw::kNoBaseCall;
    const std::string body = Concat("{\n", calls_base ? serializer_ + "::Serialize(w);\n" : "",
                                    "const int version = w.Version(", version,
                                    " + RELEASE);\nw.Write(gate);\n", type.writes, "}\n");
    const std::string head = Concat(flaw == Flaw::kMisspeltSerialize ? "Serialise(" : "Serialize(",
                                    OneIn(3) ? "Writer" : "GenericWriter", "& w) const ");
    if (flaw == Flaw::kSerializeFromMacro) {
      type.members += Concat("SERIALIZE(", body, ")\n");
    } else if (OneIn(3)) {
      type.members += Concat("void ", head, ";\n");
      type.after += Concat("void ", type.name, "::", head, body);
    } else {
      type.members += Concat("void ", head, body);
    }
    serializer_ = type.name;
  }

  void AddOverloads(ClassText& type) {
    if (OneIn(3)) type.members += "void Serialize(Packet&) const {}\n";
    if (OneIn(4)) type.members += "template <class A> void Serialize(A& a) const { a(1); }\n";
    if (OneIn(4)) {
      type.before += Concat("struct Sends", type.name, " { void Serialize(Packet&) const {} };\n");
      type.bases += Concat(", public Sends", type.name);
    }
  }

  void Class(const std::string& name, const std::string& base, bool is_last, Flaw flaw) {
    ClassText type;
    type.name = name;
    type.bases = OneIn(4) ? Concat("public Between<", base, ">") : "public " + base;
    // A root has fields, so that a missing base call loses something.
    const bool has_fields = flaw != Flaw::kNone || base == "Entity" || !OneIn(4);
    if (has_fields) {
      const unsigned version = Below(3);
      type.members += "int gate = 0;\n";
      type.fills += "gate = 2;\n";
      type.checks += "EXPECT(gate == 2);\n";
      for (unsigned i = Below(6); i > 0; --i) AddField(type, Concat("f", i), version);
      if (OneIn(4)) AddRetiredField(type, version);
      AddFlawedMember(type, flaw);
      AddSerialize(type, version, flaw);
    }
    AddOverloads(type);
    AddHooks(type, has_fields, flaw);
    const bool is_root = base == "Entity";
    text_ +=
        Concat(type.before, "class ", OneIn(3) ? "API(game) " : "", name,
               is_last && OneIn(2) ? " FINAL" : "", " : ", type.bases, " {\nSHARDKEEP_PERSISTENT(",
               name, ", \"", name, "\");\npublic:\n", type.members);
    text_ +=
        Concat("void Fill() {\n", is_root ? "" : base + "::Fill();\n", type.fills,
               "}\nvoid Check(int saved_by) const {\n",
               is_root ? "" : base + "::Check(saved_by);\n", type.checks, "}\n};\n", type.after);
  }

  std::mt19937 random_;
  std::size_t next_type_;
  std::string serializer_;  // The nearest class of this family that has a Serialize.
  std::string text_;
};

constexpr std::string_view kStyle = R"(#include <shardkeep/persist/database.h>
#include <atomic>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <list>
#include <set>
#include <unordered_map>
#include <unordered_set>
using namespace shardkeep;
using namespace std::chrono_literals;
typedef shardkeep::GenericWriter Writer;
using Old = UpgradeContext;
#define API(library)
#define FINAL final
#define BEGIN_SPACE(name) namespace name {
#define END_SPACE }
#define SERIALIZE(...) void Serialize(GenericWriter& w) const __VA_ARGS__
inline int faults = 0;
#define EXPECT(...) if (!(__VA_ARGS__)) faults += std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__)
struct Packet {};
template <class Base> struct Between : Base {};
struct Unlisted { void Serialize(GenericWriter& w) const { w.Write(lost); } int lost = 0; };
struct Lopsided { int a = 0, b = 0; };
template <> struct shardkeep::Converter<Lopsided> {
  static constexpr const char* kName = "Lopsided";
  static void Write(GenericWriter& w, const Lopsided& v) { w.Write(v.a); w.Write(v.b); }
  static void Read(GenericReader& r, Lopsided& v) { r.Read(v.a); }
};
struct ThroughRef { bool operator()(Ref<Entity> a, Ref<Entity> b) const { return a->Id() < b->Id(); } };
template <class... Leaves> int Play(const char* directory) {
  for (const int round : {0, 1}) {
    const int saved_by = round == 0 ? 0 : RELEASE;
    Database world;
    if (world.Open({.directory = directory}).is_new) (world.Create<Leaves>(), ...);
    else {
      int seen = 0;
      (world.ForEach<Leaves>([&](const Leaves& leaf) { leaf.Check(saved_by); ++seen; }), ...);
      EXPECT(seen == sizeof...(Leaves));
    }
    if (round == 0) (world.ForEach<Leaves>([](const Leaves& leaf) { Edit(leaf)->Fill(); }), ...);
    EXPECT(world.Close().Saved());
  }
  return faults == 0 ? 0 : 1;
}
)";

constexpr std::string_view kPreamble = R"(#include "style.h"
enum class Colour : unsigned { kRed, kGreen, kBlue };
struct Part { SHARDKEEP_PERSISTENT(Part, "Part"); void Serialize(Writer& w) const { w.Write(n); } int n = 0; };
struct Pebble : Entity { SHARDKEEP_PERSISTENT(Pebble, "Pebble"); };
)";

}  // namespace

std::string RandomGameStyle() { return std::string(kStyle); }

std::string RandomGame(unsigned seed, int families, Flaw flaw) {
  GameWriter writer(seed);
  std::vector<std::string> leaves;
  leaves.reserve(static_cast<std::size_t>(families));
  for (int i = 0; i < families; ++i)
    leaves.push_back(writer.Family(i, i == 0 ? flaw : Flaw::kNone));
  return Concat(kPreamble, writer.Text(), "int main(int, char** words) { return Play<",
                detail::Join(leaves, ", "), ">(words[1]); }\n");
}

}  // namespace shardkeep::test
