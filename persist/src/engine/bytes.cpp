#include <shardkeep/persist/bytes.h>

#include "base/concat.h"
#include "base/words.h"
#include "engine/database_parts.h"
#include "record/layer_text.h"
#include "record/layout_table.h"
#include "record/read_object.h"
#include "record/value_file.h"
#include "record/value_json.h"

namespace shardkeep::detail {
namespace {

// A value that is not of a persistent class is wrapped in a layer of this name, which none can
// have.
constexpr std::string_view kPlainValue = "(value)";

// A value that holds links names its world in a layout that no object uses.
constexpr std::string_view kWorldStamp = "(world ";

std::string StampOf(Database& world) {
  return Concat(kWorldStamp, ToString(Access::State(world)->identity), ")");
}

bool IsOfAnotherWorld(const ValueFile& file, Database& world) {
  const std::string& last = file.layouts.back()->Name();
  return last.starts_with(kWorldStamp) && last != StampOf(world);
}

class DeadIds : public NewIds {
 public:
  [[nodiscard]] ObjectId Find(ObjectId old) const override {
    return old.serial == Serial{} ? old : ObjectId{old.serial, kDeadGeneration};
  }
};

// `home` is the world of the value, if it is an entity in one. That of any other value is the world
// that its links lead into, which only writing it can show.
template <class WriteRoot>
std::vector<std::byte> Encode(const ReferenceTable* home, const WriteRoot& write_root) {
  LayoutTable layouts;
  OwningWriter w(&layouts);
  WriteMode mode;
  Access::State<GenericWriter>(w).mode = &mode;
  write_root(w);
  if (home == nullptr) home = mode.linked_world;
  if (home != nullptr) {
    Out(w).Clear();
    Access::State<GenericWriter>(w).home = home;
    write_root(w);
  }
  if (mode.linked_world != nullptr)
    layouts.NumberOf(MakeLayout({SealLayer(StampOf(*home->database), 0, {})}));
  return FormatValueFile({layouts.From(0), Out(w).Bytes()});
}

template <class ReadRoot>
void Decode(ByteSpan bytes, const FromBytesOptions& options, const ReadRoot& read_root) {
  const ValueFile file = ParseValueFile(bytes);
  const Registry* registry = options.registry;
  if (registry == nullptr)
    registry = options.world != nullptr ? &options.world->Types() : &Registry::Linked();
  const ReadPlans plans(file.layouts, *registry,
                        options.services != nullptr ? *options.services : Services(),
                        Rollback::kNothing);
  static_cast<void>(plans.Judge(std::vector<std::uint64_t>(file.layouts.size(), 1)));
  GenericReader r;
  In(r) = Decoder(file.record);
  Access::State(r).plans = &plans;
  const Layout& root = Codec(file.layouts).LayoutOf(file.record);
  const DeadIds dead_ids;
  if (options.world != nullptr) {
    Access::State(r).table = &Access::State(*options.world)->table;
    if (IsOfAnotherWorld(file, *options.world)) Access::State(r).new_ids = &dead_ids;
  }
  read_root(r, root);
  In(r).ExpectEnd();
}

}  // namespace

std::vector<std::byte> ObjectToBytes(const TypeInfo& type, const void* object) {
  const ReferenceTable* const home =
      type.to_entity == nullptr ? nullptr
                                : Access::State(*type.to_entity(const_cast<void*>(object))).table;
  return Encode(home, [&](GenericWriter& w) { WriteObject(w, type, object); });
}

std::vector<std::byte> ValueToBytes(const TypeShape& shape, const void* value,
                                    void (*write)(GenericWriter&, const void*)) {
  std::vector<Step> steps(1);
  steps[0].name = "value";
  steps[0].type = shape;
  const LayoutPtr layout = MakeLayout({SealLayer(std::string(kPlainValue), 0, std::move(steps))});
  return Encode(nullptr, [&](GenericWriter& w) {
    Out(w).Varint(Access::State(w).layouts->NumberOf(layout));
    Access::State(w).depth = 1;
    write(w, value);
  });
}

void ObjectFromBytes(ByteSpan bytes, const FromBytesOptions& options, const TypeInfo& type,
                     void* object) {
  Decode(bytes, options, [&](GenericReader& r, const Layout&) { ReadObjectInto(r, type, object); });
}

void ValueFromBytes(ByteSpan bytes, const FromBytesOptions& options, const ValueReader& reader,
                    void* value) {
  Decode(bytes, options, [&](GenericReader& r, const Layout& root) {
    const TypeShape asked = reader.shape();
    const bool plain =
        root.Name() == kPlainValue && root.field_count == 1 && root.layers.size() == 1;
    if (!plain ||
        !SameType(root.layers[0]->fields[0]->type, asked, Access::State(r).plans->Types())) {
      throw SchemaError(
          Concat("the saved value is a ",
                 Printable(plain ? TypeText(root.layers[0]->fields[0]->type) : root.Name()),
                 ", not a ", TypeText(asked)));
    }
    In(r).Varint();
    Access::State(r).depth = 1;
    reader.read(r, value);
  });
}

}  // namespace shardkeep::detail

std::string shardkeep::ToJson(std::span<const std::byte> bytes) {
  const detail::ValueFile file = detail::ParseValueFile(bytes);
  const detail::Value root = detail::Codec(file.layouts).Decode(file.record);
  std::string json;
  if (root.layout->Name() == detail::kPlainValue && root.items.size() == 1) {
    detail::AppendJson(json, root.items[0], {});
    return json;
  }
  json = "{";
  detail::AppendJsonFields(json, root, {});
  return json + "}";
}
