// The check after linking, and the refusals of a whole class, as an author meets them.
#include "codegen/installed_game.h"

namespace shardkeep::test {
namespace {

std::size_t Occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

constexpr std::string_view kUnlistedHeader = R"(#include <shardkeep/persist/persist.h>
  using namespace shardkeep;
  enum class Mood { kCalm, kWild };
  enum class Tide { kLow, kHigh };
  template <> inline constexpr bool shardkeep::kHasFixedNumbers<Tide> = true;
  struct Named { void Serialize(GenericWriter& w) const { w.Write(name); } std::string name; };
  struct Saved { virtual void Serialize(GenericWriter&) const = 0; };
  class Shy { void AfterLoad() const {} };
  class Coy { void Upgrade(UpgradeContext&) {} };
  struct Levelled { void Upgrade(int) {} };
  struct Model { int id = 0; };
  template <> struct shardkeep::Converter<Model> {
    static int ToSaved(const Model& model) { return model.id; }
    static Model FromSaved(int) { throw DamageError("main has not read the models"); }
  };
  #define SAVE(...) void Serialize(GenericWriter& w) const { __VA_ARGS__; })";

// One class to a line, from line 2 on.
constexpr std::string_view kDoubtfulGame = R"(#include "unlisted.h"
struct A { SHARDKEEP_PERSISTENT(A, "A"); void Serialize(GenericWriter& w) const { if (w.Version(20260101) > 20260101) w.Write(x); } int x = 0; };
struct B { SHARDKEEP_PERSISTENT(B, "B"); void Serialize(GenericWriter& w) const { if (w.Version(2) == 1) w.Write(x); } int x = 0; };
struct C : Entity, Named { SHARDKEEP_PERSISTENT(C, "C"); void Serialize(GenericWriter&) const {} };
struct D { SHARDKEEP_PERSISTENT(D, "D"); void Serialize(GenericWriter& w) const { w.Write(x); } std::vector<Mood> x; };
struct E : Entity, Shy { SHARDKEEP_PERSISTENT(E, "E"); };
struct F { SHARDKEEP_PERSISTENT(F, "F"); void Serialize(GenericWriter& w) const { if (w.Flag(on)) w.Write(x); if (w.Flag(x == 0)) return; } SHARDKEEP_UNSAVED bool on = Once(); int x = 1; static bool Once() { static bool first = true; return std::exchange(first, false); } };
struct G { SHARDKEEP_PERSISTENT(G, "G"); int forgotten = 0; };
struct H { SHARDKEEP_PERSISTENT(H, "H"); H() { std::abort(); } };
struct I : Coy { SHARDKEEP_PERSISTENT(I, "I"); };
struct J { SHARDKEEP_PERSISTENT(J, "J"); void Serialize(GenericWriter& w) const { w.Write(x); } Model x; };
struct K { SHARDKEEP_PERSISTENT(K, "K"); void Serialize(GenericWriter& w) const { if (w.Flag(x > 0 && this->on)) w.Write(x); } SHARDKEEP_UNSAVED bool on = false; int x = 0; };
namespace rules { inline bool is_winter = false; } struct L { SHARDKEEP_PERSISTENT(L, "L"); void Serialize(GenericWriter& w) const { if (w.Flag(rules::is_winter)) w.Write(x); } int x = 0; };
struct M { SHARDKEEP_PERSISTENT(M, "M"); void Serialize(GenericWriter& w) const { w.Write(level); if (level != 5000) w.Write(x); } int level = 0, x = 20; };
struct N { SHARDKEEP_PERSISTENT(N, "N"); void Serialize(GenericWriter& w) const { w.Write(lit); if (w.Flag(lit)) w.Write(x); } bool lit = true; std::string x = "new"; };
struct Lamp { bool lit = true; unsigned oil : 4 = 9; }; struct O { SHARDKEEP_PERSISTENT(O, "O"); void Serialize(GenericWriter& w) const { for (const Lamp& e : w.Each(x)) { w.Write(e.lit); if (e.lit) w.Write(e.oil); } } std::vector<Lamp> x; };
const int kLeast = 0; enum Size { kSmall, kLarge };
struct Sound { SHARDKEEP_PERSISTENT(Sound, "Sound"); void Serialize(GenericWriter& w) const { if (w.Flag(x != kLeast)) w.Write(x); w.Write(size); if (w.Flag(size == kLarge && (unsigned)x > std::max<unsigned>(1, sizeof(Size)))) w.Write(y); } int x = 20; Size size = kSmall; int y = 0; };
struct Heir : Sound { SHARDKEEP_PERSISTENT(Heir, "Heir"); void Serialize(GenericWriter& w) const { Sound::Serialize(w); if (w.Flag(static_cast<Size>(x) == Size::kLarge)) w.Write(z); } int z = 0; };
enum class Coins : int {};
#define Odd_Export
class Odd_Export URL { public: enum Kind { kWeb }; };
struct Fine : Saved, Levelled { SHARDKEEP_PERSISTENT(Fine, "Fine"); void Serialize(GenericWriter& w) const; void Upgrade(UpgradeContext&) {} Tide tide{}; Coins coins{}; std::byte byte{}; int old = 0; };
void Fine::Serialize(GenericWriter& w) const { if (w.Version(1) < 1) w.Write(old); w.Write(tide); w.Write(coins); w.Write(byte); }
int main() {})";

TEST_CASE("mistakes that lose data are errors at their lines, with no option set") {
  const InstalledGame game(R"(
    foreach(name lenient strict)
      add_executable(${name} main.cpp)
      target_link_libraries(${name} PRIVATE shardkeep::persist)
    endforeach()
    shardkeep_generate(lenient NO_LOCK)
    shardkeep_generate(strict STRICT))");
  game.Write("unlisted.h", std::string(kUnlistedHeader));
  game.Write("main.cpp", std::string(kDoubtfulGame));
  const Ran lenient = game.Build("lenient");
  const Ran strict = game.Build("strict");
  CHECK((lenient.status != 0 && strict.status != 0));
  const std::vector<std::pair<std::string, std::string>> doubts = {
      {"2", "A is at version 20260101, which never reaches this write of x\n  Raise the number"},
      {"3", "B is at version 2, which never reaches this write of x\n  If it is still"},
      {"4", "the Serialize of Named never runs when a C is saved"},
      {"5", "the names of the enum in x of D are unknown"},
      {"6", "the AfterLoad that E inherits never runs"},
      {"7", "this w.Flag of F tests on, which is not saved"},
      {"7", "F: saving, loading and saving again gives other bytes"},
      {"8", "forgotten of G is neither written nor marked"},
      {"10", "the Upgrade that I inherits never runs"},
      {"12", "this w.Flag of K tests on, which is not saved"},
      {"13", "this w.Flag of L tests rules::is_winter, which is not saved"},
      {"14", "M: when a condition skips x, it loads as zero or empty"},
      {"15", "N: when a condition skips x"},
      {"16", "O: when a condition skips oil"}};
  for (const auto& [line, cause] : doubts) {
    const std::string place = "main.cpp:" + line;
    CHECK_CONTAINS(lenient.out, std::string(place).append(": error: ").append(cause));
    CHECK_CONTAINS(strict.out, std::string(place).append(": error: ").append(cause));
  }
  CHECK_CONTAINS(strict.out, "main.cpp:9: error: H was not fully round-tripped");
  CHECK_CONTAINS(lenient.out, "main.cpp:9: note: H was not fully round-tripped: its code crashed");
  CHECK_CONTAINS(lenient.out, "main.cpp:11: note: J was not fully round-tripped: main has not");
  CHECK_MESSAGE(Occurrences(lenient.out, ": error: ") == doubts.size(), lenient.out);
  CHECK_MESSAGE(Occurrences(strict.out, ": error: ") == doubts.size() + 2, strict.out);
}

TEST_CASE("a class that would save and then not load fails the build, even with no lock") {
  const InstalledGame game(
      "add_executable(game main.cpp)\ntarget_link_libraries(game PRIVATE shardkeep::persist)\n"
      "shardkeep_generate(game NO_LOCK)\n");
  game.Write("unlisted.h", std::string(kUnlistedHeader) + R"(
    #include <set>
    #include <unordered_set>
    struct Pair { int a = 0, b = 0; };
    template <> struct shardkeep::Converter<Pair> {
      static constexpr const char* kName = "Pair";
      static void Write(GenericWriter& w, const Pair& p) { w.Write(p.a); w.Write(p.b); }
      static void Read(GenericReader& r, Pair& p) { r.Read(p.a); }
    };
    struct ByName { bool operator()(Ref<Entity> a, Ref<Entity> b) const { return a && b && a->TypeName() < b->TypeName(); } };
    struct Hash { std::size_t operator()(Ref<Entity> a) const noexcept { return a->TypeName().size(); } };)");
  game.Write("main.cpp", R"(#include "unlisted.h"
struct A { SHARDKEEP_PERSISTENT(A, "A"); void Serialize(GenericWriter& w) const { w.Write(x); } Pair x; };
struct B : Entity { SHARDKEEP_PERSISTENT(B, "B"); void Serialize(GenericWriter& w) const { w.Write(x); } std::unordered_set<Ref<Entity>, Hash> x; };
struct C : Entity { SHARDKEEP_PERSISTENT(C, "C"); void Serialize(GenericWriter& w) const { w.Write(y); w.Write(x); } std::set<bool> y; std::optional<std::set<Ref<Entity>, ByName>> x; };
int main() {})");
  const Ran built = game.Build();
  CHECK(built.status != 0);
  CHECK_CONTAINS(built.out, "main.cpp:2: error: A: what it saves cannot be loaded");
  CHECK_CONTAINS(built.out, "main.cpp:3: error: B: a comparator, a hash or a Converter follows");
  CHECK_CONTAINS(built.out, "main.cpp:4: error: C: a comparator, a hash or a Converter follows");
}

TEST_CASE("a class of a shape that cannot be saved gets one sentence, at its own line") {
  const TempDir dir;
  WriteFile(dir / "unlisted.h", kUnlistedHeader);
  WriteFile(dir / "a.h", R"(#include "unlisted.h"
struct L { SHARDKEEP_PERSISTENT(L, "L"); void Serialize(GenericWriter&) const {} }; struct R { SHARDKEEP_PERSISTENT(R, "R"); };
struct A : L, R { SHARDKEEP_PERSISTENT(A, "A"); void Serialize(GenericWriter& w) const { L::Serialize(w); } };
struct B : virtual Entity { SHARDKEEP_PERSISTENT(B, "B"); };
struct C { SHARDKEEP_PERSISTENT(C, "C"); SAVE(w.Write(x)) int x = 0; };
struct D : Named { SHARDKEEP_PERSISTENT(D, "D"); };)");
  Output({"shardkeep-codegen", dir / "a.h", "-o", dir / "out.cpp"});
  const std::string includes = "-I" SHARDKEEP_SOURCE "/persist/include";
  const std::string errors =
      Run({SHARDKEEP_COMPILER, "-std=c++20", "-fsyntax-only", includes, dir / "out.cpp"}).err;
  CHECK_CONTAINS(errors, "A has two persistent bases");
  CHECK_CONTAINS(errors, "B must derive from Entity publicly, once, and not virtually");
  CHECK_CONTAINS(errors, "the generator cannot see the Serialize of C");
  CHECK_CONTAINS(errors, "D inherits a Serialize from a class that has no SHARDKEEP_PERSISTENT");
  CHECK_MESSAGE(Occurrences(errors, "error: ") == 4, errors);
  CHECK_MESSAGE(Occurrences(errors, "/detail/") == 0, errors);
}

}  // namespace
}  // namespace shardkeep::test
