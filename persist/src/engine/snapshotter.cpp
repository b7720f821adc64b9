#include "engine/snapshotter.h"

#include <algorithm>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

SnapshotStatus StatusAt(const SnapshotInfo& loaded) {
  SnapshotStatus status;
  status.durable = loaded.number;
  status.durable_at = loaded.time;
  return status;
}

}  // namespace

Snapshotter::Snapshotter(EntityTable& table, const OpenOptions& options, FileSystem& files,
                         std::unique_ptr<FileLock> lock, StoreStart start)
    : retention(options.retention),
      table_(table),
      status_(StatusAt(start.previous)),
      points_(start.manifest.points),
      must_be_full_(start.NeedsFull()),
      thread_(table, files, options.directory, std::move(lock), std::move(start), options.wake) {}

SnapshotJob& Snapshotter::Wanted(Database::SnapshotCallback done) {
  if (done) waiting_for_next_.push_back(std::move(done));
  if (wanted_ == nullptr) wanted_ = std::make_unique<SnapshotJob>();
  return *wanted_;
}

void Snapshotter::Request(const SnapshotRequest& request, Database::SnapshotCallback done) {
  if (!request.name.empty()) CheckRestorePointName(request.name);
  SnapshotJob& job = Wanted(std::move(done));
  job.full = job.full || request.full;
  job.audit = job.audit || request.audit;
  if (!request.name.empty()) job.point_changes.push_back({request.name, request.keep});
}

void Snapshotter::RequestRemoval(const std::string& name, Database::SnapshotCallback done) {
  std::vector<std::string> names;
  for (const RestorePoint& point : points_) {
    if (!point.name.empty()) names.push_back(point.name);
  }
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    throw Error(Concat("there is no restore point named \"", Printable(name), "\"",
                       Suggestion(name, names)));
  }
  Wanted(std::move(done)).point_changes.push_back({name, 0, true});
}

void Snapshotter::CutIfWanted(WorldTime now) {
  if (wanted_ == nullptr || status_.in_flight) return;
  const auto start = std::chrono::steady_clock::now();
  SnapshotJob& job = *wanted_;
  job.full = job.full || must_be_full_;
  job.cut = table_.BeginSnapshot(job.full || job.audit);
  job.cut_time = start;
  job.retention = retention;
  job.info.time = WallNow();
  job.info.world_time = now;
  job.info.generation = table_.Generation();
  job.info.alive = table_.Counts();
  waiting_for_current_.swap(waiting_for_next_);
  status_.in_flight = true;
  thread_.Start(std::move(wanted_));
  last_cut_time_ = std::chrono::steady_clock::now() - start;
  status_.cut_time += last_cut_time_;
}

void Snapshotter::Poll(bool wait) {
  const std::unique_ptr<SnapshotJob> job = status_.in_flight ? thread_.TakeFinished(wait) : nullptr;
  if (job == nullptr) return;
  SnapshotResult& result = job->result;
  result.cut_at = job->info.time;
  result.cut_time = last_cut_time_;
  table_.EndSnapshot(result.Saved());
  must_be_full_ = job->next_must_be_full || (must_be_full_ && !result.Saved());
  points_ = std::move(job->points);
  status_.in_flight = false;
  status_.last_error = result.error;
  status_.maintenance_error = job->maintenance.error;
  status_.compactions = job->maintenance.compactions;
  ++(result.Saved() ? status_.snapshots : status_.failures);
  if (result.Saved()) {
    status_.durable = result.number;
    status_.durable_at = result.cut_at;
    status_.objects_written += result.objects;
    status_.bytes_written += result.bytes;
  }
  for (const Database::SnapshotCallback& done : std::exchange(waiting_for_current_, {}))
    done(result);
}

SnapshotStatus Snapshotter::Status() const {
  SnapshotStatus status = status_;
  status.dirty_objects = table_.DirtyCount();
  status.barrier_copies = table_.barrier_copies;
  status.barrier_time = table_.barrier_time;
  return status;
}

}  // namespace shardkeep::detail
