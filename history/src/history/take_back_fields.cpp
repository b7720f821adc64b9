#include "history/take_back_fields.h"

#include <shardkeep/persist/error.h>

#include "base/concat.h"
#include "base/words.h"
#include "base/wrapping.h"
#include "ledger/excerpt.h"
#include "ledger/prop_change.h"
#include "record/layer_text.h"
#include "record/value_text.h"

namespace shardkeep::detail {
namespace {

using Cause = Obstacle::Cause;

std::string FieldPhrase(const Layout::Cell& cell) {
  return cell.field == nullptr ? "it" : "its " + Printable(cell.key);
}

// Equal for equal values, whatever the order of a set or a map. That changes when its keys are
// links, and their targets come back under new IDs.
std::string CanonicalForm(const Value& value) {
  if (value.field != nullptr && !value.present) return "-";
  const auto is = [&](TypeKind kind) { return value.type != nullptr && value.type->kind == kind; };
  std::vector<std::string> items;
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    if (!is(TypeKind::kMap) || i % 2 == 0) items.emplace_back();
    items.back() += CanonicalForm(value.items[i]);
  }
  if (is(TypeKind::kSet) || is(TypeKind::kMap)) std::ranges::sort(items);
  return Concat("(", value.layout != nullptr ? value.layout->Name() : "", " ", value.bits, " ",
                value.id, " ", value.text.size(), " ", value.text, Join(items, ""), ")");
}

// When they are due does not count, since a revert gives them more time.
std::set<std::string_view> NamesOfTimers(const Value& timers) {
  std::set<std::string_view> names;
  for (const Value& timer : timers.items) names.insert(timer.items.at(0).text);
  return names;
}

// What is left of an amount without what it has gained. Nothing, and an obstacle, if it is short.
std::optional<std::int64_t> WithoutGain(std::int64_t now, std::int64_t gained, ObjectId id,
                                        const std::string& field,
                                        std::vector<Obstacle>& obstacles) {
  const std::int64_t result = WrappingMinus(now, gained);
  if (gained <= 0 || result >= 0) return result;
  obstacles.push_back({Cause::kLowered, id,
                       Concat("its ", Printable(field), " is ", now, ", which is less than the ",
                              gained, " to take back"),
                       field, WrappingMinus(0, result)});
  return std::nullopt;
}

// Returns false if this is no amount, or is not there to be counted.
bool TakeBackAmount(Codec codec, const CellChange& changed, const Layout::Cell& cell, ObjectId id,
                    CellValue& value, std::vector<Obstacle>& obstacles) {
  const std::optional<std::int64_t> before = codec.IntegerIn(cell, changed.before);
  const std::optional<std::int64_t> after = codec.IntegerIn(cell, changed.after);
  const std::optional<std::int64_t> now = codec.IntegerIn(cell, value);
  if (!(changed.is_amount || cell.Is(saved::kAmount)) || !before || !after || !now) return false;
  const std::optional<std::int64_t> result =
      WithoutGain(*now, WrappingMinus(*after, *before), id, cell.key, obstacles);
  if (!result) return true;
  OwningEncoder out;
  if (Codec::Encode(cell.field->type, static_cast<long double>(*result), out)) {
    value.bytes = AsText(out.Bytes());
  } else {
    obstacles.push_back({Cause::kChanged, id,
                         Concat(FieldPhrase(cell), " cannot be as much as ", *result), cell.key});
  }
  return true;
}

}  // namespace

std::string ChangedSinceText(const Layout::Cell& cell) {
  if (cell.field == nullptr) return "it has changed since";
  return Concat("its field ", Printable(cell.key), " has changed since");
}

