// What a host asks of whoever keeps its players. The stock server answers; for a game's own server
// these defaults do, since that has only the hooks of HostOptions. All run on the game thread.
#pragma once

#include <set>

#include "config/config.h"
#include "host/status.h"

namespace shardkeep::detail {

class SnapshotView;

class Players {
 public:
  Players() = default;
  Players(const Players&) = delete;
  Players& operator=(const Players&) = delete;
  virtual ~Players() = default;

  // Changes each config that is read, or throws to refuse it.
  virtual void AdjustConfig(Config& /*config*/) {}

  [[nodiscard]] virtual std::optional<PlayerCounts> Count() const { return std::nullopt; }

  // --- Admin commands. ---

  virtual void BeforeSet(Ref<Entity> /*entity*/, std::string_view /*field*/) {}  // It may refuse.

  // Disconnects whoever plays those characters or accounts. A logout is not part of the command's
  // transaction: it must stand if that fails, and must not share its leave to change totals. So if
  // there is anyone, this throws DoFirst, and the command runs again once they have gone.
  virtual void Dismiss(const std::vector<Ref<Entity>>& /*entities*/,
                       const std::string& /*reason*/) {}

  // As RevertHooks::reclaim.
  virtual std::string Reclaim(Ref<Entity> /*section*/, ObjectId /*deleted*/,
                              Ref<Entity> /*revived*/) {
    return "";
  }

  // What no admin command may add to, such as a character that two accounts have; a line each.
  [[nodiscard]] virtual std::set<std::string> Conflicts() const { return {}; }

  // That of the section of an account of that name, which links to its characters. Nothing if
  // accounts are not known.
  [[nodiscard]] virtual std::optional<std::string> PathOfAccount(std::string_view /*name*/) const {
    return std::nullopt;
  }

  // The accounts and their characters. Nothing if that is not known.
  [[nodiscard]] virtual std::optional<std::set<ObjectId>> Belongings() const {
    return std::nullopt;
  }

  // --- Starting and stopping. ---

  // Before the first snapshot of a start that has gone back, with the newest one that it leaves.
  [[nodiscard]] virtual bool KeepsAccountChanges() const { return false; }
  virtual void KeepAccountChanges(const SnapshotView& /*left*/) {}

  virtual void DismissAll() {}      // Before the game's own shutdown hook.
  virtual void FinishCommands() {}  // After it. Waits for those that are half done.

  // --- Deploys. ---

  // Whether all of the game's players are here, so that it needs no hook of its own.
  [[nodiscard]] virtual bool CanBeHandedOver() const { return false; }

  // Both are about work that cannot go along. The second names some that has been begun.
  virtual void PutOffWork(bool /*is_put_off*/) {}
  [[nodiscard]] virtual std::string UnfinishedWork() const { return ""; }

  virtual void LogOutThoseWhoLeft() {}  // Before the last commit.

  // As the hooks of HostOptions. The last runs after the set-up.
  [[nodiscard]] virtual std::vector<HandedOver> HandOver() const { return {}; }
  virtual void TakeOver(const std::vector<HandedOver>& /*parts*/) {}
  virtual void ResumePlay() {}
};

}  // namespace shardkeep::detail
