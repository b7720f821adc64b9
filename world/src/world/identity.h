// Who an object is, for a line of a report or a row of a table. Like saved_names.h, this includes
// nothing of the world, so savedump can use it.
#pragma once

#include "base/concat.h"
#include "base/words.h"
#include "record/codec.h"
#include "store/block_format.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

// `Wand 0x40000001:3 "its name"`, safe for a terminal or a log. A section's name is its path.
inline std::string TitleOf(std::string_view type, ObjectId id,
                           std::optional<std::string_view> name) {
  return Printable(Concat(type, " ", id, name ? Concat(" \"", *name, "\"") : ""));
}

// An imported object goes by its .NET class until that is ported. `runuo_type` is its field.
inline std::string_view TypeShown(const Layout& layout, const Value* runuo_type) {
  return layout.Name().starts_with("Runuo") ? TextOf(runuo_type).value_or(layout.Name())
                                            : layout.Name();
}

// Whether these are the layouts of a RunUO save, or of a world that was imported from one.
inline bool HasRunuoObjects(const Layouts& layouts) {
  return std::ranges::any_of(layouts, [](const LayoutPtr& layout) {
    return layout->Name().starts_with("Runuo") || layout->layers.front()->name == "RunuoItemFields";
  });
}

// Whether that is a record of RunUO's that savedump has only the bytes of.
inline bool IsUndecoded(const Layout& layout) {
  return layout.layers.front()->name == "RunuoRecord";
}

inline constexpr std::string_view kOffWorldPlace = "off-world";

struct Identity {
  struct Position {
    std::int64_t map;
    std::int64_t x;
    std::int64_t y;

    [[nodiscard]] std::string Text() const {
      return map == saved::kOffWorldMap ? std::string(kOffWorldPlace)
                                        : Concat(x, ",", y, " on map ", map);
    }
  };

  static Identity Of(const Layouts& layouts, const Record& record) {
    const Value object = Codec(layouts).Decode(record.bytes);
    const auto field = [&](const SavedField& wanted) { return FieldNamed(object, wanted.name); };
    const bool is_section = KindOf(record.id.serial) == EntityKind::kSection;
    Identity identity;
    identity.id = record.id;
    identity.is_decoded = !IsUndecoded(*object.layout);
    identity.type = TypeShown(*object.layout, field(saved::kRunuoType));
    identity.name = TextOf(field(is_section ? saved::kPath : saved::kName));
    identity.parent = LinkOf(field(saved::kParent));
    identity.is_stack = IntegerOf(field(saved::kStackable)) != 0;
    if (field(saved::kAmount) != nullptr) identity.amount = IntegerOf(field(saved::kAmount));
    if (const Value* children = field(saved::kChildren); children != nullptr && children->present) {
      for (const Value& child : children->items) identity.children.push_back(child.id);
    }
    const Value* const location = field(saved::kLocation);
    if (identity.parent.serial == Serial{} && location != nullptr && location->present &&
        location->items.size() >= 2) {
      identity.position = {IntegerOf(field(saved::kMap)), IntegerOf(location->items.data()),
                           IntegerOf(&location->items[1])};
    }
    return identity;
  }

  [[nodiscard]] std::string Title() const { return TitleOf(type, id, name); }
  [[nodiscard]] std::string TitleAndAmount() const {
    return Title() + (amount.value_or(1) != 1 ? Concat(" x", amount.value_or(1)) : "");
  }
  [[nodiscard]] std::string Place() const { return position ? position->Text() : ""; }

  ObjectId id;
  std::string type;
  std::optional<std::string> name;
  ObjectId parent;
  std::optional<std::int64_t> amount;
  bool is_stack = false;
  std::vector<ObjectId> children;
  std::optional<Position> position;  // If it has no parent.
  bool is_decoded = true;            // If not, it has only an ID and a type.
};

}  // namespace shardkeep::detail
