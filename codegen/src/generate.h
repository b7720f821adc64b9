#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shardkeep::codegen {

struct Generated {
  std::string code;                 // A translation unit that includes the source.
  std::vector<std::string> errors;  // Compiler-style. If there are any, there is no code.
};

// `path` is how the output includes the source, and how errors name it. If `anchor` is not empty,
// the output defines a C function of that name, by which a linker can be made to keep it.
Generated Generate(std::string_view text, const std::string& path, const std::string& anchor = "");

}  // namespace shardkeep::codegen
