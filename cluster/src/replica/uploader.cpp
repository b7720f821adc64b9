// How the replica follows the store. Each step does these in order:
//
//   1. Claim the replica, if that is in doubt. A claim starts a new term, and fences any other
//   writer.
//   2. Upload what the journal has gained, as one more piece. No object is ever written twice.
//   3. Replace the replica's manifest, on condition that nobody else has.
//   4. Start a chore: upload a base or older history, or delete objects.
//
// What must stay true: the replica's manifest lists only objects that are stored, its newest
// snapshot never goes back, and no object is deleted while a manifest that may be there lists it.
#include "replica/uploader.h"

#include <algorithm>

#include "base/at_scope_exit.h"
#include "base/envelope.h"
#include "base/invariant.h"
#include "base/whole_file.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;

// A sealed journal in more pieces is sent again whole. That bounds the manifest, and a pull's
// requests.
constexpr std::size_t kMostPiecesKept = 8;
constexpr std::size_t kDeletionsPerChore = 100;
constexpr std::uint64_t kBytesWorthAListing = std::uint64_t{4} << 20U;
// How much history may go up before a new base, which the newest snapshot waits for.
constexpr std::uint64_t kMostBytesAheadOfABase = std::uint64_t{4} << 20U;

// The directory as of `durable`, with no file open. Nothing if it has moved on in a way that the
// caller is about to hear of.
std::optional<Manifest> DurablePart(FileSystem& files, const std::string& directory,
                                    SnapshotNumber durable) {
  const StoreReader reader(files, directory);
  Manifest local = reader.Contents();
  if (local.tip < durable)
    throw DamageError(Concat(directory, " no longer has snapshot ", durable));
  if (FileEntry* const journal = local.OpenJournal()) {
    const FileScan& scan = *reader.OpenJournal();
    if (!scan.damage.empty()) throw DamageError(scan.damage);
    journal->open = false;
    journal->last = {};
    for (const Frame& frame : scan.frames) {
      if (frame.info.number <= durable)
        journal->EndWith(frame.info.number, frame.info.time, frame.end);
    }
  }
  std::erase_if(local.files, [&](const FileEntry& file) {
    return file.last < file.first || file.first > durable;
  });
  std::erase_if(local.points, [&](const RestorePoint& point) { return point.number > durable; });
  for (const FileEntry& file : local.files) {
    if (file.last > durable) return std::nullopt;
  }
  local.tip = durable;
  local.archived = std::min(local.archived, durable);
  return local;
}

// A chore that fails starts again from its first byte.
S3Access WithMoreAttempts(S3Access access) {
  access.attempts += 2;
  return access;
}

// Uploads wait while the store is listed.
S3Access WithLittlePatience(S3Access access) {
  access.attempts = 1;
  access.patience = std::min(access.patience, 10s);
  return access;
}

void AddObjects(const WorldId& world, const FileEntry& file, const std::vector<Piece>& pieces,
                std::set<std::string>& names) {
  for (const Piece& piece : pieces) names.insert(ObjectName(world, file, piece));
}

// Whether a listing of the store, with sizes, has every piece of the file.
bool IsWhole(const WorldId& world, const RemoteFile& file,
             const std::map<std::string, std::uint64_t>& sizes) {
  std::uint64_t begin = 0;
  for (const Piece& piece : file.pieces) {
    const auto found = sizes.find(ObjectName(world, file.entry, piece));
    if (found == sizes.end() || found->second != piece.end - begin) return false;
    begin = piece.end;
  }
  return true;
}

}  // namespace

Uploader::Uploader(FileSystem& files, std::string directory, Lineage lineage,
                   const S3Access& access, std::function<void()> chore_done)
    : files_(files),
      directory_(std::move(directory)),
      lineage_(std::move(lineage)),
      self_(NewWriterId()),
      bucket_(access),
      chore_bucket_(WithMoreAttempts(access)),
      listing_bucket_(WithLittlePatience(access)),
      chore_done_(std::move(chore_done)),
      pieces_made_(RandomToken() >> 37U) {}

