// Whatever a PATH names, as one snapshot.
#pragma once

#include "options.h"
#include "reader/open_snapshot.h"
#include "saves/runuo_snapshot.h"
#include "saves/save_cache.h"
#include "store/parcel.h"
#include "store/store_reader.h"
#include "world/identity.h"

namespace shardkeep::savedump {

using detail::Identity;

enum class SaveKind : std::uint8_t { kDirectory, kBaseFile, kValue, kParcel, kRunuo };
SaveKind KindOfSave(const std::string& path);
std::string_view ToText(SaveKind kind);

// The serial under which a ToBytes file's one value appears.
inline constexpr Serial kValueSerial = FirstSerial(EntityKind::kSection);

// How an admin command for the data directory at `path` begins, wherever it is run.
std::string AdminCommandFor(const std::string& path);

// A data directory or a base file, whose reading ends when `context` runs out of time.
detail::StoreReader OpenStore(const std::string& path, const Context& context);

struct Save {
  // With `faults` set, what is wrong with a RunUO save is listed there. Otherwise damage to its
  // index is thrown, and records that do not decode are noted.
  Save(const Options& options, Context& its_context, RunuoDepth depth = RunuoDepth::kFields,
       std::vector<std::string>* faults = nullptr);

  [[nodiscard]] const detail::Layouts& Layouts() const { return view.Schema(); }
  [[nodiscard]] std::uint64_t ObjectCount() const;

  [[nodiscard]] std::uint64_t UndecodedCount() const;
  [[nodiscard]] std::string Title() const;  // For a message: "snapshot 437", or else its path.

  // For looking records up. Where saves are kept between commands, it is in memory.
  [[nodiscard]] const detail::Snapshot& Records() const;
  [[nodiscard]] std::optional<Identity> Identify(ObjectId id) const;
  [[nodiscard]] std::shared_ptr<const SpotIndex> Spots() const;
  [[nodiscard]] SaveCache* Cache() const { return cache_key.empty() ? nullptr : context.Cache(); }

  // An ID as it was typed, or that of the character that it names, living or else deleted.
  [[nodiscard]] ObjectId IdOf(const std::string& typed) const;
  [[nodiscard]] ObjectId WholeIdOf(
      const std::string& typed) const;  // A bare serial must be in use.

  // Takes the same. Throws, naming the snapshot, if there is no such object.
  [[nodiscard]] detail::Record Require(const std::string& serial_text) const;

  Context& context;
  std::string path;
  SaveKind kind;
  std::optional<detail::StoreReader> store;  // For a directory or a base file.
  std::shared_ptr<const RunuoSave> runuo;
  std::optional<detail::Parcel> parcel;
  bool is_abandoned = false;  // See timelines.h.
  std::string cache_key;      // Empty if what was opened cannot be kept.
  SaveReader reader;

  // The reader's own parts, for passes on all cores and for what needs a record's bytes.
  detail::OpenSnapshot& opened = *detail::Access::State(reader);
  const detail::SnapshotView& view = opened.view;

 private:
  detail::SnapshotView Open(const Options& options, RunuoDepth depth,
                            std::vector<std::string>* faults);
  detail::SnapshotView OpenSnapshotOfStore(const std::string& selector);
  detail::SnapshotView OpenRunuo(const Options& options, RunuoDepth depth,
                                 std::vector<std::string>* faults);
  detail::SnapshotView KeptOrOpened(const std::function<OpenedSave()>& open);

  mutable bool has_asked_cache_ = false;
};

}  // namespace shardkeep::savedump
