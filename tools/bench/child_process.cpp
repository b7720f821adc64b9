// Measurements that need a process of their own, so that each starts with fresh memory.
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "bench.h"
#include "sample_game.h"

namespace shardkeep::bench {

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

double GenerateInto(const std::string& directory, const GenerateOptions& options) {
  return GenerateInto(directory, [&](Shard& shard) { sample::GenerateWorld(shard, options); });
}

double GenerateInto(const std::string& directory, const std::function<void(Shard&)>& generate) {
  return InChild([&] {
    Shard shard;
    generate(shard);
    shard.Open({.directory = directory});
    const SnapshotResult saved = shard.Close();
    Require(saved);
    return static_cast<double>(saved.bytes);
  });
}

}  // namespace shardkeep::bench
