#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/world/container.h>
#include <shardkeep/world/mobile.h>
#include <shardkeep/world/move.h>
#include <shardkeep/world/section.h>

namespace shardkeep {

namespace detail {
FieldEditor& FieldsOf(const World& world);  // What Get and Set use.
}  // namespace detail

// How a move came out. Anything but kDone means that nothing was changed.
enum class Outcome : std::uint8_t {
  kDone,
  kGone,          // One of the objects is null.
  kInsideItself,  // The container is the item, or lies within it.
  kWillNotHold,
  kNotWearable,
  kLayerTaken,
  kWillNotStack,
  kBadAmount,
  kOtherWorld,   // One of the objects belongs to another World.
  kWouldBeLost,  // A saved item cannot go into, onto or together with an unsaved object.
};

// A sentence for a player: "a container cannot go inside itself".
std::string_view ToString(Outcome outcome);

// What Unpack has done.
struct UnpackReport {
  // Each object's ID in the parcel, with what it has become. The root is the first.
  std::vector<std::pair<ObjectId, Ref<Entity>>> objects;

  // The fields whose links led out of the parcel, and are now null: "Player 0x00000004:1: its
  // guild".
  std::vector<std::string> cut_links;

  // Where the root was. It keeps its location. It has a holder only in the world that packed it.
  MapId map = kOffWorld;
  Ref<WorldObject> holder;
};

// A Database of items, mobiles and sections, with their places and their timers.
class World : public Database {
 public:
  explicit World(const Registry& registry = Registry::Linked());
  ~World() override;

  // --- Moving. A new object starts off-world. If a hook throws, the call has changed nothing. ---

  // Takes an item out of its parent. Throws if `object` is null, or of another World.
  void MoveTo(Ref<WorldObject> object, MapId map, Point3D location);

  [[nodiscard]] Outcome PutIn(Ref<Item> item, Ref<Item> container, Point3D location = {});

  // On the item's own layer.
  [[nodiscard]] Outcome Equip(Ref<Item> item, Ref<Mobile> mobile);

  // Takes `amount` off a stack, into a new item beside it. Null, with nothing changed, unless the
  // item is a stack of this World and that leaves something in both. Null too if it has a timer
  // that it does not share, or if the copy would double a conserved amount.
  [[nodiscard]] Ref<Item> Split(Ref<Item> stack, std::int32_t amount);

  // Adds `from` to `into`, and deletes it. See Item::CanStackWith and Item::SharesTimer.
  [[nodiscard]] Outcome Merge(Ref<Item> from, Ref<Item> into);

  // Also deletes all that it holds, at any depth, without recursion. Every OnDeleting runs first,
  // a holder's before those of its contents.
  void Delete(Ref<Entity> entity) override;

  // Has `hook` called after each move, split and merge, and before each deletion. It runs in the
  // mover's transaction, and may change the world. No hook runs for a load or an undo.
  void OnMove(std::function<void(const ObjectMove&)> hook);

  // Also its outermost holder and all that is in that, since a tree is saved whole or not at all.
  // Putting an unsaved item into a saved holder does this too.
  void StartSaving(Ref<Entity> entity) override;

  // --- Contents. Each takes time in proportion to their number, and a null holder has none. ---

  // Visits each child in order, and may move or delete any. One that has left before its turn is
  // passed over, and so is one that has come since the start.
  void ForEachChild(Ref<WorldObject> holder, const std::function<void(Ref<Item>)>& visit) const;

  // Moves all of them or, if `container` refuses one, none. They keep their order and locations.
  [[nodiscard]] Outcome MoveContents(Ref<WorldObject> holder, Ref<Item> container);

  // Drops all of them on one spot.
  void MoveContents(Ref<WorldObject> holder, MapId map, Point3D location);

  void DeleteContents(Ref<WorldObject> holder);

  // --- Looking ---

  // The mobiles and parentless items within `range` of `centre` along both x and y, in no order.
  // Its cost depends on the area and on what is in it, not on the size of the world.
  [[nodiscard]] std::vector<Ref<WorldObject>> Near(MapId map, Point3D centre,
                                                   std::int32_t range) const;

  // The outermost thing that holds `object`, or else itself.
  [[nodiscard]] Ref<WorldObject> RootOf(Ref<WorldObject> object) const;

  // --- Fields by name. See docs/props.md. ---

  // Any saved field, or a part of one: "hue", "location.x", "props.fire". A part that is not there
  // reads as nothing. Throws if the class has no such field, or if it is a secret.
  [[nodiscard]] Prop Get(Ref<Entity> object, std::string_view path) const;

  // Throws, with nothing changed, for what `admin set` would refuse, and for a secret.
  void Set(Ref<Entity> object, std::string_view path, const Prop& value);

  // --- Sections ---

