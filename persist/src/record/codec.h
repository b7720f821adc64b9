// Reads, compares and rewrites records by their stored schema alone, with no C++ object.
//
// Beside the generated code, only the Codec knows how values are encoded. These hold:
//
//   - Whatever the bytes, it reads nothing beyond them and its stack stays bounded. Bytes that do
//     not fit their layout throw DamageError.
//   - A copy that rewrites nothing gives the same bytes, and Join undoes Split.
//   - It has no state of its own. What it needs of a layout is made once, with that layout. So a
//     Codec costs nothing to make, and is safe on many threads.
#pragma once

#include <chrono>
#include <functional>

#include "record/value.h"

namespace shardkeep::detail {

struct Link {
  const Step* field;  // The outermost field that holds it.
  ObjectId id;        // Never null.
};

// What a copy changes. Any part may be left out.
struct Rewrite {
  std::function<ObjectId(ObjectId)> link{};
  std::function<std::uint32_t(std::uint32_t)> layout_number{};
  std::chrono::milliseconds time_shift{};  // For each world time but 0, as far as it fits.
};

// One of a record's cells: see Layout::Cell.
struct CellValue {
  bool is_present = false;  // For a flag: whether it is set.
  bool is_secret = false;   // It is a secret field, or has one inside.
  std::string bytes{};

  friend bool operator==(const CellValue&, const CellValue&) = default;
};
using Cells = std::vector<CellValue>;

// A list, a set, a map or a loop taken apart. Each element is encoded by itself, and in a map so is
// its key, which comes first. Elsewhere the whole element is its key.
struct Elements {
  struct Element {
    std::size_t begin;
    std::size_t key_size;
    std::size_t size;
  };

  [[nodiscard]] std::size_t Count() const { return each.size(); }
  [[nodiscard]] std::string_view At(std::size_t index) const {
    return std::string_view(bytes).substr(each[index].begin, each[index].size);
  }
  [[nodiscard]] std::string_view KeyAt(std::size_t index) const {
    return At(index).substr(0, each[index].key_size);
  }
  void Append(const Elements& from, std::size_t index) {
    each.push_back({bytes.size(), from.each[index].key_size, from.each[index].size});
    bytes += from.At(index);
  }

  bool has_keys = false;  // It is a set or a map, so its order means nothing.
  std::string bytes{};
  std::vector<Element> each{};
};

// A record taken apart, so that its fields can be compared, stored and replaced one by one.
struct SplitRecord {
  std::uint32_t layout = 0;
  Cells cells;
};

class Codec {
 public:
  // `layouts` must outlive it, and may grow meanwhile.
  explicit Codec(const Layouts& layouts) : layouts_(&layouts) {}
  explicit Codec(Layouts&&) = delete;

  [[nodiscard]] const Layouts& Schema() const { return *layouts_; }
  [[nodiscard]] const Layout& LayoutAt(std::uint32_t number) const;
  [[nodiscard]] std::uint32_t LayoutNumberOf(ByteSpan record) const;
  [[nodiscard]] const Layout& LayoutOf(ByteSpan record) const;

  // --- Whole records. ---

  [[nodiscard]] Value Decode(ByteSpan record) const;
  void Decode(ByteSpan record, Value& out) const;  // It reuses the memory of `out`.

  // Several times as quick: it fills in only the items of `out` that are `wanted`, and appends the
  // record's links to `links` unless that is null. It reads no further than it must for that. One
  // `out` must always get the same `wanted`.
  void Skim(Decoder&& record, std::span<const std::size_t> wanted, Value& out,
            std::vector<Link>* links) const;

  void AppendLinks(Decoder&& record, std::vector<Link>& links) const;

  // If it does not decode, the error names the object and the field.
  void Check(Serial serial, Decoder&& record) const;

  // The field that a reader was in when it gave up at `position`. With no position, the one that
  // does not decode. Empty if there is none.
  [[nodiscard]] std::string FieldAtFault(ByteSpan record,
                                         const std::byte* position = nullptr) const;

  [[nodiscard]] std::string Rewritten(ByteSpan record, const Rewrite& rewrite) const;

  // With each secret field zero or empty, at any depth. Throws Error if one cannot be.
  [[nodiscard]] std::string WithoutSecrets(ByteSpan record) const;

  // Adds 1 to `uses` at the number of the record's layout, and of each of its sub-objects'.
  void CountLayouts(ByteSpan record, std::vector<std::uint64_t>& uses) const;

  // --- Parts of a record, for those who read it into objects. `depth` is how many objects enclose
  // the one that the part belongs to. ---

  std::vector<Value> DecodeLayer(const Layer& layer, Decoder& in, int depth) const;
  void CopyLayer(const Layer& layer, Decoder& in, int depth, const Rewrite& rewrite,
                 Encoder& out) const;

