#include "history/restore.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/at_scope_exit.h"
#include "engine/layer_hooks.h"
#include "engine/reviver.h"
#include "history/restored_object.h"
#include "history/transfer_record.h"
#include "store/parcel.h"
#include "store/store_reader.h"
#include "world/indexes.h"
#include "world/timer_control.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kObjectsPerStep = 1000;

std::string TitleWithStack(const OldObject& old) {
  return old.is_stack ? Concat(old.Title(), " x", old.amount.value_or(1)) : old.Title();
}

// A step cannot link to what a later one will bring back, so that one mends the link.
void FindForwardLinks(OldTree& tree) {
  std::map<ObjectId, std::size_t> places;
  for (const OldObject& old : tree.objects) places.emplace(old.id, places.size());
  std::vector<Link> links;
  for (std::size_t place = 0; place < tree.objects.size(); ++place) {
    const ObjectId id = tree.objects[place].id;
    Codec(tree.layouts).AppendLinks(Decoder(AsBytes(tree.objects[place].record)), links);
    for (const Link& link : std::exchange(links, {})) {
      const auto target = places.find(link.id);
      if (target != places.end() && link.field->name != saved::kChildren.name &&
          target->second / kObjectsPerStep > place / kObjectsPerStep)
        tree.objects[target->second].linked_from.push_back(id);
    }
  }
}

}  // namespace

OldTree ReadOldTree(const std::string& directory, const std::string& selector, ObjectId root) {
  StoreReader reader(FileSystem::Real(), directory);
  const SnapshotView view = reader.Open(reader.Select(selector));
  Parcel parcel = ParcelIn(view, root, saved::kChildren.name, ParcelLimit::kLifted);
  OldTree tree{view.Info().number, parcel.time, parcel.layouts, {}, reader.GapNote()};
  tree.objects.reserve(parcel.objects.size());
  for (Parcel::Object& object : parcel.objects) {
    Identity identity = Identity::Of(tree.layouts, {object.id, AsBytes(object.record)});
    identity.children = std::vector<ObjectId>();
    tree.objects.push_back({std::move(identity), std::move(object.record)});
  }
  FindForwardLinks(tree);
  tree.successions = Successions(view);
  return tree;
}

class Restorer {
 public:
  Restorer(World& world, std::shared_ptr<const OldTree> tree, RestoreOptions options)
      : world_(world),
        options_(std::move(options)),
        tree_(std::move(tree)),
        reviver_(world, tree_->layouts, options_.services),
        departed_(DepartedSince(world, tree_->time)) {
    const OldObject& root = tree_->objects.front();
    home_ = options_.to.IsSet() ? options_.to.As<WorldObject>() : Present(root.id);
    if (!home_ && (options_.to.IsSet() || KindOf(root.id.serial) == EntityKind::kMobile)) {
      throw Error(Concat(root.Title(),
                         " is gone, or cannot hold things; say who gets its things with --to ID"));
    }
    if (!tree_->gap_note.empty()) report_ = Concat("Note: ", tree_->gap_note, ".\n");
  }

  std::optional<std::string> Step() {
    if (home_.IsSet() && !home_) {
      throw Error(Concat(home_.Id(), " has been deleted meanwhile, after ", count_,
                         " objects had been restored into it"));
    }
    const std::span<const OldObject> rest = std::span(tree_->objects).subspan(next_);
    const std::span<const OldObject> step = rest.first(std::min(rest.size(), kObjectsPerStep));
    wanted_.clear();
    owners_.clear();
    towards_home_.clear();
    for (const OldObject& old : step) {
      if (next_++ > 0 || (KindOf(old.id.serial) == EntityKind::kItem && !Present(old.id)))
        Judge(old);
    }
    count_ += wanted_.size();
    if (options_.apply) {
      Apply(step);
    } else {
      for (const OldObject* old : wanted_)
        report_ += Concat("would restore  ", TitleWithStack(*old), "\n");
    }
    if (next_ < tree_->objects.size()) return std::nullopt;
    if (options_.apply) {
      report_ += Concat("Restored ", count_, " objects from snapshot ", tree_->snapshot, ".\n");
    } else {
      report_ += Concat("Dry run from snapshot ", tree_->snapshot, ": ", count_,
                        " objects would come back. Nothing was changed",
                        count_ == 0 ? "" : "; to do it, add --apply", ".\n");
    }
    return std::move(report_);
  }

