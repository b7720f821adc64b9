// The file `last-start` of a data directory: how a server was last started there. No backup or
// replica has it, and going back does not change it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.h"

namespace shardkeep::detail {

// What a world has outside its directory. Each is empty if it has none.
struct Ties {
  static Ties Of(const Config& config);

  std::string replica;   // Its address.
  std::string exchange;  // The world's name there.
  std::string backups;   // Their folders.

  friend bool operator==(const Ties&, const Ties&) = default;
};

struct LastStart {
  // Nothing if there is no such file, or it is damaged.
  static std::optional<LastStart> Read(const std::string& directory);
  void Write(FileSystem& files, const std::string& into) const;

  std::string directory;  // These two are whole paths.
  std::string config;
  Ties ties;
  std::string from;
  Ties original;  // Those of the world that this was copied from, as far as they are known.

  bool is_copy = false;                // It has not taken the place of the world that it is from.
  bool is_replaced = false;            // Another server has taken over its replica.
  bool may_be_behind_its_log = false;  // It has gone back, and has not asked the exchange since.

  friend bool operator==(const LastStart&, const LastStart&) = default;
};

}  // namespace shardkeep::detail
