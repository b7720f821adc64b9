#pragma once

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

namespace shardkeep::detail {

// Names the calling thread, and has it yield to the game. Threads that it starts inherit both.
inline void RunInBackground(const char* name) {
  constexpr int kNiceness = 10;
  pthread_setname_np(pthread_self(), name);
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);  // Per thread, on Linux.
  const sched_param no_priority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
}

}  // namespace shardkeep::detail
