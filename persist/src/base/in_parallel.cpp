#include "base/in_parallel.h"

#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace shardkeep::detail {

void ForEachPart(std::size_t parts, unsigned workers,
                 const std::function<void(std::size_t, unsigned)>& work) {
  std::atomic<std::size_t> next_part = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto take_parts = [&](unsigned worker) {
    try {
      for (std::size_t part = next_part++; part < parts; part = next_part++) work(part, worker);
    } catch (...) {
      next_part = parts;
      const std::lock_guard lock(mutex);
      if (failure == nullptr) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned worker = 1; worker < workers && worker < parts; ++worker) {
      try {
        threads.emplace_back(take_parts, worker);
      } catch (const std::system_error&) {
        break;  // A limit on threads must not keep the world from being saved.
      }
    }
    take_parts(0);
  }
  if (failure != nullptr) std::rethrow_exception(failure);
}

}  // namespace shardkeep::detail