std::optional<std::size_t> FieldReverter::SameCell(const Layout& then, std::size_t cell,
                                                   const Layout& now) const {
  if (&then == &now) return cell;
  const Layout::Cell& old = then.At(cell);
  const auto is_flag_of_its_layer = [&](const Layout::Cell& other) {
    return other.field == nullptr && other.layer->name == old.layer->name &&
           other.layer->version == old.layer->version;
  };
  if (old.field == nullptr) {  // A layer's flags lie together.
    const auto first_then = std::ranges::find_if(then.cells, is_flag_of_its_layer);
    const auto first_now = std::ranges::find_if(now.cells, is_flag_of_its_layer);
    if (first_now == now.cells.end()) return std::nullopt;
    return cell - static_cast<std::size_t>(first_then - then.cells.begin()) +
           static_cast<std::size_t>(first_now - now.cells.begin());
  }
  const std::optional<std::size_t> found = now.Find({old.layer->name, old.field->name});
  if (!found || now.At(*found).layer->version == old.layer->version) return found;
  // An Upgrade may have given the same number another meaning.
  const Step& field = *now.At(*found).field;
  const TypeInfo* const type = FindType(types_, old.layer->name);
  const bool is_alike = old.field->kind == StepKind::kField && field.kind == StepKind::kField &&
                        SameType(old.field->type, field.type, types_);
  return is_alike && type != nullptr && type->upgrade == nullptr ? found : std::nullopt;
}

bool FieldReverter::IsSameValue(const Layout::Cell& cell, const CellValue& a, const CellValue& b) {
  if (a == b) return true;
  if (cell.field == nullptr || a.bytes.empty() || b.bytes.empty()) return false;
  if (cell.Is(saved::kTimers))
    return NamesOfTimers(codec_.Decode(cell, a)) == NamesOfTimers(codec_.Decode(cell, b));
  const CellValue followed_a = codec_.Rewritten(cell, a, follow_);
  const CellValue followed_b = codec_.Rewritten(cell, b, follow_);
  if (followed_a.bytes.size() != followed_b.bytes.size()) return false;
  return CanonicalForm(codec_.Decode(cell, followed_a)) ==
         CanonicalForm(codec_.Decode(cell, followed_b));
}

void FieldReverter::TakeBackChildren(const ChildrenChange& change, const Layout::Cell& cell,
                                     CellValue& value) {
  ChildrenChange followed = change;
  for (ChildrenChange::Leaver& leaver : followed.left) leaver.id = follow_.link(leaver.id);
  for (ObjectId& id : followed.came) id = follow_.link(id);
  value = Codec::CellOfLinks(cell, detail::TakeBack(followed, codec_.LinksIn(cell, value)));
}

bool FieldReverter::TakeBackElements(const CellChange& changed, const Layout::Cell& cell,
                                     CellValue& value) {
  ElementMatching matching{follow_};
  if (cell.Is(saved::kTimers))
    matching.name_of = [](std::string_view timer) { return Decoder(AsBytes(timer)).Text(); };
  std::optional<CellValue> before = TakeBackExcerpt(codec_, cell, changed, value, matching);
  if (before) value = std::move(*before);
  return before.has_value();
}

void FieldReverter::TakeBackProps(const CellChange& changed, const Layout::Cell& cell, ObjectId id,
                                  CellValue& value, std::vector<Obstacle>& obstacles) {
  const auto followed = [&](const Prop& prop) {
    return DecodeProp(codec_.Rewritten(cell, {true, false, EncodeProp(prop)}, follow_).bytes);
  };
  Prop props = PropIn(cell, value);
  for (const PropDifference& part : DifferencesIn(cell, changed)) {
    const PropPath outer =
        std::span(part.path).first(std::max<std::size_t>(part.path.size(), 1) - 1);
    const bool has_place = part.path.empty() || PropAt(props, outer).GetKind() == Prop::Kind::kMap;
    const Prop now = PropAt(props, part.path);
    const bool is_integer = !now.IsSet() || now.GetKind() == Prop::Kind::kInteger;
    if (has_place && (now == part.after || followed(now) == followed(part.after))) {
      PutProp(props, part.path, part.before);
    } else if (!has_place || !part.is_amount || !is_integer) {
      obstacles.push_back({Cause::kChanged, id,
                           Concat("its field ", Printable(part.name), " has changed since"),
                           part.name});
    } else if (const auto result =
                   WithoutGain(now.Integer(), part.Gain().value_or(0), id, part.name, obstacles)) {
      PutProp(props, part.path, *result);
    }
  }
  value = CellOfProp(cell, props);
}

