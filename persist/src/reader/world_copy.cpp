#include "reader/world_copy.h"

#include <algorithm>

#include "schema/walker.h"

namespace shardkeep::detail {

void WorldCopy::Apply(const Frame& frame) {
  for (const BlockPlace& block : frame.layouts) frame.file->ReadLayouts(block, layouts_);
  BlockBuffer buffer;
  std::vector<Record> records;
  for (const BlockPlace& block : frame.records) {
    frame.file->ReadRecords(block, buffer, records);
    for (const Record& record : records) Put(record);
  }
}

void WorldCopy::Become(const SnapshotView& view) {
  // Another timeline may number its layouts differently, and then equal bytes prove nothing.
  const auto bytes_of = [](const LayoutPtr& layout) -> const std::string& { return layout->bytes; };
  if (std::ranges::mismatch(layouts_, view.Schema(), {}, bytes_of, bytes_of).in1 != layouts_.end())
    RemoveAllBut({});
  layouts_ = view.Schema();
  SerialSet present;
  RecordCursor cursor(view);
  while (const Record* record = cursor.Next()) {
    present.Insert(record->id.serial);
    Put(*record);
  }
  RemoveAllBut(present);
}

void WorldCopy::RemoveAllBut(const SerialSet& kept) {
  std::vector<Serial> gone;
  for (const auto& [serial, entry] : entries_) {
    if (entry.generation != 0 && !kept.Contains(serial)) gone.push_back(serial);
  }
  for (const Serial serial : gone) Put({{serial, 0}, {}});
}

std::optional<Record> WorldCopy::Find(Serial serial) const {
  const auto found = entries_.find(serial);
  if (found == entries_.end() || found->second.generation == 0) return std::nullopt;
  return Record{{serial, found->second.generation}, AsBytes(found->second.record)};
}

// In order, and each once.
std::vector<Serial> WorldCopy::TargetsOf(ByteSpan record) const {
  if (record.empty()) return {};
  std::vector<Walker::Reference> links;
  Decoder in(record);
  Walker walker(layouts_, in);
  walker.listeners.references = &links;
  walker.ReadObject(nullptr);
  std::vector<Serial> targets;
  for (const Walker::Reference& link : links) {
    if (link.id.serial != Serial{}) targets.push_back(link.id.serial);
  }
  std::ranges::sort(targets);
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  return targets;
}

void WorldCopy::Put(const Record& record) {
  const Serial serial = record.id.serial;
  const Record old = Find(serial).value_or(Record{{serial, 0}, {}});
  if (old.id == record.id && AsText(old.bytes) == AsText(record.bytes)) return;
  const std::vector<Serial> old_targets = TargetsOf(old.bytes);
  const std::vector<Serial> new_targets = TargetsOf(record.bytes);

  changed.Insert(serial);
  Entry& entry = entries_[serial];
  if (old.id != record.id) {
    for (const Serial holder : entry.linked_from) changed.Insert(holder);
  }
  entry.generation = record.id.generation;
  entry.record = AsText(record.bytes);
  for (const Serial target : new_targets) {
    if (std::ranges::binary_search(old_targets, target)) continue;
    std::vector<Serial>& holders = entries_[target].linked_from;
    holders.insert(std::ranges::lower_bound(holders, serial), serial);
  }
  for (const Serial target : old_targets) {
    if (std::ranges::binary_search(new_targets, target)) continue;
    std::vector<Serial>& holders = entries_.at(target).linked_from;
    holders.erase(std::ranges::lower_bound(holders, serial));
    ForgetIfUnused(target);
  }
  ForgetIfUnused(serial);
}

void WorldCopy::ForgetIfUnused(Serial serial) {
  const auto found = entries_.find(serial);
  if (found != entries_.end() && found->second.generation == 0 && found->second.linked_from.empty())
    entries_.erase(found);
}

}  // namespace shardkeep::detail
