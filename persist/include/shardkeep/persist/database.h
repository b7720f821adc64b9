#pragma once

#include <shardkeep/persist/detail/transact.h>
#include <shardkeep/persist/file_system.h>
#include <shardkeep/persist/persist.h>
#include <shardkeep/persist/registry.h>
#include <shardkeep/persist/snapshot.h>
#include <shardkeep/persist/transaction.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace shardkeep {

namespace detail {
class Reviver;
class UndoLog;

// What Database::ForEach would visit.
std::vector<Ref<Entity>> ObjectsOfClass(const Database& database, const TypeInfo& type);
}  // namespace detail

struct OpenOptions {
  // Only an absent or empty directory starts a new world. Its parent must exist.
  std::string directory{};

  // Start from this snapshot instead of the newest: a number, a name, or a time such as
  // "2026-03-01 14:05" or "10m ago". The old tip is kept as a named slot.
  std::string from{};

  // Take no lock and write nothing. Safe while a server is running on the directory.
  bool read_only = false;

  // Load layers that a newer build saved, dropping the fields that this build does not know.
  bool drop_newer_fields = false;

  // The same, even if a field that this build has cannot be read from them. It gets its default.
  bool reset_lost_fields = false;

  // Left as it is, the store keeps the policy that it last had. SetRetention always replaces that.
  Retention retention{};
  Services services{};
  FileSystem* file_system = nullptr;  // The real one if null. Must outlive the Database.

  // Called, on any thread, when Poll() has something to do. Must not block.
  std::function<void()> wake{};

  // Gets what an operator should hear of, such as a dropped restore point, a timer that threw, or
  // what an audit has found. It runs on the game thread. If it is null, they go to stderr.
  std::function<void(const std::string&)> on_notice{};

  // Where a rescue directory is made if `directory` is lost while the world is open. If this is
  // empty, it is made beside `directory`.
  std::string rescue_in{};

  // If not null, it is given to SetWallClock before the load.
  std::function<WallTime()> wall_clock{};

