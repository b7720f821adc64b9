#include "saves/runuo_backups.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/concat.h"
#include "base/os/paths.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "runuo/saves_folder.h"
#include "store/store_reader.h"
#include "store/time_choice.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using runuo::SavesFolder;

WallTime TimeOfFile(const std::string& path) {
  return std::chrono::floor<std::chrono::milliseconds>(
      std::chrono::file_clock::to_sys(std::filesystem::last_write_time(detail::AsPath(path))));
}

// What RunUO's automatic backups are renamed through, oldest first.
constexpr std::array<std::string_view, 3> kRotation = {"third backup", "second backup",
                                                       "most recent"};

// A Saves folder that has been put into another goes by the name of that.
std::filesystem::path NamedFolderOf(const std::string& folder) {
  std::filesystem::path path = std::filesystem::absolute(detail::AsPath(folder)).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return detail::Lowercase(detail::PathText(path.filename())) == "saves" ? path.parent_path()
                                                                         : path;
}

std::string LowercaseName(const std::filesystem::path& folder) {
  return detail::Lowercase(detail::PathText(folder.filename()));
}

// Its place in the rotation, or else past the end of that.
std::size_t TurnOf(std::string_view name) {
  const auto* const turn = std::ranges::find_if(
      kRotation, [&](std::string_view own) { return name.find(own) != std::string_view::npos; });
  return static_cast<std::size_t>(turn - kRotation.begin());
}

// RunUO names a backup "Most Recent (15-5-2010 21-19-21)" or "14-5-2010-22-28-55". Some forks put
// the month first, and people who name one themselves may put the year first.
class DatedName {
 public:
  explicit DatedName(std::string name) : is_rotated_(TurnOf(name) < kRotation.size()) {
    std::ranges::replace_if(name, [](char c) { return c < '0' || c > '9'; }, ' ');
    for (const std::string_view number : detail::Split(name))
      numbers_.push_back(detail::ParseInteger<int>(number).value_or(-1));
    numbers_.resize(numbers_.size() < kNumbers ? 0 : kNumbers);
  }

  [[nodiscard]] bool IsRotated() const { return is_rotated_; }
  [[nodiscard]] bool IsByRunuo() const { return is_rotated_ || HasYearAt(2); }
  [[nodiscard]] bool ShowsDayFirst() const { return HasYearAt(2) && numbers_[0] > kMonths; }
  [[nodiscard]] bool ShowsMonthFirst() const { return HasYearAt(2) && numbers_[1] > kMonths; }

  // `is_month_first` counts only where this name does not show the order.
  [[nodiscard]] std::optional<WallTime> Time(bool is_month_first) const {
    constexpr std::string_view kFirstInUtc = "2013-11";  // Until then RunUO used local time.
    if (!HasYearAt(0) && !HasYearAt(2)) return std::nullopt;
    std::vector<int> n = numbers_;
    if (ShowsMonthFirst() || (is_month_first && HasYearAt(2) && !ShowsDayFirst()))
      std::swap(n[0], n[1]);
    if (HasYearAt(2)) std::swap(n[0], n[2]);
    const auto two = [&](std::size_t i) { return Concat(n[i] < 10 ? "0" : "", n[i]); };
    const std::string text =
        Concat(n[0], "-", two(1), "-", two(2), " ", two(3), ":", two(4), ":", two(5));
    try {
      return detail::ParseTime(IsByRunuo() && text >= kFirstInUtc ? text + "Z" : text, WallNow());
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  static constexpr std::size_t kNumbers = 6;
  static constexpr int kMonths = 12;

  [[nodiscard]] bool HasYearAt(std::size_t i) const {
    return !numbers_.empty() && numbers_[i] >= 1970 && numbers_[i] <= 9999;
  }

  bool is_rotated_;
  std::vector<int> numbers_;
};

// What the names in one folder say, taken together.
struct Neighbours {
  explicit Neighbours(const std::filesystem::path& parent) {
    std::vector<DatedName> names;
    std::error_code unreadable;  // Then each name stands alone.
    for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable))
      names.emplace_back(LowercaseName(entry.path()));
    is_month_first = std::ranges::any_of(names, &DatedName::ShowsMonthFirst) &&
                     std::ranges::none_of(names, &DatedName::ShowsDayFirst);
    for (const DatedName& name : names) {
      const std::optional<WallTime> time =
          name.IsRotated() ? name.Time(is_month_first) : std::nullopt;
      if (time) rotations.insert(*time);
    }
  }

