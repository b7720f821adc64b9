#include "engine/loader.h"

#include <mutex>

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/os/threads.h"
#include "base/words.h"
#include "engine/layer_hooks.h"
#include "record/codec.h"
#include "record/read_object.h"

namespace shardkeep::detail {
namespace {

// Stands in for an entity of which this build knows no layer at all.
constexpr TypeInfo kBareEntity = [] {
  TypeInfo type;
  type.size = sizeof(Entity);
  type.alignment = alignof(Entity);
  type.construct = &Access::Construct<Entity>;
  type.destruct = &Access::Destruct<Entity>;
  type.to_entity = [](void* self) { return static_cast<Entity*>(self); };
  type.from_entity = [](const Entity* self) -> void* { return const_cast<Entity*>(self); };
  return type;
}();

std::vector<std::uint64_t> CountLayoutUses(const SnapshotView& view) {
  std::vector<std::uint64_t> uses(view.Schema().size());
  RecordCursor cursor(view, SIZE_MAX);
  while (const Record* record = cursor.Next())
    Codec(view.Schema()).CountLayouts(record->bytes, uses);
  return uses;
}

// Takes the parts of a load from any thread as they are finished, and gives them out in order.
class FinishedParts {
 public:
  void Add(SerialRange range, std::vector<const Entity*> entities) {
    const std::lock_guard lock(mutex_);
    by_begin_[range.begin] = {range.end, std::move(entities)};
  }

  template <class OnLoaded>
  void Deliver(const OnLoaded& on_loaded) {
    const ForbidFollowingRefs forbidden(kLoadingWorld);
    while (const auto part = TakeNext()) {
      const std::vector<const Entity*>& entities = part.mapped().entities;
      for (std::size_t i = 0; i < entities.size(); ++i) {
        if (i + kPrefetchAhead < entities.size()) Prefetch(entities[i + kPrefetchAhead]);
        on_loaded(*entities[i]);
      }
      next_begin_ = part.mapped().end;
    }
  }

 private:
  struct Part {
    std::uint64_t end;
    std::vector<const Entity*> entities;
  };
  using Parts = std::map<std::uint64_t, Part>;

  Parts::node_type TakeNext() {
    const std::lock_guard lock(mutex_);
    return by_begin_.extract(next_begin_);
  }

  std::mutex mutex_;
  Parts by_begin_;
  std::uint64_t next_begin_ = 0;  // The delivering thread's.
};

std::vector<char> TypesWithAfterLoad(const Registry& registry) {
  std::vector<char> has_hook(LinkedTypeCount() + 1);
  for (const std::string_view name : registry.Names()) {
    const TypeInfo& type = *FindType(registry, name);
    has_hook[type.index] = static_cast<char>(HasAfterLoad(type));
  }
  return has_hook;
}

}  // namespace

// One thread's share of a load.
class alignas(64) Loader::Worker {
 public:
  explicit Worker(Arena& its_memory) : memory_(&its_memory) {}
  Worker() = default;

  Entity& Load(EntityTable& table, const ReadPlans& read_plans, const Record& record,
               std::uint32_t last_generation) {
    if (record.id.generation > last_generation)
      ThrowMalformed("an object's generation is beyond its world's");
    GenericReader r;
    ReaderState& state = Access::State(r);
    state.in = Decoder(record.bytes, kRecordSlack);
    state.plans = &read_plans;
    state.table = &table;
    const ReadPlan& plan = read_plans.Next(state.in);
    const TypeInfo& type = plan.type != nullptr ? *plan.type : kBareEntity;
    if (plan.type != nullptr &&
        (type.to_entity == nullptr || type.kind != KindOf(record.id.serial))) [[unlikely]] {
      throw SchemaError(Concat(type.name, " ", record.id, " was saved as ",
                               ToString(KindOf(record.id.serial)),
                               ", which it is not in this build"));
    }
    void* const object = Construct(type);
    Entity& entity = *type.to_entity(object);
    table.Place(entity, type, record.id,
                *memory_);  // First, so that the table frees it after a throw.
    try {
      if (auto rest = ReadLayers(r, plan, object)) KeepDormant(entity, type, std::move(rest));
      std::exchange(state.in, Decoder()).ExpectEnd();  // Bytes left over are no field's fault.
    } catch (...) {
      const std::byte* const position = state.in.Position();
      RethrowNaming(entity, "load",
                    position == nullptr
                        ? ""
                        : Codec(read_plans.Stored()).FieldAtFault(record.bytes, position));
    }
    if (state.outdated) outdated.push_back(record.id.serial);
    if (state.reshaped) reshaped.push_back(record.id.serial);
    return entity;
  }

  Arena own_memory{Arena::Pages::kHuge};
  std::vector<Serial> outdated;
  std::vector<Serial> reshaped;
  std::map<std::string, std::uint64_t> dormant;

 private:
  void* Construct(const TypeInfo& type) {
    void* const room = memory_->Allocate(type.size, type.alignment);
    try {
      return type.construct(room);
    } catch (...) {
      memory_->Deallocate(room, type.size, type.alignment);
      throw;
    }
  }

  void KeepDormant(Entity& entity, const TypeInfo& stand_in, std::unique_ptr<Dormant> rest) {
    ++dormant[rest->layout->Name()];
    rest->type = stand_in;
    rest->type.dormant = rest.get();
    Access::State(entity).type = &rest.release()->type;
  }

