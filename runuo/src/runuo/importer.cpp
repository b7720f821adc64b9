#include "runuo/importer.h"

#include <shardkeep/world/imported.h>

#include "base/concat.h"
#include "base/serial_set.h"
#include "runuo/saves_folder.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

void Importer::FillPlaced(WorldObject& object, runuo::Placed& record,
                          const std::string& type_name) {
  object.rare_.values.SetRunuoType(type_name);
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
  item.rare_.values.SetRunuoFields(std::move(record.fields));
  if (record.parent == Serial{}) return;
  if (const Ref<WorldObject> parent = world_.Find<WorldObject>(record.parent)) {
    parents_.emplace(item.Id().serial, parent);
    return;
  }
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
  std::vector<Serial> path;
  world_.ForEach<Item>([&](const Item& start) {
    path.clear();
    auto link = parents_.find(start.Id().serial);
    while (link != parents_.end() && visited.Insert(link->first)) {
      path.push_back(link->first);
      link = parents_.find(link->second.Id().serial);
    }
    if (link == parents_.end() || std::ranges::find(path, link->first) == path.end()) return;
    mends_.push_back(Concat(link->first, " is kept off-world: it was inside itself, by way of ",
                            link->second.Id().serial));
    world_.Find<Item>(link->first).Edit()->map_ = kOffWorld;
    parents_.erase(link);
  });
}

void Importer::LinkToParent(const Item& child) {
  const Ref<WorldObject> parent = parents_.extract(child.Id().serial).mapped();
  const Editor<Item> item(child);
  const WorldTime last_moved = item->last_moved_;
  if (const Ref<Mobile> wearer = parent.As<Mobile>(); wearer && !wearer->Backpack()) {
    world_.Wear(*item, *wearer.Edit());
  } else {
    world_.Link(*item, *parent.Edit());
  }
  item->last_moved_ = last_moved;
}

// In the order that each parent lists them. Where a parent and a child disagree, the child is
// believed.
void Importer::LinkChildren() {
  for (const auto& [parent, serials] : listed_children_) {
    for (const Serial serial : serials) {
      const Ref<Item> child = world_.Find<Item>(serial);
      if (const auto link = parents_.find(serial);
          link != parents_.end() && link->second == parent) {
        LinkToParent(*child);
        continue;
      }
      const char* cause = "there is no such item";
      if (child)
        cause =
            child->Parent() == parent ? "it was listed twice" : "it has another parent, or none";
      mends_.push_back(Concat(parent.Id().serial, " no longer lists ", serial, ": ", cause));
    }
  }
  world_.ForEach<Item>([&](const Item& item) {
    if (!parents_.contains(item.Id().serial)) return;
    LinkToParent(item);
    mends_.push_back(Concat(item.Parent().Id().serial, " now lists ", item.Id().serial,
                            ", which has it as its parent"));
  });
}

void Importer::WakeIfLoggedOut(Ref<Mobile> character) {
  if (character->Runuo() == nullptr || !saved::IsARealMap(character->Runuo()->logout_map)) return;
  const MapId map = std::exchange(character.Edit()->runuo_->logout_map, kOffWorld);
  if (!saved::IsARealMap(character->Map()))
    world_.MoveTo(character, map, character->Runuo()->logout_location);
}

std::vector<std::string> Importer::Import(const runuo::SavesFolder& saves, ProgressBar bar) {
  Progress progress(saves.mobiles.entries.size() + saves.items.entries.size(), bar);
  for (const auto& entry : saves.mobiles.entries) world_.CreateAt<RunuoMobile>(entry.serial);
  for (const auto& entry : saves.items.entries) world_.CreateAt<RunuoItem>(entry.serial);
  const runuo::Resolver resolve = [&](Serial serial) { return world_.Find(serial); };
  for (const auto& entry : saves.mobiles.entries) {
    runuo::MobileRecord record = saves.ReadMobile(entry, resolve);
    const Editor<Mobile> mobile = world_.Find<Mobile>(entry.serial).Edit();
    FillPlaced(*mobile, record, saves.mobiles.TypeOf(entry));
    FillMobile(*mobile, record);
    progress.Add(1);
  }
  for (const auto& entry : saves.items.entries) {
    runuo::ItemRecord record = saves.ReadItem(entry, resolve);
    const Editor<Item> item = world_.Find<Item>(entry.serial).Edit();
    FillPlaced(*item, record, saves.items.TypeOf(entry));
    FillItem(*item, record);
    progress.Add(1);
  }
  BreakCycles();
  LinkChildren();
  // They were made off-world, so the index has none of them yet.
  world_.ForEach<WorldObject>([&](const WorldObject& object) { world_.OnAttached(object); });
  for (const auto& entry : saves.guilds.entries) {
    world_.SectionAt<RunuoGuild>(Concat("runuo/guilds/", ToNumber(entry.serial))).Edit()->guild =
        saves.ReadGuild(entry, resolve);
  }
  return std::move(mends_);
}

}  // namespace shardkeep::detail
