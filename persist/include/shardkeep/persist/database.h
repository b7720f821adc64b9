#pragma once

#include <shardkeep/persist/file_system.h>
#include <shardkeep/persist/persist.h>
#include <shardkeep/persist/registry.h>
#include <shardkeep/persist/snapshot.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace shardkeep {

namespace detail {
class Reviver;
}

struct OpenOptions {
  // Only an absent or empty directory starts a new world.
  std::string directory{};

  // Start from this snapshot instead of the newest: a number, a name, or a time such as
  // "2026-03-01 14:05" or "10m ago". The old tip is kept as a named slot.
  std::string from{};

  // Take no lock and write nothing. Safe while a server is running on the directory.
  bool read_only = false;

  // Load layers that a newer build saved, dropping the fields that this build does not know.
  bool drop_newer_fields = false;

  Retention retention{};
  Services services{};
  FileSystem* file_system = nullptr;  // The real one if null. Must outlive the Database.

  // Called on the snapshot thread when Poll() has a result to deliver. Must not block.
  std::function<void()> wake{};
};

struct LoadReport {
  bool is_new = false;
  SnapshotNumber snapshot{};
  WallTime saved_at;
  std::uint64_t objects = 0;
  std::uint64_t upgraded = 0;                    // Will be saved again, in this build's layout.
  std::map<std::string, std::uint64_t> dormant;  // Entities by the type that this build lacks.
  std::vector<std::string> dropped_fields;       // With drop_newer_fields: "Wand.aura".
  std::string pinned;                            // The slot that will keep the state before it.
  std::vector<std::string> notes;                // What recovery did, for the log.
};

// A world of entities, and its snapshots. One thread at a time, the game thread, may use it and
// the objects in it. Destroying it saves nothing: call Close() for that.
class Database {
 public:
  // Starts empty and in memory. `registry` must outlive it.
  explicit Database(const Registry& registry = Registry::Linked());
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database();

  // Loads the directory's world and runs the AfterLoad hooks. A new directory instead takes the
  // objects that are already here. Nothing is written before the first snapshot, and if this
  // throws, the Database can only be destroyed.
  LoadReport Open(const OpenOptions& options);

  // --- Objects ---

  template <class T, class... Args>
  Editor<T> Create(Args&&... args) {
    return CreateAt<T>(Serial{}, std::forward<Args>(args)...);
  }

  // As Create, under a serial of the caller's choice, for importers. Throws if it is taken.
  template <class T, class... Args>
  Editor<T> CreateAt(Serial serial, Args&&... args) {
    static_assert(std::is_base_of_v<Entity, T>, "only an entity can be created in a Database");
    static_assert(detail::Access::kConstructible<T>, "a saved class needs a default constructor");
    const detail::TypeInfo& type = detail::Access::Type<T>();
    void* const memory = Allocate(type);
    T* entity = nullptr;
    try {
      entity = ::new (memory) T(std::forward<Args>(args)...);
    } catch (...) {
      Deallocate(type, memory);
      throw;
    }
    Attach(*entity, type, serial);
    OnCreated(*entity);
    return Editor<T>(*entity);
  }

  // Throws unless `type_name` is the saved name of a concrete entity class.
  Ref<Entity> CreateByName(std::string_view type_name);

  // References to it read as null at once; its memory lives until the tick ends. Deleting a null
  // Ref does nothing.
  virtual void Delete(Ref<Entity> entity);

  // Puts a new `T` in the place of `entity`, under the same ID, with the layers that the two
  // classes share copied over. The other layers are dropped. Pointers to the old object are stale.
  template <class T>
  Editor<T> Replace(Ref<Entity> entity) {
    return Editor<T>(static_cast<const T&>(ReplaceWith(*entity, detail::Access::Type<T>())));
  }

