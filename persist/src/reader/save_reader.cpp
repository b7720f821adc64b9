#include "base/os/threads.h"
#include "reader/open_snapshot.h"
#include "store/store_reader.h"

namespace shardkeep {
namespace detail {
namespace {

SnapshotView OpenChosenSnapshot(const std::string& path, const std::string& selector) {
  StoreReader store(FileSystem::Real(), path);
  return store.Open(store.Select(selector));
}

}  // namespace

ObjectSource::ObjectSource(Snapshot its_records, bool show_secrets, Links links)
    : records(std::move(its_records)), options{show_secrets, nullptr} {
  if (links == Links::kAreChecked) options.is_alive = [this](ObjectId id) { return IsAlive(id); };
}

bool ObjectSource::IsAlive(ObjectId id) const {
  if (id.generation == 0) return false;
  return generations != nullptr ? generations->Get(id.serial) == id.generation
                                : records.Find(id).has_value();
}

void OpenSnapshot::ListGenerations() const {
  if (source->generations != nullptr) return;
  auto generations = std::make_unique<SerialTable<std::uint32_t>>();
  ReadInParallel(view, UsableCores(), [&](RecordCursor& cursor, unsigned /*worker*/) {
    while (const Record* record = cursor.Next())
      (*generations)[record->id.serial] = record->id.generation;
  });
  source->generations = std::move(generations);
}

SaveReader OpenSnapshot::Read(SnapshotView view, bool show_secrets, ObjectSource::Links links) {
  auto source = std::make_shared<ObjectSource>(Snapshot(view), show_secrets, links);
  return SaveReader(
      std::make_shared<OpenSnapshot>(OpenSnapshot{std::move(view), std::move(source)}));
}

}  // namespace detail

SaveReader::SaveReader(const std::string& path, const ReadOptions& options)
    : SaveReader(detail::OpenSnapshot::Read(detail::OpenChosenSnapshot(path, options.at),
                                            options.show_secrets)) {}

SnapshotNumber SaveReader::Snapshot() const { return state_->view.Info().number; }
WallTime SaveReader::SavedAt() const { return state_->view.Info().time; }
std::uint64_t SaveReader::Count(EntityKind kind) const {
  return state_->view.Info().alive.at(static_cast<std::size_t>(kind));
}

std::optional<SavedObject> SaveReader::Find(ObjectId id) const {
  const std::optional<detail::Record> record = state_->source->records.Find(id);
  return record ? std::optional(state_->Decode(*record)) : std::nullopt;
}

void SaveReader::ForEach(const Visit& visit) const { ForEach("", visit); }

void SaveReader::ForEach(std::string_view type_name, const Visit& visit) const {
  const detail::SnapshotView& view = state_->view;
  std::vector<bool> is_wanted;
  for (const detail::LayoutPtr& layout : view.Schema())
    is_wanted.push_back(type_name.empty() || layout->HasLayer(type_name));
  state_->ListGenerations();
  detail::RecordCursor cursor(view);
  while (const detail::Record* record = cursor.Next()) {
    if (is_wanted[detail::Codec(view.Schema()).LayoutNumberOf(record->bytes)])
      visit(state_->Decode(*record));
  }
}

}  // namespace shardkeep
