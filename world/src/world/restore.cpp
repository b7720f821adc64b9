#include "world/restore.h"

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/serial_set.h"
#include "base/words.h"
#include "engine/layer_hooks.h"
#include "engine/reviver.h"
#include "schema/value_text.h"
#include "store/record_finder.h"
#include "store/store_reader.h"
#include "world/indexes.h"
#include "world/saved_names.h"
#include "world/title.h"

namespace shardkeep::detail {

// At "restored/SERIAL:GENERATION", for each object that has been brought back.
// Not in an unnamed namespace, so that a program and its shared libraries have one such class.
struct RestoredObject : Section {
  SHARDKEEP_PERSISTENT(RestoredObject, "RestoredObject");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(replacement);
    w.Write(from_snapshot);
  }

  Ref<Item> replacement;
  std::uint64_t from_snapshot = 0;
};

namespace {

constexpr std::size_t kMostObjects = 100'000;

std::string RecordPath(ObjectId id) { return Concat("restored/", id.serial, ":", id.generation); }

}  // namespace

OldTree ReadOldTree(const std::string& directory, const std::string& selector, ObjectId root) {
  StoreReader reader(FileSystem::Real(), directory);
  const SnapshotView view = reader.Open(reader.Select(selector));
  OldTree tree{view.Info().number, view.Schema(), {}, reader.GapNote()};
  RecordFinder finder(view);
  if (!finder.Find(root) || KindOf(root.serial) == EntityKind::kSection) {
    throw Error(Concat("snapshot ", tree.snapshot, " has no item or mobile ", root.serial));
  }
  SerialSet seen;
  Value value;
  for (std::deque<ObjectId> queue = {root}; !queue.empty(); queue.pop_front()) {
    const std::optional<Record> record = finder.Find(queue.front());
    if (!record || !seen.Insert(record->id.serial)) continue;
    if (tree.objects.size() == kMostObjects)
      throw Error(
          Concat("it held over ", kMostObjects, " objects; restore one container at a time"));
    DecodeRecord(tree.layouts, record->bytes, value);
    const auto field = [&](const SavedField& wanted) {
      const Value* const found = FieldNamed(value, wanted.name);
      return found != nullptr && found->present ? *found : Value();
    };
    const auto name = TextOf(FieldNamed(value, saved::kName.name));
    const bool is_stack = field(saved::kStackable).bits != 0;
    tree.objects.push_back(
        {record->id, field(saved::kParent).id,
         Printable(Concat(
             value.layout->Name(), " ", record->id.serial, name ? Concat(" \"", *name, "\"") : "",
             is_stack ? Concat(" x", static_cast<std::int64_t>(field(saved::kAmount).bits)) : "")),
         is_stack, static_cast<MapId>(field(saved::kMap).bits),
         std::string(AsText(record->bytes))});
    for (const Value& child : field(saved::kChildren).items) queue.push_back(child.id);
  }
  return tree;
}

class Restorer {
 public:
  Restorer(World& world, const OldTree& tree, const RestoreOptions& options)
      : world_(world),
        options_(options),
        tree_(tree),
        reviver_(world, tree.layouts, options.services) {}

  std::string Run() {
    const OldObject& root = tree_.objects.front();
    home_ = options_.to.IsSet() ? options_.to.As<WorldObject>() : Present(root.id);
    if (!home_ && (options_.to.IsSet() || KindOf(root.id.serial) == EntityKind::kMobile)) {
      throw Error(Concat(
          root.title, " is gone, or cannot hold things; say who gets its things with --to SERIAL"));
    }
    if (!tree_.gap_note.empty()) report_ = Concat("Note: ", tree_.gap_note, ".\n");
    for (const OldObject& old : tree_.objects) {
      if (&old != &root || (KindOf(root.id.serial) == EntityKind::kItem && !Present(root.id)))
        Judge(old);
    }
    if (options_.apply) return Apply();
    for (const OldObject* old : wanted_) report_ += Concat("would restore  ", old->title, "\n");
    return Concat(report_, "Dry run from snapshot ", tree_.snapshot, ": ", wanted_.size(),
                  " objects would come back. Nothing was changed",
                  wanted_.empty() ? "" : "; to do it, add --apply", ".\n");
  }

