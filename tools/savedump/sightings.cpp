#include "sightings.h"

#include <map>

#include "runuo_backups.h"

namespace shardkeep::savedump {
namespace {

// Follows one serial through a view's frames. It looks again only after a frame that has touched
// the object or something that holds it.
class Watcher {
 public:
  Watcher(const detail::SnapshotView& view, ObjectId id) : view_(view), id_(id) {}

  // After the base and the first `frames` frames. Ask in rising order, with none left out.
  std::shared_ptr<const Sighting> At(std::size_t frames) {
    bool changed = frames == 0;
    for (auto& [serial, object] : frames == 0 ? none_ : watched_) {
      if (const auto record = FindInFrame(view_.Journal()[frames - 1], serial, buffer_)) {
        object = Read(record);
        changed = true;
      }
    }
    if (changed) Look(frames);
    return latest_;
  }

 private:
  using Known = std::optional<std::pair<Identity, std::uint64_t>>;

  [[nodiscard]] Known Read(const std::optional<detail::Record>& record) const {
    if (!record || record->IsDeletion()) return std::nullopt;
    Identity identity = Identity::Of(view_.Schema(), *record);
    identity.children.clear();
    return std::pair(std::move(identity),
                     std::hash<std::string_view>()(detail::AsText(record->bytes)));
  }

  Known Lookup(Serial serial, std::size_t frames) {
    if (const auto known = watched_.find(serial); known != watched_.end()) return known->second;
    for (; frames > 0; --frames) {
      if (const auto record = FindInFrame(view_.Journal()[frames - 1], serial, buffer_))
        return Read(record);
    }
    return Read(FindInFrame(view_.Base(), serial, buffer_));
  }

  void Look(std::size_t frames) {
    constexpr std::size_t kMostHolders = 200;  // Each costs a block's read in every frame.
    std::map<Serial, Known> chain;
    auto sighting = std::make_shared<Sighting>();
    for (ObjectId next = id_;
         next.serial != Serial{} && !chain.contains(next.serial) && chain.size() < kMostHolders;) {
      const Known& known = chain[next.serial] = Lookup(next.serial, frames);
      if (!known || (next.generation != 0 && known->first.id != next)) break;
      if (sighting->object) {
        sighting->holders.push_back(known->first.id);
      } else {
        std::tie(sighting->object, sighting->content) = *known;
      }
      sighting->owner = known->first;
      sighting->is_decoded = known->first.is_decoded;  // One that is not has no parent.
      next = known->first.parent;
    }
    watched_ = std::move(chain);
    latest_ = std::move(sighting);
  }

  const detail::SnapshotView& view_;
  ObjectId id_;
  std::map<Serial, Known> watched_;
  std::map<Serial, Known> none_;
  std::shared_ptr<const Sighting> latest_;
  detail::BlockBuffer buffer_;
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
      Watcher watcher(view, id);
      std::shared_ptr<const Sighting> previous;
      for (std::size_t frames = 0; frames <= view.Journal().size(); ++frames) {
        context.CheckTime();
        const detail::SnapshotInfo& info =
            frames == 0 ? view.Base().info : view.Journal()[frames - 1].info;
        const std::shared_ptr<const Sighting> sighting = watcher.At(frames);
        // Of the commits, which may be millions, only those that touch the object are kept.
        const bool is_news = std::exchange(previous, sighting) != sighting;
        if (is_news || !info.IsCommit() ||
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
    moments.push_back({Cell::Text(folder), save.view.Info().time, Watcher(save.view, id).At(0)});
  }
  return moments;
}

}  // namespace shardkeep::savedump
