#include "store/parcel.h"

#include <deque>

#include "base/whole_file.h"
#include "store/snapshot.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kParcelMagic = "SKPARCL\n";
constexpr std::uint64_t kLargestParcelTime = std::uint64_t{1} << 60U;

[[noreturn]] void ThrowTooManyForParcel() {
  throw Error(Concat("that holds over ", kMostObjectsInParcel,
                     " objects, which is the limit; take one container at a time"));
}

// How many of the parcel's objects, and of their parts, have each layout.
std::vector<std::uint64_t> LayoutUsesIn(const Parcel& parcel) {
  std::vector<std::uint64_t> uses(parcel.layouts.size());
  for (const Parcel::Object& object : parcel.objects)
    Codec(parcel.layouts).CountLayouts(AsBytes(object.record), uses);
  return uses;
}

std::chrono::milliseconds GetParcelTime(Decoder& in) {
  return std::chrono::milliseconds(UnZigZag(in.VarintUpTo(kLargestParcelTime)));
}

Parcel GetParcel(Decoder& in) {
  Parcel parcel{in.Fixed<WorldId>(), WorldTime(GetParcelTime(in)), WallTime(GetParcelTime(in))};
  LayoutReader reader;
  for (std::size_t n = in.Count(); n > 0; --n) parcel.layouts.push_back(reader.Parse(in.Sized()));
  SerialSet serials;
  for (std::size_t n = in.VarintUpTo(kMostObjectsInParcel); n > 0; --n) {
    const ObjectId id = in.Id();
    if (id.serial == Serial{} || id.generation == 0 || !serials.Insert(id.serial))
      ThrowMalformed("an object with no ID of its own");
    parcel.objects.push_back({id, std::string(in.Text())});
  }
  in.ExpectEnd();
  if (parcel.objects.empty() || KindOf(parcel.objects[0].id.serial) == EntityKind::kSection)
    ThrowMalformed("no item or mobile");
  LayoutUsesIn(parcel);
  return parcel;
}

}  // namespace

bool LooksLikeParcel(ByteSpan bytes) { return AsText(bytes).starts_with(kParcelMagic); }

std::vector<std::byte> FormatParcel(const Parcel& parcel) {
  if (parcel.objects.size() > kMostObjectsInParcel) ThrowTooManyForParcel();
  const std::vector<std::uint64_t> uses = LayoutUsesIn(parcel);
  Layouts used;
  std::vector<std::uint32_t> new_numbers(uses.size());
  for (std::size_t number = 0; number < uses.size(); ++number) {
    new_numbers[number] = static_cast<std::uint32_t>(used.size());
    if (uses[number] > 0) used.push_back(parcel.layouts[number]);
  }
  const Rewrite renumber{.layout_number = [&](std::uint32_t old) { return new_numbers[old]; }};

  OwningEncoder out;
  BeginEnvelope(out, kParcelMagic);
  out.Fixed(parcel.world);
  out.Varint(ZigZag(parcel.world_time.time_since_epoch().count()));
  out.Varint(ZigZag(parcel.time.time_since_epoch().count()));
  out.Varint(used.size());
  for (const LayoutPtr& layout : used) out.Text(layout->bytes);
  out.Varint(parcel.objects.size());
  for (const Parcel::Object& object : parcel.objects) {
    out.Id(object.id);
    out.Text(Codec(parcel.layouts).Rewritten(AsBytes(object.record), renumber));
  }
  EndEnvelope(out);
  if (out.Size() > kMostParcelBytes) {
    throw Error(Concat("that takes ", FormatBytes(out.Size()),
                       ", and a parcel may take 32 MiB; take one container at a time"));
  }
  return {out.Bytes().begin(), out.Bytes().end()};
}

Parcel ParseParcel(ByteSpan bytes, std::string_view subject) {
  if (bytes.size() > kMostParcelBytes)
    throw DamageError(Concat(subject, " is larger than the limit of 32 MiB"));
  if (!LooksLikeParcel(bytes))
    throw DamageError(Concat(subject, " is not a parcel, or its first bytes are damaged"));
  Decoder in = OpenEnvelope(bytes, kParcelMagic, subject);
  try {
    return GetParcel(in);
  } catch (const DamageError& error) {
    throw DamageError(Concat(subject, " holds ", error.what()));
  }
}

std::string ReadParcelFile(const std::string& path) {
  return ReadWholeFile(FileSystem::Real(), path, kMostParcelBytes);
}

Parcel ParcelIn(const SnapshotView& view, ObjectId root, std::string_view children_field,
                ParcelLimit limit) {
  Parcel parcel{view.World(), view.Info().world_time, view.Info().time, view.Schema()};
  const Snapshot snapshot(view);
  if (!snapshot.Find(root) || KindOf(root.serial) == EntityKind::kSection)
    throw Error(Concat("snapshot ", view.Info().number, " has no item or mobile ", root.serial));
  SerialSet seen;
  Value value;
  for (std::deque<ObjectId> queue = {root}; !queue.empty(); queue.pop_front()) {
    const std::optional<Record> record = snapshot.Find(queue.front());
    if (!record || !seen.Insert(record->id.serial)) continue;
    if (limit == ParcelLimit::kKept && parcel.objects.size() == kMostObjectsInParcel)
      ThrowTooManyForParcel();
    parcel.objects.push_back({record->id, std::string(AsText(record->bytes))});
    Codec(parcel.layouts).Decode(record->bytes, value);
    const Value* const children = FieldNamed(value, children_field);
    if (children == nullptr || !children->present) continue;
    for (const Value& child : children->items) queue.push_back(child.id);
  }
  return parcel;
}

bool UsesLayer(const Parcel& parcel, std::string_view layer) {
  const std::vector<std::uint64_t> uses = LayoutUsesIn(parcel);
  for (std::size_t number = 0; number < uses.size(); ++number) {
    if (uses[number] > 0 && parcel.layouts[number]->HasLayer(layer)) return true;
  }
  return false;
}

void AddSectionsTo(Parcel& parcel, const SnapshotView& view, std::string_view layer,
                   std::string_view if_used) {
  if (!UsesLayer(parcel, if_used)) return;
  RecordCursor cursor(view, kSectionSerials);
  while (const Record* record = cursor.Next()) {
    if (Codec(parcel.layouts).LayoutOf(record->bytes).HasLayer(layer))
      parcel.objects.push_back({record->id, std::string(AsText(record->bytes))});
  }
}

void RetimeParcel(Parcel& parcel, WorldTime now) {
  const Rewrite retime{.time_shift = now - std::exchange(parcel.world_time, now)};
  for (Parcel::Object& object : parcel.objects)
    object.record = Codec(parcel.layouts).Rewritten(AsBytes(object.record), retime);
}

}  // namespace shardkeep::detail
