#include "record/schema_lock.h"

#include <algorithm>
#include <map>

#include "base/concat.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/specialize.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kPreamble =
    "# Every layout that this game has been built with. The build adds to this file, and fails if\n"
    "# a recorded version changes. Commit it. Remove an entry only if no save can hold it.\n";

struct Entry {
  std::vector<std::string> bases;  // Every class that this one has directly derived from.
  std::vector<LayerLine> lines;
};
using Entries = std::map<std::pair<std::string, int>, Entry>;

Entries ParseLock(std::string_view text, std::string_view lock_name) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Entries entries;
  Entry* entry = nullptr;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    const std::vector<std::string_view> words = Split(line);
    if (words.empty() || words[0].starts_with('#')) continue;

    const auto version = ParseInteger<int>(words.size() >= 2 ? words[1] : "");
    if (!line.starts_with(' ') && version && (words.size() == 2 || words[2] == ":")) {
      const auto [place, is_new] = entries.try_emplace({std::string(words[0]), *version});
      if (!is_new) {
        throw SchemaError(
            Concat(lock_name, ":", number, ": error: ", Printable(words[0]), " ", *version,
                   " is recorded twice; after a merge, give one of the two changes a new version"));
      }
      entry = &place->second;
      if (words.size() > 3) entry->bases.assign(words.begin() + 3, words.end());
    } else if (!line.starts_with(' ') || entry == nullptr) {
      throw SchemaError(Concat(lock_name, ":", number,
                               ": error: expected a class and a version, but found `",
                               Printable(line), "`; is a merge unfinished?"));
    } else if (words.size() == 3 && words[1] == "=" && !entry->lines.empty()) {
      entry->lines.back().enumerators.emplace_back(words[0], words[2]);
    } else {
      entry->lines.push_back({std::string(line), {}, 0});
    }
  }
  return entries;
}

std::string FormatLock(const Entries& entries) {
  std::string text(kPreamble);
  for (const auto& [key, entry] : entries) {
    text += Concat("\n", key.first, " ", key.second, entry.bases.empty() ? "" : " : ",
                   Join(entry.bases, " "), "\n");
    for (const LayerLine& line : entry.lines) {
      text += line.text + "\n";
      const std::string indent(line.text.find_first_not_of(' ') + 4, ' ');
      for (const auto& [name, value] : line.enumerators)
        text += Concat(indent, name, " = ", value, "\n");
    }
  }
  return text;
}

class TypeChecker {
 public:
  TypeChecker(const Registry& registry, const TypeInfo& type, Entries& entries,
              std::string_view lock_name)
      : registry_(registry),
        type_(type),
        program_(ProgramOf(type)),
        entries_(entries),
        lock_name_(lock_name) {}

  void CheckRecordedVersions(std::vector<std::string>& errors) const {
    std::vector<std::string_view> names = Split(type_.former_names);
    names.push_back(type_.name);
    for (const std::string_view name : names) {
      // Later versions belong to a newer build, as when a deploy is rolled back.
      const auto end = entries_.upper_bound({std::string(name), program_.version});
      for (auto at = entries_.lower_bound({std::string(name), 0}); at != end; ++at) {
        CheckVersion(at->first.second, at->second, errors);
      }
    }
  }

  // Returns whether the lock has gained anything.
  bool RecordCurrentVersion() {
    const LayoutPtr layout = CurrentLayout(type_);
    const std::vector<LayerLine> lines = LinesOf(*layout->layers.back());
    const auto [place, is_new] =
        entries_.try_emplace({std::string(type_.name), program_.version}, Entry{{}, lines});
    Entry& entry = place->second;
    bool gained = is_new;
    const auto gain = [&](auto& list, const auto& element) {
      if (std::find(list.begin(), list.end(), element) != list.end()) return;
      list.emplace_back(element);
      gained = true;
    };
    if (type_.base != nullptr) gain(entry.bases, type_.base->name);
    for (std::size_t i = 0; i < std::min(lines.size(), entry.lines.size()); ++i) {
      for (const auto& enumerator : lines[i].enumerators)
        gain(entry.lines[i].enumerators, enumerator);
    }
    return gained;
  }

