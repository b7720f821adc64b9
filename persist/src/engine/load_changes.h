#pragma once

#include <map>

#include "engine/entity_table.h"
#include "engine/own_records.h"

namespace shardkeep::detail {

// Finds what the AfterLoad hooks change, since nothing else would show a hook that overwrites what
// was saved. It keeps a copy of each object that they edit.
class LoadChanges {
 public:
  LoadChanges(const EntityTable& table, OwnRecords& records) : table_(table), records_(records) {}

  void BeforeChange(const Entity& entity);
  void NoteCreated(const Entity& entity);

  // A line for each type and kind of change: "AfterLoad has changed hue of 3 Rune".
  [[nodiscard]] std::vector<std::string> Describe() const;

 private:
  struct Before {
    std::string type;
    std::string record;  // Empty if the object is new.
  };

  [[nodiscard]] std::vector<std::string> WhatBecameOf(ObjectId id, const Before& before) const;

  const EntityTable& table_;
  OwnRecords& records_;
  std::map<ObjectId, Before> touched_;
};

}  // namespace shardkeep::detail
