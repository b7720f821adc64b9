#include "generate.h"

#include <algorithm>
#include <span>
#include <sstream>

#include "brackets.h"
#include "class_members.h"
#include "code_writer.h"
#include "utf8_path.h"

namespace shardkeep::codegen {
namespace {

// Generated code mirrors its source, which has had its own warnings.
constexpr std::string_view kPrologue = R"(
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wnon-virtual-dtor"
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

// What only the compiler can tell about the class as a whole.
void EmitClassAssertions(CodeWriter& out, const Source& source, const Class& type, int line) {
  out.Assert({line, "skd::kHasOneBaseAtMost<ShardkeepSelf>",
              type.name + " has two persistent bases, and a class can have one: make the other a "
                          "member, and w.Write it"});
  out.Assert({line, "skd::kHasSoundBases<ShardkeepSelf> || !skd::kHasOneBaseAtMost<ShardkeepSelf>",
              type.name + " must derive from Entity publicly, once, and not virtually"});
  if (!type.serialize) {
    out.Assert({line, "!skd::kDeclaresSerialize<ShardkeepSelf>",
                "the generator cannot see the Serialize of " + type.name +
                    ": write it out with no macro, and name its parameter's type GenericWriter"});
    out.Assert({line, "skd::kInheritsKnownSerialize<ShardkeepSelf>",
                type.name + " inherits a Serialize from a class that has no SHARDKEEP_PERSISTENT: "
                            "add the macro there"});
  }
  if (type.after_load) {
    out.Assert(
        {source[*type.after_load].line, "std::is_base_of_v<::shardkeep::Entity, ShardkeepSelf>",
         "only an entity can have AfterLoad: call this from its owner's, under another name"});
  }
}

std::string Joined(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) joined.append(joined.empty() ? "" : separator).append(part);
  return joined;
}

std::string SaveableMembers(const Source& source, const Class& type) {
  std::vector<std::string> words;
  for (const std::size_t member : ListMembers(source, type).saveable) {
    words.emplace_back(source[member].text);
    words.push_back(std::to_string(source[member].line));
  }
  return Joined(words, " ");
}

void EmitRegistration(CodeWriter& out, const Source& source, const Class& type,
                      const DeriveOptions& options) {
  const int line = source[type.macro.value_or(0)].line;
  const auto flag = [](bool value) { return std::string(value ? "true" : "false"); };
  const auto set = [&](const std::string& field, const std::string& value) {
    out.LineFrom(line, "sk_type." + field + " = " + value + ";");
  };
  const std::string member = "list_its_file_in_the_target_and_call_shardkeep_generate";

  out.Enter(type.place);
  std::string bases = "skd::BaseList<" + Joined(type.plain_bases, ", ") + ">";
  if (type.name == LastName(type.name)) {  // Within the class, a member could hide a base's name.
    out.LineFrom(line, "using ShardkeepBasesOf" + type.name + " = " + bases + ";");
    bases = "ShardkeepBasesOf" + type.name;
  }
  out.Open(line, "constinit skd::TypeInfo " + type.name + "::" + member + " = []");
  EmitClassAssertions(out, source, type, line);
  out.LineFrom(line, "skd::TypeInfo sk_type;");
  set("name", Quote(type.saved_names[0]));
  set("former_names", Quote(Joined(std::span(type.saved_names).subspan(1), " ")));
  set("file", out.QuotedPath());
  set("line", std::to_string(line));
  set("data_members", Quote(SaveableMembers(source, type)));
  if (options.is_strict) set("is_strict", "true");
  std::vector<std::string> base_names;
  std::ranges::transform(type.plain_bases, std::back_inserter(base_names), Quote);
  out.LineFrom(line, "return skd::MakeTypeInfo<ShardkeepSelf, skd::Declares{" +
                         flag(type.serialize.has_value()) + ", " + flag(type.upgrade.has_value()) +
                         ", " + flag(type.after_load.has_value()) + "}, " +
                         flag(options.base_code == BaseCode::kInlined) + ">(sk_type, " + bases +
                         "(), {" + Joined(base_names, ", ") + "});");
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
  if (type.enumerators.empty()) {
    out.Line("template struct skd::EnumWithoutNames<enum " + type.qualified_name + ">;");
  } else {
    out.Line("template struct skd::EnumNames<" + Quote(names) + values + ">;");
  }
  out.Leave(place);
}

void EmitFile(CodeWriter& out, const Source& source, const Declarations& found,
              const DeriveOptions& options, std::vector<Refusal>& refusals) {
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
    if (type.macro) EmitRegistration(out, source, type, options);
  }
}

std::vector<std::string> Messages(std::vector<Refusal> refusals, const std::string& path) {
  std::ranges::stable_sort(refusals, {}, &Refusal::line);
  std::vector<std::string> messages;
  for (const Refusal& refusal : refusals) {
    std::ostringstream message;
    message << path << ':' << refusal.line << ':' << refusal.column << ": error: " << refusal.cause
            << "\n  " << refusal.advice;
    messages.push_back(message.str());
  }
  return messages;
}

bool IsHeader(std::string_view path) {
  const std::string_view extension = path.substr(path.rfind('.') + 1);
  return extension.starts_with('h') || extension.starts_with('H');
}

}  // namespace

Derived Derive(std::string_view text, const std::string& path, const DeriveOptions& options) {
  Derived derived;
  derived.path = path;
  CodeWriter out(path);
  std::vector<Refusal> refusals;
  try {
    Source source = Tokenize(text);
    Surroundings surroundings(source, AsPath(path), options.includes);
    MatchBrackets(source, surroundings);
    const Declarations found = ScanDeclarations(source, surroundings);
    refusals = CheckClasses(source, found);
    for (const Class& type : found.classes) {
      if (!type.macro) continue;
      std::ranges::move(FindNearMisses(source, type, surroundings), std::back_inserter(refusals));
    }
    EmitFile(out, source, found, options, refusals);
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
  derived.errors = Messages(refusals, path);
  if (refusals.empty()) derived.definitions = out.Take();
  return derived;
}

std::string TranslationUnit(const std::vector<const Derived*>& files, const std::string& anchor) {
  std::string code = "// Generated by shardkeep-codegen. Do not edit.\n";
  if (!anchor.empty())
    code += "extern \"C\" void " + anchor + "();\nextern \"C\" void " + anchor + "() {}\n";
  code += "#include <cstdint>\n";  // A header of enums may leave that to whoever includes it.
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
