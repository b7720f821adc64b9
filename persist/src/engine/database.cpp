#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "engine/database_parts.h"
#include "engine/operations.h"
#include "record/read_object.h"

namespace shardkeep {
namespace {

// Whoever waits for a snapshot is asking whether all of the world is saved.
SnapshotResult WithUnsavableAsError(SnapshotResult result) {
  if (result.Saved() && !result.unsavable.empty()) {
    result.error = detail::Concat(detail::Join(result.unsavable, "\n  "), "\n  Snapshot ",
                                  result.number, " has the rest of the world.");
  }
  return result;
}

}  // namespace

using detail::Concat;
using detail::TypeInfo;
using detail::TypeOf;

detail::Snapshotter& Database::Parts::Writable() {
  if (!snapshotter) throw Error("this world cannot be saved: it is not open, or is open read-only");
  return *snapshotter;
}

Database::Database(const Registry& registry) : state_(std::make_unique<Parts>(*this, registry)) {}

// Not as a notice, since whatever takes those may be gone by now.
Database::~Database() {
  if (!state_->snapshotter || !state_->table.HasChanged() || std::uncaught_exceptions() > 0) return;
  std::fputs("shardkeep: a world is destroyed with no Close(), so its latest changes are lost\n",
             stderr);
}

void* Database::Allocate(const TypeInfo& type) {
  state_->transactions.RefuseDuringUndo();
  if (type.index >= state_->types_known && detail::FindType(state_->registry, type.name) != &type) {
    throw Error(Concat(type.name, " is not among this world's types"));
  }
  return state_->table.memory.Allocate(type.size, type.alignment);
}

void Database::Deallocate(const TypeInfo& type, void* memory) {
  state_->table.memory.Deallocate(memory, type.size, type.alignment);
}

void Database::Attach(Entity& entity, const TypeInfo& type, Serial serial, bool is_unsaved) {
  try {
    state_->table.Attach(entity, type, serial,
                         is_unsaved ? detail::Saving::kUnsaved : detail::Saving::kSaved);
  } catch (...) {
    state_->table.Destroy(entity, type);
    throw;
  }
  state_->transactions.NoteCreated(entity);
  const Editor<Entity> counts_as_a_change(entity);
  OnAttached(entity);
}

// A section is shared by the whole game, so the hook of an unsaved object never makes one unsaved.
void Database::AttachNew(Entity& entity, const TypeInfo& type, Serial serial, bool is_unsaved) {
  is_unsaved = is_unsaved || (state_->is_creating_unsaved && type.kind != EntityKind::kSection);
  detail::RunWhole(*this, "Create", [&] {
    Attach(entity, type, serial, is_unsaved);
    const detail::AtScopeExit restore(
        [this, outer = std::exchange(state_->is_creating_unsaved, is_unsaved)] {
          state_->is_creating_unsaved = outer;
        });
    OnCreated(*Editor<Entity>(entity));
  });
}

void Database::StartSaving(Ref<Entity> entity) {
  if (!entity || !entity->IsUnsaved()) return;
  if (&entity->GetDatabase() != this) throw Error("an object can be saved only by its own world");
  const Editor<Entity> edit = entity.Edit();
  state_->table.SetSaving(*edit, detail::Saving::kSaved);
  state_->transactions.NoteStartedSaving(*edit);
}

Entity& Database::Construct(const TypeInfo& type) {
  if (type.to_entity == nullptr) throw Error(Concat(type.name, " is not an entity"));
  if (type.construct == nullptr)
    throw Error(Concat(type.name, " is abstract, or has no default constructor"));
  void* const memory = Allocate(type);
  try {
    return *type.to_entity(type.construct(memory));
  } catch (...) {
    Deallocate(type, memory);
    throw;
  }
}

Ref<Entity> Database::CreateByName(std::string_view type_name) {
  const TypeInfo& type = state_->registry.FindConcrete(type_name);
  Entity& entity = Construct(type);
  AttachNew(entity, type, Serial{}, false);
  return RefTo(entity);
}

void Database::Delete(Ref<Entity> entity) {
  const Entity* const target = entity.Get();
  if (target == nullptr) return;
  if (&target->GetDatabase() != this) throw Error("an object can be deleted only by its own world");
  const Editor<Entity> doomed(*target);
  OnDetaching(*doomed);
  state_->table.Detach(*doomed);
  state_->transactions.NoteDetached(*doomed);
}

// Copies the shared layers by saving and loading them, which is right for any class.
Entity& Database::CopyAs(const Entity& original, const TypeInfo& type) {
  const TypeInfo& source = TypeOf(original);
  const TypeInfo* shared = &type;
  while (shared != nullptr && !source.IsA(*shared)) shared = shared->base;
  Entity& copy = Construct(type);
  if (shared == nullptr) return copy;
  try {
    Parts::Copier& copier = state_->copiers[shared];
    detail::OwningWriter w(&copier.layouts);
    detail::Access::State<GenericWriter>(w).home = &state_->table;
    detail::WriteObject(w, *shared,
                        detail::LayerOf(source, source.from_entity(&original), *shared));
    if (!copier.plans || !copier.layouts.From(copier.plans->Stored().size()).empty()) {
      copier.plans.emplace(copier.layouts.From(0), state_->registry, Services(),
                           detail::Rollback::kNothing, shared);
    }
    GenericReader r;
    detail::In(r) = detail::Decoder(detail::Out(w).Bytes());
    detail::Access::State(r).plans = &*copier.plans;
    detail::Access::State(r).table = &state_->table;
    detail::ReadObjectInto(r, *shared, detail::LayerOf(type, type.from_entity(&copy), *shared));
  } catch (...) {
    state_->table.Destroy(copy, type);
    throw;
  }
  return copy;
}

Entity& Database::Duplicate(const Entity& original) {
  if (original.IsDormant())
    throw Error(
        Concat("a ", original.TypeName(), " cannot be copied by a build that lacks that type"));
  Entity& copy = CopyAs(original, TypeOf(original));
  Attach(copy, TypeOf(original), Serial{}, original.IsUnsaved());
  return copy;
}

Entity& Database::ReplaceWith(const Entity& old, const TypeInfo& type) {
  if (type.kind != KindOf(old.Id().serial)) {
    throw Error(
        Concat("a ", type.name, " cannot replace ", old.Id(), ", which is of another kind"));
  }
  if (&old.GetDatabase() != this) throw Error("an object can be replaced only by its own world");
  const Editor<Entity> replaced(old);
  Entity& entity = CopyAs(old, type);
  OnDetaching(old);
  state_->table.Substitute(old, entity, type);
  state_->transactions.NoteDetached(*replaced);
  state_->transactions.NoteCreated(entity);
  OnAttached(entity);
  return entity;
}

const Entity* Database::Lookup(ObjectId id) const {
  const detail::Slot* const slot = state_->table.FindSlot(id.serial);
  if (slot != nullptr && id.generation == 0) id.generation = slot->generation;
  return state_->table.Resolve(id);
}

const detail::ReferenceTable& Database::Table() const { return state_->table; }

std::optional<std::vector<Serial>> Database::SerialsIfFew(const TypeInfo& type) const {
  detail::TypeIndex& by_type = state_->table.ByType();
  return by_type.AreFew(type) ? std::optional(by_type.Sorted(type)) : std::nullopt;
}

std::uint64_t Database::Count(EntityKind kind) const {
  return state_->table.Counts().at(static_cast<std::size_t>(kind));
}
const Registry& Database::Types() const { return state_->registry; }
std::uint64_t Database::ChangeCount() const {
  return state_->change_count += std::exchange(state_->table.edited, false) ? 1U : 0U;
}
WorldTime Database::Now() const { return state_->now; }
WallTime Database::WallNow() const { return state_->surroundings.Now(); }
void Database::SetWallClock(std::function<WallTime()> clock) {
  state_->surroundings.wall_clock = std::move(clock);
}

void Database::AfterCommit(std::function<void()> callback) {
  state_->callbacks.AfterCommit(std::move(callback));
}

void Database::WhenDurable(std::function<void(SnapshotNumber)> callback) {
  state_->Writable();
  state_->callbacks.WhenDurable(std::move(callback));
}

void Database::AddConserved(std::string_view name, const TypeInfo& type,
                            std::function<std::int64_t(const Entity&)> amount,
                            ConserveOptions options) {
  state_->transactions.Conserve(name, type, std::move(amount), options);
}
void Database::Mint(std::string_view name, std::int64_t amount) {
  state_->books.Declare(name, detail::Books::Direction::kMinted, amount);
}
void Database::Burn(std::string_view name, std::int64_t amount) {
  state_->books.Declare(name, detail::Books::Direction::kBurned, amount);
}
std::vector<ConservedTotal> Database::Totals() const { return state_->transactions.Totals(); }

void Database::SetLedgerFilter(std::function<bool(const TransactionInfo&, bool)> filter) {
  if (state_->transactions.IsOpen())
    throw Error("SetLedgerFilter cannot be called inside a transaction; call it at start-up");
  state_->ledger.filter = std::move(filter);
}

void Database::SetLedgerRetention(const LedgerRetention& retention) {
  if (retention.keep.count() <= 0 || retention.keep > std::chrono::years(1000))
    throw Error("the ledger must be kept for more than no time, and for at most 1,000 years");
  state_->Writable().StateLedgerRetention(retention);
}

// A callback may do anything, even close the Database, so nothing is held across one.
void Database::Parts::Deliver(bool wait) {
  if (!snapshotter) return;
  snapshotter->Poll(wait);
  while (snapshotter && snapshotter->DeliverBaseIfMade()) {
  }
  if (snapshotter) snapshotter->AwaitDurability(callbacks.TakeCommitted());
  // Only those that are due now, since each may ask for another that is due at once.
  std::string failure;
  for (std::size_t left = snapshotter ? snapshotter->DueCount() : 0; left > 0 && snapshotter;
       --left) {
    const std::optional<detail::Snapshotter::Due> due = snapshotter->TakeDue();
    if (!due) break;
    callbacks.Run({.action = "WhenDurable"}, [&] { due->callback(due->number); }, failure);
  }
  if (snapshotter) {
    snapshotter->AwaitDurability(callbacks.TakeCommitted());
    snapshotter->WakeIfAnyIsDue();
  }
  if (!failure.empty()) throw CallbackError(failure);
}

void Database::EndTick(std::chrono::milliseconds elapsed) {
  if (elapsed.count() < 0) throw Error("world time cannot go backwards");
  if (elapsed.count() > 0 && state_->clock_is_reserved)
    throw Error("this world has a Host, so call the host's EndTick in the place of the world's");
  state_->transactions.RefuseIfOpen("a tick cannot end");
  state_->Deliver(false);
  while (state_->ledger.IsFull() && Status().in_flight) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    state_->Deliver(false);
  }
  RefuseLiveEditors(state_->table);
  if (state_->snapshotter) state_->snapshotter->MarkSomeToSaveAgain();
  state_->transactions.Settle();
  state_->now += elapsed;
  state_->table.FreeDetached();
  if (state_->snapshotter) state_->snapshotter->CutIfWanted(state_->now);
}