  // The section at `path`, made with its defaults if there is none. A path is names joined by '/'.
  // Throws if a section of another class is there.
  template <class T>
  Ref<T> SectionAt(std::string_view path) {
    if (const Ref<T> found = FindSection<T>(path)) return found;
    CheckFreePath(path);
    std::string own_path(path);
    return CreatePrepared<T>(Serial{}, [&](Section& made) { made.path_ = std::move(own_path); });
  }

  // Null if there is none, or it is not a `T`.
  template <class T = Section>
  [[nodiscard]] Ref<T> FindSection(std::string_view path) const {
    const Ref<T> found = LookUpSection(path).template As<T>();
    return found ? found : nullptr;
  }

  // Every section below `path`, at any depth, in order of path.
  [[nodiscard]] std::vector<Ref<Section>> SectionsUnder(std::string_view path) const;

  // --- Parcels. See docs/shards.md. ---

  // A checksummed copy of `root` and `companions` with all that they hold, and of `sections`, with
  // their timers and their schema. It changes nothing. Throws beyond 100,000 objects or 32 MiB.
  [[nodiscard]] std::vector<std::byte> Pack(Ref<WorldObject> root,
                                            const std::vector<Ref<Section>>& sections = {},
                                            const std::vector<Ref<Mobile>>& companions = {}) const;

  // Makes those objects under new IDs, as a load would, and returns the root. It is off-world, as
  // any companions are. What they hold of a conserved quantity counts as minted. If it throws,
  // nothing is changed: DamageError for bad bytes, SchemaError for a newer build's, and Error if a
  // section's path is taken. `services` are for Upgrade hooks.
  Ref<WorldObject> Unpack(std::span<const std::byte> bytes, UnpackReport* report = nullptr,
                          const Services& services = {});

  // --- Timers ---

  // Fires the timers that are due, the longest overdue first, and each as a transaction. One that
  // throws is undone and reported, and is *held*: it stays, but fires only if it is started again,
  // an admin retries it, or the world restarts. Call this once a tick, outside any transaction.
  //
  // Those that it starts wait for the next call, and so do those that are left when `budget` is
  // spent. That is by default the `server.timer_budget` of a Host, or else 10 ms.
  void RunTimers(std::optional<std::chrono::milliseconds> budget = std::nullopt);

 protected:
  void OnAttached(const Entity& entity) override;
  void OnCreated(Entity& entity) override;
  void OnDetaching(const Entity& entity) override;

 private:
  friend class GameObject;
  friend detail::FieldEditor& detail::FieldsOf(const World& world);
  friend class detail::Importer;
  friend class detail::Restorer;
  friend class detail::TimerControl;
  struct Indexes;

  // Each of these takes objects that are being edited. Unlink leaves its object in no list, so the
  // caller must then give it a parent, insert it into the spatial index, or take it off-world.
  void Unlink(WorldObject& object);
  void Link(Item& item, WorldObject& parent);
  void Wear(Item& item, Mobile& wearer);

  // For an item whose links were copied, and so are known to nobody else. The first lists it beside
  // its original, and the second leaves it off-world. Either way it holds nothing.
  static void LinkCopy(Item& copy);
  static void ForgetLinks(Item& item);

  // For the root of a parcel, before it is indexed: leaves it off-world, with its contents.
  static void DetachRoot(WorldObject& root, UnpackReport& report);

  // For a new object, which may have been made from a copy of another.
  void DropCopiedClaims(Entity& entity);

  // Has `relink(T&)` move the object, and runs the hooks.
  template <class T, class Relink>
  void Move(Ref<T> object, const Relink& relink);

  static bool WouldBeLost(const Item& item, const WorldObject& destination);
  static bool SharesAllTimers(const Item& item);
  static void KeepEarlierTimers(const Item& from, Item& into);

  static ObjectMove::Place PlaceOf(const WorldObject& object);

  // Runs the hooks for an object that was at `from`, and is where it is now.
  void TellOfMove(const WorldObject& object, const ObjectMove::Place& from,
                  ObjectMove::Kind kind = ObjectMove::Kind::kMoved);
  void RunMoveHooks(const ObjectMove& move);
  std::vector<Ref<Entity>> TellOfDeletions(std::vector<Ref<Entity>>& doomed);

  [[nodiscard]] bool IsForeign(const Ref<Entity>& entity) const;
  void RefuseForeign(const Ref<Entity>& entity, std::string_view done) const;

  // Runs the OnDeleting of `entity`, and adds it to `doomed`, unless a Delete has it already.
  void Doom(const Ref<Entity>& entity, std::vector<Ref<Entity>>& doomed);
  void DoomContents(std::vector<Ref<Entity>>& doomed);
  void DeleteAlone(const Ref<Entity>& entity);

  [[nodiscard]] Ref<Section> LookUpSection(std::string_view path) const;
  void CheckFreePath(std::string_view path) const;
  void RefuseTakenPath(std::string_view path) const;

  std::unique_ptr<Indexes> indexes_;
};

}  // namespace shardkeep
