#include "runuo/saves_folder.h"

#include <algorithm>

#include "base/serial_set.h"
#include "base/whole_file.h"

namespace shardkeep::runuo {
namespace {

using detail::AsBytes;
using detail::Concat;
using detail::PathIn;

constexpr std::uint64_t kLargestFile = std::uint64_t{16} << 30U;
constexpr std::size_t kIndexEntryBytes = 20;
constexpr int kDeepestFolder = 4;

std::vector<std::string> SortedNames(FileSystem& files, const std::string& directory) {
  if (files.Probe(directory) != FileSystem::Entry::kDirectory) return {};
  std::vector<std::string> names = files.List(directory);
  std::sort(names.begin(), names.end());
  return names;
}

// Saves come from Windows, where case means nothing. An exact match wins.
std::optional<std::string> FindIn(FileSystem& files, const std::optional<std::string>& directory,
                                  const std::string& name) {
  std::optional<std::string> found;
  for (const std::string& candidate :
       directory ? SortedNames(files, *directory) : std::vector<std::string>()) {
    if (candidate == name || (!found && detail::Lowercase(candidate) == detail::Lowercase(name)))
      found = PathIn(*directory, candidate);
  }
  return found;
}

bool IsSavesFolder(FileSystem& files, const std::string& path) {
  bool found = false;
  for (const std::string set : {"Items", "Mobiles"}) {
    const auto folder = FindIn(files, path, set);
    const bool has_types = FindIn(files, folder, set + ".tdb").has_value();
    const bool has_index = FindIn(files, folder, set + ".idx").has_value();
    if (has_index && !has_types && FindIn(files, path, "SerializedTypes.db")) {
      throw Error(path +
                  " is a ModernUO save (it has SerializedTypes.db, and no .tdb files); only "
                  "RunUO's and ServUO's format is read");
    }
    found = found || has_types || has_index;
  }
  return found;
}

void ListFiles(FileSystem& files, const std::string& path, int depth,
               std::vector<std::string>& found) {
  if (files.Probe(path) == FileSystem::Entry::kFile || depth == 2 * kDeepestFolder)
    return found.push_back(path);
  for (const std::string& name : SortedNames(files, path))
    ListFiles(files, PathIn(path, name), depth + 1, found);
}

void CollectSaves(FileSystem& files, const std::string& path, int depth,
                  std::vector<std::string>& found) {
  if (IsSavesFolder(files, path)) return found.push_back(path);
  if (depth == kDeepestFolder) return;
  for (const std::string& name : SortedNames(files, path))
    CollectSaves(files, PathIn(path, name), depth + 1, found);
}

// It takes what RunUO's loader does: an index is read only as far as it counts, files that nothing
// is needed of may be missing, and the last entry with a serial wins. But where RunUO would go on
// without records that are there, or were, that is damage.
class TableLoader {
 public:
  TableLoader(FileSystem& files, SavesFolder& saves, std::string set, EntityKind kind)
      : files_(files), saves_(saves), set_(std::move(set)) {
    table_.kind = kind;
  }

  Table Load() && {
    const std::optional<File> index = Take(".idx");
    const std::optional<File> types = IsOfGuilds() ? std::nullopt : Take(".tdb");
    std::optional<File> records = Take(".bin");
    if (records) {
      table_.path = records->path;
      table_.records = std::move(records->bytes);
    }
    table_.is_absent = !index && table_.records.empty();
    if (table_.is_absent && !IsOfGuilds())
      saves_.oddities.push_back(Missing(".idx") + ", so there are no " + detail::Lowercase(set_));
    if (!index && !table_.is_absent) saves_.damage.push_back(Missing(".idx"));
    if (!index) return std::move(table_);

    const std::uint64_t count = CountEntries(*index);
    if (count == 0) return std::move(table_);
    if (!records) saves_.damage.push_back(Missing(".bin"));
    if (ReadTypeNames(types) && records) ReadIndex(*index, count);
    return std::move(table_);
  }

 private:
  struct File {
    std::string path;
    std::string bytes;
  };

  [[nodiscard]] bool IsOfGuilds() const { return table_.kind == EntityKind::kSection; }

  [[nodiscard]] std::string Missing(std::string_view extension) const {
    return Concat(saves_.folder, "/", set_, "/", set_, extension, " is missing");
  }

  std::optional<File> Take(const std::string& extension) {
    const auto path = FindIn(files_, FindIn(files_, saves_.folder, set_), set_ + extension);
    if (!path) return std::nullopt;
    std::erase(saves_.other_files, *path);
    return File{*path, detail::ReadWholeFile(files_, *path, kLargestFile)};
  }

