#include <filesystem>
#include <iomanip>
#include <iostream>
#include <random>

#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "cli/commands.h"
#include "players/runuo_accounts.h"
#include "players/scripting.h"
#include "players/world_setup.h"
#include "runuo/importer.h"
#include "runuo/layout_file.h"
#include "runuo/saves_folder.h"
#include "runuo/undecodable.h"
#include "store/base_writer.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

// Saves a world that was built in memory. If that fails, it takes away all that it made.
SnapshotResult SaveNewWorld(std::unique_ptr<Shard> shard, const std::string& directory) {
  const bool existed = std::filesystem::exists(directory);
  OpenOptions options;
  options.directory = directory;
  shard->Open(options);
  SnapshotResult result = shard->Close();
  if (result.Saved()) return result;
  if (!shard->Status().rescued_to.empty()) throw Error(result.error);
  // The lock is still held, so these files are ours.
  std::error_code ignored;
  for (const std::string& name : FileSystem::Real().List(directory)) {
    if (ParseFileName(name) || name.starts_with(kManifestName) || name == kLockName ||
        name == kReserveName)
      std::filesystem::remove(PathIn(directory, name), ignored);
  }
  if (!existed) std::filesystem::remove(directory, ignored);
  throw Error(result.error + "\n  No world was made.");
}

void GeneratePlainWorld(Shard& shard, const GenerateOptions& options) {
  if (options.lifelike)
    throw UsageError("--lifelike needs a game with a generate function of its own");
  std::mt19937_64 random(options.seed);
  const auto scatter = [&](Ref<WorldObject> object) {
    shard.MoveTo(object, 0,
                 {static_cast<std::int32_t>(random() % 6000),
                  static_cast<std::int32_t>(random() % 4000), 0});
  };
  for (std::uint32_t i = 0; i < options.mobiles; ++i) scatter(shard.Create<Mobile>());
  for (std::uint32_t i = 0; i < options.items; ++i) scatter(shard.Create<Item>());
}

void PrintCommonestTypes(std::string_view heading, const runuo::Table& table) {
  constexpr std::size_t kMostShown = 10;
  std::map<std::string_view, std::uint64_t> counts;
  for (const runuo::Table::Entry& entry : table.entries) ++counts[table.TypeOf(entry)];
  std::vector<std::pair<std::string_view, std::uint64_t>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  if (!sorted.empty()) std::cout << '\n' << heading << " (" << sorted.size() << "):\n";
  for (const auto& [type, count] : std::span(sorted).first(std::min(sorted.size(), kMostShown)))
    std::cout << std::setw(10) << count << "  " << Printable(type) << '\n';
  if (sorted.size() > kMostShown)
    std::cout << "  and " << sorted.size() - kMostShown << " more, which savedump stats lists\n";
}

// Returns a line for each link that had to be mended. All that is in the way goes into `faults`.
std::vector<std::string> ImportObjects(Shard& shard, const runuo::SavesFolder& saves,
                                       std::vector<std::string>& faults) {
  faults = saves.damage;
  std::string first_failure;
  try {
    if (faults.empty()) return Importer(shard).Import(saves, ProgressBar::kOnTerminal);
  } catch (const DamageError& error) {
    first_failure = error.what();
  }
  std::ranges::copy(runuo::Undecodable(saves).Causes(), std::back_inserter(faults));
  if (faults.empty()) faults.push_back(first_failure);
  return {};
}

std::vector<RunuoAccount> ReadAccounts(const runuo::SavesFolder& saves,
                                       std::vector<std::string>& faults) {
  constexpr std::uint64_t kLargestFile = 1'000'000'000;
  if (saves.accounts_file.empty()) return {};
  try {
    return ParseAccountsFile(ReadWholeFile(FileSystem::Real(), saves.accounts_file, kLargestFile),
                             saves.accounts_file, faults);
  } catch (const Error& error) {
    faults.emplace_back(error.what());
    return {};
  }
}

}  // namespace

int RunGenerate(const Game& game, const std::string& directory, const GenerateOptions& options) {
  RefuseWorld(FileSystem::Real(), directory);
  auto shard = std::make_unique<Shard>();
  if (game.generate) {
    game.generate(*shard, options);
  } else {
    GeneratePlainWorld(*shard, options);
  }
  PrepareWorld(game, *shard);
  const std::string counts = Concat(shard->Count(EntityKind::kItem), " items and ",
                                    shard->Count(EntityKind::kMobile), " mobiles");
  const SnapshotResult result = SaveNewWorld(std::move(shard), directory);
  std::cout << Concat("generated ", counts, " in ", directory, ": ", FormatBytes(result.bytes),
                      "\n");
  return 0;
}

int RunImport(const Game& game, const std::string& saves_path, const std::string& layout_file,
              const std::string& directory) {
  RefuseWorld(FileSystem::Real(), directory);
  auto shard = std::make_unique<Shard>();
  runuo::SavesFolder saves(FileSystem::Real(), saves_path, runuo::LoadLayoutFile(layout_file));
  std::vector<std::string> faults;
  const std::vector<std::string> mends = ImportObjects(*shard, saves, faults);
  std::vector<RunuoAccount> accounts = ReadAccounts(saves, faults);
  if (!faults.empty()) throw DamageError(Join(faults, "\n  ") + "\n  Nothing was imported.");
  const std::string of_accounts = DescribeAccounts(accounts);
  std::vector<std::string> warnings = saves.oddities;
  std::ranges::move(ImportAccounts(*shard, std::move(accounts)), std::back_inserter(warnings));
  if (saves.accounts_file.empty())
    warnings.emplace_back(
        "there is no Accounts/accounts.xml, so players must register again; then: admin attach "
        "ACCOUNT ID");
  std::ranges::move(DescribeOrphans(*shard), std::back_inserter(warnings));
  const std::vector<std::string> ports = PrepareWorld(game, *shard);
  const SnapshotResult result = SaveNewWorld(std::move(shard), directory);

  std::erase_if(saves.other_files, [&](const std::string& file) {
    return PathIn(saves.folder, file) == saves.accounts_file;
  });
  PrintList("Warnings", warnings);
  PrintList("Files not imported", saves.other_files);
  PrintList("Links mended", mends);
  PrintList("Classes with a converter", ports);
  PrintCommonestTypes("Item types", saves.items);
  PrintCommonestTypes("Mobile types", saves.mobiles);
  const std::uint64_t empty = saves.items.empty_records + saves.mobiles.empty_records;
  std::cout << Concat(
      "\nImported ", saves.items.entries.size(), " items, ", saves.mobiles.entries.size(),
      " mobiles and ", saves.guilds.entries.size(), " guilds into ", directory, ": ",
      FormatBytes(result.bytes), ".\n",
      empty > 0 ? Concat("Dropped ", empty, " zero-length records, as RunUO does.\n") : "",
      saves.accounts_file.empty() ? "" : of_accounts);
  return 0;
}

int RunCheck(const Game& game, HostOptions options) {
  Shard shard;
  options.settings = game.settings;
  options.services = game.services;
  options.scripts = ScriptsForHost(game, shard);
  for (const GameTables::AdminCommandSpec& command : Access::State(game).admin_commands)
    options.admin_commands.push_back({command.name, command.usage, nullptr});
  options.set_up = [&] {
    for (const std::string& line : DescribeOrphans(shard)) std::cout << "  " << line << '\n';
    for (const std::string& line : PrepareWorld(game, shard))
      std::cout << "  " << Printable(line) << '\n';
  };
  return RehearseStart(shard, options);
}

}  // namespace shardkeep::detail
