#include "saves/runuo_snapshot.h"

#include "base/concat.h"
#include "base/words.h"
#include "record/specialize.h"
#include "saves/memory_snapshot.h"
#include "saves/runuo_backups.h"

namespace shardkeep::savedump {
namespace {

Ref<Entity> RefToSerial(Serial serial) {
  Ref<Entity> ref;
  detail::Access::State(ref).id = {serial, serial == Serial{} ? 0U : 1U};
  return ref;
}

struct RawView {
  SHARDKEEP_PERSISTENT(RawView, "RunuoRecord");
  void Serialize(GenericWriter& w) const { w.Write(record); }

  std::vector<std::byte> record;
};

struct ObjectView {
  SHARDKEEP_PERSISTENT(ObjectView, "WorldObject");

  void Serialize(GenericWriter& w) const {
    w.Write(placed.name, "name");
    w.Write(runuo_type);
    w.Write(placed.location, "location");
    w.Write(placed.map, "map");
    w.Write(placed.hue, "hue");
    w.Write(children);
  }

  void Take(const runuo::Placed& record, const std::string& type) {
    placed = record;
    runuo_type = type;
    for (const Serial child : record.children) children.push_back(RefToSerial(child));
  }

  runuo::Placed placed;
  std::string runuo_type;
  std::vector<Ref<Entity>> children;
};

struct ItemView : ObjectView {
  SHARDKEEP_PERSISTENT(ItemView, "Item");

  void Serialize(GenericWriter& w) const {
    ObjectView::Serialize(w);
    w.Write(item.graphic, "graphic");
    w.Write(item.amount, "amount");
    w.Write(item.layer, "layer");
    w.Write(item.minutes_since_moved, "minutes_since_moved");
    w.Write(parent);
    w.Write(item.fields, "runuo");
  }

  runuo::ItemRecord item;
  Ref<Entity> parent;
};

struct MobileView : ObjectView {
  SHARDKEEP_PERSISTENT(MobileView, "Mobile");

  void Serialize(GenericWriter& w) const {
    ObjectView::Serialize(w);
    w.Write(mobile.body, "body");
    w.Write(mobile.stats[0], "strength");
    w.Write(mobile.stats[1], "dexterity");
    w.Write(mobile.stats[2], "intelligence");
    w.Write(mobile.stats[3], "hits");
    w.Write(mobile.stats[4], "stamina");
    w.Write(mobile.stats[5], "mana");
    for (const auto& [value, cap] : w.Each(mobile.skills, "skills")) {
      w.Write(value);
      w.Write(cap);
    }
    w.Write(target);
    w.Write(backpack);
    w.Write(created);
    w.Write(mobile.fields, "runuo");
  }

  runuo::MobileRecord mobile;
  Ref<Entity> target;  // RunUO does not save it.
  Ref<Entity> backpack;
  WallTime created;
};

struct GuildView {
  SHARDKEEP_PERSISTENT(GuildView, "RunuoGuild");

  void Serialize(GenericWriter& w) const {
    w.Write(path);
    w.Write(guild);
  }

  std::string path;
  runuo::GuildFields guild;
};

class SnapshotBuilder {
 public:
  SnapshotBuilder(const RunuoSave& saves, detail::LayoutTable& layouts, detail::FrameWriter& frame,
                  detail::SnapshotInfo& info)
      : saves_(saves), layouts_(layouts), frame_(frame), info_(info) {
    detail::Access::State(w_).layouts = &layouts;
  }

  void AddAll() {
    FindBackpacks();
    for (const runuo::Table* table : {&saves_.mobiles, &saves_.items, &saves_.guilds}) {
      std::vector<runuo::Table::Entry> entries = table->entries;
      std::sort(entries.begin(), entries.end(),
                [](const auto& a, const auto& b) { return a.serial < b.serial; });
      layout_by_type_.clear();
      for (const runuo::Table::Entry& entry : entries) AddOne(*table, entry);
    }
  }

