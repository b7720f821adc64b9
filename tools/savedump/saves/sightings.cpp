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

std::vector<Moment> MomentsInStore(const std::string& path, const Context& context, ObjectId id) {
  detail::StoreReader reader = OpenStore(path, context);
  const std::vector<detail::SnapshotInfo> all = reader.ListSnapshots();
  std::map<SnapshotNumber, Moment> moments;
  for (auto newest = all.rbegin(); newest != all.rend(); ++newest) {
    if (moments.contains(newest->number)) continue;
    try {
      const detail::SnapshotView view = reader.Open(newest->number);
      Watcher watcher(id);
      detail::Snapshot snapshot(view, 0);
      std::shared_ptr<const Sighting> previous;
      for (std::size_t frames = 0; frames <= view.Journal().size(); ++frames) {
        context.CheckTime();
        if (frames > 0) snapshot = snapshot.Then(std::span(view.Journal()).subspan(frames - 1, 1));
        const detail::SnapshotInfo& info = snapshot.Info();
        const std::shared_ptr<const Sighting> sighting = watcher.In(snapshot);
        // Of the quicksaves, which may be millions, only those that touch the object are kept.
        const bool is_news = std::exchange(previous, sighting) != sighting;
        if (is_news || !info.IsQuicksave() ||
            std::ranges::binary_search(all, info.number, {}, &detail::SnapshotInfo::number))
          moments.try_emplace(info.number, Moment{Cell::Count(ToNumber(info.number)), info.time,
                                                  sighting, info.ledger.newest});
      }
    } catch (const Error&) {
      if (FindRoute(reader.Contents(), newest->number))
        throw;  // Otherwise a running server has just pruned it.
    }
  }
  std::vector<Moment> ordered;
  ordered.reserve(moments.size());
  for (const auto& [number, moment] : moments) ordered.push_back(moment);
  return ordered;
}

std::vector<Moment> MomentsInBackups(const Options& options, Context& context, ObjectId id) {
  std::vector<Moment> moments;
  for (const std::string& folder : RunuoSavesInOrder(options.path)) {
    context.CheckTime();
    std::vector<std::string> faults;
    const Save save(options.On(folder, ""), context, RunuoDepth::kFields, &faults);
    if (const std::string cause = save.runuo->WhyIncomplete(); !cause.empty()) {
      context.Note("warning: a backup is left out: " + cause);
      continue;
    }
    if (!faults.empty()) context.Note("warning: " + faults.front());
    moments.push_back(
        {Cell::Text(folder), save.view.Info().time, Watcher(id).In(detail::Snapshot(save.view))});
  }
  return moments;
}

}  // namespace shardkeep::savedump
