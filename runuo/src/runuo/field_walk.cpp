#include "runuo/field_walk.h"

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::runuo {
namespace {

using detail::Concat;

// Nothing for a null string.
std::optional<std::string> ReadAsText(Reader& in, FieldType type) {
  switch (type) {
    case FieldType::kBool:
      return in.ReadBool() ? "true" : "false";
    case FieldType::kByte:
      return Concat(in.ReadByte());
    case FieldType::kSByte:
      return Concat(in.ReadSByte());
    case FieldType::kShort:
      return Concat(in.ReadShort());
    case FieldType::kUShort:
      return Concat(in.ReadUShort());
    case FieldType::kInt:
      return Concat(in.ReadInt());
    case FieldType::kUInt:
      return Concat(in.ReadUInt());
    case FieldType::kLong:
    case FieldType::kDeltaTime:
      return Concat(in.ReadLong());
    case FieldType::kULong:
      return Concat(in.ReadULong());
    case FieldType::kFloat:
      return detail::ShortestDecimal(in.ReadFloat());
    case FieldType::kDouble:
      return detail::ShortestDecimal(in.ReadDouble());
    case FieldType::kEncodedInt:
      return Concat(in.ReadEncodedInt());
    case FieldType::kString:
      return in.ReadString();
    case FieldType::kSerial: {
      const std::int32_t serial = in.ReadInt();
      return serial > 0 ? ToString(Serial{static_cast<std::uint32_t>(serial)}) : "null";
    }
    case FieldType::kPoint2D: {
      const Point2D point = in.ReadPoint2D();
      return Concat(point.x, ",", point.y);
    }
    case FieldType::kPoint3D:
      break;
  }
  const Point3D point = in.ReadPoint3D();
  return Concat(point.x, ",", point.y, ",", point.z);
}

}  // namespace

std::int32_t FieldWalk::Version(std::int32_t least, std::int32_t most, std::string_view what) {
  if (listed_ != nullptr) {
    Place("version");
    return listed_version_;
  }
  Begin("version");
  const auto fork =
      forks_.empty() ? forks_.end() : forks_.find(Reader(in.Rest(), nullptr).ReadInt());
  if (fork == forks_.end()) return in.ReadIntBetween(least, most, what);
  fork_ = &fork->second;
  if (const std::int32_t saved = in.ReadInt(); saved != fork_->like) Keep("version", Concat(saved));
  ReadAddedAfter("version");
  return fork_->like;
}

std::uint32_t FieldWalk::Flags(std::uint32_t known) {
  if (listed_ == nullptr) {
    Begin("flags");
    flags_ = in.ReadUInt();
  }
  for (const AddedField& added :
       fork_ != nullptr ? std::span(fork_->added) : std::span<const AddedField>())
    known |= added.flag;
  if (const std::uint32_t unknown = flags_ & ~known; unknown != 0)  // A serial is written in hex.
    throw DamageError("it has flags that are not known, " + ToString(Serial{unknown}));
  Place("flags");
  return flags_;
}

void FieldWalk::Place(const char* name) {
  if (listed_ != nullptr) listed_->push_back({name, false});
  if (fork_ != nullptr) ReadAddedAfter(name);
}

std::string FieldWalk::Where() const { return Concat("in ", field_, ", at byte ", field_offset_); }

void FieldWalk::ReadAddedAfter(std::string_view name) {
  for (const AddedField& added : fork_->added) {
    if (added.after != name || (flags_ & added.flag) != added.flag) continue;
    Begin(added.name);
    for (std::size_t count = added.is_list ? in.ReadCount(1) : 1; count > 0; --count)
      Keep(added.name, ReadAsText(in, added.type).value_or(""));
  }
}

void FieldWalk::Keep(const std::string& name, const std::string& value) {
  if (!fork_fields_) fork_fields_.emplace();
  (*fork_fields_)[name].push_back(value);
}

}  // namespace shardkeep::runuo
