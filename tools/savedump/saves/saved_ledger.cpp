#include "saves/saved_ledger.h"

#include "ledger/prop_change.h"
#include "record/value_json.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

Save OpenSaveWithLedger(const Options& options, Context& context) {
  const SaveKind kind = KindOfSave(options.path);
  if (kind != SaveKind::kDirectory && kind != SaveKind::kBaseFile)
    throw UsageError(options.path + " has no ledger; give a data directory or a backup");
  return {options, context};
}

Cell LinksCell(const std::vector<ObjectId>& links) {
  std::vector<std::uint32_t> serials;
  serials.reserve(links.size());
  for (const ObjectId link : links) serials.push_back(ToNumber(link.serial));
  return {"[" + detail::Join(links, ", ") + "]", "[" + detail::Join(serials, ",") + "]"};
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

SavedLedger::SavedLedger(const Options& options, Context& context,
                         detail::LedgerView::Search search)
    : save(OpenSaveWithLedger(options, context)),
      query(options.ledger, save.store.value()),
      view(save.store.value(), save.view.Info(), query.Start(), search),
      codec(save.Layouts()) {}

const Identity* SavedLedger::Present(ObjectId id) {
  constexpr std::size_t kMostRemembered = 100'000;
  if (present_.size() == kMostRemembered) present_.clear();
  const auto [known, is_new] = present_.try_emplace(id);
  if (is_new && id.generation != 0) known->second = save.Identify(id);
  if (is_new && known->second) known->second->children = {};
  return known->second ? &*known->second : nullptr;
}

std::string SavedLedger::TitleOf(ObjectId id) {
  const Identity* const object = Present(id);
  return object != nullptr ? object->Title() : Concat(id, " (gone)");
}

Identity SavedLedger::Identify(const detail::ObjectChange& change) {
  const detail::Layout& map = codec.LayoutAt(change.layout);
  Identity object;
  object.id = change.id;
  object.type = map.Name();
  object.name = NameIn(codec, change);
  if (const Identity* const now = Present(change.id)) {
    if (!object.name) object.name = now->name;
    if (object.type.starts_with("Runuo")) object.type = now->type;
  }
  const auto latest = [&](const detail::CellChange& cell) -> const detail::CellValue& {
    return change.kind == detail::ObjectChange::Kind::kRemoved ? cell.before : cell.after;
  };
  if (const auto* amount = FindCellChange(codec, change, saved::kAmount))
    object.amount = codec.IntegerIn(map.At(amount->cell), latest(*amount));
  if (const auto* parent = FindCellChange(codec, change, saved::kParent)) {
    for (const ObjectId link : codec.LinksIn(map.At(parent->cell), latest(*parent)))
      object.parent = link;
  }
  return object;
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

Table ChangedFieldsOf(detail::Codec codec, const detail::ObjectChange& change) {
  using Kind = detail::ObjectChange::Kind;
  const auto cell_of = [&](const detail::Layout::Cell& cell, const detail::CellValue& value) {
    if (value.is_secret) return Cell{"<secret>", "\"<secret>\""};
    return CellOfValue(codec.Decode(cell, value), false);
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
    fields.rows.push_back({Cell::Text(cells.At(change.children->cell).key), LinksCell(left),
                           LinksCell(change.children->came)});
  }
  return fields;
}

int ReportDamage(const detail::LedgerView& ledger, Context& context) {
  for (const std::string& damage : ledger.Damage()) context.Note("error: " + damage);
  for (const std::string& gap : ledger.Gaps()) context.Note("warning: " + gap);
  return ledger.Damage().empty() ? 0 : 1;
}

Facts WhoFacts(SavedLedger* ledger, const detail::LedgerEntry& entry) {
  const Identity* const actor =
      entry.actor.serial != Serial{} ? ledger->Present(entry.actor) : nullptr;
  const bool has_sudo = entry.staff && !entry.staff->sudo_user.empty();
  return {{"actor", Cell::Of(entry.actor)},
          {"actor_generation", Cell::GenerationOf(entry.actor)},
          {"actor_name", actor != nullptr ? Cell::Text(actor->name) : Cell::Null()},
          {"staff", entry.staff ? Cell::Text(entry.staff->user) : Cell::Null()},
          {"sudo_user", has_sudo ? Cell::Text(entry.staff->sudo_user) : Cell::Null()}};
}

}  // namespace shardkeep::savedump
