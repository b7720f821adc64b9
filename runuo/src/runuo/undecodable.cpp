#include "runuo/undecodable.h"

#include "base/concat.h"

namespace shardkeep::runuo {
namespace {

using detail::Concat;

constexpr std::size_t kMostTakenForDamage = 2;

struct RecordsOfVersion {
  // An item has so few checks that a wrong layout may fail only one in twenty.
  [[nodiscard]] bool LooksLikeAFork() const {
    return failed.size() > kMostTakenForDamage || 2 * failed.size() >= all.size();
  }

  std::vector<Serial> all;
  std::vector<Serial> failed;
  std::vector<std::string> errors;  // The first few.
};

}  // namespace

Undecodable::Undecodable(const SavesFolder& saves) {
  constexpr std::size_t kMostCauses = 10;  // Garbage gives each record a version of its own.
  using Entry = const Table::Entry&;
  Survey(saves.mobiles, "mobile",
         [&](Entry entry) { static_cast<void>(saves.ReadMobile(entry, nullptr)); });
  Survey(saves.items, "item",
         [&](Entry entry) { static_cast<void>(saves.ReadItem(entry, nullptr)); });
  Survey(saves.guilds, "guild",
         [&](Entry entry) { static_cast<void>(saves.ReadGuild(entry, nullptr)); });
  if (causes_.size() <= kMostCauses) return;
  const std::size_t more = causes_.size() - kMostCauses;
  causes_.resize(kMostCauses);
  causes_.push_back(Concat("records of ", more, " more versions do not decode"));
}

void Undecodable::Survey(const Table& table, std::string_view noun,
                         const std::function<void(const Table::Entry&)>& read) {
  std::map<std::int32_t, RecordsOfVersion> by_version;
  for (const Table::Entry& entry : table.entries) {
    RecordsOfVersion& records = by_version[table.VersionOf(entry)];
    records.all.push_back(table.SerialOf(entry));
    try {
      read(entry);
    } catch (const DamageError& error) {
      if (records.errors.size() < kMostTakenForDamage) records.errors.emplace_back(error.what());
      records.failed.push_back(table.SerialOf(entry));
    }
  }
  const std::uint64_t before = Count();
  for (const auto& [version, records] : by_version) {
    if (records.failed.empty()) continue;
    const std::vector<Serial>& unusable = records.LooksLikeAFork() ? records.all : records.failed;
    for (const Serial serial : unusable) serials_.Insert(serial);
    const bool has_one_cause = records.failed.size() > kMostTakenForDamage ||
                               records.errors.front() == records.errors.back();
    std::string cause =
        Concat(has_one_cause ? records.errors.front() : detail::Join(records.errors, "\n  "),
               "\n  Of the ", noun, "s of that version, ", records.failed.size(), " of ",
               records.all.size(), " fail.");
    if (unusable.size() > records.failed.size())
      cause += " The others may be misread, so they are not used either.";
    if (table.kind != EntityKind::kSection)
      cause +=
          "\n  If a fork has dropped or added a field at or before that place, describe it with "
          "--layout FILE: see docs/runuo.md.";
    causes_.push_back(std::move(cause));
  }
  if (const std::uint64_t count = Count() - before; count > 0)
    counts_.push_back(Concat(count, " ", noun, count == 1 ? "" : "s"));
}

std::string Undecodable::Summary() const { return detail::Join(counts_, " and "); }

}  // namespace shardkeep::runuo
