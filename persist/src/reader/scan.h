// Passes over all of a snapshot's objects, decoding only the fields that are asked for.
#pragma once

#include "record/codec.h"
#include "record/field_path.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// Some paths, looked up in each layout.
class FieldPaths {
 public:
  FieldPaths(const Layouts& layouts, const std::vector<std::string_view>& paths);

  // Throws UsageError, with the nearest spelling, unless some layout has the field `path`.
  static void Check(const Layouts& layouts, const std::string& path);

 private:
  friend class ScannedObject;

  struct ForLayout {
    std::vector<std::size_t> fields;  // Those that the paths start at.
    std::vector<FieldPath> places;    // By path.
  };

  Codec codec_;
  std::vector<ForLayout> by_layout_;
};

// The object that a scan is at. Its values point into the record, so they are good until the next.
class ScannedObject {
 public:
  // With `with_references`, the whole record is walked, and `references` filled in.
  // `paths` must be the same each time.
  void Decode(const FieldPaths& paths, const Record& next, bool with_references);

  // The value at the path with that index. Null if the object has no such field.
  [[nodiscard]] const Value* Field(std::size_t path) const;

  // The ID in a reference field, or a null one.
  [[nodiscard]] ObjectId Link(std::size_t path) const;

  Record record;
  std::uint32_t layout_number = 0;
  const Layout* layout = nullptr;
  std::vector<detail::Link> references;

 private:
  const FieldPaths::ForLayout* places_ = nullptr;
  std::vector<Value> by_layout_;  // Reused, so that decoding seldom allocates.
};

// What is scanned, and how.
struct Scanner {
  // Calls `visit(object, state)` for every object, in no order, and returns each thread's state.
  template <class State, class Visit>
  std::vector<State> Scan(const std::vector<std::string_view>& fields, const Visit& visit,
                          bool with_references = false,
                          const std::function<bool(std::uint32_t layout)>& skips = nullptr) const {
    struct alignas(64) Worker {
      State state{};
      ScannedObject object;
    };
    const FieldPaths paths(view.Schema(), fields);
    std::vector<Worker> workers(threads);
    ReadInParallel(view, threads, [&](RecordCursor& cursor, unsigned index) {
      Worker& worker = workers[index];
      std::uint64_t count = 0;
      for (; const Record* record = cursor.Next(); ++count) {
        Decoder in = record->Start();
        if (skips && skips(ReadLayoutNumber(in, view.Schema().size()))) continue;
        worker.object.Decode(paths, *record, with_references);
        visit(worker.object, worker.state);
      }
      if (after_some) after_some(count);
    });
    std::vector<State> states;
    states.reserve(workers.size());
    for (Worker& worker : workers) states.push_back(std::move(worker.state));
    return states;
  }

  const SnapshotView& view;
  unsigned threads = 1;

  // On any of those threads. It can end the scan by throwing.
  std::function<void(std::uint64_t objects)> after_some{};
};

}  // namespace shardkeep::detail
