// Packing and unpacking. A parcel comes from outside, so the links that World keeps in step are
// checked before anything relies on them.
#include <unordered_set>

#include "engine/directory_of.h"
#include "engine/layer_hooks.h"
#include "engine/ledger_notes.h"
#include "engine/reviver.h"
#include "store/parcel.h"
#include "world/chart_outlines.h"
#include "world/indexes.h"
#include "world/saved_names.h"
#include "world/title.h"
#include "world/tree_of.h"

namespace shardkeep {
namespace {

using detail::Parcel;

// "Player 0x00000004:1: its guild", for each field that has a link to what is not in the parcel.
std::vector<std::string> LinksThatLeave(const Parcel& parcel) {
  std::set<ObjectId> inside;
  for (const Parcel::Object& object : parcel.objects) inside.insert(object.id);
  std::vector<std::string> found;
  for (const Parcel::Object& object : parcel.objects) {
    const detail::Codec codec(parcel.layouts);
    const detail::Layout& layout = codec.LayoutOf(detail::AsBytes(object.record));
    std::vector<detail::Link> links;
    codec.AppendLinks(detail::Decoder(detail::AsBytes(object.record)), links);
    for (const auto& [field, target] : links) {
      if (inside.contains(target) || target.generation == detail::kDeadGeneration ||
          field->name == detail::saved::kParent.name)
        continue;
      std::string text =
          detail::Printable(detail::Concat(layout.Name(), " ", object.id, ": its ", field->name));
      if (found.empty() || found.back() != text) found.push_back(std::move(text));
    }
  }
  return found;
}

// All but the sections must be in the tree of the root or of a mobile, with each listed once by its
// own parent.
void CheckTree(const UnpackReport& made) {
  std::unordered_set<Ref<Entity>> unreached;
  std::vector<Ref<WorldObject>> waiting = {made.objects.front().second.As<WorldObject>()};
  for (const auto& [old_id, object] : std::span(made.objects).subspan(1)) {
    if (object.As<Mobile>()) {
      waiting.push_back(object.As<WorldObject>());
    } else if (!object.As<Section>()) {
      unreached.insert(object);
    }
  }
  bool is_sound = true;
  while (is_sound && !waiting.empty()) {
    const Ref<WorldObject> holder = waiting.back();
    waiting.pop_back();
    const Ref<Item> backpack = holder.As<Mobile>() ? holder.As<Mobile>()->Backpack() : nullptr;
    is_sound = !backpack || backpack->Parent() == holder;
    for (const Ref<Item>& child : holder->Children()) {
      if (!child) continue;
      is_sound = is_sound && child->Parent() == holder && unreached.erase(child) == 1;
      waiting.emplace_back(child);
    }
  }
  if (!is_sound || !unreached.empty())
    throw DamageError("the parcel's objects are not one item or mobile with what it holds");
}

}  // namespace

std::vector<std::byte> World::Pack(Ref<WorldObject> root, const std::vector<Ref<Section>>& sections,
                                   const std::vector<Ref<Mobile>>& companions) const {
  if (!root) throw Error("there is nothing to pack: the object is null");
  Parcel parcel{detail::WorldIdOf(*this), Now(), WallNow()};
  detail::LayoutTable layouts;
  detail::OwningWriter w(&layouts);
  std::set<ObjectId> packed;
  const auto add = [&](Ref<Entity> entity) {
    RefuseForeign(entity, "packed");
    if (!entity || !packed.insert(entity.Id()).second) return;
    Out(w).Clear();
    WriteEntity(w, *entity);
    parcel.objects.push_back({entity.Id(), std::string(detail::AsText(Out(w).Bytes()))});
  };
  const auto add_tree = [&](Ref<WorldObject> top) {
    for (const Ref<WorldObject>& object : detail::TreeOf(top, detail::kMostObjectsInParcel + 1))
      add(object);
  };
  add_tree(root);
  for (const Ref<Mobile>& companion : companions) {
    if (companion && RootOf(root) == companion && root != companion)
      throw Error("an item cannot be packed with the mobile that holds it as its companion");
    if (companion) add_tree(companion);
  }
  for (const Ref<Section>& section : sections) add(section);
  parcel.layouts = layouts.From(0);
  if (UsesLayer(parcel, detail::saved::kChartStateLayer)) {
    for (const Ref<Section>& outlines : detail::AllChartOutlines(*this)) add(outlines);
    parcel.layouts = layouts.From(0);
  }
  return FormatParcel(parcel);
}

Ref<WorldObject> World::Unpack(std::span<const std::byte> bytes, UnpackReport* report,
                               const Services& services) {
  Parcel parcel = detail::ParseParcel(bytes);
  const std::chrono::milliseconds time_shift = Now() - parcel.world_time;
  RetimeParcel(parcel, Now());
  const bool is_own = parcel.world == detail::WorldIdOf(*this);
  detail::Reviver reviver(
      *this, parcel.layouts, services,
      {.keeps_dormant = true, .cuts_other_links = !is_own, .converter_time_shift = time_shift});
  for (const Parcel::Object& object : parcel.objects) reviver.Check(detail::AsBytes(object.record));

  UnpackReport made;
  if (!is_own) made.cut_links = LinksThatLeave(parcel);
  detail::Change change;
  for (auto& [id, record] : parcel.objects) change.revivals.push_back({id, "", std::move(record)});
  std::map<std::size_t, std::string> paths_of_outlines;
  const auto mend = [&](std::size_t i, Entity& entity) {
    const detail::Layout& layout =
        detail::Codec(parcel.layouts).LayoutOf(detail::AsBytes(change.revivals[i].after));
    if (i == 0 && As<WorldObject>(&entity) == nullptr)
      throw SchemaError(detail::TitleOf(entity) + " is neither an item nor a mobile");
    if (i == 0) {
      DetachRoot(static_cast<WorldObject&>(entity), made);
    } else if (As<Mobile>(&entity) != nullptr) {
      static_cast<Mobile&>(entity).map_ = kOffWorld;
    } else if (As<Section>(&entity) != nullptr) {
      std::string& path = static_cast<Section&>(entity).path_;
      if (layout.HasLayer(detail::saved::kOutlines.layer))
        paths_of_outlines[i] = std::exchange(path, "");
      if (!path.empty()) RefuseTakenPath(path);
    }
  };
  Transact({.action = "unpack"}, [&] {
    const std::vector<Ref<Entity>> entities = reviver.Apply(change, mend).revived;
    for (std::size_t i = 0; i < entities.size(); ++i) {
      if (paths_of_outlines.contains(i)) {
        detail::MergeChartOutlines(entities[i].As<Section>(), paths_of_outlines.at(i));
      } else {
        made.objects.emplace_back(change.revivals[i].id, entities[i]);
      }
    }
    CheckTree(made);
    for (const auto& [old_id, entity] : made.objects) detail::MintAmountsOf(*entity);
    for (const auto& [old_id, entity] : made.objects) {
      if (entity && !entity->IsDormant()) detail::RunAfterLoad(*entity);
    }
  });
  const Ref<WorldObject> root = made.objects.front().second.As<WorldObject>();
  if (report != nullptr) *report = std::move(made);
  return root;
}

void World::RefuseTakenPath(std::string_view path) const {
  if (LookUpSection(path))
    throw Error(detail::Concat("the name \"", detail::Printable(path), "\" is taken"));
  CheckFreePath(path);
}

}  // namespace shardkeep