 private:
  // As LatestIdOf, by way of any ID that it has had.
  [[nodiscard]] ObjectId LatestOf(ObjectId id) const {
    const std::vector<ObjectId> aliases = tree_->successions.AliasesOf(id);
    for (const ObjectId alias : aliases) {
      const ObjectId latest = LatestIdOf(world_, alias);
      if (world_.Find(latest) || departed_.contains(latest) ||
          std::ranges::count(aliases, latest) == 0)
        return latest;
    }
    return id;
  }

  // The object itself, or else what was brought back in its place.
  [[nodiscard]] Ref<WorldObject> Present(ObjectId id) const {
    return world_.Find<WorldObject>(LatestOf(id));
  }

  static Ref<WorldObject> ParentOf(Ref<WorldObject> object) {
    return object.As<Item>() ? object.As<Item>()->Parent() : nullptr;
  }

  // The first of `object` and its holders that is `stop`, or else the outermost. Each answer is
  // kept for all that it passed, since a tree may be as deep as it is large.
  using Ancestors = std::unordered_map<Serial, Ref<WorldObject>>;
  static Ref<WorldObject> Climb(Ref<WorldObject> object, Ref<WorldObject> stop, Ancestors& known) {
    std::vector<Serial> passed;
    while (object != stop && ParentOf(object)) {
      if (const auto found = known.find(object.Id().serial); found != known.end()) {
        object = found->second;
        break;
      }
      passed.push_back(object.Id().serial);
      object = ParentOf(object);
    }
    for (const Serial serial : passed) known[serial] = object;
    return object;
  }

  std::string Whereabouts(Ref<WorldObject> object) {
    const Ref<WorldObject> owner = Climb(object, nullptr, owners_);
    if (owner != object) return "held by " + TitleOf(*owner);
    return Concat("at ", object->Location().x, ",", object->Location().y, " on map ",
                  int{object->Map()});
  }

  void Judge(const OldObject& old) {
    const ObjectId latest = LatestOf(old.id);
    const Ref<WorldObject> present = world_.Find<WorldObject>(latest);
    if (latest != old.id) {
      reviver_.Redirect(old.id, latest);
      report_ += Concat("restored once  ", TitleWithStack(old), ", as ", latest, ", now ",
                        present ? Whereabouts(present) : "gone", "\n");
    } else if (present) {
      report_ += Concat("still exists   ", TitleWithStack(old), ", ", Whereabouts(present), "\n");
    } else if (const auto went = departed_.find(old.id); went != departed_.end()) {
      report_ += Concat("has left       ", TitleWithStack(old), ", for ", went->second, "\n");
    } else if (old.is_stack && !options_.stacks) {
      report_ +=
          Concat("stack          ", TitleWithStack(old),
                 ": it may have been merged into another; --stacks restores it all the same\n");
    } else {
      try {
        const std::vector<std::string> amounts = reviver_.ConservedIn(AsBytes(old.record));
        if (amounts.empty() || old.is_stack || options_.mints) return wanted_.push_back(&old);
        report_ += Concat("would mint     ", TitleWithStack(old), ": its ", Join(amounts, " and "),
                          " may have been paid out; --mint restores it all the same\n");
      } catch (const std::exception& error) {
        report_ += Concat("cannot restore ", TitleWithStack(old), ": ", error.what(), "\n");
      }
    }
  }

  bool IsWithinHome(Ref<WorldObject> object) {
    return object && Climb(object, home_, towards_home_) == home_;
  }

