#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "declarations.h"

namespace shardkeep::codegen {

// What is derived from one file.
struct Derived {
  std::string path;
  std::string definitions;          // Empty if it has no persistent class and no enum.
  bool has_classes = false;         // If not, the definitions only name its enums.
  std::vector<std::string> errors;  // Compiler-style. If there are any, there are no definitions.

  // What decides which other headers it can be compiled with.
  OuterNames outer_names;
  std::vector<std::string> included_files;
  bool has_include_guard = false;
  bool has_other_directives = true;
};

// Whether the code that saves a class has its bases' inlined. That is quickest for a few classes.
// For many it is most of their time to compile, and several kilobytes of code for each.
enum class BaseCode : bool { kInlined, kShared };

struct DeriveOptions {
  BaseCode base_code = BaseCode::kInlined;
  bool is_strict = false;             // A class that cannot be round-tripped is an error.
  IncludedFiles* includes = nullptr;  // If null, no other file is read.
};

// `path` is how generated code includes the file, and how errors name it.
Derived Derive(std::string_view text, const std::string& path, const DeriveOptions& options = {});

// A translation unit that includes those files and has their definitions. If `anchor` is not empty,
// it defines a C function of that name, by which a linker can be made to keep it.
std::string TranslationUnit(const std::vector<const Derived*>& files, const std::string& anchor);

}  // namespace shardkeep::codegen