void Database::RequestSnapshot(const SnapshotRequest& request, SnapshotCallback done) {
  state_->Writable().Request(request, std::move(done));
}

void Database::Poll() {
  if (state_->transactions.IsOpen()) return;
  state_->Deliver(false);
  if (!state_->snapshotter || !state_->snapshotter->WantsCutAtOnce() ||
      state_->table.newest_editor != nullptr)
    return;
  state_->snapshotter->MarkSomeToSaveAgain();
  state_->transactions.Settle();
  state_->snapshotter->CutIfWanted(state_->now);
}

SnapshotResult Database::Parts::SaveAndWait(const SnapshotRequest& request) {
  transactions.RefuseIfOpen("a snapshot cannot be taken");
  if (Writable().AwaitsLocks())
    throw Error(
        "nothing can be saved while the old build is still serving, so leave that to the Host");
  Deliver(true);  // The one in flight may find objects that this one must try again.
  // Shared with the callback, which outlives this call if EndTick throws.
  const auto result = std::make_shared<std::optional<SnapshotResult>>();
  Writable().RequestAndIdle(request,
                            [result](const SnapshotResult& finished) { *result = finished; });
  while (!result->has_value()) {
    table.database->EndTick();
    Writable();
    Deliver(true);
  }
  return result->value_or(SnapshotResult());
}

