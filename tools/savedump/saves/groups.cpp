#include "saves/groups.h"

#include <algorithm>
#include <cmath>

namespace shardkeep::savedump {

void Groups::Add(const Scalar& key, long double amount) {
  if (key.kind == Scalar::Kind::kSerial)
    return by_object_.push_back({amount, Serial{static_cast<std::uint32_t>(key.number)}});
  Total& total = by_value_[key];
  total = {total.count + 1, total.sum + amount};
}

void Groups::Absorb(Groups& other) {
  by_object_.insert(by_object_.end(), other.by_object_.begin(), other.by_object_.end());
  for (const auto& [key, more] : other.by_value_) {
    Total& total = by_value_[key];
    total = {total.count + more.count, total.sum + more.sum};
  }
  other = {};
}

std::vector<std::pair<Scalar, Groups::Total>> Groups::Largest(Order order, std::size_t limit) {
  using Group = std::pair<Scalar, Total>;
  const auto rank = [&](const Total& total) {
    return order == Order::kBySum && !std::isnan(total.sum) ? total.sum
                                                            : static_cast<long double>(total.count);
  };
  const auto goes_before = [&](const Group& a, const Group& b) {
    return rank(a.second) != rank(b.second) ? rank(a.second) > rank(b.second) : a.first < b.first;
  };
  std::vector<Group> heap;  // The least of those kept is at its top.
  const auto offer = [&](Group group) {
    if (heap.size() == limit) {
      if (limit == 0 || !goes_before(group, heap.front())) return;
      std::pop_heap(heap.begin(), heap.end(), goes_before);
      heap.pop_back();
    }
    heap.push_back(std::move(group));
    std::push_heap(heap.begin(), heap.end(), goes_before);
  };
  for (const auto& [key, total] : by_value_) offer({key, total});
  std::sort(by_object_.begin(), by_object_.end(),
            [](const ByObject& a, const ByObject& b) { return a.key < b.key; });
  for (auto next = by_object_.begin(); next != by_object_.end();) {
    const Serial key = next->key;
    Total total;
    for (; next != by_object_.end() && next->key == key; ++next)
      total = {total.count + 1, total.sum + next->amount};
    offer({Scalar::Of(key), total});
  }
  std::sort_heap(heap.begin(), heap.end(), goes_before);
  return heap;
}

}  // namespace shardkeep::savedump
