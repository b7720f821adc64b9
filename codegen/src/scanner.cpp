// Finds declarations by their keywords and brackets. It knows no types, and it skips function
// bodies whole.
#include <algorithm>
#include <set>

#include "declarations.h"

namespace shardkeep::codegen {
namespace {

struct Scope {
  std::vector<std::string> namespaces;
  std::string namespace_path;  // "::a::b"; unnamed ones are left out.
  Class* owner = nullptr;
  bool can_be_named = true;  // Not within a template or an unnamed class.
  int depth = 0;
};

// What has been seen of the declaration being passed.
struct Specifiers {
  bool is_template = false;
  bool declares_nothing_here = false;  // A friend, a using or a typedef.
  bool in_initializer = false;
  bool is_function = false;
  MemberKind storage = MemberKind::kPlain;
};

class Scanner {
 public:
  Scanner(const Source& source, Surroundings& surroundings)
      : source_(source), surroundings_(surroundings) {}

  Declarations Run() {
    ScanScope({0, source_.tokens.size() - 1}, Scope());
    for (std::size_t i = 0; i < source_.tokens.size(); ++i) {
      if (source_[i].Is(kMacro) && !macros_seen_.contains(i)) {
        Refuse(source_[i],
               "SHARDKEEP_PERSISTENT must stand in a named class that is not local to a function",
               "Move the class to a namespace, or into another class.");
      }
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] Place PlaceOf(const Scope& scope, std::size_t token) const {
    return {scope.namespaces, source_.guards[source_[token].guard]};
  }

  void ScanScope(Span span, const Scope& scope) {
    if (scope.depth > kMaxDepth)
      Refuse(source_[span.begin], "scopes nest too deep here", "Flatten them.");
    Specifiers seen;
    for (std::size_t i = span.begin; i < span.end;) {
      const Token& token = source_[i];
      if (token.IsName()) {
        i = Word(i, span.end, scope, seen);
        continue;
      }
      if (token.Is("=")) seen.in_initializer = true;
      if (token.Is("(")) seen.is_function = true;
      const std::size_t next = source_.After(i);
      if (token.Is(";") || (token.Is("{") && !source_[next].IsOneOf(" , ; "))) seen = {};
      i = next;
    }
  }

  // Handles the word at `i`, and returns where to go on.
  std::size_t Word(std::size_t i, std::size_t end, const Scope& scope, Specifiers& seen) {
    const Token& word = source_[i];
    const Token& next = source_[i + 1];
    if (word.Is(kMacro) && next.Is("(") && scope.owner != nullptr) return Macro(i, *scope.owner);
    if (seen.in_initializer || seen.declares_nothing_here) {
      if (!word.Is("enum") || seen.in_initializer) return i + 1;
    }
    if (word.Is("namespace")) return Namespace(i, end, scope);
    if (word.Is("extern") && next.kind == TokenKind::kString && source_[i + 2].Is("{")) {
      ScanScope(source_.Inside(i + 2), Deeper(scope));
      return source_.After(i + 2);
    }
    if (word.Is("enum")) return EnumAt(i, end, scope);
    if (word.IsOneOf(" class struct union ")) return ClassAt(i, end, scope, seen);
    if (word.IsOneOf(" Serialize Upgrade AfterLoad ") && next.Is("(") && !seen.is_template)
      Function(i, end, scope);
    if (scope.owner == nullptr && !seen.is_function) NoteOuterName(i, end, scope);
    if (word.IsOneOf(" friend using typedef ")) seen.declares_nothing_here = true;
    if (word.Is("template")) seen.is_template = true;
    if (word.Is("mutable")) seen.storage = MemberKind::kMutable;
    if (word.Is("static")) seen.storage = MemberKind::kStatic;
    if (next.Is("<") && !word.Is("operator"))
      return std::max(i + 1, source_.AfterAngles(i + 1, end));
    if (scope.owner != nullptr && !seen.is_function && next.IsOneOf(" ; = { [ , ")) {
      scope.owner->members.emplace(word.text, seen.storage);
    }
    return i + 1;
  }

  void Declare(const Scope& scope, std::string_view name, std::string alias = "") {
    if (scope.owner != nullptr) return;
    found_.outer_names.declared.emplace(scope.namespace_path + "::" + std::string(name),
                                        std::move(alias));
  }

  // If the word at `i` declares a variable, a function or an alias. It errs towards too many.
  void NoteOuterName(std::size_t i, std::size_t end, const Scope& scope) {
    const Token& word = source_[i];
    if (word.IsOneOf(" using typedef ")) {
      const Span statement{i, source_.Find({i, end}, " ; ")};
      if (source_[i + 1].Is("namespace")) {
        found_.outer_names.using_directives.insert(scope.namespace_path + " " +
                                                   source_.Text(statement));
      } else {
        const std::size_t name = source_.Find(statement, " = ") - 1;
        Declare(scope, source_[name].text, source_.Text(statement));
      }
      return;
    }
    if (word.Is("operator")) {
      const std::size_t parameters = source_.Find({i, end}, " ( ");
      return Declare(scope, source_.Text({i, std::min(end, source_.After(parameters))}));
    }
    const bool is_declared_elsewhere = i > 0 && source_[i - 1].IsOneOf(" :: class struct union ");
    const bool is_keyword = word.IsOneOf(" static_assert decltype alignas __attribute__ ");
    if (is_declared_elsewhere || is_keyword || !source_[i + 1].IsOneOf(" ; = { [ , ( ")) return;
    // With no type before it, this calls a macro, and its arguments say what that declares.
    const bool is_macro = source_[i + 1].Is("(") && (i == 0 || source_[i - 1].IsOneOf(" ; { } ) "));
    Declare(scope, source_.Text({i, is_macro ? source_.After(i + 1) : i + 1}));
  }

  static Scope Deeper(Scope scope) {
    ++scope.depth;
    return scope;
  }

  std::size_t Namespace(std::size_t i, std::size_t end, const Scope& scope) {
    const std::size_t open = source_.Find({i, end}, " { ; ");
    if (open == end || !source_[open].Is("{")) return open;
    Scope inner = Deeper(scope);
    const Span name{source_.AfterAttributes(i + 1), open};
    const bool is_inline = i > 0 && source_[i - 1].Is("inline");
    inner.namespaces.push_back((is_inline ? "inline namespace" : "namespace") +
                               (name.Size() > 0 ? " " + source_.Text(name) : ""));
    for (std::size_t part = name.begin; part < name.end; part = source_.After(part)) {
      if (source_[part].IsName() && !source_[part].Is("inline"))
        inner.namespace_path += "::" + std::string(source_[part].text);
    }
    ScanScope(source_.Inside(open), inner);
    return source_.After(open);
  }

  // The qualified name that ends just before `end`.
  [[nodiscard]] Span NameBefore(std::size_t end, std::size_t limit) const {
    if (end <= limit || !source_[end - 1].IsName()) return {end, end};
    std::size_t begin = end - 1;
    while (begin >= limit + 2 && source_[begin - 1].Is("::") && source_[begin - 2].IsName() &&
           !source_[begin - 2].IsOneOf(" void auto ")) {
      begin -= 2;
    }
    return {begin, end};
  }

  // Where the head of a class or an enum ends: at a `:` or `{` if this defines one.
  [[nodiscard]] std::size_t EndOfHead(std::size_t i, std::size_t end) const {
    while (i < end) {
      std::size_t after =
          source_[i].Is("<") ? source_.AfterAngles(i, end) : source_.AfterAttributes(i);
      if (source_[i].LooksLikeMacro() && source_[i + 1].Is("(")) after = source_.After(i + 1);
      if (after <= i && !source_[i].IsName() && !source_[i].Is("::")) break;
      i = std::max(after, i + 1);
    }
    return std::min(i, end);
  }

  // The argument of the class's own SHARDKEEP_PERSISTENT, if it has one.
  [[nodiscard]] std::string_view NameGivenToMacro(Span body) const {
    const std::size_t macro = source_.Find(body, " SHARDKEEP_PERSISTENT ");
    return macro == body.end ? "" : source_[macro + 2].text;
  }

  // Macros may stand on either side of the name: `class API(game) Wand FINAL`.
  [[nodiscard]] Span NameInHead(Span head, Span body) const {
    const std::string_view given = NameGivenToMacro(body);
    std::size_t last = head.begin;
    for (std::size_t i = head.begin; i < head.end; i = source_.After(i)) {
      const Token& word = source_[i];
      if (word.Is("<")) return NameBefore(head.end, head.begin);  // A specialization.
      if (!word.IsName() || word.Is("final") || source_[i + 1].Is("(")) continue;
      if (source_[i + 1].IsOneOf(" :: < ")) continue;
      if (word.Is(given)) return NameBefore(i + 1, head.begin);
      if (last == head.begin || !IsTrailingMacro(word)) last = i + 1;
    }
    return NameBefore(last, head.begin);
  }

  [[nodiscard]] bool IsTrailingMacro(const Token& word) const {
    return word.LooksLikeMacro() &&
           (word.text.find("FINAL") != std::string_view::npos || surroundings_.IsMacro(word.text));
  }

  // A class may be named in capitals too, as NPC is.
  [[nodiscard]] bool MayBeMacro(const Token& word) const {
    return word.LooksLikeMacro() &&
           (surroundings_.IsMacro(word.text) || !surroundings_.IsType(word.text));
  }

  void NoteBases(Class& type, Span list) const {
    bool has_directive = false;
    for (std::size_t i = list.begin; i <= list.end + 1; ++i)
      has_directive = has_directive || source_[i].directive_before;
    for (std::size_t i = list.begin; i < list.end; ++i) {
      while (source_[i].IsOneOf(" public protected private virtual ")) ++i;
      const std::size_t begin = i;
      bool is_plain = !has_directive;
      while (i < list.end && !source_[i].Is(",")) {
        const Token& token = source_[i];
        is_plain = is_plain && !MayBeMacro(token) && !token.Opens();
        i = token.Is("<") ? std::max(i + 1, source_.AfterAngles(i, list.end)) : source_.After(i);
      }
      type.bases.push_back(source_.Text({begin, i}));
      if (is_plain) type.plain_bases.push_back(type.bases.back());
    }
  }

  std::size_t ClassAt(std::size_t i, std::size_t end, const Scope& scope, Specifiers& seen) {
    const std::size_t head_end = EndOfHead(i + 1, end);
    const std::size_t open = source_.Find({head_end, end}, " { ; ");
    if (!source_[head_end].IsOneOf(" : { ") || open == end || !source_[open].Is("{")) return i + 1;
    const Span name = NameInHead({i + 1, head_end}, source_.Inside(open));
    // This is a function in capitals that returns a `struct Something`.
    if (source_[head_end - 1].Is(")") && source_[head_end].Is("{") && name.Size() > 0 &&
        NameGivenToMacro(source_.Inside(open)).empty())
      return i + 1;
    Scope inner = Deeper(scope);
    inner.can_be_named = scope.can_be_named && !seen.is_template && name.Size() > 0;
    Class& type = found_.classes.emplace_back();
    inner.owner = &type;
    type.name = (scope.owner != nullptr ? scope.owner->name + "::" : "") + source_.Text(name);
    type.name_token = name.Size() > 0 ? name.end - 1 : i;
    type.place = PlaceOf(scope, i);
    if (name.Size() > 0) Declare(scope, type.name);
    type.is_template = !inner.can_be_named;
    NoteBases(type, {head_end + 1, open});
    type.body = source_.Inside(open);
    ScanScope(source_.Inside(open), inner);
    seen.is_template = false;
    return source_.After(open);
  }

  // An enum that cannot be listed with certainty is passed over, and shows as numbers.
  std::size_t EnumAt(std::size_t i, std::size_t end, const Scope& scope) {
    const std::size_t first = i + (source_[i + 1].IsOneOf(" class struct ") ? 2 : 1);
    const std::size_t head_end = EndOfHead(first, end);
    const std::size_t open = source_.Find({head_end, end}, " { ; ");
    if (!source_[head_end].IsOneOf(" : { ") || open == end || !source_[open].Is("{")) return first;
    const Span name = NameBefore(head_end, first);
    const Span list = source_.Inside(open);
    Enum found{source_.guards[source_[i].guard],
               scope.namespace_path + (scope.owner != nullptr ? "::" + scope.owner->name : "") +
                   "::" + source_.Text(name),
               source_[name.end - 1].text,
               {}};
    bool certain = scope.can_be_named && name.Size() > 0;
    for (std::size_t k = list.begin; k <= list.end; ++k)
      certain = certain && !source_[k].directive_before;
    for (const Span entry : source_.SplitAtCommas(list)) {
      const std::size_t after_name = source_.AfterAttributes(entry.begin + 1);
      certain = certain && source_[entry.begin].IsName() &&
                (after_name == entry.end || source_[after_name].Is("="));
      found.enumerators.push_back(source_[entry.begin].text);
    }
    if (name.Size() > 0) Declare(scope, found.name);
    if (first == i + 1) {  // It is not scoped.
      for (const std::string_view enumerator : found.enumerators) Declare(scope, enumerator);
    }
    if (certain) found_.enums.push_back(std::move(found));
    return source_.After(open);
  }

  std::size_t Macro(std::size_t i, Class& type) {
    macros_seen_.insert(i);
    const std::string example = "SHARDKEEP_PERSISTENT(" + std::string(LastName(type.name)) +
                                ", \"" + std::string(LastName(type.name)) + "\");";
    if (type.is_template) {
      Refuse(
          source_[i],
          "a template or an unnamed class cannot be persistent, as each class needs one saved name",
          "Write a plain class, or specialize shardkeep::Converter for the template.");
    }
    if (type.macro)
      Refuse(source_[i], "this class has SHARDKEEP_PERSISTENT twice",
             "Give former names as further arguments of one.");
    const std::vector<Span> arguments = source_.SplitAtCommas(source_.Inside(i + 1));
    if (arguments.size() < 2 || source_.Text(arguments[0]) != LastName(type.name)) {
      Refuse(source_[i],
             "SHARDKEEP_PERSISTENT takes the class that it stands in, then its saved name",
             "Write " + example);
    }
    for (std::size_t k = 1; k < arguments.size(); ++k) {
      const std::optional<std::string> name = SavedName(source_, arguments[k]);
      if (!name) {
        Refuse(source_[arguments[k].begin],
               "a saved name is a plain string literal of letters, digits and _ . : + -",
               "Write " + example);
      }
      type.saved_names.push_back(*name);
    }
    type.macro = i;
    type.place.guard = source_.guards[source_[i].guard];
    return source_.After(i + 1);
  }

  // Where the one parameter's type is named, if that is GenericWriter; or else `parameters.end`.
  std::size_t WriterType(Span parameters, std::string_view class_name) {
    if (source_.SplitAtCommas(parameters).size() != 1) return parameters.end;
    std::size_t type = source_.Find(parameters, " GenericWriter ");
    if (type != parameters.end) return type;
    type = source_.AfterAttributes(parameters.begin);
    while (source_[type].Is("::") || source_[type + 1].Is("::")) ++type;
    const bool is_alias = type < parameters.end && surroundings_.IsPersistent(class_name) &&
                          surroundings_.Means(source_[type].text, "GenericWriter");
    return is_alias ? type : parameters.end;
  }

  void Function(std::size_t i, std::size_t end, const Scope& scope) {
    const Span parameters = source_.Inside(i + 1);
    const Span trailer{parameters.end + 1, source_.Find({parameters.end + 1, end}, " { ; ")};
    const auto takes = [&](std::string_view type) {
      return source_.Find(parameters, type) != parameters.end &&
             source_.SplitAtCommas(parameters).size() == 1;
    };
    const bool is_const = source_.Find(trailer, " const ") != trailer.end;
    const bool is_qualified = i > 0 && source_[i - 1].Is("::");
    Class* const owner = is_qualified ? nullptr : scope.owner;
    if (source_[i].Is("Upgrade") && owner != nullptr && takes(" UpgradeContext "))
      owner->upgrade = i;
    if (source_[i].Is("AfterLoad") && owner != nullptr &&
        (parameters.Size() == 0 || takes(" void "))) {
      owner->after_load = i;
      owner->after_load_is_const = is_const;
    }
    if (!source_[i].Is("Serialize") || (owner == nullptr && !is_qualified)) return;
    const std::size_t writer_type =
        WriterType(parameters, owner != nullptr ? LastName(owner->name) : source_[i - 2].text);
    if (writer_type == parameters.end) return;
    if (!is_const)
      Refuse(source_[i], "Serialize must be const, since it may run on the snapshot thread",
             "Add const after its parameters.");
    if (owner != nullptr) {
      if (owner->serialize && source_[*owner->serialize].guard == source_[i].guard) {
        Refuse(source_[i], "this class declares Serialize twice", "Keep one.");
      }
      owner->serialize = i;
      owner->serialize_is_pure = source_.Find(trailer, " = ") != trailer.end;
    }
    if (trailer.end == end || !source_[trailer.end].Is("{")) return;
    if (source_[trailer.end - 1].Is("try"))
      Refuse(source_[trailer.end - 1], "cannot mirror try", "Let the exception fail the snapshot.");
    SerializeDefinition& definition = found_.definitions.emplace_back();
    definition.place = PlaceOf(scope, i);
    definition.class_name = owner != nullptr ? owner->name : source_.Text(NameBefore(i - 1, 0));
    definition.owner = owner != nullptr ? owner : FindClass(definition);
    definition.name_token = i;
    definition.body = source_.Inside(trailer.end);
    std::size_t name = writer_type + 1;
    while (source_[name].IsOneOf(" & __restrict __restrict__ ")) ++name;
    if (name < parameters.end && source_[name].IsName()) definition.writer = source_[name].text;
    if (definition.class_name.empty())
      Refuse(source_[i], "cannot tell which class this Serialize belongs to",
             "Define it inside its class.");
  }

  [[nodiscard]] const Class* FindClass(const SerializeDefinition& definition) const {
    const auto found =
        std::find_if(found_.classes.rbegin(), found_.classes.rend(), [&](const Class& type) {
          return type.name == definition.class_name &&
                 type.place.namespaces == definition.place.namespaces;
        });
    return found == found_.classes.rend() ? nullptr : &*found;
  }

  const Source& source_;
  Surroundings& surroundings_;
  Declarations found_;
  std::set<std::size_t> macros_seen_;
};

}  // namespace

std::string_view LastName(std::string_view qualified) {
  return qualified.substr(qualified.rfind(':') + 1);
}

std::optional<std::string> SavedName(const Source& source, Span span) {
  const std::string_view literal = source[span.begin].text;
  if (span.Size() != 1 || literal.size() < 3 || !literal.starts_with('"') ||
      !literal.ends_with('"'))
    return std::nullopt;
  const std::string_view name = literal.substr(1, literal.size() - 2);
  const auto is_allowed = [](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return std::isalnum(byte) != 0 || byte >= 0x80 ||
           std::string_view("_.:+-[]").find(c) != std::string_view::npos;
  };
  return std::all_of(name.begin(), name.end(), is_allowed) ? std::optional<std::string>(name)
                                                           : std::nullopt;
}

Declarations ScanDeclarations(const Source& source, Surroundings& surroundings) {
  return Scanner(source, surroundings).Run();
}

}  // namespace shardkeep::codegen