  // Back where it was, unless that would hand it to whoever has that container now.
  void Place(const OldObject& old, Ref<Item> item) {
    Ref<WorldObject> parent = old.parent.serial == Serial{} ? nullptr : Present(old.parent);
    if (home_ && !IsWithinHome(parent)) parent = home_;
    if (!home_) home_ = item;
    if (!parent)
      return world_.MoveTo(item, old.position ? static_cast<MapId>(old.position->map) : kOffWorld,
                           item->Location());
    if (const Ref<Mobile> wearer = parent.As<Mobile>()) {
      if (KindOf(old.parent.serial) == EntityKind::kMobile &&
          world_.Equip(item, wearer) == Outcome::kDone)
        return;
      if (wearer->Backpack()) parent = wearer->Backpack();
    }
    world_.Link(*item.Edit(), *parent.Edit());  // Even into one that would refuse it now.
  }

  // The hooks on moves hear nothing yet, since a holder's fields may already count its contents.
  std::vector<Ref<Item>> ReviveAndPlace(std::span<const OldObject> step) {
    auto& hooks = world_.indexes_->move_hooks;
    auto set_aside = std::exchange(hooks, {});
    const AtScopeExit put_back([&] { hooks.splice(hooks.begin(), set_aside); });
    const Reviver::Applied applied = reviver_.Apply(
        ChangeFor(step),
        [](std::size_t, Entity& entity) { World::ForgetLinks(static_cast<Item&>(entity)); });
    std::vector<Ref<Item>> items;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      const OldObject& old = *wanted_[i];
      items.push_back(applied.revived[i].As<Item>());
      TimerControl(world_).GiveTimeBack(items[i], world_.WallNow() - tree_->time,
                                        [](const std::string& /*name*/) { return false; });
      Place(old, items[i]);
      for (const ObjectId alias : tree_->successions.AliasesOf(old.id)) {
        if (!world_.FindSection(RestoredPath(alias)))
          NoteRestored(world_, alias, items[i], tree_->snapshot);
      }
      report_ += Concat("restored       ", TitleWithStack(old), ", as ", items[i].Id(), "\n");
      revived_.emplace(old.id, items[i]);
    }
    return items;
  }

  [[nodiscard]] Change ChangeFor(std::span<const OldObject> step) const {
    Change change;
    for (const OldObject* old : wanted_) change.revivals.push_back({old->id, "", old->record});
    std::set<ObjectId> holders;
    for (const OldObject& old : step)
      holders.insert(old.linked_from.begin(), old.linked_from.end());
    for (const ObjectId holder : holders) {
      if (revived_.contains(holder)) change.referrers.push_back(revived_.at(holder).Id());
    }
    return change;
  }

  void Apply(std::span<const OldObject> step) {
    const std::vector<Ref<Item>> items = ReviveAndPlace(step);
    for (const Ref<Item>& item : items) {
      if (item && options_.on_restored) options_.on_restored(*item);
      if (item) RunAfterLoad(*item);
    }
    const std::unordered_set<Ref<WorldObject>> revived(items.begin(), items.end());
    for (const Ref<Item>& item : items) {
      if (item && !revived.contains(item->Parent())) world_.TellOfMove(*item, {});
    }
  }

  World& world_;
  RestoreOptions options_;
  std::shared_ptr<const OldTree> tree_;
  Reviver reviver_;
  std::map<ObjectId, std::string> departed_;
  Ref<WorldObject> home_;
  std::size_t next_ = 0;   // Of the tree's objects.
  std::size_t count_ = 0;  // Of those that come back.
  std::map<ObjectId, Ref<Item>> revived_;
  std::string report_;

  // Of the step in hand.
  std::vector<const OldObject*> wanted_;
  Ancestors owners_;
  Ancestors towards_home_;
};

Restoration::Restoration(World& world, std::shared_ptr<const OldTree> tree, RestoreOptions options)
    : restorer_(std::make_unique<Restorer>(world, std::move(tree), std::move(options))) {}
Restoration::~Restoration() = default;

std::optional<std::string> Restoration::Step() { return restorer_->Step(); }

}  // namespace shardkeep::detail
