// Passes over all of a save's objects, decoding only the fields that a command asks for.
#pragma once

#include "base/os/threads.h"
#include "progress.h"
#include "saves/save.h"

namespace shardkeep::savedump {

// Fields by their keys in an export. A path such as "location.x" reaches into one.
class FieldPaths {
 public:
  FieldPaths(const detail::Layouts& layouts, const std::vector<std::string_view>& paths);

  // Throws UsageError, with the nearest spelling, unless some layout has the field `path`.
  static void Check(const detail::Layouts& layouts, const std::string& path);

 private:
  friend class Object;

  struct Place {
    std::optional<std::size_t> field;
    std::vector<std::string> within;
  };
  struct ForLayout {
    std::vector<std::size_t> fields;  // Those that the paths start at.
    std::vector<Place> places;        // By path.
  };

  static Place Locate(const detail::Layout& layout, std::string_view path);

  detail::Codec codec_;
  std::vector<ForLayout> by_layout_;
};

// The object that a scan is at. Its values point into the record, so they are good until the next.
class Object {
 public:
  // With `with_references`, the whole record is walked, and `references` filled in.
  // `paths` must be the same each time.
  void Decode(const FieldPaths& paths, const detail::Record& next, bool with_references);

  // The value at the path with that index. Null if the object has no such field.
  [[nodiscard]] const detail::Value* Field(std::size_t path) const;

  // The ID in a reference field, or a null one.
  [[nodiscard]] ObjectId Link(std::size_t path) const;

  detail::Record record;
  std::uint32_t layout_number = 0;
  const detail::Layout* layout = nullptr;
  std::vector<detail::Link> references;

 private:
  const FieldPaths::ForLayout* places_ = nullptr;
  std::vector<detail::Value> by_layout_;  // Reused, so that decoding seldom allocates.
};

// Calls `visit(object, state)` for every object, on all cores and in no order, and returns each
// thread's state.
template <class State, class Visit>
std::vector<State> Scan(const Save& save, const std::vector<std::string_view>& fields,
                        const Visit& visit, bool with_references = false,
                        const std::function<bool(std::uint32_t layout)>& skips = nullptr) {
  struct alignas(64) Worker {
    State state{};
    Object object;
  };
  const FieldPaths paths(save.Layouts(), fields);
  std::vector<Worker> workers(detail::UsableCores());
  Progress progress(save.context, save.ObjectCount());
  detail::ReadInParallel(
      save.view, static_cast<unsigned>(workers.size()),
      [&](detail::RecordCursor& cursor, unsigned index) {
        save.context.CheckTime();
        Worker& worker = workers[index];
        std::uint64_t count = 0;
        for (; const detail::Record* record = cursor.Next(); ++count) {
          detail::Decoder in = record->Start();
          if (skips && skips(detail::ReadLayoutNumber(in, save.Layouts().size()))) continue;
          worker.object.Decode(paths, *record, with_references);
          visit(worker.object, worker.state);
        }
        progress.Add(count);
      });
  std::vector<State> states;
  states.reserve(workers.size());
  for (Worker& worker : workers) states.push_back(std::move(worker.state));
  return states;
}

// A field as diff and log show it.
Cell CellOfValue(const detail::Value& value, bool show_secrets);

inline Cell AmountCell(const Identity& object) {
  return object.amount ? Cell::Integer(*object.amount) : Cell::Null();
}

}  // namespace shardkeep::savedump
