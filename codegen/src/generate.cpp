#include "generate.h"

#include <algorithm>

#include "code_writer.h"

namespace shardkeep::codegen {
namespace {

// Generated code mirrors its source, which has had its own warnings.
constexpr std::string_view kPrologue = R"(
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#endif

namespace skd = ::shardkeep::detail;
)";

void EmitRegistration(CodeWriter& out, const Source& source, const Class& type,
                      BaseCode base_code) {
  const int line = source[type.macro.value_or(0)].line;
  std::string former_names;
  for (std::size_t i = 1; i < type.saved_names.size(); ++i)
    former_names += (i > 1 ? " " : "") + type.saved_names[i];
  const auto flag = [](bool value) { return std::string(value ? "true" : "false"); };
  const std::string member = "list_its_file_in_the_target_and_call_shardkeep_generate";

  out.Enter(type.place);
  out.Open(line, "constinit skd::TypeInfo " + type.name + "::" + member + " = []");
  if (!type.serialize) {
    out.Assert({line, "skd::kInheritsKnownSerialize<ShardkeepSelf>",
                type.name + " inherits a Serialize from a class that has no SHARDKEEP_PERSISTENT: "
                            "add the macro there"});
  }
  if (type.after_load) {
    out.Assert(
        {source[*type.after_load].line, "std::is_base_of_v<::shardkeep::Entity, ShardkeepSelf>",
         "only an entity can have AfterLoad: call this from its owner's, under another name"});
  }
  out.LineFrom(line, "return skd::MakeTypeInfo<ShardkeepSelf, skd::Declares{" +
                         flag(type.serialize.has_value()) + ", " + flag(type.upgrade.has_value()) +
                         ", " + flag(type.after_load.has_value()) + "}, " +
                         flag(base_code == BaseCode::kInlined) + ">(" + Quote(type.saved_names[0]) +
                         ", " + Quote(former_names) + ", " + out.QuotedPath() + ", " +
                         std::to_string(line) + ");");
  out.Close("();");
  out.LineFrom(line,
               "const skd::Registrar " + type.name + "::shardkeep_registrar{" + member + "};");
  out.Leave(type.place);
}

void EmitEnum(CodeWriter& out, const Enum& type) {
  std::string names(type.name);
  std::string values;
  for (const std::string_view enumerator : type.enumerators) {
    names.append(" ").append(enumerator);
    values.append(",\n    ").append(type.qualified_name).append("::").append(enumerator);
  }
  const Place place{{}, type.guard};
  out.Enter(place);
  out.Line("template struct skd::EnumNames<" + Quote(names) + values + ">;");
  out.Leave(place);
}

void EmitFile(CodeWriter& out, const Source& source, const Declarations& found, BaseCode base_code,
              std::vector<Refusal>& refusals) {
  for (const Enum& type : found.enums) EmitEnum(out, type);
  for (const SerializeDefinition& definition : found.definitions) {
    try {
      const Body body = ParseBody(source, definition);
      const int line = source[definition.name_token].line;
      out.Enter(definition.place);
      EmitDeserialize(out, definition.class_name, line, body);
      EmitDescribe(out, definition.class_name, line, body);
      EmitBind(out, definition.class_name, line, body);
      out.Leave(definition.place);
    } catch (const Refusal& refusal) {
      refusals.push_back(refusal);
    }
  }
  for (const Class& type : found.classes) {
    if (type.macro) EmitRegistration(out, source, type, base_code);
  }
}

bool IsHeader(std::string_view path) {
  const std::string_view extension = path.substr(path.rfind('.') + 1);
  return extension.starts_with('h') || extension.starts_with('H');
}

}  // namespace

Derived Derive(std::string_view text, const std::string& path, BaseCode base_code) {
  Derived derived;
  derived.path = path;
  CodeWriter out(path);
  std::vector<Refusal> refusals;
  try {
    const Source source = Tokenize(text);
    const Declarations found = ScanDeclarations(source);
    refusals = CheckClasses(source, found);
    EmitFile(out, source, found, base_code, refusals);
    derived.has_classes = !found.definitions.empty() ||
                          std::any_of(found.classes.begin(), found.classes.end(),
                                      [](const Class& type) { return type.macro.has_value(); });
    derived.outer_names = found.outer_names;
    derived.included_files = source.included_files;
    derived.has_include_guard = source.has_include_guard;
    derived.has_other_directives = source.has_other_directives;
  } catch (const Refusal& refusal) {
    // A file that has nothing to do with saving may be as odd as its compiler allows.
    if (text.find(kMacro) != std::string_view::npos ||
        text.find("GenericWriter") != std::string_view::npos)
      refusals.push_back(refusal);
  }
  std::stable_sort(refusals.begin(), refusals.end(),
                   [](const Refusal& a, const Refusal& b) { return a.line < b.line; });
  for (const Refusal& refusal : refusals) {
    derived.errors.push_back(path + ":" + std::to_string(refusal.line) + ":" +
                             std::to_string(refusal.column) + ": error: " + refusal.cause + "\n  " +
                             refusal.advice);
  }
  if (refusals.empty()) derived.definitions = out.Take();
  return derived;
}

std::string TranslationUnit(const std::vector<const Derived*>& files, const std::string& anchor) {
  std::string code = "// Generated by shardkeep-codegen. Do not edit.\n";
  if (!anchor.empty())
    code += "extern \"C\" void " + anchor + "();\nextern \"C\" void " + anchor + "() {}\n";
  std::string definitions;
  bool has_classes = false;
  for (const Derived* file : files) {
    if (file->definitions.empty() && IsHeader(file->path)) continue;
    code += "#include \"" + file->path + "\"\n";
    definitions += file->definitions;
    has_classes = has_classes || file->has_classes;
  }
  if (definitions.empty()) return code;
  code += has_classes ? "#include <shardkeep/persist/detail/generated.h>\n"
                      : "#include <shardkeep/persist/detail/enum_names.h>\n";
  return code + std::string(kPrologue) + definitions + "#pragma GCC diagnostic pop\n";
}

}  // namespace shardkeep::codegen
