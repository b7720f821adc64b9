#include <array>

#include "generate.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

std::string ErrorsIn(const std::string& source) {
  std::string all;
  for (const std::string& error : codegen::Derive(source, "w.h").errors) all += error + "\n";
  return all;
}

// The statements start at line 5, column 1.
std::string Class(const std::string& statements) {
  return "struct Wand : Item {\n  SHARDKEEP_PERSISTENT(Wand, \"Wand\");\n  void "
         "Serialize(GenericWriter& w) const override {\nItem::Serialize(w);\n" +
         statements +
         "\n  }\n  int a_, b, m_a; mutable int cache_; static int count; Ref<Mobile> owner_; "
         "std::vector<int> list_;\n};\n";
}

TEST_CASE("what cannot be mirrored is refused at its line, with a way to write it") {
  const std::vector<std::array<const char*, 3>> cases = {
      {"if (IsCursed()) w.Write(a_);",
       "w.h:5:5: error: cannot mirror this condition: IsCursed() is unknown while reading",
       "if (w.Flag(IsCursed()))"},
      {"if (b > 0) w.Write(a_);",
       "5:5: error: cannot mirror this condition: b has not been written yet", "w.Flag(b > 0)"},
      {"if (w.Flag(true)) w.Write(a_);\nif (a_) return;",
       "6:5: error: cannot mirror this condition: a_ has not", "w.Flag(a_)"},
      {"if (!list_.empty()) w.Write(list_);",
       "5:6: error: cannot mirror this condition: list_.empty() is unknown",
       "w.Flag(!list_.empty())"},
      {"w.Write(a_);\nif (a_ + 1 > 2) return;",
       "6:8: error: cannot mirror this condition: it does arithmetic", "w.Flag("},
      {"if (w.Flag(a_) == w.Flag(b)) return;",
       "5:16: error: cannot mirror this condition: C++ does not fix the order",
       "keep each in a local"},
      {"w.Write(Charges());", "5:9: error: cannot mirror w.Write(Charges()): a call or a cast",
       "Converter"},
      {"w.Write(static_cast<int>(a_));",
       "5:9: error: cannot mirror w.Write(static_cast<int>(a_)): a call or a cast",
       "Write the member itself"},
      {"w.Write<long>(a_);", "5:3: error: a type given to Write is a cast", "w.Write(member_)"},
      {"w.Write(3);", "5:9: error: cannot mirror w.Write(3): it is not a member", "w.Version(N)"},
      {"w.Write(count);", "5:9: error: cannot mirror w.Write(count): it is not a member",
       "Write a member"},
      {"for (int x : list_) w.Write(x);", "5:1: error: cannot mirror a bare loop", "w.Each(list_)"},
      {"while (true) {}", "5:1: error: cannot mirror a bare loop", "w.Each("},
      {"for (int x : w.Each(list_)) { break; }", "5:31: error: cannot mirror break here",
       "Use continue"},
      {"for (int x : w.Each(list_)) w.Write(b);",
       "5:37: error: a loop can write only parts of its own element", "out of the loop"},
      {"w.Write(owner_->name);",
       "5:9: error: cannot mirror w.Write(owner_->name): it follows a Ref", "Write the Ref"},
      {"if (owner_->IsDead()) return;",
       "5:5: error: cannot mirror this condition: owner_-> follows a Ref", "Keep what you need"},
      {"++a_;", "5:1: error: Serialize cannot have a side effect", "through Edit()"},
      {"w.Flag(b = 1);", "5:10: error: Serialize cannot have a side effect", "through Edit()"},
      {"Helper(w);", "5:1: error: cannot mirror this statement", "persistent struct"},
      {"stats_.Serialize(w);", "5:1: error: cannot mirror a call of another object's Serialize",
       "w.Write(stats_);"},
      {"if (w.Flag(a_ != 1)) w.Write(a_);",
       "5:12: error: when this flag skips a_, it would load as zero", "w.WriteUnless(a_, 1);"},
      {"w.WriteUnless(a_, b);", "5:19: error: the usual value must be a constant", "w.Write"},
      {"w.Write(cache_);", "5:9: error: cache_ is mutable", "leave it out"},
      {"w.Write(a_);\nw.Write(m_a);", "6:9: error: duplicate saved name: a has been written",
       "w.Write(member, \"name\")"},
      {"w.Version(1);\nw.Version(2);", "6:1: error: a class states its version once",
       "const int version"},
      {"Item::Serialize(w);", "5:1: error: the base class's Serialize must be called once, first",
       "top of the body"},
      {"#ifdef X\nw.Write(a_);\n#endif", "6:1: error: cannot mirror a preprocessor directive",
       "every build"},
  };
  for (const auto& [statements, error, advice] : cases) {
    CHECK_CONTAINS(ErrorsIn(Class(statements)), error);
    CHECK_CONTAINS(ErrorsIn(Class(statements)), advice);
  }
}

TEST_CASE("a class that is wrongly declared is refused at its line") {
  const std::string good = Class("");
  CHECK(ErrorsIn(good) == "");
  CHECK(ErrorsIn(Class("int const version{w.Version(1)}; if (version > 0) w.Write(a_);")) == "");
  CHECK_CONTAINS(ErrorsIn(good + "class Rod : public Wand {};"),
                 "w.h:9:7: error: Rod derives from the persistent class Wand, but has no "
                 "SHARDKEEP_PERSISTENT");
  CHECK_CONTAINS(ErrorsIn(good + "struct Rod { SHARDKEEP_PERSISTENT(Rod, \"Rod\", \"Wand\"); };"),
                 "9:14: error: duplicate saved name \"Wand\"");
  CHECK_CONTAINS(ErrorsIn("struct A {\nvoid Serialize(GenericWriter&) const {} };"),
                 "2:6: error: A has a Serialize, but has not opted in");
  CHECK_CONTAINS(ErrorsIn("struct A { SHARDKEEP_PERSISTENT(B, \"B\"); };"),
                 "1:12: error: SHARDKEEP_PERSISTENT takes the class that it stands in");
  CHECK_CONTAINS(ErrorsIn("template <class T> struct A { SHARDKEEP_PERSISTENT(A, \"A\"); };"),
                 "1:31: error: a template");
  CHECK_CONTAINS(ErrorsIn("void F() { struct A { SHARDKEEP_PERSISTENT(A, \"A\"); }; }"),
                 "1:23: error: SHARDKEEP_PERSISTENT must stand in a named class");
  CHECK_CONTAINS(ErrorsIn("struct A { SHARDKEEP_PERSISTENT(A, \"A\"); void AfterLoad(); };"),
                 "1:47: error: AfterLoad must be const");
}

TEST_CASE("a byte order mark, CRLF, comments and disabled code change nothing") {
  const std::string plain = Class("w.Write(a_); /* w.Write(b); */ // }");
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : plain + "#if 0\nit's { broken\n#endif\n")
    windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  const std::string code = codegen::Derive(plain, "my dir/w.h").definitions;
  CHECK(codegen::Derive(windows, "my dir/w.h").definitions == code);
  CHECK_CONTAINS(code, "#line 3 \"my dir/w.h\"");
  CHECK_CONTAINS(code, "#line 5\n  sk_reader.Read(this->a_);\n}");
}

}  // namespace
}  // namespace shardkeep::test
