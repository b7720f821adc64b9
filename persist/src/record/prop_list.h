// Lets a SharedList hold the entries of a map.
#pragma once

#include "record/prop_parts.h"
#include "record/shared_list_changes.h"

namespace shardkeep::detail {

template <>
struct ListElement<Prop::Entry> {
  static std::string_view KeyOf(const Prop::Entry& entry) { return entry.key; }
  static std::size_t Hash(std::string_view key) { return std::hash<std::string_view>()(key); }
  static void Write(GenericWriter& w, const Prop::Entry& entry);
  static bool AreSame(const Prop::Entry& a, const Prop::Entry& b);
};

}  // namespace shardkeep::detail
