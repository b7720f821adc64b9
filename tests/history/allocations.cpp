#include "history/allocations.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace shardkeep::test {
namespace {

thread_local Allocations counted;
thread_local std::int64_t bytes_in_use = 0;

void* AllocateAndCount(std::size_t size) {
  void* const memory = std::malloc(std::max<std::size_t>(size, 1));
  const auto bytes = static_cast<std::int64_t>(::malloc_usable_size(memory));
  counted.total += bytes;
  bytes_in_use += bytes;
  counted.peak = std::max(counted.peak, bytes_in_use);
  return memory;
}

void FreeAndCount(void* memory) {
  bytes_in_use -= static_cast<std::int64_t>(::malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

Allocations AllocationsOf(const std::function<void()>& work) {
  counted = {};
  bytes_in_use = 0;
  work();
  return counted;
}

}  // namespace shardkeep::test

void* operator new(std::size_t size) {
  void* const memory = shardkeep::test::AllocateAndCount(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return shardkeep::test::AllocateAndCount(size);
}

void operator delete(void* memory) noexcept { shardkeep::test::FreeAndCount(memory); }

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  shardkeep::test::FreeAndCount(memory);
}
