#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/at_scope_exit.h"
#include "base/usage_error.h"
#include "bench.h"

namespace shardkeep::bench {

void Output::AddOptionsTo(detail::CommandLine& app) {
  app.Add("--dir", directory, "Where to write, and so which disk to measure").ShowDefault();
  app.AddFlag("--json", json, "Print JSON");
}

void Output::Print(const std::function<Results(const std::string& work)>& measure) const {
  std::string work = directory + "/shardkeep-bench-XXXXXX";
  if (::mkdtemp(work.data()) == nullptr) throw Error("cannot make a directory in " + directory);
  const detail::AtScopeExit remover([&] {
    std::error_code ignored;
    std::filesystem::remove_all(work, ignored);
  });
  const Results results = measure(work);
  std::cout << (json ? results.Json() : results.Text());
  if (!chart.empty() && !(std::ofstream(chart) << results.Chart()))
    throw Error("cannot write " + chart);
}

int RunMain(int (*run)(int, char**), int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const detail::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace shardkeep::bench
