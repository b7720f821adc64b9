#pragma once

#include <shardkeep/world/world.h>

#include <unordered_map>

#include "base/progress.h"

namespace shardkeep::runuo {
class SavesFolder;
struct ItemRecord;
struct MobileRecord;
struct Placed;
}  // namespace shardkeep::runuo

namespace shardkeep::detail {

// Turns a RunUO save into a world. Such a save may hold links that disagree, or that the World's
// own moves would refuse. So it first notes what each record claims, settles that, and only then
// has the World make the links.
class Importer {
 public:
  explicit Importer(World& world) : world_(world) {}

  // Into an empty world. Throws DamageError at the first record that cannot be read. Returns a line
  // for each link that had to be mended.
  std::vector<std::string> Import(const runuo::SavesFolder& saves,
                                  ProgressBar bar = ProgressBar::kNone);

  // RunUO takes a character off the map while its player is away. This puts one that was imported
  // so back where it logged out, once.
  void WakeIfLoggedOut(Ref<Mobile> character);

 private:
  void FillPlaced(WorldObject& object, runuo::Placed& record, const std::string& type_name);
  void FillItem(Item& item, runuo::ItemRecord& record);
  static void FillMobile(Mobile& mobile, runuo::MobileRecord& record);
  void BreakCycles();
  void LinkChildren();
  void LinkToParent(const Item& child);

  World& world_;
  std::unordered_map<Serial, Ref<WorldObject>> parents_;  // Of the items that are not linked yet.
  std::vector<std::pair<Ref<WorldObject>, std::vector<Serial>>> listed_children_;
  std::vector<std::string> mends_;
};

}  // namespace shardkeep::detail
