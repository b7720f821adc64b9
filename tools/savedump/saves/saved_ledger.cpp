#include "saves/saved_ledger.h"

#include "history/character_names.h"
#include "history/successions.h"
#include "ledger/prop_change.h"
#include "record/value_json.h"
#include "saves/holdings.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

Save OpenSaveWithLedger(const Options& options, Context& context) {
  const SaveKind kind = KindOfSave(options.path);
  if (kind != SaveKind::kDirectory && kind != SaveKind::kBaseFile)
    throw UsageError(options.path + " has no ledger; give a data directory or a backup");
  return {options, context};
}

detail::LedgerFilters WithIdsForNames(detail::LedgerFilters filters, Save& save) {
  for (std::optional<std::string>* const typed : {&filters.actor, &filters.object}) {
    if (!*typed || !detail::IsName(**typed)) continue;
    const ObjectId id = save.IdOf(**typed);
    for (const ObjectId earlier : detail::Successions(save.view).AliasesOf(id)) {
      if (earlier == id) continue;
      save.context.Note(Concat("note: ", id, " was brought back in the place of ", earlier,
                               ", and the older entries have that ID"));
    }
    *typed = Concat(id);
  }
  return filters;
}

Cell LinksCell(const std::vector<ObjectId>& links, const DescribeLink& describe) {
  const DescribeLink suffix_of = SuffixesOfLinks(describe);
  std::vector<std::uint32_t> serials;
  std::vector<std::string> texts;
  serials.reserve(links.size());
  texts.reserve(links.size());
  for (const ObjectId link : links) {
    serials.push_back(ToNumber(link.serial));
    texts.push_back(Concat(link.serial, suffix_of(link)));
  }
  return {"[" + detail::Join(texts, ", ") + "]", "[" + detail::Join(serials, ",") + "]"};
}

// Part of a field has a name of its own, so that no script takes it for the whole: "lots[...]". A
// list has no keys to say which part, so it is "scores[7, 12]".
std::string FieldNameIn(const detail::Layout::Cell& cell, const detail::CellChange& changed) {
  constexpr std::size_t kMostPositions = 20;
  if (!changed.excerpt) return cell.key;
  const auto& [left, came, checksum] = *changed.excerpt;
  std::vector<std::uint32_t> positions;
  std::ranges::set_union(left, came, std::back_inserter(positions));
  const bool lists_them = checksum != 0 && positions.size() <= kMostPositions;
  return Concat(cell.key, "[", lists_them ? detail::Join(positions, ", ") : "...", "]");
}

}  // namespace

EntryId Reverts::Of(EntryId entry) {
  if (entry < read_after_) {
    detail::StoreReader& store = save_.store.value();
    if (!view_) {
      const bool is_own = save_.is_abandoned || save_.view.Info().number == store.Contents().tip;
      view_.emplace(store, is_own ? save_.view.Info() : store.Open(store.Contents().tip).Info(),
                    detail::LedgerStart(), detail::LedgerView::Search::kAsNeeded);
      view_->ThinLargeEntries(detail::LedgerView::DropCells);
    }
    view_->ForEachNewestFirst(
        {.after = entry, .through = read_after_, .keys = {detail::kKeyOfReverts}},
        [&](const detail::LedgerEntry& later) {
          if (taken_back_by_.contains(later.id)) return true;
          for (const EntryId reverted : later.reverts)
            taken_back_by_.try_emplace(reverted, later.id);
          return true;
        });
    read_after_ = entry;
  }
  const auto found = taken_back_by_.find(entry);
  return found != taken_back_by_.end() ? found->second : 0;
}

SavedLedger::SavedLedger(const Options& options, Context& context,
                         detail::LedgerView::Search search)
    : save(OpenSaveWithLedger(options, context)),
      filters(WithIdsForNames(options.ledger, save)),
      query(filters, save.store.value()),
      view(save.store.value(), save.view.Info(), query.Start(), search),
      codec(save.Layouts()) {
  if (options.owner.empty()) return;
  std::set<EntryId>& entries = query.among.emplace();
  Holdings(save, past, save.WholeIdOf(options.owner))
      .ForEach(view, [&](const detail::LedgerEntry& entry, const auto& /*changes*/) {
        entries.insert(entry.id);
        return true;
      });
  view.ThinLargeEntries(nullptr);
}

std::optional<Identity> SavedLedger::Known(ObjectId id, EntryId entry) {
  return past.Identify(id, names_the_deleted ? entry : save.view.Info().ledger.newest + 1);
}

std::string SavedLedger::TitleOf(ObjectId id, EntryId entry) {
  const std::optional<Identity> object = Known(id, entry);
  return object ? object->Title() : Concat(id, " (gone)");
}

std::string SavedLedger::Describe(ObjectId id, EntryId entry) {
  const std::optional<Identity> object = Known(id, entry);
  return object ? NameBeside(*object) : "";
}