  // RunUO moves the last save aside just before it makes the next. So what was moved at one
  // rotation had been saved at the one before. For the oldest, that is taken to be as long ago as
  // the shortest time between the others.
  [[nodiscard]] WallTime RotationBefore(WallTime rotation) const {
    const auto own = rotations.lower_bound(rotation);
    if (own != rotations.begin()) return *std::prev(own);
    std::optional<std::chrono::milliseconds> period;
    for (auto next = rotations.upper_bound(rotation); next != rotations.end(); ++next)
      period =
          std::min(period.value_or(std::chrono::milliseconds::max()), *next - *std::prev(next));
    return rotation - period.value_or(std::chrono::milliseconds(0));
  }

  bool is_month_first = false;
  std::set<WallTime> rotations;
};

struct DatedSave {
  RunuoTimes times;
  std::optional<WallTime> named;
};

DatedSave DateSave(const std::string& folder, const Neighbours& neighbours) {
  // Renaming keeps the files' times. A copy gives them later ones, and some archives none.
  constexpr std::chrono::days kLongestUntilRotation{30};
  const std::vector<std::string> files = SavesFolder::FilesOfTables(FileSystem::Real(), folder);
  const WallTime written = TimeOfFile(files.empty() ? folder : files.front());
  const DatedName name(LowercaseName(NamedFolderOf(folder)));
  const std::optional<WallTime> named = name.Time(neighbours.is_month_first);
  if (!named || !name.IsByRunuo()) return {{named.value_or(written), std::nullopt}, named};
  if (written <= *named && *named - written < kLongestUntilRotation)
    return {{written, named}, named};
  return {{name.IsRotated() ? neighbours.RotationBefore(*named) : *named, named}, named};
}

}  // namespace

RunuoTimes TimesOfRunuoSave(const std::string& folder) {
  return DateSave(folder, Neighbours(NamedFolderOf(folder).parent_path())).times;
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
  struct Found {
    bool is_live;  // A folder named Saves, with no date and no place in the rotation.
    std::chrono::sys_seconds time;
    std::size_t turn;
    std::string folder;
  };
  std::vector<Found> saves;
  std::map<std::filesystem::path, Neighbours> neighbours;
  bool all_rotate = true;
  bool any_has_date = false;
  for (const std::string& folder : SavesFolder::LocateAll(FileSystem::Real(), path)) {
    const std::filesystem::path named = NamedFolderOf(folder);
    const std::filesystem::path parent = named.parent_path();
    const DatedSave dated = DateSave(folder, neighbours.try_emplace(parent, parent).first->second);
    const std::size_t turn = TurnOf(LowercaseName(named));
    const bool is_live =
        !dated.named && turn == kRotation.size() &&
        detail::Lowercase(detail::PathText(detail::AsPath(folder).filename())) == "saves";
    any_has_date = any_has_date || dated.named;
    all_rotate = all_rotate && !dated.named && (is_live || turn < kRotation.size());
    const WallTime time = dated.named.value_or(dated.times.saved);
    saves.push_back({is_live, std::chrono::floor<std::chrono::seconds>(time), turn, folder});
  }
  std::ranges::sort(saves, {},
                    [](const Found& save) { return std::tie(save.time, save.turn, save.folder); });
  // A copy can lose the files' times, and a name's zone is not sure, so these go by more than that.
  if (all_rotate) std::ranges::stable_sort(saves, {}, &Found::turn);
  if (any_has_date) std::ranges::stable_sort(saves, {}, &Found::is_live);
  std::vector<std::string> folders;
  folders.reserve(saves.size());
  for (const Found& save : saves) folders.push_back(save.folder);
  return folders;
}

std::string ChooseRunuoSave(const std::string& path, const std::string& selector,
                            Context& context) {
  if (selector.empty()) return SavesFolder::LocateOne(FileSystem::Real(), path);
  const std::vector<std::string> saves = RunuoSavesInOrder(path);
  std::optional<SnapshotNumber> chosen = detail::SelectByNumberOrName({}, detail::Trim(selector));
  if (const auto time = chosen ? std::nullopt : detail::ParseTime(selector, WallNow())) {
    std::map<SnapshotNumber, WallTime> times;
    for (const std::string& save : saves)
      times.emplace(SnapshotNumber{times.size() + 1}, TimesOfRunuoSave(save).saved);
    const detail::TimeChoice choice = detail::ChooseByTime(times, *time, path);
    if (!choice.note.empty()) context.Note("note: " + choice.note);
    chosen = choice.number;
  }
  const std::uint64_t number = ToNumber(chosen.value_or(SnapshotNumber()));
  if (number >= 1 && number <= saves.size()) return saves[number - 1];
  if (saves.size() == 1)
    throw detail::UsageError(path + " holds one save only, so there is no snapshot to choose");
  throw detail::UsageError(Concat(path, " holds ", saves.size(),
                                  " saves; choose one by the number that this gives it: savedump "
                                  "snapshots ",
                                  detail::ShellWord(path)));
}

}  // namespace shardkeep::savedump
