// Reading a save from another program, even beside its running server. Nothing here takes a lock or
// changes a file. Link shardkeep::reader, and see docs/reading-saves.md.
#pragma once

#include <shardkeep/persist/saved_object.h>
#include <shardkeep/persist/time.h>

#include <functional>
#include <optional>

namespace shardkeep {

namespace detail {
struct Access;
class OpenSnapshot;
}  // namespace detail

struct ReadOptions {
  // A number, a name, or a time such as "10m ago". The newest snapshot if empty.
  std::string at{};
  bool show_secrets = false;
};

// One snapshot. It holds its files open, so it stays readable while the server goes on and prunes
// them. One thread at a time may use it. Any call throws DamageError if it meets damage.
class SaveReader {
 public:
  // `path` is a data directory, a backup or a base file.
  explicit SaveReader(const std::string& path, const ReadOptions& options = {});

  [[nodiscard]] SnapshotNumber Snapshot() const;
  [[nodiscard]] WallTime SavedAt() const;
  [[nodiscard]] std::uint64_t Count(EntityKind kind) const;

  // With a generation of 0, whatever has that serial.
  [[nodiscard]] std::optional<SavedObject> Find(ObjectId id) const;
  [[nodiscard]] std::optional<SavedObject> Find(Serial serial) const { return Find({serial, 0}); }

  // In order of serial: every object, or those of a type and its subclasses.
  using Visit = std::function<void(const SavedObject&)>;
  void ForEach(const Visit& visit) const;
  void ForEach(std::string_view type_name, const Visit& visit) const;

 private:
  friend struct detail::Access;
  friend class detail::OpenSnapshot;
  explicit SaveReader(std::shared_ptr<detail::OpenSnapshot> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::OpenSnapshot> state_;
};

struct FeedOptions {
  // The position of the last batch that was dealt with. If empty, the first batch has every object.
  std::string resume{};
  bool show_secrets = false;
};

// The store no longer has the snapshot that a feed is to go on from. Start afresh, with no
// position.
class FellBehindError : public Error {
 public:
  using Error::Error;
};

// A world's changes, in batches that each lead to one snapshot. Whoever applies them to a table by
// serial has the objects of that snapshot. It keeps a serialized copy of the world in memory.
class SaveFeed {
 public:
  struct Batch {
    SnapshotNumber snapshot{};
    WallTime saved_at;
    std::string position;  // Store it in one transaction with the batch's changes.
  };

  // Gets what has that serial now, or null if its object has been deleted.
  using Visit = std::function<void(Serial, const SavedObject*)>;

  explicit SaveFeed(const std::string& directory, const FeedOptions& options = {});
  SaveFeed(const SaveFeed&) = delete;
  SaveFeed& operator=(const SaveFeed&) = delete;
  ~SaveFeed();

  // Visits the next batch's changes, in order of serial. If there is none yet, it returns nothing
  // at once. If it throws, the next call gives the whole batch again.
  std::optional<Batch> Next(const Visit& visit);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shardkeep
