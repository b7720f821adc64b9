#include <shardkeep/world/item.h>

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"

namespace shardkeep {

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

// Afterwards the window is the whole buffer.
void ChildList::TakeOwnBuffer() {
  std::vector<ObjectId>& ids = buffer_->ids;
  if (buffer_.use_count() > 1) {
    buffer_ = std::make_shared<Buffer>(
        Buffer{buffer_->table, {ids.begin() + first_, ids.begin() + end_}});
  } else {
    ids.resize(end_);
    ids.erase(ids.begin(), ids.begin() + first_);
  }
  end_ -= std::exchange(first_, 0);
}

void ChildList::Append(const Ref<Item>& item) {
  if (empty()) buffer_ = std::make_shared<Buffer>(Buffer{detail::Access::State(item).table, {}});
  SHARDKEEP_CHECK(buffer_->table == detail::Access::State(item).table,
                  "the children of one holder are of one world");
  const bool is_mostly_gap = first_ > size();
  if (end_ != buffer_->ids.size() || is_mostly_gap) TakeOwnBuffer();
  buffer_->ids.push_back(item.Id());
  ++end_;
}

void ChildList::Remove(const Ref<Item>& item) {
  if (empty()) return;
  if (buffer_->ids[first_] == item.Id()) {
    ++first_;
  } else if (buffer_->ids[end_ - 1] == item.Id()) {
    --end_;
  } else {
    TakeOwnBuffer();
    // From both ends, since the oldest and the newest are what usually leave.
    std::vector<ObjectId>& ids = buffer_->ids;
    for (std::size_t i = 0; 2 * i < ids.size(); ++i) {
      const std::size_t at = ids[i] == item.Id() ? i : ids.size() - 1 - i;
      if (ids[at] != item.Id()) continue;
      ids.erase(ids.begin() + static_cast<std::ptrdiff_t>(at));
      --end_;
      break;
    }
  }
  if (empty()) *this = {};
}

namespace detail {

const ChildList& NoChildren() {
  static const ChildList kNone;
  return kNone;
}

void TypeCodec<ChildList>::ReadOrTakeBack(GenericReader& r, ChildList& list) {
  const std::shared_ptr<void>& loan = Access::State(r).loan;
  if (loan == nullptr) return Read(r, list);
  In(r).Fixed<std::uintptr_t>();
  list.buffer_ = std::static_pointer_cast<ChildList::Buffer>(loan);
  list.first_ = In(r).Fixed<std::uint32_t>();
  list.end_ = In(r).Fixed<std::uint32_t>();
}

void TypeCodec<ChildList>::Read(GenericReader& r, ChildList& list) {
  list = {};
  const std::size_t count = In(r).VarintUpTo(In(r).Remaining());  // Each takes a byte at least.
  if (count == 0) return;
  auto buffer = std::make_shared<ChildList::Buffer>();
  buffer->table = Access::State(r).table;
  buffer->ids.resize(count);
  for (ObjectId& id : buffer->ids) id = r.Read<Ref<Item>>().Id();
  list.buffer_ = std::move(buffer);
  list.end_ = static_cast<std::uint32_t>(count);
}

}  // namespace detail
}  // namespace shardkeep