bool Uploader::Step(SnapshotNumber durable) {
  try {
    CollectChore();
    is_current_ = false;
    const std::optional<Manifest> local = DurablePart(files_, directory_, durable);
    if (!local) return false;
    if (world_ != WorldId{} && local->world != world_)
      throw DamageError(directory_ + " now holds another world");
    if (!is_claimed_) TakeClaim(local->world);
    IfPossible([&] { lineage_.Flush(); });  // In case somebody has deleted its file.
    std::erase_if(damaged_, [&](const auto& entry) { return !local->Lists(entry.first); });
    ReconcileIfDue();
    const std::optional<Route> route = RouteToUpload(Listed(), *local, stored_);
    if (!route) return false;
    FinishJournalsLeft(*local, *route);
    const bool has_more = UploadJournal(*route);
    NoteDamage(*local);
    List(*local);
    if (!is_claimed_) return true;
    NoteConfirmed(*local);
    Forget(*local, *route);
    if (!chore_.valid() && Clock::now() >= next_chore_) StartChore(*local, *route);
    return SeeErasureThrough() || has_more;
  } catch (...) {
    // A failure may leave an object behind, or come of the store losing some.
    next_reconciling_ = {};
    listing_pause_ = {};
    throw;
  }
}

bool Uploader::HasUnfinishedWork() const {
  return chore_.valid() ? chore_has_ended_.load() : !is_claimed_ || !is_current_;
}

void Uploader::LookAtReplica() {
  if (is_claimed_ && bucket_.EtagOf(kRemoteManifestName) != history_.etag) is_claimed_ = false;
}

// A number alone could be another server's snapshot, or one whose objects the store has lost.
void Uploader::NoteConfirmed(const Manifest& local) {
  const std::vector<FileEntry> needed = FilesNeededBy(Listed(), Listed().tip);
  const auto is_stored = [&](const FileEntry& file) {
    return StoredSize(stored_, file) >= file.size;
  };
  if (!needed.empty() && local.Lists(needed.back().key) && std::ranges::all_of(needed, is_stored))
    confirmed_ = std::max(confirmed_, Listed().tip);
  is_current_ = confirmed_ >= local.tip;
}

void Uploader::NoteDamage(const Manifest& local) {
  damage_to_report_.clear();
  for (const FileEntry& file : local.files) {
    const auto damage = damaged_.find(file.key);
    if (damage != damaged_.end() && IsBehind(file)) damage_to_report_ = damage->second.cause;
  }
}

void Uploader::TakeClaim(const WorldId& world) {
  if (world_ == WorldId{}) world_ = world;
  const SnapshotNumber tip_before = Listed().tip;
  const std::uint64_t term_before = history_.manifest.term;
  history_ = Claim(bucket_, lineage_, world_, self_, Claimant::kHeir);
  // A store that has lost its manifest may have lost anything, and a listing may not work.
  if (Listed().tip < tip_before || history_.manifest.term <= term_before) {
    WaitForChore();
    CollectChore();
    stored_.clear();
  }
  is_claimed_ = true;
  next_reconciling_ = {};
  if (!chore_file_) WaitForChore();  // It may be deleting what a rolled-back manifest lists.
  for (const FileEntry& file : Listed().files)
    stored_.try_emplace(file.key, RemoteFile{file, history_.manifest.pieces.at(file.key)});
}

// It stops after a few megabytes, so that a long catching-up is listed as it goes. Quicksaves
// end a journal several times a second, and each of those must not cost a listing of its own.
bool Uploader::UploadJournal(const Route& route) {
  std::uint64_t bytes = 0;
  for (auto next = route.journals.begin(); next != route.journals.end(); ++next) {
    if (!IsDue(*next)) continue;
    bytes += next->size - StoredSize(stored_, *next);
    UploadRestOf(*next);
    if (bytes >= kBytesWorthAListing) {
      return std::any_of(next + 1, route.journals.end(),
                         [&](const FileEntry& file) { return IsBehind(file); });
    }
  }
  return false;
}

// After a full snapshot the world no longer needs the journals before it, but the ledger does. So
// one that is begun is finished now. So are those that the replica has not reached, unless it is so
// far behind that they would hold up the world; then they follow as history.
void Uploader::FinishJournalsLeft(const Manifest& local, const Route& route) {
  std::vector<FileEntry> unreached;
  std::uint64_t unreached_bytes = 0;
  for (const FileEntry& file : local.files) {
    if (file.kind != FileKind::kJournal || file.last >= route.base.first ||
        file.last <= Listed().Archived() || !IsDue(file))
      continue;
    if (stored_.contains(file.key)) {
      UploadRestOf(file);
    } else if (file.first > Listed().tip) {
      unreached.push_back(file);
      unreached_bytes += file.size;
    }
  }
  if (Listed().files.empty() || unreached_bytes > kMostBytesAheadOfABase) return;
  for (const FileEntry& file : unreached) UploadRestOf(file);
}

void Uploader::UploadRestOf(const FileEntry& journal) {
  const auto before = stored_.find(journal.key);
  try {
    NoteStored(Upload(bucket_, journal, before == stored_.end() ? RemoteFile() : before->second,
                      NewPiece(journal)));
  } catch (const DamageError& error) {
    SetAside(journal.key, error);
  }
}