  Arena* memory_ = &own_memory;
};

unsigned CoresFor(const OpenOptions& options) {
  constexpr unsigned kMostCores = 256;
  return std::min(options.cores != 0 ? options.cores : UsableCores(), kMostCores);
}

void JudgeSchema(const SnapshotView& view, const Registry& registry, const OpenOptions& options) {
  const ReadPlans plans(view.Schema(), registry, options.services, RollbackIn(options));
  if (plans.HasDoubts()) static_cast<void>(plans.Judge(CountLayoutUses(view)));
}

Loader::Loader(EntityTable& table, const SnapshotView& view, const Registry& registry,
               const OpenOptions& options, Hooks hooks, LoadReport& report)
    : plans(view.Schema(), registry, options.services, RollbackIn(options)),
      table_(table),
      hooks_(std::move(hooks)),
      report_(report),
      has_after_load_(TypesWithAfterLoad(registry)),
      last_generation_(view.Info().generation) {
  if (plans.HasDoubts()) report.dropped_fields = plans.Judge(CountLayoutUses(view));
  table.layouts.Adopt(view.Schema());
  table.ResumeAfter(last_generation_);

  const unsigned cores = CoresFor(options);
  std::vector<Worker> workers(cores);
  const AtScopeExit keep_memory([&] {
    for (Worker& worker : workers) table.memory.Absorb(worker.own_memory);
  });
  const auto& alive = view.Info().alive;
  if (table.IsTracking())
    least_kept_ = table.saved_copies.StartOver(alive[0] + alive[1] + alive[2]);
  FinishedParts finished;
  const auto attach = [this](const Entity& entity) { Attach(entity); };
  SavedCopies::Cursor kept(table.saved_copies);
  std::mutex turn_to_keep;
  ReadInParallel(view, cores, [&](RecordCursor& cursor, unsigned worker) {
    const ForbidFollowingRefs forbidden(kLoadingObject);
    std::vector<const Entity*> entities;
    while (const Record* record = cursor.Next()) {
      entities.push_back(&workers[worker].Load(table, plans, *record, last_generation_));
      if (record->bytes.size() < least_kept_) continue;
      const std::lock_guard lock(turn_to_keep);
      kept.Keep({record->id, {record->bytes}});
    }
    finished.Add(cursor.Range(), std::move(entities));
    if (worker == 0) finished.Deliver(attach);
  });
  finished.Deliver(attach);
  for (Worker& worker : workers) Gather(worker);
}

inline void Loader::Attach(const Entity& entity) {
  table_.NotePlaced(entity);
  hooks_.on_attached(entity);
  if (has_after_load_[TypeOf(entity).index] != 0 && !entity.IsDormant())
    with_after_load.Insert(entity.Id().serial);
}

void Loader::Gather(Worker& worker) {
  for (const Serial serial : worker.outdated) outdated.Insert(serial);
  for (const Serial serial : worker.reshaped) reshaped.Insert(serial);
  for (const auto& [name, count] : worker.dormant) report_.dormant[name] += count;
}

void Loader::Judge(std::span<const Record> records, const Layouts& layouts) {
  if (const std::size_t known = plans.Stored().size(); layouts.size() > known)
    plans.Append({layouts.begin() + static_cast<std::ptrdiff_t>(known), layouts.end()});
  if (!plans.HasDoubts()) return;

  std::vector<std::uint64_t> uses(plans.Stored().size());
  for (const Record& record : records) Codec(plans.Stored()).CountLayouts(record.bytes, uses);
  for (const std::string& field : plans.Judge(uses)) {
    if (std::ranges::count(report_.dropped_fields, field) == 0)
      report_.dropped_fields.push_back(field);
  }
}

void Loader::Unload(Entity& entity, bool is_deleted) {
  const Serial serial = entity.Id().serial;
  for (SerialSet* const set : {&with_after_load, &outdated, &reshaped}) set->Erase(serial);
  if (entity.IsDormant()) {
    const auto count = report_.dormant.find(std::string(entity.TypeName()));
    if (--count->second == 0) report_.dormant.erase(count);
  }
  table_.Unplace(entity, is_deleted);
}

void Loader::LoadMore(std::span<const Record> records, Saving saving) {
  table_.ResumeAfter(last_generation_);
  Worker worker(table_.memory);
  const ForbidFollowingRefs forbidden(kLoadingObject);
  for (const Record& record : records) {
    const Entity& entity = worker.Load(table_, plans, record, last_generation_);
    if (saving == Saving::kUnsaved) table_.NoteUnsaved(entity);
    Attach(entity);
  }
  if (saving == Saving::kUnsaved) {
    worker.outdated.clear();
    worker.reshaped.clear();
  }
  Gather(worker);
}

// All that has changed leaves before any comes, as in an undo. A section may take another's path.
void Loader::Follow(const Snapshot& loaded, const Snapshot& later) {
  std::vector<std::pair<Entity*, bool>> leaving;  // And whether for good.
  std::vector<Record> coming;
  later.CompareWith(loaded, [&](Serial /*serial*/, ObjectId was, ObjectId is) {
    if (was != ObjectId()) leaving.emplace_back(table_.Resolve(was), is == ObjectId());
    if (is != ObjectId()) coming.push_back(later.Find(is).value());
  });
  Judge(coming, later.Schema());
  last_generation_ = later.Info().generation;

  SavedCopies::Cursor kept(table_.saved_copies);
  for (const auto& [entity, is_deleted] : leaving) hooks_.on_detaching(*entity);
  for (const auto& [entity, is_deleted] : leaving) {
    kept.Drop(entity->Id().serial);
    Unload(*entity, is_deleted);
  }
  LoadMore(coming, Saving::kSaved);
  // These are in use, and so are likely to change again.
  for (const Record& record : coming) kept.Keep({record.id, {record.bytes}});
}

void Loader::AddUnsaved(std::span<const Record> records, const Layouts& layouts,
                        std::uint32_t generation) {
  Judge(records, layouts);
  table_.layouts.Adopt(layouts);
  last_generation_ = generation;
  LoadMore(records, Saving::kUnsaved);
}

}  // namespace shardkeep::detail
