#include "code_writer.h"

#include <algorithm>

namespace shardkeep::codegen {
namespace {

std::string ElementName(const Statement& loop) {
  return loop.local.starts_with('[') ? "sk_element_" + std::to_string(loop.tag) : loop.local;
}

}  // namespace

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '?') quoted += '\\';
    quoted += c == '\n' || c == '\r' ? ' ' : c;
  }
  return quoted + '"';
}

void CodeWriter::Line(std::string_view code) {
  if (!code.empty()) text_.append(2 * indent_, ' ').append(code);
  text_ += '\n';
  if (next_line_ != 0)
    next_line_ += 1 + static_cast<int>(std::count(code.begin(), code.end(), '\n'));
}

void CodeWriter::LineFrom(int source_line, std::string_view code) {
  if (source_line != next_line_)
    text_ +=
        "#line " + std::to_string(source_line) + (next_line_ == 0 ? " " + quoted_path_ : "") + '\n';
  next_line_ = source_line;
  Line(code);
}

void CodeWriter::Assert(const Assertion& assertion) {
  LineFrom(assertion.line,
           "static_assert(" + assertion.test + ", " + Quote(assertion.message) + ");");
}

void CodeWriter::Open(int source_line, const std::string& code) {
  LineFrom(source_line, code.empty() ? "{" : code + " {");
  ++indent_;
}

void CodeWriter::Close(std::string_view after_brace) {
  --indent_;
  Line("}" + std::string(after_brace));
  if (after_brace.ends_with('{')) ++indent_;
}

void CodeWriter::Enter(const Place& place) {
  Line("");
  if (!place.guard.empty()) Line("#if " + place.guard);
  for (const std::string& opening : place.namespaces) Line(opening + " {");
}

void CodeWriter::Leave(const Place& place) {
  for (std::size_t i = 0; i < place.namespaces.size(); ++i) Line("}");
  if (place.guard.empty()) return;
  Line("#endif");
  next_line_ = 0;  // The compiler may have skipped the last #line.
}

std::string ElementParameter(const Statement& loop) {
  return "skd::ElementOf<" + loop.path.type + ">& " + ElementName(loop);
}

void BindElementNames(CodeWriter& out, const Statement& loop) {
  if (loop.local.starts_with('['))
    out.LineFrom(loop.line, "auto& " + loop.local + " = " + ElementName(loop) + ";");
}

}  // namespace shardkeep::codegen
