// What players can do. Each command is a transaction, so a refusal may come at any point.
#include <charconv>

#include "mobiles.h"
#include "sample_game.h"

namespace sample {
namespace {

using shardkeep::Command;
using shardkeep::CommandError;
using shardkeep::Item;
using shardkeep::Mobile;
using shardkeep::Outcome;
using shardkeep::WorldObject;

constexpr std::size_t kMostListed = 40;
constexpr std::size_t kMostHeld = 125;

void Require(bool condition, std::string_view refusal) {
  if (!condition) throw CommandError(std::string(refusal));
}
void Require(Outcome outcome) { Require(outcome == Outcome::kDone, ToString(outcome)); }

bool IsWithin(const Command& c, const WorldObject& object, std::int32_t range) {
  return object.Map() == c.character->Map() &&
         Distance(object.Location(), c.character->Location()) <= range;
}

// "0x40000001:1 Gold x100 at 1000,1000"
std::string Describe(const WorldObject& object) {
  std::string line = ToString(object.Id()) + " " + NameOf(object);
  const auto* const item = shardkeep::As<Item>(&object);
  if (item == nullptr)
    line += shardkeep::As<Monster>(&object) != nullptr ? " (monster)" : " (person)";
  if (item != nullptr && item->IsStackable()) line += " x" + std::to_string(item->Amount());
  if (item != nullptr && item->CanHold(*item)) line += " (container)";
  if (item != nullptr && item->Parent()) return line;
  return line + " at " + std::to_string(object.Location().x) + "," +
         std::to_string(object.Location().y);
}

// Your own, or on the ground beside you. What others hold gets the same answer as what is not
// there.
Ref<Item> ItemInReach(const Command& c, std::size_t index) {
  const Ref<Item> item = c.Object<Item>(index);
  const Ref<WorldObject> root = c.shard.RootOf(item);
  const Ref<Item> on_ground = root.As<Item>();
  Require(item && item->IsVisible() &&
              (root == c.character || (on_ground && !on_ground->Parent().IsSet() &&
                                       on_ground->IsVisible() && IsWithin(c, *root, kReach))),
          "you cannot reach that");
  return item;
}

Ref<Item> ItemToMove(const Command& c) {
  const Ref<Item> item = ItemInReach(c, 0);
  Require(item->IsMovable() && item != c.character->Backpack(), "that cannot be moved");
  return item;
}

// By ID, or by name.
Ref<Mobile> MobileInPlay(const Command& c, std::size_t index, std::int32_t range) {
  Ref<Mobile> mobile =
      shardkeep::ParseObjectId(c.arguments[index]) ? c.Object<Mobile>(index) : nullptr;
  if (!mobile) {
    for (const Ref<WorldObject>& other :
         c.shard.Near(c.character->Map(), c.character->Location(), range)) {
      if (other->Name() == c.arguments[index] && IsInPlay(c.shard, other.As<Mobile>()))
        mobile = other.As<Mobile>();
    }
  }
  Require(IsInPlay(c.shard, mobile) && mobile != c.character && IsWithin(c, *mobile, range),
          "there is nobody like that near enough");
  return mobile;
}

void RequireRoom(Ref<Item> container, Ref<Item> item) {
  Require(container && container->CanHold(*item), ToString(Outcome::kWillNotHold));
  Require(container->Children().size() < kMostHeld, "there is no room for it");
}

// The part of a stack that an optional AMOUNT names.
Ref<Item> Portion(const Command& c, Ref<Item> stack, std::size_t index) {
  if (index >= c.arguments.size()) return stack;
  const std::string_view text = c.arguments[index];
  std::int32_t amount = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), amount).ptr ==
                         text.data() + text.size();
  const Ref<Item> part =
      is_number && amount == stack->Amount() ? stack : c.shard.Split(stack, is_number ? amount : 0);
  Require(part != nullptr, "there is not that much of it");
  return part;
}

std::string ListContents(Command& c, const WorldObject& holder) {
  for (const Ref<Item>& item : holder.Children()) {
    if (item && item->IsVisible() && c.lines.size() < 2 * kMostHeld)
      c.lines.push_back(Describe(*item));
  }
  return Describe(holder);
}

