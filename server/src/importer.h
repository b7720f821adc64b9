#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::runuo {
class SavesFolder;
struct ItemRecord;
struct MobileRecord;
struct Placed;
}  // namespace shardkeep::runuo

namespace shardkeep::detail {

// Brings objects into a world from outside it. It sets their links directly, since the World's own
// moves would reorder them, or refuse what a real save holds.
class Importer {
 public:
  explicit Importer(World& world) : world_(world) {}

  // Into an empty world. Throws DamageError at the first record that cannot be read. Returns a line
  // for each link that had to be mended.
  std::vector<std::string> Import(const runuo::SavesFolder& saves);

  // Makes an item that is in no index empty, parentless and off-world.
  static void CutLoose(Item& item);

  // Adds a loose item to `parent`, even one that would refuse it.
  void Adopt(Ref<Item> item, Ref<WorldObject> parent);

 private:
  void FillPlaced(WorldObject& object, runuo::Placed& record, const std::string& type_name);
  void FillItem(Item& item, runuo::ItemRecord& record);
  static void FillMobile(Mobile& mobile, runuo::MobileRecord& record);
  void BreakCycles();
  void MendChildren();

  World& world_;
  std::vector<std::pair<Ref<WorldObject>, std::vector<Serial>>> listed_children_;
  std::vector<std::string> mends_;
};

}  // namespace shardkeep::detail
