#include "record/layout_table.h"

#include "base/concat.h"
#include "record/specialize.h"

namespace shardkeep::detail {

void ThrowLoadedLate(const TypeInfo& type) {
  throw Error(Concat(type.name,
                     " comes from a library that was loaded after this world was made; link that "
                     "library to the program"));
}

void LayoutTable::Adopt(const Layouts& stored) {
  const std::lock_guard lock(mutex_);
  if (!GoesOnFrom(stored, layouts_)) throw Error("a save can be loaded only into a new Database");
  for (auto i = static_cast<std::uint32_t>(layouts_.size()); i < stored.size(); ++i)
    number_by_bytes_.emplace(layouts_.emplace_back(stored[i])->bytes, i);
}

std::uint32_t LayoutTable::NumberOf(const LayoutPtr& layout) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] =
      number_by_bytes_.try_emplace(layout->bytes, static_cast<std::uint32_t>(layouts_.size()));
  if (is_new) layouts_.push_back(layout);
  return entry->second;
}

Layouts LayoutTable::From(std::size_t first) const {
  const std::lock_guard lock(mutex_);
  return {layouts_.begin() + static_cast<std::ptrdiff_t>(first), layouts_.end()};
}

std::uint32_t LayoutTable::AddType(const TypeInfo& type) {
  const std::uint32_t number = NumberOf(CurrentLayout(type));
  number_by_type_[type.index].store(number + 1, std::memory_order_release);
  return number;
}

}  // namespace shardkeep::detail
