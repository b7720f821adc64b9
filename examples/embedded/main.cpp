// The library alone, in a loop of your own: a ring of runners passes a baton, across restarts.
#include <shardkeep/persist/database.h>

#include <iostream>
#include <thread>

namespace {

using shardkeep::Ref;

struct Runner : shardkeep::Entity {
  SHARDKEEP_PERSISTENT(Runner, "Runner");

  void Serialize(shardkeep::GenericWriter& w) const override {
    w.Write(next);  // The ring is a cycle, which needs no care.
    w.Write(legs_run);
    w.Write(has_baton);
  }

  Ref<Runner> next;
  int legs_run = 0;
  bool has_baton = false;
};

void MakeRing(shardkeep::Database& world, int runners) {
  const auto first = world.Create<Runner>();
  first->has_baton = true;
  first->next = first;
  for (int i = 1; i < runners; ++i) {
    const auto runner = world.Create<Runner>();
    runner->next = first->next;
    first->next = runner;
  }
}

int Race(const std::string& directory) {
  constexpr std::chrono::milliseconds kTick{10};
  constexpr int kTicks = 100;
  constexpr int kTicksPerSnapshot = 25;

  shardkeep::Database world;
  if (world.Open({.directory = directory}).is_new) MakeRing(world, 7);
  Ref<Runner> holder;
  world.ForEach<Runner>([&](const Runner& runner) {
    if (runner.has_baton) holder = RefTo(runner);
  });

  for (int tick = 1; tick <= kTicks; ++tick) {
    // A snapshot falls between ticks, so no save has two batons, or none.
    ++holder.Edit()->legs_run;
    holder.Edit()->has_baton = false;
    holder = holder->next;
    holder.Edit()->has_baton = true;

    if (tick % kTicksPerSnapshot == 0) {
      world.RequestSnapshot({}, [](const shardkeep::SnapshotResult& result) {
        if (!result.Saved())
          std::cerr << "a snapshot failed, and will be made up for: " << result.error << '\n';
      });
    }
    world.EndTick(kTick);
    std::this_thread::sleep_for(kTick);
  }

  if (const shardkeep::SnapshotResult last = world.Close(); !last.Saved())
    throw shardkeep::Error(last.error);
  int legs = 0;
  world.ForEach<Runner>([&](const Runner& runner) { legs += runner.legs_run; });
  std::cout << legs << " legs have been run\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: embedded DATA_DIRECTORY\n";
    return 2;
  }
  try {
    return Race(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
