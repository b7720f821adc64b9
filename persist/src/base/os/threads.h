// What the engine asks of the operating system's scheduler. Each request is a hint: if it is
// refused, the thread runs as any other does.
#pragma once

#include <cstdint>

namespace shardkeep::detail {

enum class ThreadRole : std::uint8_t {
  // The game waits for its results, so it has a full share of the processor. But it does not take
  // the core of the thread that wakes it, which is the game's.
  kBesideTheGame,

  // It also yields to every other thread.
  kBackground,
};

// Names the calling thread, in up to 15 bytes, and sets its priority. Threads that it starts
// inherit both.
void SetUpThread(const char* name, ThreadRole role);

// How many cores this process may run on. At least 1.
unsigned UsableCores();

}  // namespace shardkeep::detail