  [[nodiscard]] int Version() const { return program_.version; }

 private:
  void CheckVersion(int version, const Entry& entry, std::vector<std::string>& errors) const {
    const auto ours = LinesOf(*Specialize(type_, program_, version));
    if (const auto change = FindDifference(entry.lines, ours, registry_)) {
      const bool has_line = change->source_line != 0;
      errors.push_back(Concat(has_line ? program_.file : std::string(type_.file), ":",
                              has_line ? change->source_line : type_.line, ": error: ", type_.name,
                              " version ", version, " no longer matches ", lock_name_, ": ",
                              change->text, "\n  Saves of version ", version,
                              " would be misread. Leave it as it was: raise w.Version, and make "
                              "the change under if (version >= ",
                              program_.version + 1,
                              ").\n  To rename a member, keep its saved "
                              "name: w.Write(new_name_, \"old_name\"). If no save holds this "
                              "version yet, delete its entry."));
    }
    for (const std::string& base : entry.bases) {
      if (!StillReadsBase(base) && EverHadFields(base)) {
        errors.push_back(Concat(type_.file, ":", type_.line, ": error: ", type_.name, " version ",
                                version, " derived from ", base,
                                ", whose saved fields nothing reads now\n"
                                "  To give them to Upgrade or drop them, add w.RetiredBase(\"",
                                base, "\");"));
      }
    }
  }

  [[nodiscard]] bool StillReadsBase(const std::string& name) const {
    const TypeInfo* base = FindType(registry_, name);
    if (base != nullptr && type_.IsA(*base)) return true;
    for (const TypeInfo* layer = &type_; layer != nullptr; layer = layer->base) {
      const std::vector<std::string> retired = ProgramOf(*layer).retired_bases;
      if (std::find(retired.begin(), retired.end(), name) != retired.end()) return true;
    }
    return false;
  }

  [[nodiscard]] bool EverHadFields(const std::string& name) const {
    for (auto at = entries_.lower_bound({name, 0}); at != entries_.end() && at->first.first == name;
         ++at) {
      if (!at->second.lines.empty()) return true;
    }
    return false;
  }

  const Registry& registry_;
  const TypeInfo& type_;
  Program program_;
  Entries& entries_;
  std::string_view lock_name_;
};

}  // namespace

// By the mangled name: it is in one of our three namespaces, and not in one that a game has put
// inside them.
bool IsTheLibrarys(const TypeInfo& type) {
  constexpr std::string_view kOurs = "N9shardkeep";
  std::string_view name = type.cpp_type->name();
  if (!name.starts_with(kOurs)) return false;
  name.remove_prefix(kOurs.size());
  const std::size_t digits = name.find_first_not_of("0123456789");
  const std::size_t length = ParseInteger<std::size_t>(name.substr(0, digits)).value_or(0);
  return name.starts_with("6detail") || name.starts_with("5runuo") ||
         name.size() == digits + length + 1;
}

LockCheck CheckSchemaLock(const Registry& registry, std::string_view lock_text,
                          std::string_view lock_name) {
  LockCheck check;
  Entries entries = ParseLock(lock_text, lock_name);
  for (const std::string_view name : registry.Names()) {
    try {
      const TypeInfo& type = *FindType(registry, name);
      TypeChecker checker(registry, type, entries, lock_name);
      checker.CheckRecordedVersions(check.errors);
      // A type or a version that the library gains must not fail a game's locked build.
      if (checker.RecordCurrentVersion() && !IsTheLibrarys(type))
        check.additions.push_back(Concat(name, " ", checker.Version()));
    } catch (const Error& error) {
      // A base's fault shows again in each subclass.
      if (std::find(check.errors.begin(), check.errors.end(), error.what()) == check.errors.end()) {
        check.errors.emplace_back(error.what());
      }
    }
  }
  check.text = FormatLock(entries);
  return check;
}

}  // namespace shardkeep::detail