void FieldReverter::TakeBack(const ObjectChange& change, ObjectId id, SplitRecord& object,
                             std::vector<Obstacle>& obstacles) {
  const Layout& then = codec_.LayoutAt(change.layout);
  const Layout& now = codec_.LayoutAt(object.layout);
  const auto find_cell = [&](std::size_t cell) {
    const std::optional<std::size_t> found = SameCell(then, cell, now);
    if (!found) {
      obstacles.push_back({Cause::kOther, id,
                           Concat(FieldPhrase(then.At(cell)),
                                  " was recorded under another class, or another version of it")});
    }
    return found;
  };
  for (const CellChange& changed : change.cells) {
    const std::optional<std::size_t> index = find_cell(changed.cell);
    if (!index) continue;
    const Layout::Cell& cell = now.At(*index);
    CellValue& value = object.cells[*index];
    if (changed.before.is_secret || changed.after.is_secret) {
      obstacles.push_back(
          {Cause::kOther, id, FieldPhrase(cell) + " is secret, so the ledger does not have it"});
    } else if (IsChangeOfProp(cell, changed) && (value.is_present || cell.Is(saved::kProps))) {
      TakeBackProps(changed, cell, id, value, obstacles);
    } else if (changed.excerpt) {
      if (!TakeBackElements(changed, cell, value))
        obstacles.push_back({Cause::kChanged, id, ChangedSinceText(cell), cell.key});
    } else if (IsSameValue(cell, value, changed.after)) {
      value = changed.before;
    } else if (!cell.Is(saved::kLastMoved) &&
               !TakeBackAmount(codec_, changed, cell, id, value, obstacles)) {
      obstacles.push_back({Cause::kChanged, id, ChangedSinceText(cell), cell.key});
    }
  }
  if (!change.children) return;
  if (const std::optional<std::size_t> index = find_cell(change.children->cell))
    TakeBackChildren(*change.children, now.At(*index), object.cells[*index]);
}

std::vector<const Layout::Cell*> FieldReverter::FieldsChangedSince(const ObjectChange& change,
                                                                   const SplitRecord& object) {
  const Layout& then = codec_.LayoutAt(change.layout);
  const Layout& now = codec_.LayoutAt(object.layout);
  Cells made(then.cells.size());
  for (const CellChange& cell : change.cells) {
    static_cast<void>(then.At(cell.cell));  // Which refuses a number that the layout lacks.
    made[cell.cell] = cell.after;
  }
  const auto children_in = [&](const Layout::Cell& cell, const CellValue& value) {
    std::vector<ObjectId> children = codec_.LinksIn(cell, value);
    for (ObjectId& child : children) child = follow_.link(child);
    std::ranges::sort(children);
    return children;
  };
  std::vector<const Layout::Cell*> changed;
  for (std::size_t old = 0; old < then.field_count; ++old) {
    const std::optional<std::size_t> index = SameCell(then, old, now);
    if (!index) continue;
    const Layout::Cell& cell = now.At(*index);
    const CellValue& value = object.cells[*index];
    if (cell.Is(saved::kLastMoved) || value == made[old]) continue;
    const bool is_same = cell.Is(saved::kChildren)
                             ? children_in(cell, value) == children_in(cell, made[old])
                             : !made[old].is_secret && IsSameValue(cell, value, made[old]);
    if (!is_same) changed.push_back(&cell);
  }
  // An entry of 1.1 knows of no props.
  const std::optional<std::size_t> props = now.Find(saved::kProps);
  if (props && object.cells[*props].is_present && !then.Find(saved::kProps))
    changed.push_back(&now.At(*props));
  return changed;
}

}  // namespace shardkeep::detail
