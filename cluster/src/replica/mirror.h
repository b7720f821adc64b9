#pragma once

#include <set>

#include "replica/fetcher.h"
#include "replica/remote_history.h"
#include "store/catalog.h"

namespace shardkeep::detail {

// An object that the manifest lists is not there. The primary may just have pruned it.
class VanishedError : public DamageError {
 public:
  VanishedError(const std::string& what, std::string name)
      : DamageError(what), object(std::move(name)) {}

  std::string object;
};

// Downloads a replica into a locked directory that is empty or a standby. Nothing is listed there
// until it has been verified and synced, so it can be cut off at any moment, and goes on from the
// bytes that it has.
class Mirror {
 public:
  using Report = std::function<void(const std::string&)>;

  // Which of an earlier pull's files to read back first. One that has rotted is fetched again.
  enum class Recheck : bool { kThoseOfTheTip, kAll };

  Mirror(FileSystem& files, std::string directory, Bucket& bucket, Recheck recheck, Report report);

  // Makes the directory a standby that has the newest snapshot of `remote`.
  void CopyTip(const RemoteManifest& remote);

  // After CopyTip: fetches all else that `remote` lists. Damage to one of those files is thrown
  // once the rest is in place, and only once.
  void CopyHistory(const RemoteManifest& remote);

  // Those two in turn.
  void CopyAll(const RemoteManifest& remote);

  // Makes it an ordinary data directory, whose tip is the snapshot that `selector` names.
  void CopyOne(const RemoteManifest& remote, std::string_view selector);

  [[nodiscard]] const Manifest& Contents() const { return local_; }

  // It is told how many bytes have come, of those that it has last set out to fetch.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;

 private:
  void Begin(const RemoteManifest& remote);
  SnapshotNumber Select(const RemoteManifest& remote, std::string_view selector);
  void Expect(const RemoteManifest& remote, const std::vector<FileEntry>& files);
  void FetchAll(const RemoteManifest& remote, const std::vector<FileEntry>& files);
  [[nodiscard]] std::uint64_t BytesHere(const FileEntry& file) const;
  void Fetch(const RemoteManifest& remote, const FileEntry& file);
  void FetchNew(const RemoteManifest& remote, const FileEntry& file);
  void Download(const RemoteManifest& remote, const FileEntry& file, const std::string& path,
                const FileEntry& verified, std::uint64_t from);
  [[nodiscard]] bool Has(const FileEntry& file) const;
  void ForgetWhatHasGone();
  bool FetchForLedger(const RemoteManifest& remote, const FileEntry& file);
  void FetchTip(const RemoteManifest& remote);
  void ListWhatIsHere(const RemoteManifest& remote);
  void KeepLedgerUntilReplaced(const Manifest& remote, Manifest& next) const;
  void Publish(const Manifest& next, const Manifest& wanted);

  FileSystem& files_;
  std::string directory_;
  Bucket& bucket_;
  Fetcher fetcher_;
  Report report_;
  std::uint64_t bytes_fetched_ = 0;
  std::uint64_t bytes_expected_ = 0;
  Manifest local_;
  Catalog catalog_;
  std::map<std::string, FileEntry> verified_;  // By name: how far each file is known to be good.
  std::set<std::string> given_up_;             // Damaged files, by the name of their first object.
};

}  // namespace shardkeep::detail
