#pragma once

#include <future>
#include <set>

#include "replica/remote_history.h"
#include "replica/upload_plan.h"

namespace shardkeep::detail {

// Brings a replica up to a data directory, a step at a time. It only reads the store's files, as
// any tool may, so nothing of the server ever waits for it. For one thread.
//
// The journal goes up from that thread. Bases and deletions are *chores*, run one at a time on a
// second thread, so that a large base does not hold back the newest snapshot.
class Uploader {
 public:
  // `chore_done` is called on that second thread.
  Uploader(
      FileSystem& files, std::string directory, Lineage lineage, const S3Access& access,
      std::function<void()> chore_done = [] {});

  // Uploads nothing later than `durable`. Returns whether there is more to do at once. After any
  // exception but RefusedError, it can be called again.
  bool Step(SnapshotNumber durable);

  // Whether a step is needed even if there is no new snapshot.
  [[nodiscard]] bool HasUnfinishedWork() const;

  // For when no step has been needed for a while. It costs no write. If the replica is no longer as
  // it was left, that is unfinished work.
  void LookAtReplica();

  // Returns false if none is running.
  bool WaitForChore() const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] const Lineage& Ancestry() const { return lineage_; }

  // What the replica is known to list.
  [[nodiscard]] const Manifest& Listed() const { return history_.manifest.contents; }

  // The newest snapshot that it is known to list from this directory's own files, and whether that
  // was the directory's newest at the latest step.
  [[nodiscard]] SnapshotNumber Confirmed() const { return confirmed_; }
  [[nodiscard]] bool IsCurrent() const { return is_current_; }

  // As Erasures::ended, for every object in the store.
  [[nodiscard]] SnapshotNumber ErasedThrough() const { return erased_through_; }

  // Why a local file cannot go up, or why the latest chore or listing failed; empty if all is well.
  [[nodiscard]] std::string Trouble() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Damage {
    std::string cause;
    std::chrono::seconds pause{};
    Clock::time_point next_try;
  };

  void NoteConfirmed(const Manifest& local);
  void NoteDamage(const Manifest& local);
  void TakeClaim(const WorldId& world);
  bool UploadJournal(const Route& route);
  void FinishJournalsLeft(const Manifest& local, const Route& route);
  void UploadRestOf(const FileEntry& journal);
  void List(const Manifest& local);
  void Forget(const Manifest& local, const Route& route);
  void ReconcileIfDue();
  void Reconcile();

  void CollectChore();
  void StartChore(const Manifest& local, const Route& route);
  void StartUpload(const FileEntry& file);
  [[nodiscard]] std::vector<std::string> NextToDelete() const;
  bool StartDeleting();
  bool SeeErasureThrough();
  void Start(std::function<std::optional<RemoteFile>()> chore);

  // Verifies and stores what `file` holds beyond `before`.
  RemoteFile Upload(Bucket& bucket, const FileEntry& file, RemoteFile before,
                    const Piece& piece) const;
  Piece NewPiece(const FileEntry& file);
  void NoteStored(RemoteFile file);
  void SetAside(FileKey key, const DamageError& error);
  [[nodiscard]] bool IsSetAside(const FileEntry& file) const;
  [[nodiscard]] bool IsBehind(const FileEntry& file) const;  // The store lacks some of its bytes.
  [[nodiscard]] bool IsDue(const FileEntry& file) const;     // Behind, and not set aside.

  FileSystem& files_;
  std::string directory_;
  Lineage lineage_;
  WriterId self_;
  WorldId world_{};  // Constant from the first claim on, so chores may read it.
  Bucket bucket_;
  Bucket chore_bucket_;
  Bucket listing_bucket_;
  std::function<void()> chore_done_;

  RemoteHistory history_;
  bool is_claimed_ = false;        // False while the stored manifest may not be `history_`.
  StoredFiles stored_;             // Listed or not.
  std::set<std::string> objects_;  // Ours, and thought to exist.
  std::uint64_t pieces_made_;  // From a random start, as terms begin again if a manifest is lost.
  Clock::time_point next_reconciling_;
  std::string listing_error_;
  std::chrono::seconds listing_pause_{};
  SnapshotNumber confirmed_{};
  SnapshotNumber erased_through_{};
  bool is_current_ = false;

  std::map<FileKey, Damage> damaged_;  // Local files.
  std::string damage_to_report_;
  std::string chore_error_;
  Clock::time_point next_chore_;
  std::optional<FileKey> chore_file_;  // What the latest chore uploads; nothing if it deletes.
  std::atomic<bool> chore_has_ended_ = false;
  std::future<std::optional<RemoteFile>> chore_;  // Last, since destroying it waits for the chore.
};

}  // namespace shardkeep::detail
