#include <thread>

#include "bench.h"
#include "record/write_object.h"

namespace shardkeep::bench {

GameLoop::GameLoop(Shard& world) : shard(world) {
  objects.reserve(shard.Count(EntityKind::kItem) + shard.Count(EntityKind::kMobile));
  shard.ForEach<WorldObject>([&](const WorldObject& object) { objects.push_back(RefTo(object)); });
  std::shuffle(objects.begin(), objects.end(), random_);
}

void GameLoop::EditRandom(std::size_t count) {
  for (; count > 0; --count, next_ = next_ + 1 == objects.size() ? 0 : next_ + 1) {
    // Each is a real change, which keeps the world's shape.
    const Editor<WorldObject> object = objects[next_].Edit();
    if (KindOf(object->Id().serial) == EntityKind::kItem) {
      auto& item = static_cast<Item&>(*object);
      item.SetGraphic((item.Graphic() + 1) % 4000);
    } else {
      auto& mobile = static_cast<Mobile&>(*object);
      mobile.SetBody((mobile.Body() + 1) % 1000);
    }
  }
}

void GameLoop::EditAll() { EditRandom(objects.size()); }

double GameLoop::Tick(const std::function<void()>& also) {
  due_ = std::max(due_ + std::chrono::milliseconds(10), Clock::now());
  std::this_thread::sleep_until(due_);
  return Time([&] {
    if (edits.is_hot) next_ = 0;
    EditRandom(std::min(edits.per_tick, objects.size()));
    if (also) also();
    shard.EndTick(std::chrono::milliseconds(10));
  });
}

Samples GameLoop::TickUntil(const std::function<void()>& begin,
                            const std::function<bool()>& is_done) {
  Samples ticks = {Tick(begin)};
  while (!is_done()) ticks.push_back(Tick());
  return ticks;
}

Samples GameLoop::TickThroughSnapshot(const SnapshotRequest& request, SnapshotResult& result) {
  bool done = false;
  const auto note = [&](const SnapshotResult& finished) {
    result = finished;
    done = true;
  };
  Samples ticks = TickUntil([&] { shard.RequestSnapshot(request, note); }, [&] { return done; });
  Require(result);
  return ticks;
}

struct Freezer::Parts {
  detail::LayoutTable layouts;
  detail::OwningWriter w{&layouts};
};

Freezer::Freezer() : parts_(std::make_unique<Parts>()) {}
Freezer::~Freezer() = default;

std::span<const std::byte> Freezer::Everything(const Shard& shard) {
  detail::Out(parts_->w).Clear();
  shard.ForEach([&](const Entity& entity) { detail::WriteEntity(parts_->w, entity); });
  return detail::Out(parts_->w).Bytes();
}

std::span<const std::byte> Freezer::One(const Entity& entity) {
  detail::Out(parts_->w).Clear();
  detail::WriteEntity(parts_->w, entity);
  return detail::Out(parts_->w).Bytes();
}

void WriteAndSync(const std::string& path, std::span<const std::byte> bytes) {
  const std::unique_ptr<File> file = FileSystem::Real().Open(path, FileSystem::Mode::kCreate);
  file->Write(0, bytes);
  file->Sync();
}

}  // namespace shardkeep::bench