  // Returns the bits of a number, and otherwise 0.
  std::uint64_t SkipField(const Step& field, Decoder& in, int depth) const;

  // Stands before the value of the field that `in` stands before, even if that is its usual one.
  static Decoder AtValue(const Step& field, Decoder in);

  // For types that differ at most in their numbers and units of time. Returns false if a number has
  // no exact equal, and `out` is then of no use.
  bool Convert(const TypeShape& from, const TypeShape& to, Decoder& in, int depth,
               Encoder& out) const;

  // A long double holds any 64-bit integer exactly. `type` must be a plain number's.
  static long double NumberIn(const TypeShape& type, std::uint64_t bits);

  // Returns false if the number has no exact equal in that type, which must be a plain number's.
  static bool Encode(const TypeShape& type, long double number, Encoder& out);

  // --- Cells. ---

  [[nodiscard]] SplitRecord Split(ByteSpan record) const;
  void Split(ByteSpan record, SplitRecord& out) const;  // It reuses the memory of `out`.

  // As Split for each, but several times as quick where they differ little. A field that is the
  // same in both may be left with no bytes in both, unless it is among the cells `wanted`.
  void SplitToCompare(ByteSpan one, ByteSpan other, std::span<const std::size_t> wanted,
                      SplitRecord& of_one, SplitRecord& of_other) const;

  // Throws Error if the conditions among the cells call for other fields than are present.
  [[nodiscard]] std::string Join(const SplitRecord& record) const;

  // Nothing if the records are of different layouts.
  [[nodiscard]] std::optional<std::vector<const Layout::Cell*>> FieldsThatDiffer(
      ByteSpan one, ByteSpan other) const;

  // The result points into `value`.
  [[nodiscard]] Value Decode(const Layout::Cell& cell, const CellValue& value) const;
  [[nodiscard]] CellValue Rewritten(const Layout::Cell& cell, const CellValue& value,
                                    const Rewrite& rewrite) const;

  // With its secrets and its text zero or empty, at any depth, but for the text of sub-objects of
  // those classes. Text that may be a key of a set or a map becomes "1", "2" and so on. What only a
  // Converter can read stays, and so does a number that a condition tests.
  [[nodiscard]] CellValue WithoutText(const Layout::Cell& cell, const CellValue& value,
                                      std::span<const std::string> kept_classes) const;

  // What a cell holds, in order and with any null links. One that is absent holds nothing.
  [[nodiscard]] std::vector<ObjectId> LinksIn(const Layout::Cell& cell,
                                              const CellValue& value) const;
  [[nodiscard]] std::array<std::int64_t, 3> FirstNumbersIn(const Layout::Cell& cell,
                                                           const CellValue& value) const;

  // Nothing unless the field is a whole number, and is present.
  [[nodiscard]] std::optional<std::int64_t> IntegerIn(const Layout::Cell& cell,
                                                      const CellValue& value) const;

  // For a field that is a list, a set, a map or a loop, or an optional one of those. The first
  // gives nothing for any other, nor for one that holds none. The second undoes it.
  [[nodiscard]] std::optional<Elements> ElementsIn(const Layout::Cell& cell,
                                                   const CellValue& value) const;
  [[nodiscard]] CellValue CellOfElements(const Layout::Cell& cell, const Elements& elements) const;

  // Nothing unless the field is a secret that has a zero.
  static std::optional<std::string> BlankSecret(const Layout::Cell& cell);

  // For a field that is a list of links.
  static CellValue CellOfLinks(const Layout::Cell& cell, const std::vector<ObjectId>& links);

  // `value`, with what `replace` makes of the part at that path: see field_path.h. Throws Error if
  // there is no such part. But a map gains a key that it lacks, whose value is then absent.
  using Replace = std::function<std::string(const TypeShape& type, const std::string& part)>;
  enum class Length : std::uint8_t {
    kStays,
    kMayGrow,  // A list gains the element after its last in the same way.
    kShrinks,  // If the part is an element of a list or a map, it is removed instead.
  };
  [[nodiscard]] CellValue WithPart(const Layout::Cell& cell, const CellValue& value,
                                   std::span<const std::string> within, const Replace& replace,
                                   Length length = Length::kStays) const;

  // --- Values of one type, each encoded by itself as in a cell. One with no bytes is absent. ---

  // Absent if only the game could say what that is.
  static std::string ZeroOf(const TypeShape& type);

  // The result points into `value`.
  [[nodiscard]] Value Decode(const TypeShape& type, std::string_view value) const;

 private:
  const Layouts* layouts_;
};

}  // namespace shardkeep::detail