  // The object that has this serial now. With a generation, only that very object.
  template <class T = Entity>
  [[nodiscard]] Ref<T> Find(Serial serial) const {
    return Find<T>(ObjectId{serial, 0});
  }
  template <class T = Entity>
  [[nodiscard]] Ref<T> Find(ObjectId id) const {
    const T* const entity = As<T>(Lookup(id));
    return entity == nullptr ? Ref<T>() : RefTo(*entity);
  }

  // Calls `visit(const T&)` for each `T`, in order of serial. It may create and delete; a new
  // object may or may not be visited. Takes time in proportion to the world.
  template <class T = Entity, class Visit>
  void ForEach(const Visit& visit) const {
    for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection}) {
      if (T::kKind != EntityKind::kSection && T::kKind != kind) continue;
      Table().ForEach(kind, [&](const Entity& entity) {
        if (const T* match = As<T>(&entity)) visit(*match);
      });
    }
  }

  [[nodiscard]] std::uint64_t Count(EntityKind kind) const;
  [[nodiscard]] const Registry& Types() const;

  // Higher than at the last call if there has been an Edit(), a Create or a Delete since. A host
  // compares it across an exception to learn whether a change was left half done.
  [[nodiscard]] std::uint64_t ChangeCount() const;

  // --- Time ---

  [[nodiscard]] WorldTime Now() const;

  // Ends a tick: advances Now(), frees what was deleted, delivers a finished snapshot's result and,
  // if one is wanted and none is in flight, cuts the next. Throws if an Editor is alive.
  void EndTick(std::chrono::milliseconds elapsed = {});

  // --- Snapshots ---

  using SnapshotCallback = std::function<void(const SnapshotResult&)>;

  // Asks for a snapshot at the next cut. `done` runs on the game thread, inside EndTick or Poll.
  // Throws if the request's name is not usable.
  void RequestSnapshot(const SnapshotRequest& request = {}, SnapshotCallback done = nullptr);

  // Delivers a finished snapshot's result without ending the tick.
  void Poll();

  // Ends the tick, takes a snapshot and waits for it. For start-up, shutdown and tools.
  SnapshotResult SaveNow(const SnapshotRequest& request = {});

  // Takes a last snapshot, seals the journal and releases the directory. If the snapshot fails,
  // the Database stays open, so the caller can try again.
  SnapshotResult Close();

  // Forgets the named slot or series with the next snapshot, whose result goes to `done`.
  void RemoveRestorePoint(const std::string& name, SnapshotCallback done = nullptr);

  void SetRetention(const Retention& retention);
  [[nodiscard]] SnapshotStatus Status() const;

  // As of the latest snapshot whose result was delivered.
  [[nodiscard]] const std::vector<RestorePoint>& RestorePoints() const;

 protected:
  // A new object of the same class, with a copy of every saved field, links included.
  Entity& Duplicate(const Entity& original);

  // Lets a subclass keep indexes. Each runs on the game thread. OnAttached follows every load of an
  // object (before any AfterLoad), creation, copy and replacement. OnCreated follows that for a
  // creation only. OnDetaching precedes every deletion and replacement. During a load, OnAttached
  // runs while other objects are still being built: it may look at its own only, and a Ref throws.
  virtual void OnAttached(const Entity& /*entity*/) {}
  virtual void OnCreated(Entity& /*entity*/) {}
  virtual void OnDetaching(const Entity& /*entity*/) {}

 private:
  friend struct detail::Access;
  friend class detail::Reviver;
  struct Parts;

  void* Allocate(const detail::TypeInfo& type);
  void Deallocate(const detail::TypeInfo& type, void* memory);
  void Attach(Entity& entity, const detail::TypeInfo& type, Serial serial);
  Entity& ReplaceWith(const Entity& old, const detail::TypeInfo& type);
  Entity& Construct(const detail::TypeInfo& type);
  Entity& CopyAs(const Entity& original, const detail::TypeInfo& type);
  [[nodiscard]] const Entity* Lookup(ObjectId id) const;
  [[nodiscard]] const detail::ReferenceTable& Table() const;

  std::unique_ptr<Parts> state_;
};

}  // namespace shardkeep