  // Those that are there.
  std::uint64_t CountEntries(const File& index) {
    const std::uint64_t size = index.bytes.size();
    const std::uint64_t count = size < 4 ? 0 : Reader(AsBytes(index.bytes), nullptr).ReadUInt();
    const std::uint64_t end = 4 + count * kIndexEntryBytes;
    const std::string sizes =
        Concat(index.path, " has ", size, " bytes, but its ", count, " entries take ", end);
    if (size < end) {
      saves_.damage.push_back(sizes +
                              ": it is cut short, or in another format, such as ModernUO's");
      return size < 4 ? 0 : (size - 4) / kIndexEntryBytes;
    }
    if (index.bytes.find_first_not_of('\0', end) != std::string::npos) {
      saves_.oddities.push_back(sizes + "; the rest is passed over, as in RunUO");
    } else if (count == 0 && table_.records.find_first_not_of('\0') != std::string::npos) {
      saves_.oddities.push_back(
          Concat(index.path, " lists nothing, so ", table_.path, " is passed over, as in RunUO"));
    }
    return count;
  }

  bool ReadTypeNames(const std::optional<File>& file) {
    if (IsOfGuilds()) {
      table_.type_names = {"Guild"};
      return true;
    }
    if (!file) {
      saves_.damage.push_back(Missing(".tdb") +
                              "; ModernUO writes none, and its saves are not read");
      return false;
    }
    try {
      Reader in(AsBytes(file->bytes), nullptr);
      table_.type_names.resize(in.ReadCount(1));
      for (std::string& name : table_.type_names)
        name = detail::AsText(in.ReadBytes(static_cast<std::uint32_t>(in.ReadEncodedInt())));
      return true;
    } catch (const DamageError& error) {
      saves_.damage.push_back(Concat(file->path, " is cut short or damaged: ", error.what()));
      return false;
    }
  }

  // Null if it has none.
  [[nodiscard]] const char* ProblemOf(const Table::Entry& entry) const {
    if (entry.type >= table_.type_names.size()) return "names a type beyond the type list";
    if (entry.serial == Serial{} || (!IsOfGuilds() && KindOf(entry.serial) != table_.kind))
      return "has a serial out of range";
    if (entry.offset > table_.records.size() || entry.size > table_.records.size() - entry.offset)
      return "lies beyond the end of the records, so that file may be cut short";
    return nullptr;
  }

  void ReadIndex(const File& index, std::uint64_t count) {
    constexpr std::uint64_t kMostListed =
        3;  // Of each problem: a cut file has one for each record.
    Reader in(AsBytes(index.bytes).subspan(4), nullptr);
    std::map<std::string_view, std::uint64_t> problem_counts;
    for (std::uint64_t i = 0; i < count; ++i) {
      Table::Entry entry;
      entry.type = in.ReadUInt();
      if (IsOfGuilds()) entry.type = 0;  // RunUO does not look at it.
      entry.serial = Serial{in.ReadUInt()};
      entry.offset = in.ReadULong();
      entry.size = in.ReadUInt();
      if (const char* const problem = ProblemOf(entry)) {
        if (++problem_counts[problem] <= kMostListed)
          saves_.damage.push_back(
              Concat(index.path, ": entry ", i, ", ", entry.serial, ", ", problem));
      } else if (entry.size == 0) {
        ++table_.empty_records;
      } else {
        table_.entries.push_back(entry);
      }
    }
    for (const auto& [problem, times] : problem_counts) {
      if (times > kMostListed)
        saves_.damage.push_back(
            Concat(index.path, ": each of ", times - kMostListed, " more entries ", problem));
    }
    KeepTheLastOfEachSerial(index.path);
  }

  void KeepTheLastOfEachSerial(const std::string& index_path) {
    detail::SerialSet seen;
    std::ranges::reverse(table_.entries);
    std::erase_if(table_.entries, [&](const Table::Entry& entry) {
      if (seen.Insert(entry.serial)) return false;
      saves_.oddities.push_back(Concat(index_path, ": ", entry.serial,
                                       " is a duplicate serial; as in RunUO, the earlier ",
                                       detail::Printable(table_.TypeOf(entry)), " is left out"));
      return true;
    });
    std::ranges::reverse(table_.entries);
  }