  // How many cores loading, saving and compaction may count on, the game's own included. If 0, as
  // many as the process's affinity mask and its container's quota allow.
  unsigned cores = 0;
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
  std::vector<std::string> changed_by_hooks;     // "AfterLoad has changed hue of 3 Rune"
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
    return CreatePrepared<T>(serial, [](T&) {}, std::forward<Args>(args)...);
  }

  // As Create, for an object that no snapshot holds, and whose changes cost no I/O. A saved link to
  // it loads as null. The items and mobiles that its OnCreated creates are unsaved too.
  template <class T, class... Args>
  Editor<T> CreateUnsaved(Args&&... args) {
    T& entity = Build<T>(std::forward<Args>(args)...);
    AttachNew(entity, detail::Access::Type<T>(), Serial{}, true);
    return Editor<T>(entity);
  }

  // Makes an unsaved object a saved one from now on. Does nothing to any other.
  virtual void StartSaving(Ref<Entity> entity);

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
  // object may or may not be visited. Takes time in proportion to the number of matches, but for
  // one pass over the world when a rare class is first asked for.
  template <class T = Entity, class Visit>
  void ForEach(const Visit& visit) const {
    if constexpr (!std::is_same_v<T, Entity>) {
      if (const auto serials = SerialsIfFew(detail::Access::Type<T>())) {
        for (const Serial serial : *serials) {
          const detail::Slot& slot = *Table().FindSlot(serial);
          if (const T* match = As<T>(slot.entity.load(std::memory_order_relaxed))) visit(*match);
        }
        return;
      }
    }
    for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection}) {
      if (T::kKind != EntityKind::kSection && T::kKind != kind) continue;
      Table().ForEach(kind, [&](const Entity& entity) {
        if (const T* match = As<T>(&entity)) visit(*match);
      });
    }
  }

  [[nodiscard]] std::uint64_t Count(EntityKind kind) const;
  [[nodiscard]] const Registry& Types() const;

  // Higher than at the last call if there has been an Edit(), a Create or a Delete since, even
  // one that was undone.
  [[nodiscard]] std::uint64_t ChangeCount() const;

  // --- Transactions. See docs/transactions.md. ---

  // Runs `body`, and returns what it returns. If it throws, every change that it made is undone,
  // and the exception goes on. So it is if it would leave an object that cannot be saved.
  // Transactions nest. No snapshot can be taken inside one.
  template <class Body>
  std::invoke_result_t<Body&> Transact(const TransactionInfo& info, Body&& body) {
    return detail::Transact(*this, info, {}, body);
  }

  // Runs `callback` when the outermost transaction has committed; at once, if there is none. An
  // undo drops it. It runs as a transaction of its own, and if it throws, Transact throws
  // CallbackError.
  void AfterCommit(std::function<void()> callback);

  // Runs `callback` when all that has been changed so far, and the rest of this transaction, is on
  // disk. An undo drops it. The next Poll or EndTick starts that snapshot, and a later one calls
  // back, as AfterCommit does. While saving fails, it waits. Throws unless the world can be saved.
  void WhenDurable(std::function<void(SnapshotNumber)> callback);

  // Declares that the sum of `amount(const T&)` over all objects changes only by Mint and Burn. A
  // transaction that changes it otherwise is undone. `amount` may read only its own object. Call
  // this once for each class that holds the quantity; it takes time in proportion to the world.
  template <class T, class Amount>
  void Conserve(std::string_view name, Amount amount, ConserveOptions options = {}) {
    static_assert(std::is_base_of_v<Entity, T>, "only an entity can hold a conserved quantity");
    AddConserved(
        name, detail::Access::Type<T>(),
        [amount](const Entity& entity) {
          return static_cast<std::int64_t>(amount(static_cast<const T&>(entity)));
        },
        options);
  }

  // These say that the transaction makes, or destroys, that much. They change no object. Each
  // throws if `amount` is negative, or the name is not conserved.
  void Mint(std::string_view name, std::int64_t amount);
  void Burn(std::string_view name, std::int64_t amount);

  // Without what an unfinished transaction has done.
  [[nodiscard]] std::vector<ConservedTotal> Totals() const;

  // --- The ledger. See docs/ledger.md. ---

  // `filter` decides which transactions the ledger takes. `by_default` is true for one that has
  // an actor and is neither a timer nor just that actor's step; and for any that creates, deletes
  // or moves an item, or changes a conserved amount. It is asked as each outermost one ends, and
  // may not change the world. What staff do is always taken.
  void SetLedgerFilter(std::function<bool(const TransactionInfo&, bool by_default)> filter);

  // A store keeps what it was last given.
  void SetLedgerRetention(const LedgerRetention& retention);

  // --- Time ---

  [[nodiscard]] WorldTime Now() const;

  // The real time, as timers, creation times, snapshots, the ledger and a Host see it. A test can
  // give the world a clock of its own, which is read on the game thread; null is the system's.
  [[nodiscard]] WallTime WallNow() const;
  void SetWallClock(std::function<WallTime()> clock);

  // Ends a tick: advances Now(), frees what was deleted, delivers a finished snapshot's result and,
  // if one is wanted and none is in flight, cuts the next. Throws if an Editor is alive, or
  // inside a transaction.
  void EndTick(std::chrono::milliseconds elapsed = {});

  // --- Snapshots ---

  using SnapshotCallback = std::function<void(const SnapshotResult&)>;

  // Asks for a snapshot at the next cut. `done` runs on the game thread, inside EndTick or Poll.
  // Throws if the request's name is not usable.
  void RequestSnapshot(const SnapshotRequest& request = {}, SnapshotCallback done = nullptr);

  // Delivers a finished snapshot's result without ending the tick. If WhenDurable is waiting and no
  // Editor is alive, it also cuts the next, so then no change may be half done. Inside a
  // transaction it does nothing.
  void Poll();

  // Ends the tick, takes a snapshot and waits for it. For start-up, shutdown and tools. Throws
  // inside a transaction.
  [[nodiscard]] SnapshotResult SaveNow(const SnapshotRequest& request = {});

  // Takes a last snapshot with an audit, seals the journal, checks that a start would find that
  // snapshot, and releases the directory. After an error the Database stays open, so the caller can
  // try again.
  [[nodiscard]] SnapshotResult Close();

  // Forgets the named slot or series with the next snapshot, whose result goes to `done`. Given a
  // number, it forgets every restore point of that snapshot. On a full disk they go even though the
  // snapshot fails; RestorePoints() tells.
  void RemoveRestorePoint(const std::string& name, SnapshotCallback done = nullptr);

  void SetRetention(const Retention& retention);
  [[nodiscard]] SnapshotStatus Status() const;

  // As of the latest snapshot whose result was delivered.
  [[nodiscard]] const std::vector<RestorePoint>& RestorePoints() const;

 protected:
  // As CreateAt. `prepare(T&)`, which must not throw, sees the object before any hook does.
  template <class T, class Prepare, class... Args>
  Editor<T> CreatePrepared(Serial serial, const Prepare& prepare, Args&&... args) {
    T& entity = Build<T>(std::forward<Args>(args)...);
    prepare(entity);
    AttachNew(entity, detail::Access::Type<T>(), serial, false);
    return Editor<T>(entity);
  }

  // A new object of the same class, with a copy of every saved field, links included. It is
  // unsaved if the original is.
  Entity& Duplicate(const Entity& original);

  // Lets a subclass keep indexes. Each runs on the game thread. OnAttached follows every load of an
  // object (before any AfterLoad), creation, copy and replacement. OnCreated follows that for a
  // creation only. OnDetaching precedes every deletion and replacement. During a load, OnAttached
  // runs while other objects are still being built: it may look at its own only, and a Ref throws.
  //
  // An undo calls OnDetaching on each object that was touched, as the transaction left it, and then
  // OnAttached on each that existed before, as it was then. There they must not throw, nor change
  // the world.
  virtual void OnAttached(const Entity& /*entity*/) {}
  virtual void OnCreated(Entity& /*entity*/) {}
  virtual void OnDetaching(const Entity& /*entity*/) {}

 private:
  friend struct detail::Access;
  friend class detail::Reviver;
  friend class detail::UndoLog;
  friend std::vector<Ref<Entity>> detail::ObjectsOfClass(const Database& database,
                                                         const detail::TypeInfo& type);
  struct Parts;

  template <class T, class... Args>
  T& Build(Args&&... args) {
    static_assert(std::is_base_of_v<Entity, T>, "only an entity can be created in a Database");
    static_assert(detail::Access::kConstructible<T>, "a saved class needs a default constructor");
    const detail::TypeInfo& type = detail::Access::Type<T>();
    void* const memory = Allocate(type);
    try {
      return *::new (memory) T(std::forward<Args>(args)...);
    } catch (...) {
      Deallocate(type, memory);
      throw;
    }
  }

  void* Allocate(const detail::TypeInfo& type);
  void Deallocate(const detail::TypeInfo& type, void* memory);
  void Attach(Entity& entity, const detail::TypeInfo& type, Serial serial, bool is_unsaved);
  void AttachNew(Entity& entity, const detail::TypeInfo& type, Serial serial, bool is_unsaved);
  void AddConserved(std::string_view name, const detail::TypeInfo& type,
                    std::function<std::int64_t(const Entity&)> amount, ConserveOptions options);
  Entity& ReplaceWith(const Entity& old, const detail::TypeInfo& type);
  Entity& Construct(const detail::TypeInfo& type);
  Entity& CopyAs(const Entity& original, const detail::TypeInfo& type);
  [[nodiscard]] const Entity* Lookup(ObjectId id) const;
  [[nodiscard]] const detail::ReferenceTable& Table() const;

  // In order. Nothing if so many objects are of that class that visiting all is quicker.
  [[nodiscard]] std::optional<std::vector<Serial>> SerialsIfFew(const detail::TypeInfo& type) const;

  std::unique_ptr<Parts> state_;
};

}  // namespace shardkeep
