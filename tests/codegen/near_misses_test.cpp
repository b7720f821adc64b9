// What the generator points out in code that would compile.
#include "generate.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

// The members start at line 2.
codegen::Derived DeriveWand(const std::string& members) {
  return codegen::Derive("struct Wand : Item { SHARDKEEP_PERSISTENT(Wand, \"Wand\");\n" + members +
                             "\n};\nusing Out = shardkeep::GenericWriter;",
                         "w.h");
}

TEST_CASE("a near miss of a hook is an error at its line") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"void Afterload() const {}", "void AfterLoad() const"},
      {"void after_load() const;", "void AfterLoad() const"},
      {"void AfterLaod() const;", "void AfterLoad() const"},
      {"void PostLoad();", "void AfterLoad() const"},
      {"void AfterLoad(World& world) const;", "void AfterLoad() const"},
      {"void Afterundo() const;", "void AfterUndo() const"},
      {"void Serialise(GenericWriter& w) const {}", "void Serialize(GenericWriter& w) const"},
      {"void serialize(Out& w) const {}", "void Serialize(GenericWriter& w) const"},
      {"void Save(GenericWriter& w) const {}", "void Serialize(GenericWriter& w) const"},
      {"void Serialize(GenericWriter& w, int v) const;", "void Serialize(GenericWriter& w) const"},
      {"void Serialize(auto& w) const { w.Write(a); }", "void Serialize(GenericWriter& w) const"},
      {"void Deserialize(GenericReader& r);", "derives one from Serialize"},
      {"void OnUpgrade(UpgradeContext&) {}", "void Upgrade(UpgradeContext& old)"},
      {"void Upgrade(UpgradeContext& old, int from);", "void Upgrade(UpgradeContext& old)"},
      {"void OnCreate();", "void OnCreated() override"},
      {"void OnDelete() {}", "void OnDeleting() override"},
      {"void OnDeleting() const {}", "void OnDeleting() override"},
      {"void OnTimer(const std::string& name);", "void OnTimer(std::string_view name) override"},
  };
  for (const auto& one : cases) {
    CAPTURE(one.first);
    const codegen::Derived derived = DeriveWand(one.first);
    REQUIRE(derived.errors.size() == 1);
    CHECK_CONTAINS(derived.errors[0], "w.h:2:6: error: Shardkeep never calls this");
    CHECK_CONTAINS(derived.errors[0], one.second);
  }
}

TEST_CASE("a game's own functions are no mistake") {
  for (const char* members : {
           "void Upgrade(int levels); void Upgrade();",
           "void AfterLoot(); void OnLoad(); void Reload();",
           "void Serialize(Packet& packet) const;",
           "template <class Archive> void serialize(Archive& archive) { archive(a); }",
           "void PostLoad() const; void AfterLoad() const { PostLoad(); }",
           "void From1(UpgradeContext&); void Upgrade(UpgradeContext& old);",
           "void From1(UpgradeContext&); void Upgrade(Old& old) { From1(old); }",
           "void AfterLoad(int pass) const; void AfterLoad() const;",
           "virtual void OnCreate(); void OnDelete() override; void OnTimer(std::string_view);",
       }) {
    CAPTURE(std::string(members));
    CHECK(DeriveWand(members).errors.empty());
  }
}

TEST_CASE("the build asks about each data member that could be saved, and about nothing else") {
  const codegen::Derived derived = DeriveWand(R"(int a = 1, b{2}, c[3]; unsigned d : 3, : 2;
      std::map<int, const char*> e = std::map<int, const char*>{}; const Mobile* f;
      enum class Kind : int { kOne, kTwo } g; struct Part { int inner; }; struct Later; Part h;
     private: [[no_unique_address]] std::function<void(int)> i = [](int) { return; };
      Wand() : a{1}, b{2} { int local; } bool operator<(const Wand&) const = default; int j;
      mutable int no1; static int no2; const int no3 = 0; SHARDKEEP_UNSAVED int no4, no5; int& no6;
      using No7 = int; friend class No8; template <class T = int> T No9(); virtual ~Wand() = 0;
      DECLARE_POOL(Wand) int k;)");
  CHECK_CONTAINS(derived.definitions,
                 R"(data_members = "a 2 b 2 c 2 d 2 e 3 f 3 g 4 h 4 i 5 j 6 k 9";)");
}

TEST_CASE("an alias counts only if it has one meaning, and #if cannot choose a namespace") {
  const std::string body = "void Serialize(Out& w) const { w.Write(a); } int a;";
  CHECK_CONTAINS(DeriveWand(body).definitions, "ShardkeepDeserialize");
  CHECK(DeriveWand(body + " struct Out {};").definitions.find("ShardkeepDeserialize") ==
        std::string::npos);
  const codegen::Derived derived = codegen::Derive(
      "#if A\nnamespace a {\n#else\nnamespace b {\n#endif\n"
      "struct S { SHARDKEEP_PERSISTENT(S, \"S\"); };\n}",
      "w.h");
  REQUIRE(derived.errors.size() == 1);
  CHECK_CONTAINS(derived.errors[0], "w.h:4:1: error: each branch of this #if opens a scope");
}

}  // namespace
}  // namespace shardkeep::test