 private:
  [[nodiscard]] bool Decodes(const runuo::Table& table, const runuo::Table::Entry& entry) const {
    return saves_.undecodable && !saves_.undecodable->Has(table.SerialOf(entry));
  }

  void FindBackpacks() {
    constexpr std::uint8_t kBackpackLayer = 21;
    for (const runuo::Table::Entry& entry : saves_.items.entries) {
      if (!Decodes(saves_.items, entry)) continue;
      const runuo::ItemRecord item = saves_.ReadItem(entry, nullptr);
      if (item.layer == kBackpackLayer) backpacks_.emplace(item.parent, entry.serial);
    }
  }

  void AddOne(const runuo::Table& table, const runuo::Table::Entry& entry) {
    if (!Decodes(table, entry))
      return Add(table, entry, RawView{{table.BytesOf(entry).begin(), table.BytesOf(entry).end()}});
    if (&table == &saves_.guilds) {
      return Add(table, entry,
                 GuildView{detail::Concat("runuo/guilds/", ToNumber(entry.serial)),
                           saves_.ReadGuild(entry, RefToSerial)});
    }
    if (&table == &saves_.items) {
      ItemView view;
      view.Take(view.item = saves_.ReadItem(entry, RefToSerial), table.TypeOf(entry));
      view.parent = RefToSerial(view.item.parent);
      return Add(table, entry, view);
    }
    MobileView view;
    view.Take(view.mobile = saves_.ReadMobile(entry, RefToSerial), table.TypeOf(entry));
    view.backpack = RefToSerial(backpacks_[entry.serial]);
    view.created = std::chrono::floor<std::chrono::milliseconds>(view.mobile.created);
    Add(table, entry, view);
  }

  // The view's own layers, then an empty one that carries the .NET name.
  template <class View>
  void Add(const runuo::Table& table, const runuo::Table::Entry& entry, const View& view) {
    constexpr bool kIsRaw = std::is_same_v<View, RawView>;
    const auto [layout, is_new] = layout_by_type_.try_emplace({entry.type, kIsRaw});
    if (is_new) {
      std::vector<detail::LayerPtr> layers =
          detail::CurrentLayout(detail::Access::Type<View>())->layers;
      if (kIsRaw && table.kind != EntityKind::kSection)  // For --type Item, and --type Mobile.
        layers.push_back(
            detail::SealLayer(table.kind == EntityKind::kItem ? "Item" : "Mobile", 0, {}));
      layers.push_back(detail::SealLayer(table.TypeOf(entry), 0, {}));
      layout->second = layouts_.NumberOf(detail::MakeLayout(std::move(layers)));
    }
    const Serial serial = table.SerialOf(entry);
    detail::Out(w_).Clear();
    detail::Out(w_).Varint(layout->second);
    view.Serialize(w_);
    frame_.Add({{serial, 1}, detail::Out(w_).Bytes()});
    frame_.FlushIfFull();
    ++info_.alive.at(static_cast<std::size_t>(KindOf(serial)));
  }

  const RunuoSave& saves_;
  detail::LayoutTable& layouts_;
  detail::FrameWriter& frame_;
  detail::SnapshotInfo& info_;
  detail::OwningWriter w_;
  std::map<std::pair<std::uint32_t, bool>, std::uint32_t> layout_by_type_;
  std::map<Serial, Serial> backpacks_;
};

}  // namespace

RunuoSave::RunuoSave(const std::string& path, runuo::ForkLayout layout, RunuoDepth depth)
    : SavesFolder(FileSystem::Real(), path, std::move(layout)) {
  if (depth == RunuoDepth::kFields) undecodable.emplace(static_cast<const SavesFolder&>(*this));
}

detail::SnapshotView SnapshotOfRunuoSave(const RunuoSave& save) {
  return MakeMemorySnapshot(save.folder, TimesOfRunuoSave(save.folder).saved,
                            [&](auto& layouts, auto& frame, auto& info) {
                              SnapshotBuilder(save, layouts, frame, info).AddAll();
                            });
}

}  // namespace shardkeep::savedump
