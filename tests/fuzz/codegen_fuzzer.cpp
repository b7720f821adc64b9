#include "generate.h"
#include "seeds.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  shardkeep::codegen::Derive(shardkeep::test::TextOf(data, size), "fuzz.h");
  return 0;
}
