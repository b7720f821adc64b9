// Database::Open: from a directory to a usable world.
#include <numeric>

#include "base/at_scope_exit.h"
#include "base/whole_file.h"
#include "engine/database_parts.h"
#include "engine/directory_of.h"
#include "engine/layer_hooks.h"
#include "engine/succession.h"
#include "store/base_writer.h"
#include "store/decode_check.h"
#include "store/stored_retention.h"

namespace shardkeep {
namespace {

using detail::StoreStart;

// Keeps what this start is about to leave behind. Returns the name of the slot, if it made one.
std::string PinWhatIsLeft(StoreStart& start, const LoadReport& report) {
  std::string name;
  if (start.new_timeline) {
    // The newest that any file claims, which after damage is later than the tip that can be read.
    const detail::FileEntry newest =
        std::ranges::max(start.manifest.files, {}, [](const detail::FileEntry& file) {
          return file.kind == detail::FileKind::kLedger ? SnapshotNumber{} : file.last;
        });
    name = start.Pin(detail::kBeforeRestore, newest.last, newest.last_time);
  }
  if (report.upgraded > 0)
    name = start.Pin(detail::kBeforeUpgrade, report.snapshot, report.saved_at);
  return name;
}

// An empty directory with a rescue beside it is most likely what a restart finds after the loss.
void RefuseNewWorld(FileSystem& files, const std::string& directory,
                    const std::vector<std::string>& rescues) {
  detail::RefuseUnfinished(files, directory);
  if (rescues.empty()) return;
  throw Error(detail::Concat(directory, " holds no world, but one was rescued from there to ",
                             detail::Join(rescues, " and "),
                             "\n  To go on with it, move the rescue directory to ", directory,
                             ". To start a new world, move it elsewhere."));
}

// What to add to a report of damage. A snapshot is recommended only once this build has loaded it.
std::string Advice(Database& database, detail::StoreReader& reader, const OpenOptions& options) {
  const auto try_load = [&](const detail::SnapshotView& view) {
    detail::EntityTable scratch(database);
    LoadReport ignored;
    const detail::Loader loader(scratch, view, database.Types(), options, {[](const Entity&) {}},
                                ignored);
    detail::CheckCounts(view.Info(), scratch.Counts());
  };
  const std::optional<SnapshotNumber> loads =
      detail::NewestThatLoads(reader, detail::SurveyAndDecode(reader), try_load);
  if (!loads) {
    return "\n  None of the latest snapshots loads; nothing was changed.\n  " +
           detail::SalvageAdvice(reader.Path());
  }
  return detail::Concat("\n  The newest intact snapshot is ", *loads,
                        ", and it loads; nothing was changed.\n  To go on from there, with your "
                        "--config if you have one: shardkeep serve --data ",
                        detail::ShellWord(reader.Path()), " --from ", *loads);
}

// No ID of the timeline that is left behind may be given out again, nor any of its entries'.
void SkipIdsOfOtherTimelines(detail::StoreReader& reader, detail::EntityTable& table,
                             StoreStart& start) {
  std::uint64_t next_entry = 0;
  for (const detail::SnapshotInfo& other : reader.ListSnapshots()) {
    if (other.generation >= table.Generation()) table.ResumeAfter(other.generation);
    next_entry = std::max(next_entry, other.ledger.next);
  }
  start.previous.ledger.SkipTo(next_entry);
}

// A backup may be of a snapshot from before they were made.
void SkipIdsOfErased(const detail::Erasures& erasures, detail::EntityTable& table) {
  for (const detail::Erasure& erasure : erasures.list) {
    for (const ObjectId id : erasure.objects) {
      if (id.generation >= table.Generation()) table.ResumeAfter(id.generation);
    }
  }
}

// Returns what they have changed.
std::vector<std::string> RunAfterLoadHooks(Database& database, const detail::SerialSet& serials) {
  auto& parts = *detail::Access::State(database);
  detail::LoadChanges changes(parts.table, parts.records);
  parts.transactions.load_changes = &changes;
  const detail::AtScopeExit stop_watching([&] { parts.transactions.load_changes = nullptr; });
  std::vector<ObjectId> objects;
  serials.ForEach([&](Serial serial) {
    objects.push_back({serial, parts.table.FindSlot(serial)->generation});
  });
  for (const ObjectId id : objects) {
    // An earlier hook may have deleted it.
    if (const Entity* entity = parts.table.Resolve(id)) detail::RunAfterLoad(*entity);
  }
  return changes.Describe();
}

// Gives the empty `database` the stored world, as far as the hooks. Unless it is read-only, fills
// in `start`.
detail::Loader LoadWorld(Database& database, FileSystem& files, detail::StoreReader& reader,
                         OpenOptions options, const detail::Loader::Hooks& hooks, StoreStart& start,
                         LoadReport& report) {
  auto& parts = *detail::Access::State(database);
  detail::Predecessor* const predecessor = parts.predecessor;
  const SnapshotNumber number = reader.Select(options.from, database.WallNow());
  if (!options.read_only) reader.RefuseWideGap(number);
  const detail::SnapshotView view =
      options.from.empty() ? reader.Open(number) : reader.OpenVerified(number);
  detail::SnapshotInfo info = view.Info();
  if (predecessor != nullptr) {
    options.cores = std::max(detail::CoresFor(options), 2U) - 1;  // Its game needs one.
  } else if (!options.read_only) {
    start = StoreStart::After(files, reader, info, view.Schema().size(), !options.from.empty());
  }

  parts.now = info.world_time;
  detail::Loader loader(parts.table, view, database.Types(), options, hooks, report);
  if (start.new_timeline) SkipIdsOfOtherTimelines(reader, parts.table, start);
  SkipIdsOfErased(start.manifest.erasures, parts.table);
  if (predecessor != nullptr) {
    predecessor->OnLoaded(parts.table.Count());
    parts.table.ByType().ListFew();
    parts.table.ByType().ListNewClasses();
    const detail::Inheritance end =
        detail::FollowToTheEnd(*predecessor, loader, files, options.directory, view);
    info = end.info;
    parts.now = info.world_time;
    start = StoreStart::After(files, end.store, info, end.layouts_stored, false);
  }

  detail::CheckCounts(info, parts.table.SavedCounts());
  parts.records.Adopt(std::move(loader.plans));
  parts.books.Recount(info.totals);
  parts.indexes.Rebuild();
  report.snapshot = parts.closed_status.durable = info.number;
  report.saved_at = parts.closed_status.durable_at = info.time;
  report.objects = parts.table.Count();
  report.upgraded = loader.outdated.Size();
  return loader;
}

// After a deploy, the players do not wait for the objects that have been upgraded to be saved.
// Returns those that are left for later.
detail::Snapshotter::Upgraded MarkOutdated(detail::Loader& loader, detail::EntityTable& table,
                                           bool may_wait) {
  if (!may_wait) {
    loader.outdated.ForEach([&](Serial serial) { table.EditIfThere(serial); });
    return {};
  }
  loader.with_after_load.ForEach([&](Serial serial) {
    if (loader.outdated.Contains(serial)) loader.reshaped.Insert(serial);
  });
  return {std::move(loader.outdated), std::move(loader.reshaped)};
}

}  // namespace

LoadReport Database::Open(const OpenOptions& options) {
  if (state_->transactions.IsOpen())
    throw Error("a Database cannot be opened inside a transaction");
  if (std::exchange(state_->opened, true)) throw Error("a Database can be opened only once");
  FileSystem& files = options.file_system != nullptr ? *options.file_system : FileSystem::Real();
  detail::EntityTable& table = state_->table;
  const auto holds_world = [&] {
    return detail::ClassifyDirectory(files, options.directory) == detail::DirectoryState::kWorld;
  };
  if (options.wall_clock) SetWallClock(options.wall_clock);
  state_->surroundings.on_notice = options.on_notice;
  detail::RefuseUrl(options.directory);
  const detail::RescuePlaces rescue_places(files, options);
  const std::vector<std::string> rescues = rescue_places.Find();
  const bool is_successor = state_->predecessor != nullptr;
  std::shared_ptr<detail::LockedDirectory> lock;
  LoadReport report;
  if (!options.read_only) {
    // Once before the lock, so that not even a lock file is left in a directory that is refused.
    if (!holds_world() && !options.from.empty())
      throw Error(options.directory + " holds no world to go back in");
    if (!holds_world() && is_successor) throw Error(options.directory + " holds no world");
    if (!holds_world()) RefuseNewWorld(files, options.directory, rescues);
    lock = is_successor ? std::make_shared<detail::LockedDirectory>(files, options.directory)
                        : detail::LockDirectory(files, options.directory);
    table.StartTracking();
    report.is_new = !holds_world();
  }
  StoreStart start = StoreStart::NewWorld();
  start.manifest.world = state_->identity;
  detail::Manifest stored;
  detail::Snapshotter::Upgraded to_save_again;
  if (!report.is_new) {
    if (ChangeCount() != 0)
      throw Error(options.directory + " holds a world already; give an absent or empty directory");
    detail::StoreReader reader(files, options.directory);
    stored = reader.Contents();
    state_->identity = stored.world;
    const detail::Loader::Hooks hooks{[this](const Entity& entity) { OnAttached(entity); },
                                      [this](const Entity& entity) { OnDetaching(entity); }};
    detail::Loader loader = [&] {
      try {
        return LoadWorld(*this, files, reader, options, hooks, start, report);
      } catch (const DamageError& error) {
        if (is_successor) throw;
        throw DamageError(error.what() + Advice(*this, reader, options));
      }
    }();
    if (is_successor) stored = start.manifest;
    report.notes = start.notes;
    if (!reader.GapNote().empty()) report.notes.push_back(reader.GapNote());
    for (const std::string& rescue : rescues) {
      report.notes.push_back(detail::Concat("a world was rescued from this directory to ", rescue,
                                            ", and may be newer than this one"));
    }
    if (!options.read_only) report.pinned = PinWhatIsLeft(start, report);
    report.changed_by_hooks = RunAfterLoadHooks(*this, loader.with_after_load);
    // Only now, or the hooks' changes to these would not be seen as their first. A start
    // after a crash would lack the leave to drop fields.
    to_save_again = MarkOutdated(loader, table, is_successor && !options.drop_newer_fields);
  }
  if (options.read_only) return report;
  const bool is_stated = options.retention != Retention();
  const Retention retention =
      is_stated || report.is_new
          ? options.retention
          : detail::InheritedRetention(*lock, options.directory, stored, report.notes);
  detail::Snapshotter& snapshotter = state_->snapshotter.emplace(
      table, state_->transactions, state_->books, state_->ledger, state_->surroundings, options,
      rescue_places, std::move(lock), std::move(start));
  if (is_successor) snapshotter.AwaitLocks(std::move(to_save_again));
  snapshotter.InheritRetention(retention);
  if (is_stated) snapshotter.StateRetention(retention);
  return report;
}

std::shared_ptr<FileSystem> detail::DirectoryOf(Database& database) {
  return Access::State(database)->Writable().Directory();
}

void detail::RequestErasure(Database& database, Erasure erasure) {
  Access::State(database)->Writable().RequestErasure(std::move(erasure));
}

const detail::Erasures& detail::ErasuresOf(Database& database) {
  return Access::State(database)->Writable().ListedErasures();
}

Ref<Entity> detail::RefWithId(Database& database, ObjectId id) {
  Ref<Entity> ref;
  Access::State(ref) = {id, &Access::State(database)->table};
  return ref;
}

detail::WorldId detail::WorldIdOf(const Database& database) {
  return Access::State(database)->identity;
}

std::uint32_t detail::NextGenerationOf(const Database& database) {
  return Access::State(database)->table.Generation();
}

std::uint64_t detail::SavedObjectsOf(const Database& database) {
  const auto counts = Access::State(database)->table.SavedCounts();
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

void detail::SkipGenerations(Database& database, std::uint32_t used) {
  if (used >= NextGenerationOf(database)) Access::State(database)->table.ResumeAfter(used);
}

void detail::ReserveClock(Database& database, bool is_reserved) {
  Access::State(database)->clock_is_reserved = is_reserved;
}

void detail::AbandonDirectory(Database& database) {
  Access::State(database)->snapshotter.reset();
  Access::State(database)->surroundings.on_notice = nullptr;
}

}  // namespace shardkeep
