#include "players/world_setup.h"

#include <shardkeep/world/imported.h>

#include "base/concat.h"
#include "base/words.h"
#include "engine/transactions.h"
#include "players/account.h"
#include "world/field_editor.h"

namespace shardkeep::detail {
namespace {

struct PortCount {
  std::uint64_t ported = 0;
  std::uint64_t failed = 0;
  std::string first_failure;
};

template <class Imported>
void Port(const Game& game, Shard& shard, std::map<std::string, PortCount>& counts) {
  if (Access::State(game).ports.empty()) return;
  shard.ForEach<Imported>([&](const Imported& object) {
    const auto port = Access::State(game).ports.find(object.RunuoType());
    if (port == Access::State(game).ports.end() || object.Runuo() == nullptr ||
        object.TypeName() != Access::Type<Imported>().name)
      return;
    PortCount& count = counts[port->first];
    const std::uint64_t changes = shard.ChangeCount();
    try {
      port->second(shard, RefTo(object),
                   runuo::Reader(object.Runuo()->subclass_bytes, [&](Serial serial) {
                     // A serial that has been reused since the import must not lead to the
                     // newcomer.
                     const Ref<WorldObject> target = shard.Find<WorldObject>(serial);
                     return target && !target->RunuoType().empty() ? target : nullptr;
                   }));
      ++count.ported;
    } catch (const std::exception& error) {
      if (shard.ChangeCount() != changes) throw;
      if (count.failed++ == 0) count.first_failure = Concat(object.Id().serial, ": ", error.what());
    }
  });
}

// The admin commands see to it that no two accounts have one name, or one character.
void RefuseToRelinkAccount(Ref<Entity> entity, std::string_view field) {
  if (entity.As<Account>() &&
      (field == "name" || field == "character" || field == "other_characters"))
    throw Error(Concat("only an admin command can change an account's ", field));
}

}  // namespace

struct AccountGold {
  // Once the game has declared its own totals.
  static void Conserve(Shard& shard, const std::string& name) {
    const Books& books = BooksOf(shard);
    if (name.empty() || books.Totals().empty()) return;
    if (std::ranges::count(books.Totals(), name, &ConservedTotal::name) == 0) {
      shard.unknown_account_total_ = name;
      return;
    }
    const bool allows_debts = books.AllowsDebts(name);
    // A debt of the account's own is given as it is, so that the books refuse it.
    const auto amount = [allows_debts](const Account& account) {
      return account.gold < 0 && !allows_debts ? account.gold : account.AllGold();
    };
    shard.Conserve<Account>(name, amount, {.debts = allows_debts});
  }
};

std::vector<std::string> DescribeOrphans(const Shard& shard) {
  std::uint64_t orphans = 0;
  shard.ForEach<Item>([&](const Item& item) {
    // As an Entity, the parent is looked up in the table and never fetched itself.
    if (item.Parent().IsSet() && !item.Parent().As<Entity>()) ++orphans;
  });
  if (orphans == 0) return {};
  return {Concat(
      orphans,
      " items have lost their parent; they are kept off-world, and savedump verify lists them")};
}

std::vector<std::string> PrepareWorld(const Game& game, Shard& shard) {
  std::vector<std::string> lines;
  std::map<std::string, PortCount> counts;
  Port<RunuoItem>(game, shard, counts);
  Port<RunuoMobile>(game, shard, counts);
  for (const auto& [type, count] : counts) {
    if (count.ported > 0) lines.push_back(Concat("ported ", count.ported, " of ", type));
    if (count.failed > 0)
      lines.push_back(Concat("left ", count.failed, " of ", type, " unported; the first is ",
                             count.first_failure));
  }
  FieldsOf(shard).hooks.check = RefuseToRelinkAccount;
  if (game.set_up) game.set_up(shard);
  AccountGold::Conserve(shard, game.account_gold);
  return lines;
}

}  // namespace shardkeep::detail
