// Decodes records from their stored schema alone.
#pragma once

#include <chrono>
#include <functional>

#include "schema/layout.h"

namespace shardkeep::detail {

// A decoded value. It points into the record's bytes and its layouts, and must not outlive them.
//
//   numbers, enums, times     bits (sign-extended; a float is the bits of a double)
//   string, bytes, custom     text
//   ref                       id
//   optional                  no items, or one
//   variant                   bits is the index; one item
//   tuple, record, array, bitset, list, set    items
//   map                       items: key, value, key, value...
//   struct, owned, a record   layout (null for an empty Owned); an item for each field of each
//   layer a loop (type is null)     an item for each element, each with an item for each field
struct Value {
  const TypeShape* type = nullptr;
  const Step* field = nullptr;  // If it is a field of an object or of a loop's element.
  const Layout* layout = nullptr;
  bool present = false;  // False for a field that a condition skipped, which loads as T{}.
  std::uint64_t bits = 0;
  ObjectId id;
  std::string_view text;
  std::vector<Value> items;
  ByteSpan source;  // For a field: the bytes consumed while reading it.
};

// Makes `value` stand for a field that has not been read.
inline void MarkAbsent(const Step& field, Value& value) {
  value.field = &field;
  value.type = field.kind == StepKind::kField ? &field.type : nullptr;
  value.present = false;
}

// Values whose class this build lacks, kept as the primitives that they were made of. Bits are
// packed, and layouts numbered, by whoever writes them again.
class Tape {
 public:
  void Bit(bool value) { pieces_.push_back({value ? Kind::kOne : Kind::kZero, 0}); }
  void Raw(ByteSpan bytes);
  void LayoutNumber(LayoutPtr layout, int depth);

  using NumberOfLayout = std::function<std::uint32_t(const LayoutPtr&)>;
  void Replay(GenericWriter& w, const NumberOfLayout& number_of) const;

 private:
  enum class Kind : std::uint8_t { kZero, kOne, kRaw, kLayout };
  struct Piece {
    Kind kind;
    std::uint32_t size;
  };

  std::vector<Piece> pieces_;
  std::string raw_;
  std::vector<LayoutPtr> layouts_;
  int depth_ = 0;
};

// Steps through `in`. Wherever a `Value*` is null it only skips. Throws DamageError.
class Walker {
 public:
  struct Reference {
    const Step* field;  // The outermost field that holds it.
    ObjectId id;
  };

  // Anything set here is told of what the walk passes.
  struct Listeners {
    Tape* tape = nullptr;
    std::vector<Reference>* references = nullptr;
    std::vector<std::uint64_t>* layout_uses = nullptr;  // Counts, by layout number.
    Encoder* copy = nullptr;                            // Gets the same values, packed afresh.

    // These change what the copy gets, and the first also what the tape gets.
    const std::function<ObjectId(ObjectId)>* relink = nullptr;
    const std::vector<std::uint32_t>* new_layout_numbers = nullptr;
    std::chrono::milliseconds time_shift{};  // For each world time but 0, as far as it fits.

    bool* has_met_secret = nullptr;
    // Each field of the outermost object, with a decoder that stands before it.
    std::function<void(const Step&, const Decoder&)> on_field;
  };

  // `depth` is how many objects enclose the first one read.
  Walker(const Layouts& layouts, Decoder& in, int depth = 0)
      : layouts_(layouts), in_(&in), depth_(depth), first_depth_(depth) {}

  // If `wanted` is set, only the fields whose byte in it is not 0 are decoded.
  const Layout& ReadObject(Value* out, const char* wanted = nullptr);
  void ReadLayer(const Layer& layer, Value* fields, const char* wanted = nullptr);

  // These return the bits of a number, and otherwise 0.
  std::uint64_t ReadField(const Step& field, Value* out);
  std::uint64_t ReadValue(const TypeShape& type, Value* out);

  // `slots` are those of the loop's layer.
  void ReadLoop(const Step& loop, std::span<std::uint64_t> slots, Value* out);

  // For a walk that starts below an object: the field that its references are in.
  void SetOutermostField(const Step& field) { outermost_field_ = &field; }

  Listeners listeners;

 private:
  class Actor;

  bool Bit();
  std::uint64_t Number(const TypeShape& type);
  std::size_t Count(bool of_loop);
  std::uint64_t ShiftedTime(const TypeShape& duration);
  void Keep(const std::byte* since) const;
  void KeepLink(ObjectId id) const;
  void SkipLinks(std::uint64_t count);
  void ReadElements(const TypeShape& type, std::uint64_t count, Value* out);
  Value* AddItem(Value* out);

  const Layouts& layouts_;
  Decoder* in_;
  int depth_;
  int first_depth_;
  int recursion_ = 0;
  std::uint64_t values_ = 0;
  const Step* outermost_field_ = nullptr;
};

// Decodes a whole record into `out`, whose memory it reuses.
void DecodeRecord(const Layouts& layouts, ByteSpan record, Value& out);

// The layout of a record, from its first bytes.
std::uint32_t LayoutNumberOf(const Layouts& layouts, ByteSpan record);

}  // namespace shardkeep::detail
