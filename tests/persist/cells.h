// A world of plain linked objects, for the tests of snapshots.
#pragma once

#include <shardkeep/persist/database.h>

#include <atomic>
#include <random>
#include <thread>

#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {

inline constexpr int kOutOfMemory = -1;  // This value fails the whole snapshot.

inline bool FailIfNegative(int value) {
  if (value == kOutOfMemory) throw std::bad_alloc();
  if (value < 0) throw std::runtime_error("negative");
  return false;
}

struct Cell : Entity {
  SHARDKEEP_PERSISTENT(Cell, "Cell");
  static constexpr EntityKind kKind = EntityKind::kItem;

  void Serialize(GenericWriter& w) const override {
    w.Flag(FailIfNegative(value));
    w.Write(value);
    w.Write(text);
    w.Write(links);
  }

  int value = 0;
  std::string text;
  std::vector<Ref<Cell>> links;
};

using Copy =
    std::map<ObjectId, std::tuple<std::string_view, int, std::string, std::vector<ObjectId>>>;

inline Copy CopyOf(const Database& database) {
  Copy copy;
  database.ForEach<Cell>([&](const Cell& cell) {
    std::vector<ObjectId> links;
    links.reserve(cell.links.size());
    for (const Ref<Cell>& link : cell.links) links.push_back(link.Id());
    copy[cell.Id()] = {cell.TypeName(), cell.value, cell.text, links};
  });
  return copy;
}

inline OpenOptions On(SimulatedDisk& disk, const std::string& read_only_at = "none") {
  OpenOptions options;
  options.directory = "data";
  options.file_system = &disk;
  options.read_only = read_only_at != "none";
  options.from = options.read_only ? read_only_at : "";
  return options;
}

inline Copy Load(SimulatedDisk& disk, const std::string& at = "") {
  Database loaded;
  loaded.Open(On(disk, at));
  return CopyOf(loaded);
}

// Holds the snapshot thread at its next write. Before a journal's first frame, that is before it
// has looked at any object.
class Gate {
 public:
  explicit Gate(SimulatedDisk& disk) {
    disk.before_write = [this](const std::string&) {
      while (closed) std::this_thread::yield();
    };
  }
  std::atomic<bool> closed = false;
};

inline void Churn(Database& database, std::vector<Ref<Cell>>& cells, std::mt19937& random) {
  const std::size_t index = random() % cells.size();
  const Ref<Cell> other = cells[random() % cells.size()];
  switch (random() % 6) {
    case 0:
      database.Delete(cells[index]);
      cells[index] = database.Create<Cell>();
      break;
    case 1:
      if (!cells[index]->links.empty()) {  // A move: both ends change.
        const Ref<Cell> moved = cells[index]->links.back();
        cells[index].Edit()->links.pop_back();
        other.Edit()->links.push_back(moved);
      } else {
        cells[index].Edit()->links.push_back(other);
      }
      break;
    case 2:
      cells[index].Edit()->text.assign(random() % 300, static_cast<char>('a' + random() % 26));
      break;
    default:
      cells[index].Edit()->value = static_cast<int>(random() % 100'000);
  }
}

}  // namespace shardkeep::test