 private:
  // The object itself, or else what was brought back in its place.
  [[nodiscard]] Ref<WorldObject> Present(ObjectId id) const {
    if (const Ref<WorldObject> same = world_.Find<WorldObject>(id)) return same;
    const Ref<RestoredObject> restored = world_.FindSection<RestoredObject>(RecordPath(id));
    return restored && restored->replacement ? restored->replacement : nullptr;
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
    const Ref<WorldObject> present = Present(old.id);
    if (const Ref<RestoredObject> earlier =
            world_.FindSection<RestoredObject>(RecordPath(old.id))) {
      reviver_.Redirect(old.id, earlier->replacement.Id());
      report_ += Concat("restored once  ", old.title, ", as ", earlier->replacement.Id().serial,
                        ", now ", present ? Whereabouts(present) : "gone", "\n");
    } else if (present) {
      report_ += Concat("still exists   ", old.title, ", ", Whereabouts(present), "\n");
    } else if (old.is_stack && !options_.stacks) {
      report_ +=
          Concat("stack          ", old.title,
                 ": it may have been merged into another; --stacks restores it all the same\n");
    } else {
      try {
        reviver_.Check(AsBytes(old.record));
        wanted_.push_back(&old);
      } catch (const std::exception& error) {
        report_ += Concat("cannot restore ", old.title, ": ", error.what(), "\n");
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
      return world_.MoveTo(item, old.parent.serial == Serial{} ? old.map : kOffWorld,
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
  std::vector<Ref<Item>> ReviveAndPlace() {
    auto& hooks = world_.indexes_->move_hooks;
    auto set_aside = std::exchange(hooks, {});
    const AtScopeExit put_back([&] { hooks.splice(hooks.begin(), set_aside); });
    std::vector<Ref<Item>> items;
    items.reserve(wanted_.size());
    for (const OldObject* old : wanted_)
      items.push_back(reviver_.Create(old->id, AsBytes(old->record)).As<Item>());
    for (std::size_t i = 0; i < items.size(); ++i) {
      const OldObject& old = *wanted_[i];
      reviver_.Fill(items[i], AsBytes(old.record),
                    [](Entity& entity) { World::ForgetLinks(static_cast<Item&>(entity)); });
      Place(old, items[i]);
      const Editor<RestoredObject> record =
          world_.SectionAt<RestoredObject>(RecordPath(old.id)).Edit();
      record->replacement = items[i];
      record->from_snapshot = ToNumber(tree_.snapshot);
      report_ += Concat("restored       ", old.title, ", as ", items[i].Id().serial, "\n");
    }
    return items;
  }

  std::string Apply() {
    const std::vector<Ref<Item>> items = ReviveAndPlace();
    for (const Ref<Item>& item : items) {
      if (item && options_.on_restored) options_.on_restored(*item);
      if (item) RunAfterLoad(*item);
    }
    const std::unordered_set<Ref<WorldObject>> revived(items.begin(), items.end());
    for (const Ref<Item>& item : items) {
      if (item && !revived.contains(item->Parent())) world_.TellOfMove(*item, {});
    }
    return Concat(report_, "Restored ", items.size(), " objects from snapshot ", tree_.snapshot,
                  ".\n");
  }

  World& world_;
  const RestoreOptions& options_;
  const OldTree& tree_;
  Reviver reviver_;
  Ref<WorldObject> home_;
  std::vector<const OldObject*> wanted_;
  std::string report_;
  Ancestors owners_;
  Ancestors towards_home_;
};

std::string Restore(World& world, const OldTree& tree, const RestoreOptions& options) {
  return Restorer(world, tree, options).Run();
}

}  // namespace shardkeep::detail
