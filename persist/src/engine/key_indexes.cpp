#include "engine/key_indexes.h"

#include <algorithm>

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "engine/transactions.h"

namespace shardkeep::detail {

void AddIndex(Database& world, std::shared_ptr<KeyIndex> index) {
  TransactionsOf(world).AddIndex(std::move(index));
}

void BringUpToDate(const KeyIndex* index) {
  if (serializing_type != nullptr)
    throw Error("an Index is asked where no Ref may be followed, such as in Serialize or a key");
  if (index == nullptr) throw Error("an Index is asked before it has been declared");
  if (index->world == nullptr)
    throw Error(Concat("the index ", index->name, " is asked after its world was destroyed"));
  TransactionsOf(*index->world).BeforeIndexQuery();
  if (!index->failures.empty()) throw Error(index->failures.begin()->second);
}

const KeyIndex& IndexNamed(Database& world, std::string_view name) {
  const KeyIndex* named = nullptr;
  std::vector<std::string> others;
  for (const std::shared_ptr<KeyIndex>& index : TransactionsOf(world).Indexes().All()) {
    if (index->name != name) {
      others.push_back(index->name);
    } else if (std::exchange(named, index.get()) != nullptr) {
      throw Error(Concat("this game has two indexes named \"", Printable(name), "\""));
    }
  }
  if (named == nullptr)
    throw Error(Concat("this game has no index \"", Printable(name), "\"",
                       others.empty() ? "; see shard.index" : "; it has " + Join(others, ", ")));
  BringUpToDate(named);
  return *named;
}

KeyIndexes::~KeyIndexes() {
  for (const std::shared_ptr<KeyIndex>& index : indexes_) {
    index->world = nullptr;
    index->Clear();
  }
}

void KeyIndexes::Add(std::shared_ptr<KeyIndex> index) {
  if (index->name.empty() || Printable(index->name) != index->name)
    throw Error("an index needs a name, with no control characters");
  if (std::ranges::any_of(indexes_,
                          [&](const auto& other) { return other->name == index->name; })) {
    throw Error(Concat("this world has an index named ", index->name,
                       " already; declare it once, and keep the Index"));
  }
  Fill(*index);
  index->world = table_.database;
  indexes_.push_back(std::move(index));
}

void KeyIndexes::Rebuild() {
  for (const std::shared_ptr<KeyIndex>& index : indexes_) Fill(*index);
}

void KeyIndexes::Fill(KeyIndex& index) {
  for (const Serial serial : table_.ByType().Sorted(*index.type)) {
    if (const std::optional<std::string> failure = Refile(index, serial))
      throw Error(*failure + "\n  To leave an object out, return an empty std::optional.");
    index.ForgetChanges();
  }
}

void KeyIndexes::NoteIfIndexed(const Entity& entity) {
  const auto takes_it = [&](const auto& index) { return TypeOf(entity).IsA(*index->type); };
  if (std::ranges::any_of(indexes_, takes_it)) noted_.push_back(entity.Id().serial);
}

std::optional<std::string> KeyIndexes::Refile(KeyIndex& index, Serial serial) {
  Entity* entity = table_.FindSlot(serial)->entity.load(std::memory_order_relaxed);
  if (entity == nullptr || !TypeOf(*entity).IsA(*index.type)) {
    index.Refile(serial, nullptr);
    return std::nullopt;
  }
  Access::State(*entity).edit_mark |= kFiled;
  try {
    const ForbidFollowingRefs forbidden(kWorkingOutKey);
    index.Refile(serial, entity);
    return std::nullopt;
  } catch (...) {
    return Concat("cannot work out the ", index.name, " of ", Printable(entity->TypeName()), " ",
                  entity->Id(), ": ", CurrentExceptionText());
  }
}

std::optional<std::string> KeyIndexes::RefileFrom(std::size_t first, Failure failure_is) {
  std::optional<std::string> first_failure;
  for (const Serial serial : std::span(noted_).subspan(first)) {
    for (const std::shared_ptr<KeyIndex>& index : indexes_) {
      const std::optional<std::string> failure = Refile(*index, serial);
      if (!failure) index->failures.erase(serial);
      if (failure && failure_is == Failure::kLasting) index->failures[serial] = *failure;
      if (!first_failure) first_failure = failure;
    }
  }
  refiled_ = noted_.size();
  return first_failure;
}

std::vector<std::string> KeyIndexes::DescribeDuplicates() const {
  std::vector<std::string> lines;
  for (const std::shared_ptr<KeyIndex>& index : indexes_) {
    if (!index->is_unique) continue;
    const std::vector<Ref<Entity>> duplicates = index->Duplicates();
    if (duplicates.empty()) continue;
    lines.push_back(Concat(duplicates.size(), " objects have the same ", index->name,
                           " as another, though that is to be unique; the first is ",
                           Printable(duplicates.front()->TypeName()), " ",
                           duplicates.front().Id().serial));
  }
  return lines;
}

void KeyIndexes::Check(std::string_view action) {
  if (const auto failure = RefileFrom(0, Failure::kPassing)) throw Error(*failure);
  const auto title_of = [&](ObjectId id) {
    return Concat(Printable(table_.Resolve(id)->TypeName()), " ", id);
  };
  for (const std::shared_ptr<KeyIndex>& index : indexes_) {
    if (const std::optional<KeyIndex::Clash> clash = index->FindClash()) {
      throw Error(Concat(Printable(action), " would give ", title_of(clash->taker), " the same ",
                         index->name, " as ", title_of(clash->holder)));
    }
  }
}

void KeyIndexes::CheckAndClose(std::string_view action) {
  Check(action);
  Close();
}

void KeyIndexes::RefileAndClose() {
  RefileFrom(0, Failure::kLasting);
  Close();
}

void KeyIndexes::Close() {
  for (const std::shared_ptr<KeyIndex>& index : indexes_) index->ForgetChanges();
  noted_.clear();
  refiled_ = 0;
}

}  // namespace shardkeep::detail
