#include <shardkeep/world/item.h>

#include <algorithm>

namespace shardkeep::detail {
namespace {

constexpr std::uint8_t kLeftBeforeTurning = 16;
constexpr std::size_t kFewestToTurn = 512;  // Below this, closing the gap costs next to nothing.

}  // namespace

void ChildList::TurnRound() const {
  if (!items_.empty()) std::reverse(items_.begin() + 1, items_.end());
  is_turned_ = !is_turned_;
}

void ChildList::StopCounting(const Entity& owner) const {
  left_from_front_ = 0;
  if (!is_turned_) return;
  if (const ReferenceTable* const table = Access::State(owner).table)
    table->BeforeRearranging(owner);
  TurnRound();
}

// A range-for that began before this goes on to the old end, and finds the marker there.
void ChildList::DropLast() {
  if (is_watched_) Access::State(items_.back()).id = kPastTheEnd;
  items_.pop_back();
}

void ChildList::Append(const Ref<Item>& item) {
  if (is_turned_) TurnRound();
  left_from_front_ = 0;
  items_.push_back(item);
}

void ChildList::Remove(const Ref<Item>& item) {
  if (!items_.empty() && items_.front() == item) {
    if (left_from_front_ < kLeftBeforeTurning) {
      ++left_from_front_;
    } else if (!is_turned_ && items_.size() >= kFewestToTurn) {
      TurnRound();
    }
    if (is_turned_) {
      items_.front() = items_.back();
      return DropLast();
    }
  }
  // From both ends, since the oldest and the newest are what usually leave.
  for (std::size_t i = 0; 2 * i < items_.size(); ++i) {
    const std::size_t at = items_[i] == item ? i : items_.size() - 1 - i;
    if (items_[at] != item) continue;
    const auto gap = items_.begin() + static_cast<std::ptrdiff_t>(at);
    std::copy(gap + 1, items_.end(), gap);
    return DropLast();
  }
}

void ChildList::Clear() {
  items_ = std::vector<Ref<Item>>();
  is_turned_ = false;
  left_from_front_ = 0;
  is_watched_ = false;
}

const std::vector<Ref<Item>>& NoChildren() {
  static const std::vector<Ref<Item>> kNone;
  return kNone;
}

}  // namespace shardkeep::detail
