// The stock server with one command, which moves a conserved amount between two vaults.
#include <shardkeep/server/game.h>

namespace {

struct Vault : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Vault, "Vault");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(balance);
  }
  std::int64_t balance = 1'000'000;
};

std::string Pay(shardkeep::Command& command) {
  const shardkeep::Ref<Vault> from = command.Object<Vault>(0);
  const shardkeep::Ref<Vault> to = command.Object<Vault>(1);
  const int amount = command.Number(2, 1, 1000);
  if (from->balance < amount) throw shardkeep::CommandError("too little");
  from.Edit()->balance -= amount;
  to.Edit()->balance += amount;
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.set_up = [](shardkeep::Shard& shard) {
    shard.Conserve<Vault>("money", [](const Vault& vault) { return vault.balance; });
  };
  game.generate = [](shardkeep::Shard& shard, const shardkeep::GenerateOptions& options) {
    for (std::uint32_t i = 0; i < options.items; ++i) shard.Create<Vault>();
  };
  game.create_character = [](shardkeep::Shard& shard, const std::string& /*account*/) {
    return shardkeep::Ref<shardkeep::Mobile>(shard.Create<shardkeep::Mobile>());
  };
  game.AddCommand("pay", "FROM TO AMOUNT", Pay);
  return shardkeep::Main(argc, argv, game);
}
