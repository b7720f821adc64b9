#include "engine/succession.h"

#include "base/concat.h"
#include "engine/database_parts.h"

namespace shardkeep::detail {
namespace {

// Only processes of one machine exchange it, and never through a file.
struct Legacy {
  static Legacy Parse(std::string_view bytes) {
    Decoder in(AsBytes(bytes));
    Legacy legacy{in.Fixed<decltype(token)>(), in.Varint32()};
    LayoutReader reader;
    for (std::size_t count = in.Count(); count > 0; --count)
      legacy.layouts.push_back(reader.Parse(in.Sized()));
    for (ObjectId id = in.Id(); id != ObjectId(); id = in.Id())
      legacy.unsaved.push_back({id, in.Sized()});
    in.Raw(kRecordSlack);
    in.ExpectEnd();
    return legacy;
  }

  decltype(SnapshotInfo::token) token;  // Of the last snapshot.
  std::uint32_t generation;
  Layouts layouts{};
  std::vector<Record> unsaved{};
};

Snapshot NewestAfter(const Snapshot& loaded, StoreReader& store) {
  const SnapshotNumber tip = store.Select("");
  if (const auto frames = FramesAfter(loaded.Info(), store)) return loaded.Then(*frames);
  return Snapshot(store.Open(tip)).InMemory();
}

}  // namespace

void HoldUpkeep(Database& database, bool is_held) {
  Access::State(database)->Writable().HoldUpkeep(is_held);
}

std::string UnfinishedWorkOf(Database& database) {
  return Access::State(database)->Writable().UnfinishedWork();
}

bool IsAtRest(Database& database) {
  auto& parts = *Access::State(database);
  parts.Writable().AwaitDurability(parts.callbacks.TakeCommitted());
  return parts.Writable().IsAtRest();
}

std::string SealStore(Database& database, const std::function<bool(const Entity&)>& goes_along) {
  auto& parts = *Access::State(database);
  OwningEncoder unsaved;
  OwningWriter record(&parts.table.layouts);
  parts.table.Unsaved().ForEach([&](Serial serial) {
    const Entity& entity = *parts.table.FindSlot(serial)->entity.load(std::memory_order_relaxed);
    if (!goes_along(entity)) return;
    Out(record).Clear();
    try {
      WriteEntity(record, entity);
    } catch (...) {
      RethrowNaming(entity, "pass on");
    }
    unsaved.Id(entity.Id());
    unsaved.Sized(Out(record).Bytes());
  });

  OwningEncoder out;
  out.Fixed(parts.Writable().Seal().token);
  out.Varint(parts.table.Generation());
  const Layouts layouts = parts.table.layouts.From(0);
  out.Varint(layouts.size());
  for (const LayoutPtr& layout : layouts) out.Text(layout->bytes);
  out.Raw(unsaved.Bytes());
  out.Id({});
  return std::string(AsText(out.Bytes())).append(kRecordSlack, '\0');
}

void ReleaseStore(Database& database) {
  Access::State(database)->Writable().Directory()->Release();
}

LoadReport OpenAsSuccessor(Database& database, const OpenOptions& options,
                           Predecessor& predecessor) {
  Access::State(database)->predecessor = &predecessor;
  return database.Open(options);
}

void TakeStore(Database& database) { Access::State(database)->Writable().TakeLocks(); }

bool IsSavingUpgrade(const Database& database) {
  const auto& snapshotter = Access::State(database)->snapshotter;
  return snapshotter && snapshotter->HasSomeToSaveAgain();
}

Inheritance FollowToTheEnd(Predecessor& predecessor, Loader& loader, FileSystem& files,
                           const std::string& directory, const SnapshotView& view) {
  using Clock = std::chrono::steady_clock;
  const auto loaded = std::make_shared<Snapshot>(Snapshot(view).InMemory());
  predecessor.Keep(loaded);
  const auto follow = [&](StoreReader& store) {
    Snapshot newest = NewestAfter(*loaded, store);
    loader.Follow(*loaded, newest);
    *loaded = std::move(newest);
  };

  // Each round takes in what was played during the last, so they shorten until they level off.
  std::optional<std::string> bytes;
  for (Clock::duration last_round = Clock::duration::max(); !bytes;) {
    const Clock::time_point start = Clock::now();
    StoreReader store(files, directory);
    follow(store);
    const Clock::duration round = Clock::now() - start;
    const bool is_level = round >= std::exchange(last_round, round) / 2;
    bytes = predecessor.AwaitLegacy(loaded->Info().number, is_level);
  }

  const Legacy legacy = Legacy::Parse(*bytes);
  StoreReader store(files, directory);
  follow(store);
  if (loaded->Info().token != legacy.token)
    throw Error(directory + " does not end with the snapshot that its server has last saved");
  loader.AddUnsaved(legacy.unsaved, legacy.layouts, legacy.generation);
  return {std::move(store), loaded->Info(), loaded->Schema().size()};
}

}  // namespace shardkeep::detail
