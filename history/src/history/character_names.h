// A character's name in the place of its ID, for savedump and admin. Names are neither unique nor
// lasting, so one is turned into an ID at once, from the files. It includes nothing of the world.
#pragma once

#include "base/usage_error.h"
#include "history/entry_text.h"
#include "ledger/ledger_view.h"
#include "reader/scan.h"
#include "world/identity.h"

namespace shardkeep::detail {

// Text that starts as a serial in hex does is an ID, even if it is mistyped.
inline bool IsName(std::string_view typed) {
  typed = Trim(typed);
  return !typed.empty() && !ParseObjectId(typed) && !Lowercase(typed).starts_with("0x");
}

class CharacterSearch {
 public:
  // The one mobile that has the name, in any case. If none has, and `store` is not null, the one
  // that had it when it was deleted. Throws UsageError if there is none, or lists the choices.
  static ObjectId Find(std::string_view name, const SnapshotView& view, StoreReader* store) {
    CharacterSearch search(Trim(name));
    search.LookAmongTheLiving(view);
    if (search.titles_.empty() && store != nullptr) search.LookAmongTheDeleted(view, *store);
    return search.OnlyOne();
  }

  // The character whose place a living one took when it was made. An account whose own was deleted
  // gets a new one so, and under the same name. It reads the ledger only around that time.
  static std::optional<ObjectId> Forerunner(const Record& character, const SnapshotView& view,
                                            StoreReader& store) {
    constexpr std::chrono::minutes kLeeway{1};
    const Codec codec(view.Schema());
    const Value fields = codec.Decode(character.bytes);
    const Value* const created = FieldNamed(fields, saved::kCreated.name);
    if (created == nullptr || created->bits > std::uint64_t{INT64_MAX} / 2) return std::nullopt;
    const WallTime made(std::chrono::milliseconds{created->bits});
    std::optional<ObjectId> forerunner;
    const auto look_in = [&](const Layout::Cell& cell, const CellChange& changed) {
      if (cell.field == nullptr || cell.field->type.kind != TypeKind::kRef) return;
      const std::vector<ObjectId> before = codec.LinksIn(cell, changed.before);
      if (codec.LinksIn(cell, changed.after) == std::vector{character.id} && !before.empty() &&
          before.front() != ObjectId())
        forerunner = before.front();
    };
    LedgerView ledger(store, view.Info(), {.since = made - kLeeway});
    ledger.ForEach(
        {.since = made - kLeeway, .until = made + kLeeway, .keys = {character.id.serial}},
        [&](const LedgerEntry& entry) {
          for (const ObjectChange& change : entry.changes) {
            if (KindOf(change.id.serial) != EntityKind::kSection) continue;
            for (const CellChange& changed : change.cells)
              look_in(codec.LayoutAt(change.layout).At(changed.cell), changed);
          }
        });
    return forerunner;
  }

 private:
  explicit CharacterSearch(std::string_view name) : typed_(name), wanted_(Lowercase(name)) {}

  void LookAmongTheLiving(const SnapshotView& view) {
    const FieldPaths paths(view.Schema(), {saved::kName.name});
    ScannedObject mobile;
    RecordCursor cursor(view, kMobileSerials);
    while (const Record* record = cursor.Next()) {
      mobile.Decode(paths, *record, false);
      const std::string_view name = TextOf(mobile.Field(0)).value_or("");
      if (Lowercase(name) == wanted_) {
        const Identity found = Identity::Of(view.Schema(), *record);
        titles_[found.id] = Concat(found.Title(), "  ", found.Place());
      } else if (!name.empty()) {
        other_names_.emplace_back(name);
      }
    }
  }

  void LookAmongTheDeleted(const SnapshotView& view, StoreReader& store) {
    const Codec codec(view.Schema());
    const auto is_deleted_mobile = [](const ObjectChange& change) {
      return change.kind == ObjectChange::Kind::kRemoved &&
             KindOf(change.id.serial) == EntityKind::kMobile;
    };
    LedgerView ledger(store, view.Info());
    ledger.ThinLargeEntries([&](const LedgerEntry& entry, ObjectChange& change) {
      if (!is_deleted_mobile(change)) LedgerView::DropCells(entry, change);
    });
    ledger.ForEach({}, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) {
        if (!is_deleted_mobile(change)) continue;
        const std::optional<std::string> name = NameIn(codec, change);
        if (Lowercase(name.value_or("")) != wanted_) continue;
        titles_[change.id] = Concat(TitleOf(codec.LayoutAt(change.layout).Name(), change.id, name),
                                    "  deleted at ", FormatTime(entry.time));
      }
    });
  }

  [[nodiscard]] ObjectId OnlyOne() const {
    constexpr std::size_t kMostListed = 20;
    if (titles_.size() == 1) return titles_.begin()->first;
    if (titles_.empty()) {
      throw UsageError(
          Concat("\"", Printable(typed_),
                 "\" is not an ID, such as 0x40000001:3, and no character has that name",
                 Printable(Suggestion(typed_, other_names_))));
    }
    std::vector<std::string> choices;
    choices.reserve(titles_.size());
    for (const auto& [id, title] : titles_) choices.push_back(title);
    throw UsageError(Concat(titles_.size(), " characters are named \"", Printable(typed_),
                            "\"; give the ID of one:\n  ",
                            Join(FirstFew(std::move(choices), kMostListed), "\n  ")));
  }

  std::string typed_;
  std::string wanted_;
  std::map<ObjectId, std::string> titles_;
  std::vector<std::string> other_names_;
};

}  // namespace shardkeep::detail
