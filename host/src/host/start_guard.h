// Refuses a start that is most likely not what was meant, by comparing it with the last one. Each
// refusal is a UsageError, so that a supervisor does not try again, and names the flag that accepts
// it.
//
// A *copy* is a standby, a backup, a salvage, or a directory whose original is still where it was
// last served. It may be tried out, but shares no ties with its original unless it takes over.
#pragma once

#include "host/last_start.h"

namespace shardkeep::detail {

class StartGuard {
 public:
  enum class Purpose : std::uint8_t { kPlay, kMaintenance, kOffline };

  // Before anything is changed. `options` must outlive it.
  StartGuard(const Config& config, const HostOptions& options, Purpose purpose);

  // After the load. `name` is the one that the world last had in an exchange, if any.
  void CheckExchange(const std::string& name);

  // Whether a copy that is no standby takes its world's place.
  [[nodiscard]] bool RestoresCopy() const { return restores_copy_; }

  // Whether the world may be older than what it has told the exchange.
  [[nodiscard]] bool MayBeBehindItsLog() const { return may_be_behind_; }

  // What the next start is to know of this one.
  [[nodiscard]] const LastStart& Record() const { return record_; }

 private:
  void RefuseReplaced() const;
  void RefuseTakingPlace(const std::string& what) const;
  void RefuseDroppedTies() const;
  void RefuseRepeatedFrom() const;
  [[noreturn]] void RefuseDropped(const std::vector<std::string>& ties,
                                  const std::string& flags) const;

  const HostOptions& options_;
  std::string directory_;
  Purpose purpose_;
  Ties ties_;
  bool takes_over_;
  std::optional<LastStart> last_;
  bool is_copy_ = false;
  bool restores_copy_ = false;
  bool may_be_behind_ = false;
  LastStart record_;
};

}  // namespace shardkeep::detail
