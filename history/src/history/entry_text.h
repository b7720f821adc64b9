// The ledger's entries as people read them, for savedump and for the report of a revert. Like
// saved_names.h, this includes nothing of the world.
#pragma once

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "ledger/entry.h"
#include "record/value_text.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

// What an entry has of one of an object's fields. Null if it did not change.
inline const CellChange* FindCellChange(Codec codec, const ObjectChange& change,
                                        const SavedField& field) {
  const std::optional<std::size_t> cell = codec.LayoutAt(change.layout).Find(field);
  if (!cell) return nullptr;
  const auto found = std::ranges::find(change.cells, *cell, &CellChange::cell);
  return found == change.cells.end() ? nullptr : &*found;
}

// The object's name or path, if the entry has that.
inline std::optional<std::string> NameIn(Codec codec, const ObjectChange& change) {
  for (const SavedField& field : {saved::kName, saved::kPath}) {
    const CellChange* const cell = FindCellChange(codec, change, field);
    if (cell == nullptr) continue;
    const bool is_removed = change.kind == ObjectChange::Kind::kRemoved;
    const Value value = codec.Decode(codec.LayoutAt(change.layout).At(cell->cell),
                                     is_removed ? cell->before : cell->after);
    if (const std::optional<std::string_view> name = TextOf(&value)) return std::string(*name);
  }
  return std::nullopt;
}

// "root", or "ann (as shardkeep)" after sudo.
inline std::string StaffText(const StaffMember& staff) {
  return Printable(staff.sudo_user.empty() ? staff.user
                                           : Concat(staff.sudo_user, " (as ", staff.user, ")"));
}

// `#12  2026-03-01T13:05:00.250Z  give  by Player 0x00000004:1 "ann"`
inline std::string HeadlineOf(const LedgerEntry& entry,
                              const std::function<std::string(ObjectId)>& title_of) {
  std::string line =
      Concat("#", entry.id, "  ", FormatTime(entry.time), "  ", Printable(entry.action));
  if (entry.staff) line += "  by staff " + StaffText(*entry.staff);
  if (entry.actor.serial != Serial{}) line += "  by " + title_of(entry.actor);
  if (entry.act != 0 && entry.act != entry.id) line += Concat("  (part of #", entry.act, ")");
  return line;
}

}  // namespace shardkeep::detail