void Uploader::List(const Manifest& local) {
  RemoteManifest next = NextManifest(history_.manifest, local, stored_);
  if (FormatRemoteManifest(next) == FormatRemoteManifest(history_.manifest)) return;
  SHARDKEEP_CHECK(next.contents.tip >= Listed().tip,
                  "the replica's newest snapshot never goes back");
  SHARDKEEP_CHECK(FindRoute(next.contents, next.contents.tip),
                  "the replica lists every file of its newest snapshot");
  // If this throws, the request may still land. The new term of a fresh claim is what rules that
  // out, so the claim counts as lost until the store has answered.
  is_claimed_ = false;
  if (history_.Publish(bucket_, std::move(next))) is_claimed_ = true;
}

void Uploader::Forget(const Manifest& local, const Route& route) {
  FileSet wanted;
  wanted.Add(local.files);
  wanted.Add(Listed().files);
  for (const FileEntry& file : route.Files()) {
    if (!local.erasures.MayConcern(file)) wanted.Add(file);
  }
  std::erase_if(stored_, [&](const auto& stored) { return !wanted.Contains(stored.second.entry); });
}

// It only repairs and clears up, so the uploads go on if it fails.
void Uploader::ReconcileIfDue() {
  if (chore_.valid() || Clock::now() < next_reconciling_) return;
  try {
    Reconcile();
    listing_error_.clear();
    listing_pause_ = {};
  } catch (const Error& error) {
    listing_error_ = Concat("snapshots go up, but the bucket cannot be listed: ", error.what());
    listing_pause_ = std::clamp(listing_pause_ * 2, 2s, 600s);
    next_reconciling_ = Clock::now() + listing_pause_;
  }
}

// Compares the store's own listing with ours. Objects of a later term are a successor's, and are
// left alone by a writer that has yet to learn of it. Only while no upload is under way.
void Uploader::Reconcile() {
  const auto is_ours = [&](const std::string& name) {
    const std::optional<std::uint64_t> term = TermOfObject(world_, name);
    return term && *term <= history_.manifest.term;
  };
  const std::map<std::string, std::uint64_t> sizes = listing_bucket_.List(ObjectFolder(world_));
  objects_.clear();
  for (const auto& [name, size] : sizes) {
    if (is_ours(name)) objects_.insert(name);
  }
  std::erase_if(stored_, [&](const auto& entry) { return !IsWhole(world_, entry.second, sizes); });
  next_reconciling_ = Clock::now() + 10min;
  try {
    for (const Bucket::Unfinished& upload : listing_bucket_.ListUnfinished(ObjectFolder(world_))) {
      if (is_ours(upload.name)) listing_bucket_.Abort(upload);
    }
  } catch (const Error&) {
    return;  // It takes permissions of its own, and only saves space.
  }
}

bool Uploader::WaitForChore() const {
  if (chore_.valid()) chore_.wait();
  return chore_.valid();
}

void Uploader::CollectChore() {
  if (!chore_.valid() || !chore_has_ended_) return;
  try {
    if (std::optional<RemoteFile> file = chore_.get()) NoteStored(std::move(*file));
    chore_error_.clear();
  } catch (const DamageError& error) {
    SetAside(chore_file_.value_or(FileKey{}), error);
  } catch (const std::exception& error) {
    chore_error_ = error.what();
    next_chore_ = Clock::now() + 2s;
  }
}

void Uploader::StartChore(const Manifest& local, const Route& route) {
  if (IsDue(route.base)) return StartUpload(route.base);
  // Deletions that keep failing must not starve the uploads, so after one those go first.
  const bool deleting_has_failed = !chore_error_.empty() && !chore_file_;
  if (!deleting_has_failed && StartDeleting()) return;
  for (const FileEntry& file : InUploadOrder(local)) {
    const bool may_grow = file.kind == FileKind::kJournal && file.last == local.tip;
    // It could not be listed, and what the replica has of it would go too.
    const bool is_ahead = file.kind == FileKind::kLedger && file.last > Listed().tip;
    if (may_grow || is_ahead || IsSetAside(file)) continue;
    if (IsBehind(file)) return StartUpload(file);
    // After a takeover, the store may have more of a journal than this directory ever had.
    const RemoteFile& stored = stored_.at(file.key);
    if (stored.pieces.size() > kMostPiecesKept && stored.entry.size == file.size)
      return StartUpload(file);
  }
  if (!StartDeleting()) chore_error_.clear();
}

