#include <algorithm>
#include <array>

#include "class_members.h"

namespace shardkeep::codegen {
namespace {

// A hook that is known by its name alone, since its parameters are no type of ours.
struct NamedHook {
  std::string_view name;
  std::string_view declaration;
  std::string_view other_names;  // Folded, with a space before and after each.
  std::size_t parameter_count = 0;
  bool is_virtual = false;
};

constexpr std::array<NamedHook, 5> kNamedHooks = {{
    {"AfterLoad", "void AfterLoad() const",
     " onafterload afterloaded afterloading postload afterdeserialize afterdeserialization "},
    {"AfterUndo", "void AfterUndo() const", " onafterundo postundo "},
    {"OnCreated", "void OnCreated() override", " oncreate oncreating ", 0, true},
    {"OnDeleting", "void OnDeleting() override", " ondelete ondeleted ", 0, true},
    {"OnTimer", "void OnTimer(std::string_view name) override", "", 1, true},
}};

// In lower case, and without underscores.
std::string Folded(std::string_view name) {
  std::string folded;
  for (const char c : name) {
    if (c != '_') folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return folded;
}

// Apart from case: equal, or one letter added, dropped, changed, or swapped with the next.
bool IsTypoOf(std::string_view name, std::string_view right) {
  const std::string a = Folded(name);
  const std::string b = Folded(right);
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  std::string_view rest_a(in_a, a.end());
  std::string_view rest_b(in_b, b.end());
  while (!rest_a.empty() && !rest_b.empty() && rest_a.back() == rest_b.back()) {
    rest_a.remove_suffix(1);
    rest_b.remove_suffix(1);
  }
  const bool is_swap = rest_a.size() == 2 && rest_b == std::string{rest_a[1], rest_a[0]};
  return is_swap || (rest_a.size() <= 1 && rest_b.size() <= 1);
}

class NearMissFinder {
 public:
  NearMissFinder(const Source& source, const Class& type, Surroundings& surroundings)
      : source_(source),
        type_(type),
        surroundings_(surroundings),
        functions_(ListMembers(source, type).functions) {}

  std::vector<Refusal> Run() {
    for (const MemberFunction& function : functions_) {
      const bool is_constructor = source_[function.name].Is(LastName(type_.name));
      if (is_constructor || Has(function.trailer, " override final ") ||
          Has(function.specifiers, " friend "))
        continue;
      if (!type_.serialize && LooksLikeSerialize(function))
        Report(function, "void Serialize(GenericWriter& w) const");
      if (!type_.upgrade && Has(function.parameters, " UpgradeContext ") && !IsUsed(function))
        Report(function, "void Upgrade(UpgradeContext& old)");
      if (source_[function.name].Is("Deserialize") && Has(function.parameters, " GenericReader "))
        ReportOwnDeserialize(function);
      for (const NamedHook& hook : kNamedHooks) {
        if (Misses(function, hook)) Report(function, hook.declaration);
      }
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool Has(Span span, std::string_view spellings) const {
    return source_.Find(span, spellings) != span.end;
  }

  [[nodiscard]] std::size_t ParameterCount(const MemberFunction& function) const {
    if (function.parameters.Size() == 1 && Has(function.parameters, " void ")) return 0;
    return source_.SplitAtCommas(function.parameters).size();
  }

  // Whether the file calls it or takes its address, which shows that it is the game's own.
  [[nodiscard]] bool IsUsed(const MemberFunction& function) const {
    const std::string_view name = source_[function.name].text;
    for (std::size_t i = 1; i < source_.tokens.size(); ++i) {
      if (!source_[i].Is(name)) continue;
      std::size_t before = i - 1;
      while (before >= 2 && source_[before].Is("::")) before -= 2;
      if (source_[before].IsOneOf(" . -> & ; { } ( ) , = return else ")) return true;
    }
    return false;
  }

  bool LooksLikeSerialize(const MemberFunction& function) {
    if (Has(function.parameters, " GenericWriter "))
      return !Has(function.specifiers, " static ") && !IsUsed(function);
    if (!IsTypoOf(source_[function.name].text, "Serialize")) return false;
    if (Has(function.specifiers, " template ") || Has(function.parameters, " auto "))
      return Has(function.body, " Write WriteUnless WriteSecret ");
    for (std::size_t i = function.parameters.begin; i < function.parameters.end; ++i) {
      if (source_[i].IsName() && surroundings_.Means(source_[i].text, "GenericWriter")) return true;
    }
    return false;
  }

  [[nodiscard]] bool Fits(const MemberFunction& function, const NamedHook& hook) const {
    if (!source_[function.name].Is(hook.name) || ParameterCount(function) != hook.parameter_count ||
        Has(function.specifiers, " static template "))
      return false;
    if (!hook.is_virtual) return true;
    // Other types of parameter may be aliases, so only the usual slips count.
    return !Has(function.trailer, " const ") && !Has(function.parameters, " & * string int ");
  }

  [[nodiscard]] bool Misses(const MemberFunction& function, const NamedHook& hook) const {
    const Token& name = source_[function.name];
    if (!name.Is(hook.name)) {
      const bool is_near =
          IsTypoOf(name.text, hook.name) ||
          hook.other_names.find(" " + Folded(name.text) + " ") != std::string::npos;
      if (!is_near || ParameterCount(function) != hook.parameter_count) return false;
    }
    // A class with no base has no virtual hooks, and `virtual` starts one of the game's own.
    if (hook.is_virtual && (type_.bases.empty() || Has(function.specifiers, " virtual ")))
      return false;
    const auto fits = [&](const MemberFunction& other) { return Fits(other, hook); };
    return std::ranges::none_of(functions_, fits) && (name.Is(hook.name) || !IsUsed(function));
  }

  void Add(const MemberFunction& function, std::string cause, std::string advice) {
    const Token& name = source_[function.name];
    found_.push_back({name.line, name.column, std::move(cause), std::move(advice)});
  }

  void Report(const MemberFunction& function, std::string_view declaration) {
    Add(function,
        "Shardkeep never calls this " + std::string(source_[function.name].text) +
            ", though it looks like a function that it would",
        "Declare " + std::string(declaration) + ". If it is the game's own, give it another name.");
  }

  void ReportOwnDeserialize(const MemberFunction& function) {
    if (Has(function.specifiers, " static ") || IsUsed(function)) return;
    Add(function, "Shardkeep never calls this Deserialize, since it derives one from Serialize",
        "Remove it. Convert old values in Upgrade, and rebuild caches in AfterLoad.");
  }

  const Source& source_;
  const Class& type_;
  Surroundings& surroundings_;
  std::vector<MemberFunction> functions_;
  std::vector<Refusal> found_;
};

}  // namespace

std::vector<Refusal> FindNearMisses(const Source& source, const Class& type,
                                    Surroundings& surroundings) {
  return NearMissFinder(source, type, surroundings).Run();
}

}  // namespace shardkeep::codegen
