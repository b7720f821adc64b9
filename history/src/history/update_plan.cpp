#include "history/update_plan.h"

#include "base/time_text.h"
#include "history/successions.h"
#include "history/update_record.h"
#include "record/layer_text.h"
#include "record/prop_parts.h"
#include "store/snapshot.h"
#include "world/filter_terms.h"

namespace shardkeep::detail {
namespace {

// No filter is meant for these, however wide.
bool IsOwnRecordOfLibrary(const Layout& layout) {
  return IsRecordOfUpdate(layout) || layout.HasLayer(saved::kReplacement.layer) ||
         layout.HasLayer(saved::kOutlines.layer) || layout.HasLayer(saved::kTransferLayer) ||
         layout.HasLayer(saved::kExchangeLayer);
}

std::vector<ObjectId> FindTargets(const SnapshotView& view, const ObjectFilter& filter) {
  struct Found {
    std::vector<ObjectId> ids;
    ObjectFilter::Seen seen;
  };
  std::vector<bool> is_skipped;
  is_skipped.reserve(view.Schema().size());
  for (std::uint32_t layout = 0; layout < view.Schema().size(); ++layout)
    is_skipped.push_back(filter.Skips(layout) || IsOwnRecordOfLibrary(*view.Schema()[layout]));
  const Scanner scanner{view};
  const Snapshot snapshot(view);
  const StoredWhereabouts whereabouts(filter, scanner,
                                      [&](ObjectId id) { return snapshot.Find(id).has_value(); });
  const auto visit = [&](const ScannedObject& object, Found& found) {
    if (filter.Matches(object, whereabouts, found.seen)) found.ids.push_back(object.record.id);
  };
  std::vector<Found> found =
      scanner.Scan<Found>(filter.Paths(), visit, false,
                          [&](std::uint32_t layout) -> bool { return is_skipped[layout]; });
  filter.RefuseMistyped(found.front().seen);
  std::ranges::sort(found.front().ids, {}, &ObjectId::serial);
  return std::move(found.front().ids);
}

std::vector<std::byte> PackTargets(const std::vector<ObjectId>& targets) {
  OwningEncoder out;
  std::uint32_t serial = 0;
  for (const ObjectId id : targets) {
    out.Varint(ToNumber(id.serial) - std::exchange(serial, ToNumber(id.serial)));
    out.Varint(id.generation);
  }
  return {out.Bytes().begin(), out.Bytes().end()};
}

std::vector<ObjectId> UnpackTargets(ByteSpan packed) {
  std::vector<ObjectId> targets;
  std::uint32_t serial = 0;
  for (Decoder in(packed); in.Remaining() > 0;) {
    serial += in.Varint32();
    targets.push_back({Serial{serial}, in.Varint32()});
  }
  return targets;
}

// Reads the values to restore.
class Past {
 public:
  Past(const SnapshotView& then, const SnapshotView& now, std::map<std::string, TypeShape>& types)
      : snapshot_(then), successions_(now), layouts_now_(now.Schema()), types_(types) {}

  // An object that has been brought back since had another ID then.
  bool MoveTo(ObjectId id) {
    for (const ObjectId alias : successions_.AliasesOf(id)) {
      const std::optional<Record> record = snapshot_.Find(alias);
      if (!record) continue;
      codec_.Split(record->bytes, object_);
      return true;
    }
    return false;
  }

  FormerValue ValueAt(const std::string& path) {
    const Layout& layout = codec_.LayoutAt(object_.layout);
    const FieldPath place = FieldPath::In(layout, path);
    if (!place.field) return {};
    const Layout::Cell& cell = layout.At(*place.field);
    const CellValue& whole = object_.cells[*place.field];
    const bool is_loop = cell.field->kind == StepKind::kLoop;
    NoteVersion(*cell.layer);
    FormerValue former{&cell, is_loop ? nullptr : &cell.field->type,
                       is_renumbered_ ? codec_.Rewritten(cell, whole, renumbering_) : whole};
    if (place.within.empty()) return former;
    const Codec codec_now(layouts_now_);
    if (PartOf(codec_now.Decode(cell, former.value), place.within) == nullptr) {
      // That a prop was not set is its value then.
      return HoldsProp(cell) ? FormerValue{&cell, &cell.field->type, {}} : FormerValue();
    }
    FormerValue taken;
    const auto take = [&](const TypeShape& type, const std::string& part) {
      taken = {&cell, &Kept(path, type), {true, false, part}};
      return part;
    };
    static_cast<void>(codec_now.WithPart(cell, former.value, place.within, take));
    return taken;
  }

  std::set<std::string> changed_classes;

