#pragma once

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

namespace shardkeep::test {

inline std::string_view TextOf(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Puts a valid input into the corpus that scripts/fuzz names.
inline void WriteSeed(const std::string& name, std::string_view bytes) {
  const char* const corpus = std::getenv("SHARDKEEP_CORPUS");  // NOLINT(concurrency-mt-unsafe)
  if (corpus != nullptr) std::ofstream(std::string(corpus) + "/" + name, std::ios::binary) << bytes;
}

}  // namespace shardkeep::test
