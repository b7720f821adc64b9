// Database::Open: from a directory to a usable world.
#include <numeric>

#include "base/at_scope_exit.h"
#include "base/whole_file.h"
#include "engine/database_parts.h"
#include "engine/directory_of.h"
#include "engine/layer_hooks.h"
#include "engine/loader.h"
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
    const detail::ReadPlans plans(view.Schema(), database.Types(), options.services,
                                  detail::RollbackIn(options));
    detail::EntityTable scratch(database);
    LoadReport ignored;
    detail::LoadObjects(scratch, view, plans, detail::CoresFor(options), ignored,
                        [&](const Entity& entity) { scratch.NotePlaced(entity); });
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

// By TypeInfo::index.
std::vector<char> TypesWithAfterLoad(const Registry& registry) {
  std::vector<char> has_hook(detail::LinkedTypeCount() + 1);
  for (const std::string_view name : registry.Names()) {
    const detail::TypeInfo& type = *detail::FindType(registry, name);
    has_hook[type.index] = static_cast<char>(detail::HasAfterLoad(type));
  }
  return has_hook;
}

// Returns what they have changed.
std::vector<std::string> RunAfterLoadHooks(Database& database,
                                           const std::vector<ObjectId>& objects) {
  auto& parts = *detail::Access::State(database);
  detail::LoadChanges changes(parts.table, parts.records);
  parts.transactions.load_changes = &changes;
  const detail::AtScopeExit stop_watching([&] { parts.transactions.load_changes = nullptr; });
  for (const ObjectId id : objects) {
    // An earlier hook may have deleted it.
    if (const Entity* entity = parts.table.Resolve(id)) detail::RunAfterLoad(*entity);
  }
  return changes.Describe();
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
  std::shared_ptr<detail::LockedDirectory> lock;
  LoadReport report;
  if (!options.read_only) {
    // Once before the lock, so that not even a lock file is left in a directory that is refused.
    if (!holds_world() && !options.from.empty())
      throw Error(options.directory + " holds no world to go back in");
    if (!holds_world()) RefuseNewWorld(files, options.directory, rescues);
    lock = detail::LockDirectory(files, options.directory);
    table.StartTracking();
    report.is_new = !holds_world();
  }
  StoreStart start = StoreStart::NewWorld();
  start.manifest.world = state_->identity;
  detail::Manifest stored;
  if (!report.is_new) {
    if (ChangeCount() != 0)
      throw Error(options.directory + " holds a world already; give an absent or empty directory");
    detail::StoreReader reader(files, options.directory);
    stored = reader.Contents();
    state_->identity = stored.world;
    std::vector<Entity*> outdated;
    std::vector<ObjectId> with_hooks;
    try {
      const SnapshotNumber number = reader.Select(options.from, WallNow());
      if (!options.read_only) reader.RefuseWideGap(number);
      const detail::SnapshotView view =
          options.from.empty() ? reader.Open(number) : reader.OpenVerified(number);
      if (!options.read_only) start = StoreStart::After(files, reader, view, !options.from.empty());
      state_->now = view.Info().world_time;
      const std::vector<char> has_hook = TypesWithAfterLoad(Types());
      detail::ReadPlans plans(view.Schema(), Types(), options.services,
                              detail::RollbackIn(options));
      const unsigned cores = detail::CoresFor(options);
      outdated = detail::LoadObjects(table, view, plans, cores, report, [&](const Entity& entity) {
        table.NotePlaced(entity);
        OnAttached(entity);
        if (has_hook[detail::TypeOf(entity).index] != 0 && !entity.IsDormant())
          with_hooks.push_back(entity.Id());
      });
      // No ID of the timeline that is left behind may be given out again, nor any of its entries'.
      std::uint64_t next_entry = 0;
      for (const detail::SnapshotInfo& other :
           start.new_timeline ? reader.ListSnapshots() : std::vector<detail::SnapshotInfo>()) {
        if (other.generation >= table.Generation()) table.ResumeAfter(other.generation);
        next_entry = std::max(next_entry, other.ledger.next);
      }
      start.previous.ledger.SkipTo(next_entry);
      detail::CheckCounts(view.Info(), table.Counts());
      state_->records.Adopt(std::move(plans));
      state_->books.Recount(view.Info().totals);
      state_->indexes.Rebuild();
      report.snapshot = state_->closed_status.durable = number;
      report.saved_at = state_->closed_status.durable_at = view.Info().time;
    } catch (const DamageError& error) {
      throw DamageError(error.what() + Advice(*this, reader, options));
    }
    report.objects = table.Count();
    report.upgraded = outdated.size();
    report.notes = start.notes;
    if (!reader.GapNote().empty()) report.notes.push_back(reader.GapNote());
    for (const std::string& rescue : rescues) {
      report.notes.push_back(detail::Concat("a world was rescued from this directory to ", rescue,
                                            ", and may be newer than this one"));
    }
    if (!options.read_only) report.pinned = PinWhatIsLeft(start, report);
    report.changed_by_hooks = RunAfterLoadHooks(*this, with_hooks);
    // Only now, or the hooks' changes to these would not be seen as their first.
    for (Entity* entity : outdated) {
      if (table.Holds(*entity)) static_cast<void>(Edit(*entity));
    }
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
  snapshotter.InheritRetention(retention);
  if (is_stated) snapshotter.StateRetention(retention);
  return report;
}

std::shared_ptr<FileSystem> detail::DirectoryOf(Database& database) {
  return Access::State(database)->Writable().Directory();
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