 private:
  // The type of a part of a loop lasts only while that part is visited.
  const TypeShape& Kept(const std::string& path, const TypeShape& type) {
    return types_.try_emplace(Concat(object_.layout, " ", path, " ", TypeText(type)), type)
        .first->second;
  }

  void NoteVersion(const Layer& then) {
    if (!layers_seen_.insert(&then).second) return;
    for (const LayoutPtr& layout : layouts_now_) {
      for (const LayerPtr& now : layout->layers) {
        if (now->name == then.name && now->version > then.version)
          changed_classes.insert(Printable(then.name));
      }
    }
  }

  [[nodiscard]] std::uint32_t NumberNow(std::uint32_t then) const {
    const Layout& layout = codec_.LayoutAt(then);
    const auto same = std::ranges::find(layouts_now_, layout.bytes, &Layout::bytes);
    if (same != layouts_now_.end()) return static_cast<std::uint32_t>(same - layouts_now_.begin());
    throw Error(Concat("that snapshot is of a timeline that was left, and has a ",
                       Printable(layout.Name()), " of a kind that this one has never had"));
  }

  const Snapshot snapshot_;
  const Codec codec_{snapshot_.Schema()};
  const Successions successions_;
  const Layouts& layouts_now_;
  std::map<std::string, TypeShape>& types_;
  const bool is_renumbered_ = !GoesOnFrom(layouts_now_, snapshot_.Schema());
  const Rewrite renumbering_{.layout_number = std::bind_front(&Past::NumberNow, this)};
  SplitRecord object_;
  std::set<const Layer*> layers_seen_;
};

void AddFormerValues(StoreReader& store, const SnapshotView& now, const UpdateRequest& request,
                     const std::string& from, UpdatePlan& plan) {
  const SnapshotView then = store.OpenVerified(store.Select(from));
  plan.from = then.Info().number;
  plan.layouts_then = then.Schema();
  plan.layouts_now = now.Schema();
  plan.notes.push_back(Concat("The values are those of snapshot ", plan.from, ", of ",
                              FormatTime(then.Info().time), "."));
  Past past(then, now, plan.types_of_parts);
  std::size_t lacking = 0;
  plan.former.reserve(plan.targets.size() * request.restored.size());
  for (const ObjectId id : plan.targets) {
    const bool was_there = past.MoveTo(id);
    bool has_any = false;
    for (const std::string& path : request.restored) {
      plan.former.push_back(was_there ? past.ValueAt(path) : FormerValue());
      has_any = has_any || plan.former.back().cell != nullptr;
    }
    if (!has_any) ++lacking;
  }
  if (lacking > 0)
    plan.notes.push_back(
        Concat(lacking, " of the objects were not there then, or had no such field."));
  if (!past.changed_classes.empty()) {
    plan.notes.push_back(
        Concat(Join(past.changed_classes, ", "),
               " had an older version then. No Upgrade runs on a restored value."));
  }
}

}  // namespace

bool UpdateRequest::IsRelative() const {
  return std::ranges::any_of(assignments, [](const Assignment& assignment) {
    return assignment.kind != Assignment::Kind::kSet;
  });
}

std::vector<std::string> UpdateRequest::Paths() const {
  std::vector<std::string> paths = restored;
  for (const Assignment& assignment : assignments) {
    if (std::ranges::count(paths, assignment.path) == 0) paths.push_back(assignment.path);
  }
  return paths;
}

PreparedFilter::PreparedFilter(Layouts its_layouts, const ObjectFilters& filters)
    : layouts(std::move(its_layouts)),
      filter(layouts, kFilterTermsOfWorld, filters),
      paths(layouts, filter.Paths()) {}

bool UpdatePlan::HasTarget(ObjectId id) const {
  const auto target = std::ranges::lower_bound(targets, id.serial, {}, &ObjectId::serial);
  return target != targets.end() && *target == id;
}

UpdatePlan PlanUpdate(StoreReader& store, SnapshotNumber snapshot, const UpdateRequest& request,
                      const std::string& from, const std::optional<std::vector<std::byte>>& begun) {
  const SnapshotView view = store.Open(snapshot);
  for (const std::string& path : request.Paths()) FieldPaths::Check(view.Schema(), path);
  UpdatePlan plan;
  plan.prepared = std::make_unique<PreparedFilter>(view.Schema(), request.filters);
  plan.targets = begun ? UnpackTargets(*begun) : FindTargets(view, plan.prepared->filter);
  if (!begun) plan.packed_targets = PackTargets(plan.targets);
  if (!request.restored.empty()) AddFormerValues(store, view, request, from, plan);
  return plan;
}

}  // namespace shardkeep::detail
