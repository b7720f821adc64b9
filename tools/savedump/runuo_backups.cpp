#include "runuo_backups.h"

#include <algorithm>
#include <filesystem>

#include "base/concat.h"
#include "base/os/paths.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "saves_folder.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using runuo::SavesFolder;

WallTime TimeOfFile(const std::string& path) {
  return std::chrono::floor<std::chrono::milliseconds>(
      std::chrono::file_clock::to_sys(std::filesystem::last_write_time(detail::AsPath(path))));
}

// In lower case. A Saves folder that has been put into another goes by the names of both.
std::string NameOfSave(const std::string& folder) {
  std::filesystem::path path = detail::AsPath(folder).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const std::string name = detail::Lowercase(detail::PathText(path.filename()));
  return name == "saves" ? detail::PathText(path.parent_path().filename()) + "/" + name : name;
}

// RunUO names a backup "Most Recent (15-5-2010 21-19-21)" or "14-5-2010-22-28-55", in local time
// and with the day first. People who name one themselves may put the year first.
std::optional<WallTime> TimeInName(const std::string& folder) {
  std::string name = NameOfSave(folder);
  std::ranges::replace_if(name, [](char c) { return c < '0' || c > '9'; }, ' ');
  std::vector<std::string_view> numbers = detail::Split(name);
  if (numbers.size() < 6) return std::nullopt;
  if (numbers[2].size() == 4) std::swap(numbers[0], numbers[2]);
  if (numbers[0].size() != 4) return std::nullopt;
  const auto padded = [&](std::size_t i) {
    return Concat(numbers[i].size() == 1 ? "0" : "", numbers[i]);
  };
  try {
    return detail::ParseTime(Concat(numbers[0], "-", padded(1), "-", padded(2), " ", padded(3), ":",
                                    padded(4), ":", padded(5)),
                             WallNow());
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

WallTime TimeOfRunuoSave(const std::string& folder) {
  if (const std::optional<WallTime> named = TimeInName(folder)) return *named;
  const std::vector<std::string> files = SavesFolder::FilesOfTables(FileSystem::Real(), folder);
  return TimeOfFile(files.empty() ? folder : files.front());
}

std::string StampOfRunuoSave(const std::string& folder) {
  std::string stamp;
  for (const std::string& file : SavesFolder::FilesOfTables(FileSystem::Real(), folder)) {
    stamp += Concat(file, " ", std::filesystem::file_size(detail::AsPath(file)), " ",
                    TimeOfFile(file).time_since_epoch().count(), "\n");
  }
  return stamp;
}

std::vector<std::string> RunuoSavesInOrder(const std::string& path) {
  // A copy can lose the times, but these are the names that automatic backups rotate through.
  constexpr std::array<std::string_view, 4> kRotation = {"third backup", "second backup",
                                                         "most recent", "saves"};
  struct Found {
    std::chrono::sys_seconds time;
    std::ptrdiff_t turn;  // In the rotation, or else past its end.
    std::string folder;
  };
  std::vector<Found> saves;
  std::vector<std::string> newest;
  bool all_rotate = true;
  bool any_has_date = false;
  const std::vector<std::string> all = SavesFolder::LocateAll(FileSystem::Real(), path);
  for (const std::string& folder : all) any_has_date = any_has_date || TimeInName(folder);
  for (const std::string& folder : all) {
    const std::string name = NameOfSave(folder);
    // The names' zone is not known, so their times cannot be compared with the live save's.
    if (any_has_date && name.ends_with("saves") && !TimeInName(folder)) {
      newest.push_back(folder);
      continue;
    }
    const auto* const turn =
        std::ranges::find_if(kRotation, [&](std::string_view own) { return name.ends_with(own); });
    all_rotate = all_rotate && turn != kRotation.end();
    saves.push_back({std::chrono::floor<std::chrono::seconds>(TimeOfRunuoSave(folder)),
                     turn - kRotation.begin(), folder});
  }
  std::ranges::sort(saves, {},
                    [](const Found& save) { return std::tie(save.time, save.turn, save.folder); });
  if (all_rotate) std::ranges::stable_sort(saves, {}, &Found::turn);
  std::vector<std::string> folders;
  folders.reserve(all.size());
  for (const Found& save : saves) folders.push_back(save.folder);
  folders.insert(folders.end(), newest.begin(), newest.end());
  return folders;
}

std::string ChooseRunuoSave(const std::string& path, const std::string& selector) {
  if (selector.empty()) return SavesFolder::LocateOne(FileSystem::Real(), path);
  const std::vector<std::string> saves = RunuoSavesInOrder(path);
  const std::size_t number = detail::ParseInteger<std::size_t>(detail::Trim(selector)).value_or(0);
  if (number >= 1 && number <= saves.size()) return saves[number - 1];
  if (saves.size() == 1)
    throw detail::UsageError(path + " holds one save only, so there is no snapshot to choose");
  throw detail::UsageError(Concat(path, " holds ", saves.size(),
                                  " saves; choose one by the number that this gives it: savedump "
                                  "snapshots ",
                                  detail::ShellWord(path)));
}

}  // namespace shardkeep::savedump
