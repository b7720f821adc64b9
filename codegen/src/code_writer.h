#pragma once

#include "body.h"

namespace shardkeep::codegen {

// `text` as a C++ string literal.
std::string Quote(std::string_view text);

// Collects generated code, indented, with #line directives that point the compiler's errors at the
// statements that the code came from.
class CodeWriter {
 public:
  explicit CodeWriter(std::string_view source_path) : quoted_path_(Quote(source_path)) {}

  void Line(std::string_view code);
  void LineFrom(int source_line, std::string_view code);
  void Assert(const Assertion& assertion);

  // Open ends its line with a brace and indents; Close undoes that.
  void Open(int source_line, const std::string& code);
  void Close(std::string_view after_brace = "");

  void Enter(const Place& place);
  void Leave(const Place& place);

  [[nodiscard]] const std::string& QuotedPath() const { return quoted_path_; }
  std::string Take() { return std::move(text_); }

 private:
  std::string quoted_path_;
  std::string text_;
  std::size_t indent_ = 0;
  int next_line_ = 0;  // What the compiler takes the next line for; 0 before the first #line.
};

// Each writes the definition of one function that SHARDKEEP_PERSISTENT declares.
void EmitDeserialize(CodeWriter& out, const std::string& class_name, int line, const Body& body);
void EmitDescribe(CodeWriter& out, const std::string& class_name, int line, const Body& body);
void EmitBind(CodeWriter& out, const std::string& class_name, int line, const Body& body);

// Calls `visit` on each field and loop that belongs to one object or element, under any condition.
template <class Visit>
void ForEachMember(const std::vector<Statement>& statements, const Visit& visit) {
  for (const Statement& statement : statements) {
    const bool is_loop = statement.kind == Statement::Kind::kLoop;
    if ((is_loop || statement.kind == Statement::Kind::kField) && !statement.retired)
      visit(statement);
    if (is_loop) continue;
    ForEachMember(statement.body, visit);
    ForEachMember(statement.otherwise, visit);
  }
}

// The parameter of a lambda that takes a loop's element, and a first line that binds its names.
std::string ElementParameter(const Statement& loop);
void BindElementNames(CodeWriter& out, const Statement& loop);

}  // namespace shardkeep::codegen
