#include "engine/loader.h"

#include <mutex>

#include "base/concat.h"
#include "base/os/threads.h"
#include "base/words.h"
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

// One thread's share of a load.
class alignas(64) Worker {
 public:
  Entity& Load(EntityTable& table, const ReadPlans& plans, const Record& record,
               std::uint32_t last_generation) {
    if (record.id.generation > last_generation)
      ThrowMalformed("an object's generation is beyond its world's");
    GenericReader r;
    ReaderState& state = Access::State(r);
    state.in = Decoder(record.bytes, kRecordSlack);
    state.plans = &plans;
    state.table = &table;
    const ReadPlan& plan = plans.Next(state.in);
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
                memory);  // First, so that the table frees it after a throw.
    try {
      if (auto rest = ReadLayers(r, plan, object)) KeepDormant(entity, type, std::move(rest));
      std::exchange(state.in, Decoder()).ExpectEnd();  // Bytes left over are no field's fault.
    } catch (...) {
      const std::byte* const position = state.in.Position();
      RethrowNaming(
          entity, "load",
          position == nullptr ? "" : Codec(plans.Stored()).FieldAtFault(record.bytes, position));
    }
    if (state.outdated) outdated.push_back(&entity);
    return entity;
  }

  Arena memory{Arena::Pages::kHuge};
  std::vector<Entity*> outdated;
  std::map<std::string, std::uint64_t> dormant;

 private:
  void* Construct(const TypeInfo& type) {
    void* const room = memory.Allocate(type.size, type.alignment);
    try {
      return type.construct(room);
    } catch (...) {
      memory.Deallocate(room, type.size, type.alignment);
      throw;
    }
  }

  void KeepDormant(Entity& entity, const TypeInfo& stand_in, std::unique_ptr<Dormant> rest) {
    ++dormant[rest->layout->Name()];
    rest->type = stand_in;
    rest->type.dormant = rest.get();
    Access::State(entity).type = &rest.release()->type;
  }
};

// Takes the parts of a load from any thread as they are finished, and gives them out in order.
class FinishedParts {
 public:
  void Add(SerialRange range, std::vector<const Entity*> entities) {
    const std::lock_guard lock(mutex_);
    by_begin_[range.begin] = {range.end, std::move(entities)};
  }

  void Deliver(const std::function<void(const Entity&)>& on_loaded) {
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

}  // namespace

unsigned CoresFor(const OpenOptions& options) {
  constexpr unsigned kMostCores = 256;
  return std::min(options.cores != 0 ? options.cores : UsableCores(), kMostCores);
}

void JudgeSchema(const SnapshotView& view, const Registry& registry, const OpenOptions& options) {
  const ReadPlans plans(view.Schema(), registry, options.services, RollbackIn(options));
  if (plans.HasDoubts()) static_cast<void>(plans.Judge(CountLayoutUses(view)));
}

std::vector<Entity*> LoadObjects(EntityTable& table, const SnapshotView& view,
                                 const ReadPlans& plans, unsigned cores, LoadReport& report,
                                 const std::function<void(const Entity&)>& on_loaded) {
  if (plans.HasDoubts()) report.dropped_fields = plans.Judge(CountLayoutUses(view));
  table.layouts.Adopt(view.Schema());
  const std::uint32_t last_generation = view.Info().generation;
  table.ResumeAfter(last_generation);

  std::vector<Worker> workers(cores);
  std::exception_ptr failure;
  try {
    FinishedParts finished;
    const auto& alive = view.Info().alive;
    const std::size_t least_kept =
        table.IsTracking() ? table.saved_copies.StartOver(alive[0] + alive[1] + alive[2])
                           : SIZE_MAX;
    SavedCopies::Cursor kept(table.saved_copies);
    std::mutex turn_to_keep;
    ReadInParallel(view, cores, [&](RecordCursor& cursor, unsigned worker) {
      const ForbidFollowingRefs forbidden(kLoadingObject);
      std::vector<const Entity*> entities;
      while (const Record* record = cursor.Next()) {
        entities.push_back(&workers[worker].Load(table, plans, *record, last_generation));
        if (record->bytes.size() < least_kept) continue;
        const std::lock_guard lock(turn_to_keep);
        kept.Keep({record->id, {record->bytes}});
      }
      finished.Add(cursor.Range(), std::move(entities));
      if (worker == 0) finished.Deliver(on_loaded);
    });
    finished.Deliver(on_loaded);
  } catch (...) {
    failure = std::current_exception();
  }
  std::vector<Entity*> outdated;
  for (Worker& worker : workers) {
    table.memory.Absorb(worker.memory);
    outdated.insert(outdated.end(), worker.outdated.begin(), worker.outdated.end());
    for (const auto& [name, count] : worker.dormant) report.dormant[name] += count;
  }
  if (failure != nullptr) std::rethrow_exception(failure);
  return outdated;
}

}  // namespace shardkeep::detail