std::string Look(Command& c) {
  if (!c.arguments.empty()) return ListContents(c, *ItemInReach(c, 0));
  const Mobile& self = *c.character;
  std::vector<std::pair<std::int64_t, Ref<WorldObject>>> seen;
  for (const Ref<WorldObject>& object : c.shard.Near(self.Map(), self.Location(), kSight)) {
    const bool hidden = object.As<Item>()
                            ? !object.As<Item>()->IsVisible()
                            : object.As<Player>() && !c.shard.IsOnline(object.As<Mobile>());
    if (!hidden && object != c.character)
      seen.emplace_back(Distance(object->Location(), self.Location()), object);
  }
  std::sort(seen.begin(), seen.end());
  for (const auto& [distance, object] : std::span(seen).first(std::min(seen.size(), kMostListed)))
    c.lines.push_back(Describe(*object));
  return "you are " + Describe(self) + " on map " + std::to_string(self.Map()) + " with " +
         std::to_string(self.GetStats().hits) + " hits";
}

std::string Inventory(Command& c) {
  ListContents(c, *c.character);
  for (std::string& line : c.lines) line += " (worn)";
  if (c.character->Backpack()) ListContents(c, *c.character->Backpack());
  return "";
}

std::string Walk(Command& c) {
  constexpr std::array<std::string_view, 9> kShort = {"nw", "n",  "ne", "w", "",
                                                      "e",  "sw", "s",  "se"};
  constexpr std::array<std::string_view, 9> kLong = {
      "northwest", "north", "northeast", "west", "", "east", "southwest", "south", "southeast"};
  int index = 0;
  for (const std::string_view& name : kShort) {
    if (c.arguments[0] == name || c.arguments[0] == kLong.at(static_cast<std::size_t>(index)))
      break;
    ++index;
  }
  Require(index < 9, "walk n, ne, e, se, s, sw, w or nw");
  const shardkeep::Point3D to = Offset(c.character->Location(), index % 3 - 1, index / 3 - 1);
  c.shard.MoveTo(c.character, c.character->Map(), to);
  Notify(c.character, {shardkeep::QuestEvent::kArrived, "", 1, c.character->Map(), to});
  return "you are at " + std::to_string(to.x) + "," + std::to_string(to.y);
}

std::string Get(Command& c) {
  const Ref<Item> item = ItemToMove(c);
  RequireRoom(c.character->Backpack(), item);
  const bool is_new = c.shard.RootOf(item) != c.character;
  const Ref<Item> taken = Portion(c, item, 1);
  if (is_new)
    Notify(c.character,
           {shardkeep::QuestEvent::kFetched, taken->TypeName(), taken->Amount(), 0, {}});
  const Ref<Item> stowed = Stow(c.shard, taken, c.character);
  return stowed ? "you have " + Describe(*stowed) : "you have it";
}

std::string Drop(Command& c) {
  const Ref<Item> item = Portion(c, ItemToMove(c), 1);
  c.shard.MoveTo(item, c.character->Map(), c.character->Location());
  if (item.As<Goods>() || item.As<Bag>()) item.Edit()->StartTimer(kDecay, std::chrono::minutes(2));
  return "you drop " + Describe(*item);
}

std::string Put(Command& c) {
  const Ref<Item> whole = ItemToMove(c);
  const Ref<Item> container = ItemInReach(c, 1);
  RequireRoom(container, whole);
  const Ref<Item> item = Portion(c, whole, 2);
  Require(c.shard.PutIn(item, container));
  item.Edit()->StopTimer(kDecay);
  return "you put " + Describe(*item) + " in " + NameOf(*container);
}

std::string Equip(Command& c) {
  const Ref<Item> item = ItemToMove(c);
  Require(c.shard.Equip(item, c.character));
  item.Edit()->StopTimer(kDecay);
  return "you wear " + Describe(*item);
}