SnapshotResult Database::SaveNow(const SnapshotRequest& request) {
  return WithUnsavableAsError(state_->SaveAndWait(request));
}

SnapshotResult Database::Close() {
  // The callbacks of WhenDurable may change the world after a cut, and ask for more. A chain of
  // them that never ends is given up.
  constexpr int kMostSnapshots = 100;
  constexpr int kMostFailures = 6;
  constexpr std::chrono::milliseconds kPauseAfterFailure{80};
  SnapshotRequest request{.audit = true};  // It finds what went round Edit().
  SnapshotResult result;
  for (int snapshots = 1, failures = 0; failures < kMostFailures; ++snapshots) {
    result = state_->SaveAndWait(request);
    detail::Snapshotter& snapshotter = state_->Writable();
    const bool wants_more = snapshotter.OwesQuicksave() || Status().in_flight;
    if (result.Saved() && wants_more && snapshots < kMostSnapshots) {
      request = {};
      continue;
    }
    if (result.Saved() || !result.rescued_to.empty()) {
      const std::string failure = snapshotter.Finish();
      if (failure.empty()) break;
      result = SnapshotResult();
      result.error = failure;
    }
    // The store may be damaged or lost, or a stranger's file in its way. A full snapshot gets round
    // those, and needs no audit. But on a full disk it would only need more room.
    ++failures;
    request = {.full = !result.disk_is_full, .audit = result.disk_is_full};
    std::this_thread::sleep_for(kPauseAfterFailure);  // Room may be made meanwhile.
  }
  result = WithUnsavableAsError(std::move(result));
  if (!result.Saved()) return result;
  state_->closed_status = Status();
  state_->Writable().Close();
  state_->snapshotter.reset();
  return result;
}

void Database::RemoveRestorePoint(const std::string& name, SnapshotCallback done) {
  state_->Writable().RequestRemoval(name, std::move(done));
}

void Database::SetRetention(const Retention& retention) {
  state_->Writable().StateRetention(retention);
}
SnapshotStatus Database::Status() const {
  return state_->snapshotter ? state_->snapshotter->Status() : state_->closed_status;
}
const std::vector<RestorePoint>& Database::RestorePoints() const {
  return state_->Writable().Points();
}

}  // namespace shardkeep
