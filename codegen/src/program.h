#pragma once

namespace shardkeep::codegen {

// All of shardkeep-codegen. It prints any error, and returns the exit status.
int Main(int argc, char** argv);

}  // namespace shardkeep::codegen
