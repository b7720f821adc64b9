#include "saves/sightings.h"

#include <map>

#include "saves/runuo_backups.h"

namespace shardkeep::savedump {
namespace {

// Follows one object from snapshot to snapshot. It decodes again only once the object, or something
// that holds it, has changed.
class Watcher {
 public:
  explicit Watcher(ObjectId id) : id_(id) {}

  std::shared_ptr<const Sighting> In(const detail::Snapshot& snapshot) {
    const auto is_as_seen = [&](const auto& watched) {
      const detail::Record now = snapshot.Find({watched.first}).value_or(detail::Record());
      return now.id == watched.second.first && detail::AsText(now.bytes) == watched.second.second;
    };
    if (latest_ == nullptr || !std::ranges::all_of(watched_, is_as_seen)) Look(snapshot);
    return latest_;
  }

 private:
  void Look(const detail::Snapshot& snapshot) {
    constexpr std::size_t kMostHolders = 200;  // Each is looked up in every snapshot.
    watched_.clear();
    auto sighting = std::make_shared<Sighting>();
    for (ObjectId next = id_; next.serial != Serial{} && !watched_.contains(next.serial) &&
                              watched_.size() < kMostHolders;) {
      const detail::Record record = snapshot.Find({next.serial}).value_or(detail::Record());
      watched_[next.serial] = {record.id, std::string(detail::AsText(record.bytes))};
      if (record.IsDeletion() || (next.generation != 0 && record.id != next)) break;
      sighting->owner = Identity::Of(snapshot.Schema(), record);
      sighting->owner.children = {};
      if (sighting->object) {
        sighting->holders.push_back(record.id);
      } else {
        sighting->object = sighting->owner;
        sighting->content = std::hash<std::string_view>()(detail::AsText(record.bytes));
      }
      sighting->is_decoded = sighting->owner.is_decoded;  // One that is not has no parent.
      next = sighting->owner.parent;
    }
    latest_ = std::move(sighting);
  }

  ObjectId id_;
  std::map<Serial, std::pair<ObjectId, std::string>> watched_;  // What each serial had.
  std::shared_ptr<const Sighting> latest_;
};

}  // namespace

Moments Moments::InStore(const Save& last, ObjectId id) {
  Moments moments(last.context, id);
  moments.unread_below_ = SnapshotNumber{ToNumber(last.view.Info().number) + 1};
  const detail::Manifest& contents = moments.store_.emplace(last.store.value()).Contents();
  for (const detail::FileEntry& file : contents.files) {
    if (file.kind == detail::FileKind::kLedger) continue;
    moments.files_.push_back(file);
    moments.landmarks_.insert(file.last);
  }
  for (const auto& point : contents.points) moments.landmarks_.insert(point.number);
  std::ranges::sort(moments.files_, std::greater(), &detail::FileEntry::last);
  return moments;
}

const Moment* Moments::Peek(std::size_t skipped) {
  while (read_.size() <= skipped && store_) {
    if (const std::optional<SnapshotNumber> number = NewestBelow(unread_below_)) {
      ReadRouteTo(*number);
    } else {
      store_.reset();
    }
  }
  return skipped < read_.size() ? &read_[skipped] : nullptr;
}

std::optional<Moment> Moments::Take() {
  if (Peek() == nullptr) return std::nullopt;
  Moment moment = std::move(read_.front());
  read_.pop_front();
  return moment;
}

void Moments::ReadRouteTo(SnapshotNumber number) {
  try {
    Watch(store_->Open(number));
  } catch (const Error&) {
    const bool is_pruned = !FindRoute(store_->Contents(), number);  // By a running server.
    if (!is_pruned && !LeaveOutIfCutOff(number)) throw;
  }
}

// Takes the view's last snapshots, as far back as no other timeline's lie between them.
void Moments::Watch(const detail::SnapshotView& view) {
  const std::span<const detail::Frame> journal = view.Journal();
  const auto number_after = [&](std::size_t frames) {
    return (frames == 0 ? view.Base() : journal[frames - 1]).info.number;
  };
  std::size_t first = journal.size();
  while (first > 0 && (ToNumber(number_after(first - 1)) + 1 == ToNumber(number_after(first)) ||
                       NewestBelow(number_after(first)) <= number_after(first - 1)))
    --first;

  std::vector<Moment> moments;
  Watcher watcher(id_);
  detail::Snapshot snapshot(view, first == 0 ? 0 : first - 1);
  std::shared_ptr<const Sighting> previous = first == 0 ? nullptr : watcher.In(snapshot);
  for (std::size_t frames = first; frames <= journal.size(); ++frames) {
    context_.CheckTime();
    if (frames > 0) snapshot = snapshot.Then(journal.subspan(frames - 1, 1));
    const detail::SnapshotInfo& info = snapshot.Info();
    const std::shared_ptr<const Sighting> sighting = watcher.In(snapshot);
    // Of the quicksaves, which may be millions, only those that touch the object are kept.
    const bool is_news = std::exchange(previous, sighting) != sighting;
    const bool is_newest = !has_read_any_ && frames == journal.size();
    if (info.IsQuicksave() && !is_news && !is_newest && !landmarks_.contains(info.number)) continue;
    moments.push_back(
        {Cell::Count(ToNumber(info.number)), info.time, sighting, info.number, info.ledger.newest});
  }
  std::move(moments.rbegin(), moments.rend(), std::back_inserter(read_));
  unread_below_ = number_after(first);
  has_read_any_ = true;
}

// Of the snapshots that have a route.
std::optional<SnapshotNumber> Moments::NewestBelow(SnapshotNumber end) const {
  std::optional<SnapshotNumber> newest;
  for (const detail::FileEntry& file : files_) {
    if (file.first >= end || file.last < file.first) continue;
    const SnapshotNumber last = std::min(file.last, SnapshotNumber{ToNumber(end) - 1});
    if (newest < last && FindRoute(store_->Contents(), last)) newest = last;
  }
  return newest;
}

// As the list of snapshots does, this leaves out those whose own frames are lost to damage. Returns
// whether `number` is one of them.
bool Moments::LeaveOutIfCutOff(SnapshotNumber number) {
  bool is_intact = false;
  for (detail::FileEntry& file : files_) {
    if (number < file.first || number > file.last) continue;
    const detail::FileScan scan = store_->Scan(file, detail::ScanDepth::kHeaders);
    const SnapshotNumber intact_through =
        scan.frames.empty() ? SnapshotNumber{} : scan.frames.back().info.number;
    file.last = std::min(file.last, intact_through);
    is_intact = is_intact || intact_through >= number;
  }
  return !is_intact;
}

Moments Moments::InBackups(const Options& options, Context& context, ObjectId id) {
  Moments moments(context, id);
  for (const std::string& folder : RunuoSavesInOrder(options.path)) {
    context.CheckTime();
    std::vector<std::string> faults;
    const Save save(options.On(folder, ""), context, RunuoDepth::kFields, &faults);
    if (const std::string cause = save.runuo->WhyIncomplete(); !cause.empty()) {
      context.Note("warning: a backup is left out: " + cause);
      continue;
    }
    if (!faults.empty()) context.Note("warning: " + faults.front());
    moments.read_.push_front(
        {Cell::Text(folder), save.view.Info().time, Watcher(id).In(detail::Snapshot(save.view))});
  }
  return moments;
}

}  // namespace shardkeep::savedump
