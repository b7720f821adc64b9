#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "bench.h"
#include "engine/entity_table.h"

namespace shardkeep::bench {

GameLoop::GameLoop(Shard& world) : shard(world) {
  objects.reserve(shard.Count(EntityKind::kItem) + shard.Count(EntityKind::kMobile));
  shard.ForEach<WorldObject>([&](const WorldObject& object) { objects.push_back(RefTo(object)); });
  std::shuffle(objects.begin(), objects.end(), random_);
}

void GameLoop::EditRandom(std::size_t count) {
  for (; count > 0; --count, next_ = next_ + 1 == objects.size() ? 0 : next_ + 1) {
    const Editor<WorldObject> object = objects[next_].Edit();
    if (object->Hue() != 0) object->SetHue(1 + object->Hue() % 2999);  // Keeps the world's shape.
  }
}

void GameLoop::EditAll() { EditRandom(objects.size()); }

double GameLoop::Tick(const std::function<void()>& also) {
  due_ = std::max(due_ + std::chrono::milliseconds(10), Clock::now());
  std::this_thread::sleep_until(due_);
  return Time([&] {
    EditRandom(std::min(kEditsPerTick, objects.size()));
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
  if (!result.Saved()) throw Error(result.error);
  return ticks;
}

struct Freezer::Parts {
  void Write(const Entity& entity) {
    const detail::TypeInfo& type = detail::TypeOf(entity);
    detail::Out(w).CloseBits();
    detail::WriteObject(w, type, type.from_entity(&entity));
  }

  detail::LayoutTable layouts;
  GenericWriter w;
};

Freezer::Freezer() : parts_(std::make_unique<Parts>()) {
  detail::Access::State(parts_->w).layouts = &parts_->layouts;
}
Freezer::~Freezer() = default;

std::span<const std::byte> Freezer::Everything(const Shard& shard) {
  detail::Out(parts_->w).Clear();
  shard.ForEach([&](const Entity& entity) { parts_->Write(entity); });
  return detail::Out(parts_->w).Bytes();
}

std::span<const std::byte> Freezer::One(const Entity& entity) {
  detail::Out(parts_->w).Clear();
  parts_->Write(entity);
  return detail::Out(parts_->w).Bytes();
}

void WriteAndSync(const std::string& path, std::span<const std::byte> bytes) {
  const std::unique_ptr<File> file = FileSystem::Real().Open(path, FileSystem::Mode::kCreate);
  file->Write(0, bytes);
  file->Sync();
}

double InChild(const std::function<double()>& work) {
  std::array<int, 2> pipe_ends{};
  const pid_t child = ::pipe(pipe_ends.data()) == 0 ? ::fork() : -1;
  double result = 0;
  if (child == 0) {
    try {
      result = work();
    } catch (const std::exception& error) {
      std::cerr << "error: " << error.what() << '\n';
      std::_Exit(1);
    }
    std::_Exit(::write(pipe_ends[1], &result, sizeof result) > 0 ? 0 : 1);
  }
  ::close(pipe_ends[1]);
  const bool answered = child > 0 &&
                        ::read(pipe_ends[0], &result, sizeof result) == sizeof result &&
                        ::waitpid(child, nullptr, 0) == child;
  ::close(pipe_ends[0]);
  if (!answered) throw Error("a measurement's process failed");
  return result;
}

double TimeLoad(const std::string& directory) {
  return InChild([&] {
    OpenOptions options;
    options.directory = directory;
    options.read_only = true;
    Shard shard;
    return Time([&] { shard.Open(options); });
  });
}

}  // namespace shardkeep::bench
