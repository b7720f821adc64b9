// The other programs, run as a user runs them. They are found beside this one.
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/at_scope_exit.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

constexpr int kTimes = 9;

std::string ClassSource(int number) {
  return fmt::format(R"(class Wand{0} : public shardkeep::Item {{
  SHARDKEEP_PERSISTENT(Wand{0}, "Wand{0}");
 public:
  void Serialize(shardkeep::GenericWriter& w) const override {{
    Item::Serialize(w);
    const int version = w.Version(2);
    w.Write(charges_);
    if (version < 2) w.Retired<bool>("cursed");
    if (version >= 1) w.Write(crafter_);
    if (w.Flag(!motto_.empty())) w.Write(motto_);
  }}
 private:
  int charges_ = 20;
  shardkeep::Ref<shardkeep::Mobile> crafter_;
  std::string motto_;
}};
)",
                     number);
}

// One process a file, one after another, as a build on one core runs it.
void MeasureGenerator(const std::string& work, int classes_per_file, Results& results) {
  constexpr int kClasses = 4000;
  std::vector<std::string> files;
  for (int first = 0; first < kClasses; first += classes_per_file) {
    std::ofstream file(
        files.emplace_back(fmt::format("{}/{}-{}.h", work, classes_per_file, first)));
    for (int i = first; i < first + classes_per_file; ++i) file << ClassSource(i);
  }
  double total = 0;
  for (const std::string& file : files)
    total += TimeProgram({"shardkeep-codegen", file, "-o", file + ".cpp"});
  results.Add(fmt::format("generate_4000_classes_in_{}_files", files.size()), {total});
}

}  // namespace

std::string ProgramPath(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

pid_t SpawnFromPath(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return failure == 0 ? child : 0;
}

pid_t Spawn(std::vector<std::string> words) {
  words[0] = ProgramPath(words[0]);
  const pid_t child = SpawnFromPath(words);
  if (child == 0) throw Error("cannot start " + words[0]);
  return child;
}

double TimeProgram(const std::vector<std::string>& words) {
  int status = 1;
  const double time = Time([&] { ::waitpid(Spawn(words), &status, 0); });
  if (status != 0) throw Error(words[0] + " " + words[1] + " failed");
  return time;
}

// On a copy, since a server adds objects of its own.
double ServerMib(const std::string& directory) {
  const std::string copy = directory + "-served";
  std::filesystem::copy(directory, copy);
  const pid_t server = Spawn({"shardkeep", "serve", "--data", copy, "--port", "0"});
  const detail::AtScopeExit stop([&] {
    ::kill(server, SIGTERM);
    ::waitpid(server, nullptr, 0);
  });
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  while (!std::filesystem::exists(copy + "/admin.sock") && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  TimeProgram({"shardkeep", "admin", "--data", copy, "save"});
  return StatusMib("VmRSS:", std::to_string(server));
}

std::vector<std::vector<std::string>> SavedumpQueries(const std::string& world) {
  return {{"savedump", "show", world, "0x40000001"},
          {"savedump", "stats", world},
          {"savedump", "find", world, "--type", "Gold", "--sum", "amount", "--group-by", "owner",
           "--limit", "10"},
          {"savedump", "verify", world}};
}

void MeasureTools(const std::string& work, const std::string& runuo_saves, Results& results) {
  const std::string world = work + "/world";
  for (const std::vector<std::string>& query : SavedumpQueries(world)) {
    const std::vector<Samples> times =
        Alternate(kTimes, {[&] { return TimeProgram(query); }, [&] { return TimeLoad(world); }});
    results.ratios.emplace_back(query[1] + "_over_load",
                                results.Add("savedump_" + query[1], times[0]) / Median(times[1]));
  }
  results.sizes.emplace_back("export_peak_mib", InChild([&] {
                               TimeProgram({"savedump", "export", world});
                               rusage usage{};
                               getrusage(RUSAGE_CHILDREN, &usage);
                               return static_cast<double>(usage.ru_maxrss) / 1024;
                             }));
  for (const int classes_per_file : {1, 10}) MeasureGenerator(work, classes_per_file, results);
  if (runuo_saves.empty()) return;
  const std::string imported = work + "/imported";
  const double import = results.Add(
      "import", Repeat(kTimes, [&] {
        std::filesystem::remove_all(imported);
        return TimeProgram({"shardkeep", "import-runuo", runuo_saves, "--data", imported});
      }));
  results.ratios.emplace_back(
      "import_over_load",
      import / results.Add("load_imported", Repeat(kTimes, [&] { return TimeLoad(imported); })));
  const double objects = InChild([&] {
    Shard shard;
    return static_cast<double>(shard.Open({.directory = imported, .read_only = true}).objects);
  });
  results.sizes.emplace_back("memory_per_imported_object",
                             LoadedMib(imported) * 1024 * 1024 / objects);
  results.sizes.emplace_back(
      "imported_bytes",
      static_cast<double>(std::filesystem::file_size(imported + "/base-000001.skb")));
}

}  // namespace shardkeep::bench
