#pragma once

#include "deploy/dialogue.h"
#include "engine/succession.h"

namespace shardkeep::detail {

// The new build's side of the dialogue. The game thread's.
class NewBuild final : public Predecessor {
 public:
  // Null unless this process has been started by a deploy. It waits for the offer.
  static std::unique_ptr<NewBuild> IfDeployed();
  explicit NewBuild(int channel_end);

  // What holds for one start only comes from `admin deploy`, and not from the command line.
  [[nodiscard]] HostOptions WithFlagsOfDeploy(HostOptions options) const;

  // After the set-up. When it returns, the store and the sockets are this process's.
  void AwaitTurn();

  void TellServing(const std::vector<std::string>& notes);
  void TellFailure(const std::string& cause);

  // Whether the old build has stopped writing to the replica.
  [[nodiscard]] bool IsReplicaFree();

  Offer offer;
  Bequest bequest;                    // Once the world is open.
  std::shared_ptr<const void> spent;  // It takes long to free.

 private:
  void OnLoaded(std::uint64_t objects) override;
  std::optional<std::string> AwaitLegacy(SnapshotNumber followed, bool is_level) override;
  void Keep(std::shared_ptr<const void> large) override { spent = std::move(large); }

  void Watch(Word word);
  void Say(Word word, std::string text = "");
  Channel::Message Expect(Word word, std::optional<Channel::Message> message);

  std::optional<SnapshotNumber> told_;  // As the latest that it has caught up with.
  bool has_turn_ = false;               // The channel's thread's.
  Channel channel_;
};

}  // namespace shardkeep::detail
