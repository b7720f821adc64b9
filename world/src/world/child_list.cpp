#include <shardkeep/world/item.h>

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"
#include "record/shared_list_changes.h"
#include "world/saved_names.h"

namespace shardkeep {

template <>
struct detail::ListElement<ObjectId> {
  static ObjectId KeyOf(ObjectId id) { return id; }
  static std::size_t Hash(ObjectId id) { return ToNumber(id.serial); }
  static void Write(GenericWriter& w, ObjectId id) { Out(w).Id(id); }
  static bool AreSame(const ObjectId& a, const ObjectId& b) { return a == b; }
};

bool ChildList::operator==(const std::vector<Ref<Item>>& items) const {
  return std::ranges::equal(*this, items);
}

std::vector<Ref<Item>> ChildList::ToVector() const { return {begin(), end()}; }

bool ChildList::IsListOfHolderOf(const Ref<Item>& item) const {
  return item && item->Parent() && &item->Parent()->Children() == this;
}

void ChildList::ThrowNoSuchChild(std::size_t index) const {
  throw Error(detail::Concat("child number ", index, " is asked for, of ", size(), " children"));
}

void ChildList::Append(const Ref<Item>& item) {
  if (empty()) table_ = detail::Access::State(item).table;
  SHARDKEEP_CHECK(table_ == detail::Access::State(item).table,
                  "the children of one holder are of one world");
  ids_.Append(item.Id());
}

void ChildList::Remove(const Ref<Item>& item) { ids_.Remove(item.Id()); }

namespace detail {

const ChildList& NoChildren() {
  static const ChildList kNone;
  return kNone;
}

constinit const ListField TypeCodec<ChildList>::kField = FieldOfList<ObjectId>(saved::kChildren);

void TypeCodec<ChildList>::ReadOrTakeBack(GenericReader& r, ChildList& list) {
  list.table_ = Access::State(r).table;
  if (!list.ids_.TakeBackFrom(r, kField)) Read(r, list);
}

void TypeCodec<ChildList>::Read(GenericReader& r, ChildList& list) {
  std::vector<ObjectId> ids(In(r).VarintUpTo(In(r).Remaining()));  // Each takes a byte at least.
  for (ObjectId& id : ids) id = r.Read<Ref<Item>>().Id();
  list.table_ = Access::State(r).table;
  list.ids_.Assign(std::move(ids));
}

}  // namespace detail
}  // namespace shardkeep
