// Goes through the fields of one base record. Each has a name, so that an error can say where it
// was met, and a fork's layout can drop a field or add others after it.
#pragma once

#include <shardkeep/runuo/reader.h>

#include "runuo/fork_layout.h"

namespace shardkeep::runuo {

struct FieldName {
  std::string name;
  bool can_be_dropped;
};

class FieldWalk {
 public:
  FieldWalk(Reader& its_reader, const ForkRecords& forks)
      : in(its_reader), size_(in.Rest().size()), forks_(forks) {}

  // Has the walk read nothing, and only list the fields of `version`.
  void ListInto(std::vector<FieldName>& names, std::int32_t version) {
    listed_ = &names;
    listed_version_ = version;
  }

  // Reads the record's version, and returns the known one that it is like.
  std::int32_t Version(std::int32_t least, std::int32_t most, std::string_view what);

  // `target` is a function that reads the field, or else a value that is read as its type says.
  template <class Target>
  void Field(const char* name, Target&& target) {
    FieldIf(true, name, target);
  }

  // What a fork has added after the field is read even if the field is not there.
  template <class Target>
  void FieldIf(bool is_there, const char* name, Target&& target) {
    if (listed_ != nullptr) return listed_->push_back({name, true});
    if (is_there && (fork_ == nullptr || !fork_->dropped.contains(name))) {
      Begin(name);
      Read(target);
    }
    if (fork_ != nullptr) ReadAddedAfter(name);
  }

  // Reads an item's flags. Throws if one is neither in `known` nor the fork's.
  std::uint32_t Flags(std::uint32_t known);

  // A place inside a field, after which a fork may have added others.
  void Place(const char* name);

  // "in hue, at byte 37": the field that was begun last.
  [[nodiscard]] std::string Where() const;

  // The values of the fork's own fields.
  [[nodiscard]] ForkFields TakeForkFields() { return std::move(fork_fields_); }

  Reader& in;

 private:
  void Begin(std::string_view name) {
    field_ = name;
    field_offset_ = size_ - in.Rest().size();
  }

  void Read(bool& value) { value = in.ReadBool(); }
  void Read(std::uint8_t& value) { value = in.ReadByte(); }
  void Read(std::int32_t& value) { value = in.ReadInt(); }
  void Read(std::optional<std::string>& value) { value = in.ReadString(); }
  void Read(Ref<Entity>& value) { value = in.ReadRef(); }
  void Read(Point3D& value) { value = in.ReadPoint3D(); }
  void Read(DateTime& value) { value = in.ReadDateTime(); }
  void Read(Ticks& value) { value = in.ReadTimeSpan(); }
  template <class T, std::size_t Size>
  void Read(std::array<T, Size>& values) {
    for (T& value : values) Read(value);
  }
  template <std::invocable Function>
  static void Read(const Function& read) {
    read();
  }

  void ReadAddedAfter(std::string_view name);
  void Keep(const std::string& name, const std::string& value);

  std::size_t size_;
  const ForkRecords& forks_;
  const ForkRecord* fork_ = nullptr;
  std::uint32_t flags_ = 0;
  std::string_view field_ = "what comes before its version";
  std::size_t field_offset_ = 0;
  ForkFields fork_fields_;
  std::vector<FieldName>* listed_ = nullptr;
  std::int32_t listed_version_ = 0;
};

}  // namespace shardkeep::runuo
