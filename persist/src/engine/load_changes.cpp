#include "engine/load_changes.h"

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {

void LoadChanges::BeforeChange(const Entity& entity) {
  if (touched_.contains(entity.Id())) return;
  touched_[entity.Id()] = {std::string(entity.TypeName()), records_.RecordOf(entity)};
}

void LoadChanges::NoteCreated(const Entity& entity) {
  touched_.try_emplace(entity.Id(), Before{std::string(entity.TypeName()), ""});
}

std::vector<std::string> LoadChanges::WhatBecameOf(ObjectId id, const Before& before) const {
  const Entity* const entity = table_.Resolve(id);
  if (before.record.empty()) {
    if (entity == nullptr || entity->IsUnsaved()) return {};
    return {"created"};
  }
  if (entity == nullptr) return {"deleted"};
  const auto fields =
      records_.FieldsThatDiffer(AsBytes(before.record), AsBytes(records_.RecordOf(*entity)));
  if (!fields) return {"replaced"};
  std::vector<std::string> changes;
  for (const Layout::Cell* field : *fields) changes.push_back("changed " + field->key + " of");
  return changes;
}

std::vector<std::string> LoadChanges::Describe() const {
  std::map<std::pair<std::string, std::string>, std::uint64_t> counts;
  for (const auto& [id, before] : touched_) {
    for (const std::string& change : WhatBecameOf(id, before)) ++counts[{before.type, change}];
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [what, count] : counts)
    lines.push_back(Printable(Concat("AfterLoad has ", what.second, " ", count, " ", what.first)));
  return lines;
}

}  // namespace shardkeep::detail