// A ledger file goes on from what is stored. Any other goes up whole, to be in one piece.
void Uploader::StartUpload(const FileEntry& file) {
  const bool has_grown =
      file.kind == FileKind::kLedger && IsBehind(file) && stored_.contains(file.key);
  Start([this, file, before = has_grown ? stored_.at(file.key) : RemoteFile(),
         piece = NewPiece(file)] { return Upload(chore_bucket_, file, before, piece); });
  chore_file_ = file.key;
}

// An erasure is over once the store's own listing has nothing but what the manifest needs. Returns
// whether that listing has found more to delete.
bool Uploader::SeeErasureThrough() {
  if (erased_through_ >= Listed().erasures.ended || chore_.valid() || !Trouble().empty())
    return false;
  next_reconciling_ = {};
  ReconcileIfDue();
  if (!listing_error_.empty()) return false;
  const auto is_unlisted = [&](const auto& stored) {
    return Listed().erasures.MayConcern(stored.second.entry) && !Listed().Lists(stored.first);
  };
  if (!NextToDelete().empty()) return true;
  if (std::ranges::none_of(stored_, is_unlisted)) erased_through_ = Listed().erasures.ended;
  return false;
}

std::vector<std::string> Uploader::NextToDelete() const {
  std::set<std::string> kept;
  for (const auto& [key, file] : stored_) AddObjects(world_, file.entry, file.pieces, kept);
  for (const FileEntry& file : Listed().files)
    AddObjects(world_, file, history_.manifest.pieces.at(file.key), kept);
  std::vector<std::string> doomed;
  for (const std::string& name : objects_) {
    if (doomed.size() == kDeletionsPerChore) break;
    if (!kept.contains(name)) doomed.push_back(name);
  }
  return doomed;
}

bool Uploader::StartDeleting() {
  const std::vector<std::string> doomed = NextToDelete();
  if (doomed.empty()) return false;
  // If one is not deleted after all, Reconcile finds it again.
  for (const std::string& name : doomed) objects_.erase(name);
  Start([this, doomed] {
    for (const std::string& name : doomed) chore_bucket_.Delete(name);
    return std::nullopt;
  });
  return true;
}

void Uploader::Start(std::function<std::optional<RemoteFile>()> chore) {
  SHARDKEEP_CHECK(!chore_.valid(), "one chore runs at a time");
  chore_file_.reset();
  chore_has_ended_ = false;
  chore_ = std::async(std::launch::async, [this, chore = std::move(chore)] {
    const AtScopeExit tell_the_uploader([this] {
      chore_has_ended_ = true;
      chore_done_();
    });
    return chore();
  });
}

RemoteFile Uploader::Upload(Bucket& bucket, const FileEntry& file, RemoteFile before,
                            const Piece& piece) const {
  const std::string path = PathIn(directory_, file.Name());
  if (files_.Probe(path) == FileSystem::Entry::kAbsent)
    throw DamageError(path + ": the file is missing");
  const auto source = std::make_shared<const StoreFile>(files_, path);
  SHARDKEEP_CHECK(before.entry.size < file.size && piece.end == file.size,
                  "a piece holds the bytes that its file has gained");
  VerifyGrowth(source, world_, before.entry, file);
  bucket.Upload(ObjectName(world_, file, piece), source->Bytes(), before.entry.size, file.size);
  before.pieces.push_back(piece);
  return {file, std::move(before.pieces)};
}

Piece Uploader::NewPiece(const FileEntry& file) {
  return {file.size, history_.manifest.term, ++pieces_made_};
}

void Uploader::NoteStored(RemoteFile file) {
  damaged_.erase(file.entry.key);
  objects_.insert(ObjectName(world_, file.entry, file.pieces.back()));
  if (file.entry.size >= StoredSize(stored_, file.entry)) stored_[file.entry.key] = std::move(file);
}

// Not for good: a read error may pass, and an operator may put the file right.
void Uploader::SetAside(FileKey key, const DamageError& error) {
  Damage& damage = damaged_[key];
  damage.cause = error.what();
  damage.pause = std::clamp(damage.pause * 2, 1s, 60s);
  damage.next_try = Clock::now() + damage.pause;
}

bool Uploader::IsSetAside(const FileEntry& file) const {
  const auto found = damaged_.find(file.key);
  return found != damaged_.end() && Clock::now() < found->second.next_try;
}

bool Uploader::IsBehind(const FileEntry& file) const {
  return StoredSize(stored_, file) < file.size;
}

bool Uploader::IsDue(const FileEntry& file) const { return IsBehind(file) && !IsSetAside(file); }

std::string Uploader::Trouble() const {
  if (!damage_to_report_.empty())
    return "a damaged file cannot be replicated: " + damage_to_report_;
  return chore_error_.empty() ? listing_error_ : chore_error_;
}

}  // namespace shardkeep::detail
