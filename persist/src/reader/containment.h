// Which objects exist, and what holds what.
#pragma once

#include <utility>
#include <vector>

#include "base/serial_table.h"

namespace shardkeep::detail {

class Containment {
 public:
  struct Node {
    std::uint32_t generation = 0;
    ObjectId parent;
    Serial owner{};  // The outermost holder; itself if it has no live parent, or closes a cycle.
  };

  // From any thread, once for each object.
  void Add(ObjectId id, ObjectId parent) { nodes[id.serial] = {id.generation, parent}; }

  // Fills in the owners, without recursion and in linear time. Returns one object of each cycle.
  std::vector<Serial> FindOwners() {
    std::vector<Serial> cycles;
    std::vector<Serial> path;
    nodes.ForEach([&](Serial start, const Node& first) {
      PrefetchHolders(start);
      if (first.generation == 0 || first.owner != Serial{}) return;
      // Each object on the path is marked with the start, which no finished one can be.
      Serial at = start;
      path.clear();
      while (nodes[at].owner == Serial{} && IsAlive(nodes[at].parent)) {
        nodes[at].owner = start;
        path.push_back(std::exchange(at, nodes[at].parent.serial));
      }
      if (nodes[at].owner == start) cycles.push_back(at);
      if (nodes[at].owner == start || nodes[at].owner == Serial{}) nodes[at].owner = at;
      const Serial owner = nodes[at].owner;
      for (const Serial serial : path) nodes[serial].owner = owner;
    });
    return cycles;
  }

  [[nodiscard]] bool IsAlive(ObjectId id) const {
    return id.generation != 0 && nodes.Get(id.serial).generation == id.generation;
  }
  [[nodiscard]] Serial OwnerOf(Serial serial) const { return nodes.Get(serial).owner; }

  // For a pass in order of serial: fetches the holders of the objects that it will soon come to.
  void PrefetchHolders(Serial now) const {
    const auto parent_of = [&](Serial serial) { return nodes.Get(serial).parent.serial; };
    nodes.Prefetch(parent_of(Serial{ToNumber(now) + 32}));
    nodes.Prefetch(parent_of(parent_of(Serial{ToNumber(now) + 16})));
  }

  SerialTable<Node> nodes;
};

}  // namespace shardkeep::detail
