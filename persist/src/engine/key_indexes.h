// Keeps a world's indexes right, from the touched objects alone. The game thread's.
//
// Edit() says that an object is about to change, and not when it has. So its serial is only noted,
// and is *refiled* before the next query. Its mark then gets kFiled, so that a further Edit() notes
// it again. When the outermost transaction or the tick ends, all that were noted are refiled once
// more, since a pointer that was taken from an Editor can change an object with no further Edit().
#pragma once

#include <shardkeep/persist/detail/keyed_objects.h>

#include "engine/entity_table.h"

namespace shardkeep::detail {

// Ready for a query. Throws unless exactly one has that name.
const KeyIndex& IndexNamed(Database& world, std::string_view name);

class KeyIndexes {
 public:
  explicit KeyIndexes(EntityTable& table) : table_(table) {}
  KeyIndexes(const KeyIndexes&) = delete;
  KeyIndexes& operator=(const KeyIndexes&) = delete;
  ~KeyIndexes();

  // Only with no transaction open. Rebuild is for after a load. Each throws if a key does.
  void Add(std::shared_ptr<KeyIndex> index);
  void Rebuild();

  [[nodiscard]] const std::vector<std::shared_ptr<KeyIndex>>& All() const { return indexes_; }

  // For an object that is about to change, has been created or deleted, or has been put back.
  void Note(const Entity& entity) {
    if (!indexes_.empty()) NoteIfIndexed(entity);
  }

  // Inside a transaction, an object whose key fails may be half changed, and if it is not, the
  // transaction is undone. Outside one, nothing mends it, so queries throw until the game does.
  enum class Failure : bool { kPassing, kLasting };

  // For a query.
  void RefileNoted(Failure failure_is) { RefileFrom(refiled_, failure_is); }

  // After that. A line for each unique index that has any.
  [[nodiscard]] std::vector<std::string> DescribeDuplicates() const;

  // For the outermost transaction. Throws if `action` has made a duplicate key, or if a key cannot
  // be worked out. After that it must be undone.
  void Commit(std::string_view action) {
    if (!noted_.empty()) CheckAndClose(action);
  }
  void Check(std::string_view action);  // The same, with the transaction left open.

  // For changes outside any transaction, which nothing can refuse.
  void Settle() {
    if (!noted_.empty()) RefileAndClose();
  }

 private:
  void NoteIfIndexed(const Entity& entity);
  void Fill(KeyIndex& index);

  // Each returns the first failure of a game's function, if any.
  std::optional<std::string> Refile(KeyIndex& index, Serial serial);
  std::optional<std::string> RefileFrom(std::size_t first, Failure failure_is);

  void CheckAndClose(std::string_view action);
  void RefileAndClose();
  void Close();

  EntityTable& table_;
  std::vector<std::shared_ptr<KeyIndex>> indexes_;
  std::vector<Serial> noted_;  // Since the last closing. One may come twice.
  std::size_t refiled_ = 0;    // That many of them need nothing before a query.
};

}  // namespace shardkeep::detail
