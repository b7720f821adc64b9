#include "sharing.h"

#include <algorithm>

namespace shardkeep::codegen {
namespace {

// All that including some headers brings into a translation unit.
class Footprint {
 public:
  void Add(const Derived& file) {
    const OuterNames& names = file.outer_names;
    using_directives_.insert(names.using_directives.begin(), names.using_directives.end());
    for (const auto& [name, alias] : names.declared)
      meanings_.emplace(name, alias.empty() ? file.path : alias);
  }

  // Adds `other`, unless the two clash.
  bool TryMerge(const Footprint& other) {
    if (using_directives_ != other.using_directives_) return false;
    for (const auto& [name, meaning] : other.meanings_) {
      const auto ours = meanings_.find(name);
      if (ours != meanings_.end() && ours->second != meaning) return false;
    }
    meanings_.insert(other.meanings_.begin(), other.meanings_.end());
    return true;
  }

 private:
  std::set<std::string_view> using_directives_;
  std::map<std::string_view, std::string_view> meanings_;  // By name: its file, or its alias.
};

using FilesByName = std::multimap<std::string_view, const Derived*>;

// Nothing if the header must be alone. Where several files have an included name, all count.
std::optional<Footprint> FootprintOf(const Derived& header, const FilesByName& files) {
  if (header.has_other_directives) return std::nullopt;
  Footprint footprint;
  std::set<const Derived*> seen = {&header};
  for (std::vector<const Derived*> pending = {&header}; !pending.empty();) {
    const Derived& file = *pending.back();
    pending.pop_back();
    footprint.Add(file);
    for (const std::string& name : file.included_files) {
      for (auto [match, end] = files.equal_range(name); match != end; ++match) {
        if (!seen.insert(match->second).second) continue;
        if (!match->second->has_include_guard) return std::nullopt;
        pending.push_back(match->second);
      }
    }
  }
  return footprint;
}

struct SharedUnit {
  std::size_t first_header;
  Footprint footprint;
};

}  // namespace

std::vector<std::vector<const Derived*>> ShareUnits(const std::vector<BatchedHeader>& headers) {
  FilesByName files;
  for (const BatchedHeader& header : headers) {
    const std::string_view path = header.derived.path;
    files.emplace(path.substr(path.rfind('/') + 1), &header.derived);
  }
  std::vector<std::vector<const Derived*>> units(headers.size());
  std::map<int, std::vector<SharedUnit>> by_batch;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    const auto& [derived, batch] = headers[i];
    if (derived.definitions.empty()) continue;
    std::size_t owner = i;
    if (const auto footprint = batch == kAlone ? std::nullopt : FootprintOf(derived, files)) {
      std::vector<SharedUnit>& shared = by_batch[batch];
      auto unit = shared.begin();
      while (unit != shared.end() && !unit->footprint.TryMerge(*footprint)) ++unit;
      if (unit == shared.end()) {
        shared.push_back({i, *footprint});
      } else {
        owner = unit->first_header;
      }
    }
    units[owner].push_back(&derived);
  }
  return units;
}

}  // namespace shardkeep::codegen
