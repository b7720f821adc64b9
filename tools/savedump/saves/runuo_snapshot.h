#pragma once

#include "runuo/undecodable.h"
#include "store/snapshot_view.h"

namespace shardkeep::savedump {

enum class RunuoDepth : std::uint8_t {
  kIndex,   // Types and sizes, which even an unknown fork's save gives. Each has one field,
            // "record".
  kFields,  // The base fields, under the names that an import gives them.
};

// A RunUO save that has been read, as far as `depth` asks.
struct RunuoSave : runuo::SavesFolder {
  RunuoSave(const std::string& path, runuo::ForkLayout layout, RunuoDepth depth);

  std::optional<runuo::Undecodable> undecodable;  // For kFields.
};

// It as a snapshot, with its links unmended. Each object's type is its .NET class. One that does
// not decode is there as kIndex has it.
detail::SnapshotView SnapshotOfRunuoSave(const RunuoSave& save);

}  // namespace shardkeep::savedump