  FileSystem& files_;
  SavesFolder& saves_;
  std::string set_;
  Table table_;
};

template <class Parse>
auto ParseNaming(const Table& table, const Table::Entry& entry, const Resolver& resolve,
                 const ForkRecords& forks, const Parse& parse) {
  Reader in(table.BytesOf(entry), resolve);
  FieldWalk walk(in, forks);
  try {
    return parse(walk);
  } catch (const DamageError& error) {
    throw DamageError(
        Concat(table.path, ": ", detail::Printable(table.TypeOf(entry)), " ", entry.serial,
               ", version ", table.VersionOf(entry), ", is damaged or has a fork's layout: ",
               table.kind == EntityKind::kSection ? "" : walk.Where() + ", ", error.what()));
  }
}

}  // namespace

std::optional<std::string> SavesFolder::Locate(FileSystem& files, const std::string& path) {
  if (IsSavesFolder(files, path)) return path;
  const auto inner = FindIn(files, path, "Saves");
  return inner && IsSavesFolder(files, *inner) ? inner : std::nullopt;
}

std::vector<std::string> SavesFolder::LocateAll(FileSystem& files, const std::string& path) {
  std::vector<std::string> found;
  CollectSaves(files, path, 0, found);
  return found;
}

std::string SavesFolder::LocateOne(FileSystem& files, const std::string& path) {
  if (const std::optional<std::string> folder = Locate(files, path)) return *folder;
  if (files.Probe(path) == FileSystem::Entry::kAbsent) throw Error(path + ": no such directory");
  const std::vector<std::string> below = LocateAll(files, path);
  if (below.empty())
    throw Error(
        path +
        " is not a RunUO Saves folder: it has no Items/Items.idx, and holds no folder that does");
  if (below.size() > 1)
    throw Error(Concat(path, " holds several saves; name one:\n  ", detail::Join(below, "\n  ")));
  return below[0];
}

std::vector<std::string> SavesFolder::FilesOfTables(FileSystem& files, const std::string& folder) {
  std::vector<std::string> found;
  for (const std::string set : {"Items", "Mobiles", "Guilds"}) {
    for (const char* extension : {".bin", ".idx", ".tdb"}) {
      if (const auto file = FindIn(files, FindIn(files, folder, set), set + extension))
        found.push_back(*file);
    }
  }
  return found;
}

SavesFolder::SavesFolder(FileSystem& files, const std::string& path, ForkLayout layout)
    : folder(LocateOne(files, path)),
      accounts_file(FindIn(files, FindIn(files, folder, "Accounts"), "accounts.xml").value_or("")),
      layout_(std::move(layout)) {
  ListFiles(files, folder, 0, other_files);
  items = TableLoader(files, *this, "Items", EntityKind::kItem).Load();
  mobiles = TableLoader(files, *this, "Mobiles", EntityKind::kMobile).Load();
  guilds = TableLoader(files, *this, "Guilds", EntityKind::kSection).Load();
  for (std::string& file : other_files) file.erase(0, PathIn(folder, "").size());
  ChooseDialect();
}

std::string SavesFolder::WhyIncomplete() const {
  if (!damage.empty()) return damage.front();
  if (items.is_absent) return folder + " has no files of items";
  return mobiles.is_absent ? folder + " has no files of mobiles" : "";
}

// Nothing names the server. But the layouts differ by one byte, so the wrong one soon fails a
// check.
void SavesFolder::ChooseDialect() {
  const auto is_like_32 = [&](const Table::Entry& entry) {
    const auto fork = layout_.mobiles.find(mobiles.VersionOf(entry));
    return (fork != layout_.mobiles.end() ? fork->second.like : mobiles.VersionOf(entry)) == 32;
  };
  const auto first = std::ranges::find_if(mobiles.entries, is_like_32);
  if (first == mobiles.entries.end()) return;
  std::vector<Dialect> fitting;
  std::string failures;
  for (const Dialect dialect : {Dialect::kRunUO, Dialect::kServUO}) {
    dialect_ = dialect;
    try {
      for (const Table::Entry& entry : mobiles.entries) {
        if (is_like_32(entry)) static_cast<void>(ReadMobile(entry, nullptr));
      }
      fitting.push_back(dialect);
    } catch (const DamageError& error) {
      failures +=
          Concat("\n  as ", dialect == Dialect::kRunUO ? "RunUO's: " : "ServUO's: ", error.what());
    }
  }
  if (fitting.size() == 1) {
    dialect_ = fitting[0];
  } else {
    dialect_problem_ = Concat(mobiles.path, ": its mobiles of version 32, from ",
                              detail::Printable(mobiles.TypeOf(*first)), " ", first->serial,
                              " on, fit ", fitting.empty() ? "neither" : "both",
                              " of the two layouts with that number", failures);
  }
}

ItemRecord SavesFolder::ReadItem(const Table::Entry& entry, const Resolver& resolve) const {
  return ParseNaming(items, entry, resolve, layout_.items,
                     [&](FieldWalk& walk) { return ParseItem(walk, items.TypeOf(entry)); });
}

MobileRecord SavesFolder::ReadMobile(const Table::Entry& entry, const Resolver& resolve) const {
  if (!dialect_problem_.empty()) throw DamageError(dialect_problem_);
  return ParseNaming(mobiles, entry, resolve, layout_.mobiles,
                     [&](FieldWalk& walk) { return ParseMobile(walk, dialect_); });
}

GuildFields SavesFolder::ReadGuild(const Table::Entry& entry, const Resolver& resolve) const {
  return ParseNaming(guilds, entry, resolve, {}, [&](FieldWalk& walk) {
    return ParseGuild(walk.in, static_cast<std::int32_t>(entry.serial));
  });
}

}  // namespace shardkeep::runuo