std::string Give(Command& c) {
  const Ref<Item> whole = ItemToMove(c);
  const Ref<Mobile> other = MobileInPlay(c, 1, kSight);
  RequireRoom(other->Backpack(), whole);
  const Ref<Item> gift = Portion(c, whole, 2);
  const std::string what = Describe(*gift);
  c.shard.Tell(other, NameOf(*c.character) + " gives you " + what);
  Stow(c.shard, gift, other);
  return "you give " + NameOf(*other) + " " + what;
}

std::string Split(Command& c) {
  const Ref<Item> stack = ItemToMove(c);
  RequireRoom(stack->Parent().As<Item>(), stack);
  return "you have " + Describe(*Portion(c, stack, 1));
}

std::string Merge(Command& c) {
  const Ref<Item> into = ItemInReach(c, 1);
  Require(c.shard.Merge(ItemToMove(c), into));
  return "that makes " + Describe(*into);
}

std::string Attack(Command& c) {
  const Ref<Mobile> victim = MobileInPlay(c, 0, kReach);
  const std::string name = NameOf(*victim);
  return (Strike(c.shard, c.character, victim) ? "you kill " : "you hit ") + name;
}

std::string Say(Command& c) {
  for (const Ref<WorldObject>& other :
       c.shard.Near(c.character->Map(), c.character->Location(), kSight)) {
    if (other != c.character)
      c.shard.Tell(other.As<Mobile>(), NameOf(*c.character) + " says: " + std::string(c.text));
  }
  return "";
}

std::string Quests(Command& c) {
  const Ref<Player> player = c.character.As<Player>();
  if (!player) return "you have no quests";
  for (const shardkeep::Questline& line : player->quests.questlines) {
    c.lines.push_back(line.title + ": " + std::to_string(line.Percent()) + "%");
    for (const auto& quest : line.quests) {
      if (!quest) continue;
      for (const auto& step : quest->Steps())
        c.lines.push_back("  " + quest->Title() + ": " + (step ? step->Describe() : "unknown"));
    }
  }
  return std::to_string(player->quests.Percent()) + "% done";
}

// An account's gold is not in the world's total, so it is minted as it comes out.
std::string Withdraw(Command& c) {
  const std::int64_t balance =
      c.shard.AccountOf(c.character).value_or(shardkeep::AccountInfo()).gold;
  if (c.arguments.empty()) return "your account has " + std::to_string(balance) + " gold";
  const int amount = c.Number(0, 1, 60'000);
  Require(amount <= balance, "your account has only " + std::to_string(balance) + " gold");
  const Ref<Item> gold = c.shard.Create<Gold>();
  RequireRoom(c.character->Backpack(), gold);
  gold.Edit()->SetAmount(amount);
  c.shard.SetAccountGold(c.character, balance - amount);
  Stow(c.shard, gold, c.character);
  return "you withdraw " + std::to_string(amount) + " gold";
}

std::string Travel(Command& c) {
  c.shard.Transfer(c.character, c.text);
  return "you set out for " + std::string(c.text);
}

}  // namespace

void AddCommands(shardkeep::Game& game) {
  game.AddCommand("look", "[CONTAINER]", Look);
  game.AddCommand("inventory", "", Inventory);
  game.AddCommand("walk", "DIRECTION", Walk);
  game.AddCommand("get", "ITEM [AMOUNT]", Get);
  game.AddCommand("drop", "ITEM [AMOUNT]", Drop);
  game.AddCommand("put", "ITEM CONTAINER [AMOUNT]", Put);
  game.AddCommand("equip", "ITEM", Equip);
  game.AddCommand("give", "ITEM PLAYER [AMOUNT]", Give);
  game.AddCommand("split", "STACK AMOUNT", Split);
  game.AddCommand("merge", "STACK INTO", Merge);
  game.AddCommand("attack", "MOBILE", Attack);
  game.AddCommand("say", "TEXT...", Say);
  game.AddCommand("quests", "", Quests);
  game.AddCommand("withdraw", "[AMOUNT]", Withdraw);
  game.AddCommand("travel", "WORLD", Travel);
}

}  // namespace sample
