#include "importer.h"

#include <shardkeep/world/imported.h>

#include "saves_folder.h"
#include "base/serial_set.h"
#include "base/concat.h"

namespace shardkeep::detail {

void Importer::CutLoose(Item& item) {
  item.parent_ = nullptr;
  item.children_.clear();
  item.map_ = kOffWorld;
}

void Importer::Adopt(Ref<Item> item, Ref<WorldObject> parent) {
  world_.Link(*item.Edit(), *parent.Edit());
}

void Importer::FillPlaced(WorldObject& object, runuo::Placed& record,
                          const std::string& type_name) {
  object.runuo_type_ = type_name;
  object.SetName(std::move(record.name));
  object.location_ = record.location;
  object.map_ = record.map;
  object.hue_ = record.hue;
  if (!record.children.empty())
    listed_children_.emplace_back(RefTo(object), std::move(record.children));
}

void Importer::FillItem(Item& item, runuo::ItemRecord& record) {
  item.graphic_ = record.graphic;
  item.amount_ = record.amount;
  item.layer_ = record.layer;
  item.visible_ = (record.fields.state_bits & 1) != 0;
  item.movable_ = (record.fields.state_bits & 2) != 0;
  item.stackable_ = (record.fields.state_bits & 8) != 0;
  item.last_moved_ = world_.Now() - std::chrono::minutes(record.minutes_since_moved);
  item.runuo_ = std::move(record.fields);
  item.parent_ = world_.Find<WorldObject>(record.parent);
  if (record.parent == Serial{} || item.parent_) return;
  item.map_ = kOffWorld;
  mends_.push_back(
      Concat(item.Id().serial, " is kept off-world: its parent ", record.parent, " has no record"));
}

void Importer::FillMobile(Mobile& mobile, runuo::MobileRecord& record) {
  mobile.body_ = record.body;
  mobile.stats_ = std::apply([](auto... stats) { return Stats{stats...}; }, record.stats);
  for (const auto& [value, cap] : record.skills) mobile.skills_.push_back({value, cap});
  mobile.created_ = std::chrono::floor<std::chrono::milliseconds>(record.created);
  mobile.runuo_ = std::move(record.fields);
}

// Each item is walked once: a walk stops at one that an earlier walk has cleared.
void Importer::BreakCycles() {
  SerialSet visited;
  std::vector<const Item*> path;
  world_.ForEach<Item>([&](const Item& start) {
    path.clear();
    const Item* item = &start;
    for (; item != nullptr && visited.Insert(item->Id().serial);
         item = As<Item>(item->Parent().Get()))
      path.push_back(item);
    if (std::find(path.begin(), path.end(), item) == path.end()) return;
    mends_.push_back(Concat(item->Id().serial,
                            " is kept off-world: it was inside itself, by way of ",
                            item->Parent().Id().serial));
    CutLoose(*Edit(*item));
  });
}

// Where a parent and a child disagree, the child is believed.
void Importer::MendChildren() {
  SerialSet linked;
  const auto link = [&](const Item& child) {
    child.Parent().Edit()->children_.push_back(RefTo(child));
    const Ref<Mobile> wearer = child.Parent().As<Mobile>();
    if (wearer && child.Layer() == kBackpackLayer && !wearer->Backpack())
      wearer.Edit()->backpack_ = RefTo(child);
  };
  for (const auto& [parent, serials] : listed_children_) {
    for (const Serial serial : serials) {
      const Ref<Item> child = world_.Find<Item>(serial);
      if (child && child->Parent() == parent && linked.Insert(serial)) {
        link(*child);
        continue;
      }
      const char* const cause = child && child->Parent() == parent
                                    ? "it was listed twice"
                                    : "it has another parent, or none";
      mends_.push_back(Concat(parent.Id().serial, " no longer lists ", serial, ": ",
                              child ? cause : "there is no such item"));
    }
  }
  world_.ForEach<Item>([&](const Item& item) {
    if (!item.Parent() || linked.Contains(item.Id().serial)) return;
    link(item);
    mends_.push_back(Concat(item.Parent().Id().serial, " now lists ", item.Id().serial,
                            ", which has it as its parent"));
  });
}

std::vector<std::string> Importer::Import(const runuo::SavesFolder& saves) {
  for (const auto& entry : saves.mobiles.entries) world_.CreateAt<RunuoMobile>(entry.serial);
  for (const auto& entry : saves.items.entries) world_.CreateAt<RunuoItem>(entry.serial);
  const runuo::Resolver resolve = [&](Serial serial) { return world_.Find(serial); };
  for (const auto& entry : saves.mobiles.entries) {
    runuo::MobileRecord record = saves.ReadMobile(entry, resolve);
    const Editor<Mobile> mobile = world_.Find<Mobile>(entry.serial).Edit();
    FillPlaced(*mobile, record, saves.mobiles.TypeOf(entry));
    FillMobile(*mobile, record);
  }
  for (const auto& entry : saves.items.entries) {
    runuo::ItemRecord record = saves.ReadItem(entry, resolve);
    const Editor<Item> item = world_.Find<Item>(entry.serial).Edit();
    FillPlaced(*item, record, saves.items.TypeOf(entry));
    FillItem(*item, record);
  }
  BreakCycles();
  MendChildren();
  // They were made off-world, so the index has none of them yet.
  world_.ForEach<WorldObject>([&](const WorldObject& object) { world_.OnAttached(object); });
  for (const auto& entry : saves.guilds.entries) {
    world_.SectionAt<RunuoGuild>(Concat("runuo/guilds/", ToNumber(entry.serial))).Edit()->guild =
        saves.ReadGuild(entry, resolve);
  }
  return std::move(mends_);
}

}  // namespace shardkeep::detail
