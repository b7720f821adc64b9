// A RunUO or ServUO `Saves` folder. It is only ever read.
#pragma once

#include <shardkeep/persist/file_system.h>

#include "runuo/records.h"

namespace shardkeep::runuo {

// One of the three sets of index, type and record files.
struct Table {
  struct Entry {
    Serial serial{};  // For a guild, its ID.
    std::uint32_t type = 0;
    std::uint64_t offset = 0;
    std::uint32_t size = 0;
  };

  EntityKind kind = EntityKind::kSection;  // That is for guilds.
  std::string path;                        // Of the records.
  std::vector<std::string> type_names;
  std::vector<Entry> entries;  // Those that are sound and not empty, in the index's order.
  std::string records;
  std::uint64_t empty_records = 0;
  bool is_absent = false;  // It has no files, or only empty ones.

  [[nodiscard]] const std::string& TypeOf(const Entry& entry) const {
    return type_names[entry.type];
  }
  // For a guild, its ID among the serials of sections.
  [[nodiscard]] Serial SerialOf(const Entry& entry) const {
    return kind == EntityKind::kSection
               ? Serial{ToNumber(entry.serial) | ToNumber(FirstSerial(kind))}
               : entry.serial;
  }
  [[nodiscard]] std::int32_t VersionOf(const Entry& entry) const {
    return VersionOfRecord(BytesOf(entry), TypeOf(entry));
  }
  [[nodiscard]] detail::ByteSpan BytesOf(const Entry& entry) const {
    return detail::AsBytes(records).subspan(entry.offset, entry.size);
  }
};

class SavesFolder {
 public:
  // The Saves folder that `path` is, or directly holds; in any letter case. Nothing if there is
  // none. Throws if it is a ModernUO save.
  static std::optional<std::string> Locate(FileSystem& files, const std::string& path);

  // Every Saves folder at or below `path`, as in a folder of automatic backups.
  static std::vector<std::string> LocateAll(FileSystem& files, const std::string& path);

  // The folder that the constructor would read. Throws unless there is exactly one.
  static std::string LocateOne(FileSystem& files, const std::string& path);

  // Those of a folder's files that hold its items, mobiles and guilds.
  static std::vector<std::string> FilesOfTables(FileSystem& files, const std::string& folder);

  // Throws if there is no such folder. What is wrong with its files goes into `damage`.
  SavesFolder(FileSystem& files, const std::string& path, ForkLayout layout = {});

  // These throw DamageError, naming the file, the type, the version, the serial and the field.
  [[nodiscard]] ItemRecord ReadItem(const Table::Entry& entry, const Resolver& resolve) const;
  [[nodiscard]] MobileRecord ReadMobile(const Table::Entry& entry, const Resolver& resolve) const;
  [[nodiscard]] GuildFields ReadGuild(const Table::Entry& entry, const Resolver& resolve) const;

  [[nodiscard]] const ForkLayout& Layout() const { return layout_; }

  // Why it cannot stand for a whole world among other backups. Empty if it can.
  [[nodiscard]] std::string WhyIncomplete() const;

  std::string folder;
  Table items;
  Table mobiles;
  Table guilds;
  std::vector<std::string> damage;       // Cut or missing files, and entries out of range.
  std::vector<std::string> oddities;     // What RunUO would load, but has not written so.
  std::string accounts_file;             // Its path, or empty if there is none.
  std::vector<std::string> other_files;  // Relative to the folder.

 private:
  void ChooseDialect();

  ForkLayout layout_;
  Dialect dialect_ = Dialect::kRunUO;
  std::string dialect_problem_;
};

}  // namespace shardkeep::runuo