Identity SavedLedger::Identify(const detail::LedgerEntry& entry,
                               const detail::ObjectChange& change) {
  Identity object = IdentityIn(codec, change);
  if (change.kind == detail::ObjectChange::Kind::kRemoved || object.name) return object;
  if (const std::optional<Identity> later = Known(change.id, entry.id)) {
    object.name = later->name;
    if (object.type.starts_with("Runuo")) object.type = later->type;
  }
  return object;
}

std::optional<Identity> SavedLedger::OwnerIn(const detail::LedgerEntry& entry,
                                             const detail::ObjectChange& change) {
  if (KindOf(change.id.serial) != EntityKind::kItem) return std::nullopt;
  const bool is_removed = change.kind == detail::ObjectChange::Kind::kRemoved;
  const std::vector<Identity> chain = past.ChainAfter(change.id, entry.id - (is_removed ? 1 : 0));
  return chain.size() > 1 ? std::optional(chain.back()) : std::nullopt;
}

std::string_view NameOfKind(detail::ObjectChange::Kind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"changed", "added", "removed"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void AddChangedProps(const detail::Layout::Cell& cell, const detail::CellChange& changed,
                     Table& fields) {
  const auto cell_of = [](const Prop& prop) {
    const detail::Layouts none;
    if (!prop.IsSet()) return Cell::Null("(none)");
    return CellOfValue(
        detail::Codec(none).Decode(detail::ShapeOf<Prop>(), detail::EncodeProp(prop)), false);
  };
  for (const detail::PropDifference& part : DifferencesIn(cell, changed))
    fields.rows.push_back({Cell::Text(part.name), cell_of(part.before), cell_of(part.after)});
}

Table ChangedFieldsOf(detail::Codec codec, const detail::ObjectChange& change,
                      const DescribeLink& describe) {
  using Kind = detail::ObjectChange::Kind;
  const auto cell_of = [&](const detail::Layout::Cell& cell, const detail::CellValue& value) {
    if (value.is_secret) return Cell{"<secret>", "\"<secret>\""};
    return CellOfValue(codec.Decode(cell, value), false, describe);
  };
  const detail::Layout& cells = codec.LayoutAt(change.layout);
  Table fields{{"field", "before", "after"}};
  for (const detail::CellChange& changed : change.cells) {
    const detail::Layout::Cell& cell = cells.At(changed.cell);
    if (cell.field == nullptr) continue;
    if (IsChangeOfProp(cell, changed)) {
      AddChangedProps(cell, changed, fields);
      continue;
    }
    fields.rows.push_back(
        {Cell::Text(FieldNameIn(cell, changed)),
         change.kind == Kind::kAdded ? Cell::Null("(none)") : cell_of(cell, changed.before),
         change.kind == Kind::kRemoved ? Cell::Null("(none)") : cell_of(cell, changed.after)});
  }
  if (change.children) {
    std::vector<ObjectId> left;
    left.reserve(change.children->left.size());
    for (const auto& leaver : change.children->left) left.push_back(leaver.id);
    fields.rows.push_back({Cell::Text(cells.At(change.children->cell).key),
                           LinksCell(left, describe), LinksCell(change.children->came, describe)});
  }
  return fields;
}

int ReportDamage(const detail::LedgerView& ledger, Context& context) {
  for (const std::string& damage : ledger.Damage()) context.Note("error: " + damage);
  for (const std::string& gap : ledger.Gaps()) context.Note("warning: " + gap);
  return ledger.Damage().empty() ? 0 : 1;
}

std::string DoerText(SavedLedger& ledger, const detail::LedgerEntry& entry) {
  if (entry.staff) return "staff " + StaffText(*entry.staff);
  if (entry.actor.serial == Serial{}) return "-";
  const std::optional<Identity> actor = ledger.Known(entry.actor, entry.id);
  return actor ? NameAndId(*actor) : Concat(entry.actor);
}

Facts NamedFacts(const std::string& key, const std::optional<Identity>& object) {
  const ObjectId id = object ? object->id : ObjectId();
  return {{key, Cell::Of(id)},
          {key + "_generation", Cell::GenerationOf(id)},
          {key + "_name", object ? Cell::Text(object->name.value_or(object->type)) : Cell::Null()}};
}

Facts WhoFacts(SavedLedger* ledger, const detail::LedgerEntry& entry) {
  const std::optional<Identity> actor =
      entry.actor.serial != Serial{} ? ledger->Known(entry.actor, entry.id) : std::nullopt;
  const bool has_sudo = entry.staff && !entry.staff->sudo_user.empty();
  return {{"actor", Cell::Of(entry.actor)},
          {"actor_generation", Cell::GenerationOf(entry.actor)},
          {"actor_name", actor ? Cell::Text(actor->name) : Cell::Null()},
          {"staff", entry.staff ? Cell::Text(entry.staff->user) : Cell::Null()},
          {"sudo_user", has_sudo ? Cell::Text(entry.staff->sudo_user) : Cell::Null()}};
}

}  // namespace shardkeep::savedump
