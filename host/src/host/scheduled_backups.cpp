#include "host/scheduled_backups.h"

#include <algorithm>

#include "base/time_text.h"
#include "base/whole_file.h"
#include "engine/directory_of.h"
#include "store/decode_check.h"
#include "store/locked_directory.h"

namespace shardkeep::detail {
namespace {

// "nightly-2026-03-01-86400", with the date in UTC and then the snapshot's number.
std::string BackupName(const Schedule& schedule, WallTime time, SnapshotNumber number) {
  const std::string stamp = FormatTime(time);
  return Concat(schedule.name, "-", stamp.substr(0, stamp.find('T')), "-", number);
}

// When it was cut, if the directory is a backup of that world by that schedule, just as it was
// written. One that has been served, renamed or added to is somebody's, and is never removed.
std::optional<WallTime> TimeOfOwnBackup(FileSystem& files, const Schedule& schedule,
                                        const std::string& name, const WorldId& world) {
  const std::string directory = PathIn(schedule.backup_to, name);
  try {
    const Manifest manifest = StoreReader(files, directory).Contents();
    const auto is_of_a_backup = [&](const std::string& file) {
      return file == kManifestName || file == kLockName || manifest.Find(file) != nullptr;
    };
    const auto has_snapshots = [](const FileEntry& file) { return file.kind != FileKind::kLedger; };
    if (manifest.world == world && std::ranges::count_if(manifest.files, has_snapshots) == 1 &&
        name == BackupName(schedule, manifest.TipTime(), manifest.tip) &&
        std::ranges::all_of(files.List(directory), is_of_a_backup))
      return manifest.TipTime();
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

// The manifest goes first, so that what a kill leaves is not taken for a whole backup.
void RemoveBackup(FileSystem& files, const std::string& directory) {
  const std::shared_ptr<LockedDirectory> locked = LockDirectory(files, directory);
  locked->Remove(PathIn(directory, kManifestName));
  for (const std::string& name : locked->List(directory)) {
    if (ParseFileName(name)) locked->Remove(PathIn(directory, name));
  }
  locked->Remove(PathIn(directory, kLockName));
  files.Remove(directory);
}

// Returns a line for the log.
std::string BackUp(FileSystem& data, const std::string& data_directory, const Schedule& schedule,
                   SnapshotNumber number) {
  FileSystem& files = FileSystem::Real();
  RequireMountedDirectory(files, schedule.backup_to);
  StoreReader store(data, data_directory);
  const SnapshotView view = store.Open(number);
  const std::string newest = BackupName(schedule, view.Info().time, number);
  const Backup backup = WriteBackup(files, PathIn(schedule.backup_to, newest), store, view);

  std::multimap<WallTime, std::string> older;
  for (const std::string& name : files.List(schedule.backup_to)) {
    if (name == newest || !name.starts_with(schedule.name)) continue;
    if (const std::optional<WallTime> time = TimeOfOwnBackup(files, schedule, name, view.World()))
      older.emplace(*time, name);
  }
  std::vector<std::string> removed;
  for (; older.size() >= schedule.backup_keep; older.erase(older.begin())) {
    RemoveBackup(files, PathIn(schedule.backup_to, older.begin()->second));
    removed.push_back(older.begin()->second);
  }
  return Concat("backed up snapshot ", number, " to ", PathIn(schedule.backup_to, newest), ": ",
                backup.Describe(), removed.empty() ? "" : "; removed ", Join(removed, ", "));
}

}  // namespace

std::vector<std::string> ListScheduledBackups(const std::vector<Schedule>& schedules,
                                              const WorldId& world) {
  FileSystem& files = FileSystem::Real();
  std::set<std::string> found;
  for (const Schedule& schedule : schedules) {
    if (schedule.backup_to.empty()) continue;
    try {
      for (const std::string& name : files.List(schedule.backup_to)) {
        if (TimeOfOwnBackup(files, schedule, name, world))
          found.insert(PathIn(schedule.backup_to, name));
      }
    } catch (const Error&) {
      found.insert(schedule.backup_to + ", which cannot be listed");
    }
  }
  return {found.begin(), found.end()};
}

void ScheduledBackups::Start(Database& world, const Config& config,
                             const std::string& schedule_name, SnapshotNumber number) {
  const auto found = std::ranges::find(config.schedules, schedule_name, &Schedule::name);
  if (found == config.schedules.end() || found->backup_to.empty()) return;
  unfinished_.push_back(std::chrono::steady_clock::now());
  worker_.Submit([this, data = DirectoryOf(world), directory = config.data, schedule = *found,
                  number]() -> Mailbox::Task {
    std::string failure;
    try {
      log_.Info(BackUp(*data, directory, schedule, number));
    } catch (const std::exception& error) {
      failure = Concat("the backup of ", schedule.name, " failed: ", error.what());
      log_.Failure(failure);
    }
    return [this, name = schedule.name, failure] {
      failures_[name] = failure;
      unfinished_.pop_front();
    };
  });
}

void ScheduledBackups::TellOfUnfinished() const {
  if (unfinished_.empty()) return;
  log_.Warning(Concat("waiting for a scheduled backup to end",
                      unfinished_.size() > 1 ? "; those behind it are not made" : ""));
}

std::string ScheduledBackups::Failure(const Config& config) const {
  if (!unfinished_.empty() &&
      std::chrono::steady_clock::now() - unfinished_.front() > std::chrono::hours(1))
    return "a backup has been under way for over an hour; its disk may be hung";
  for (const Schedule& schedule : config.schedules) {
    const auto found = failures_.find(schedule.name);
    if (found != failures_.end() && !found->second.empty() && !schedule.backup_to.empty())
      return found->second;
  }
  return "";
}

}  // namespace shardkeep::detail
