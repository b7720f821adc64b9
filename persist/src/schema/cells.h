// A record taken apart, so that its fields can be compared, stored and replaced one by one.
//
// In a record, fields share bytes of bits, and whether one is there may hang on a flag. A *cell* is
// one field or one flag, encoded by itself. A flag that guards a single field has no cell: that
// field is simply there or not. docs/format.md gives the numbering, which the ledger stores.
#pragma once

#include "schema/walker.h"

namespace shardkeep::detail {

struct CellValue {
  bool is_present = false;  // For a flag: whether it is set.
  bool is_secret = false;   // It is a secret field, or has one inside.
  std::string bytes{};

  friend bool operator==(const CellValue&, const CellValue&) = default;
};
using Cells = std::vector<CellValue>;

// The cells of one layout, which must outlive it: its fields in order, and then its flags.
class CellMap {
 public:
  struct Cell {
    const Layer* layer = nullptr;
    const Step* field = nullptr;  // Null for a flag.
    std::string key{};            // As FieldKeys gives it; empty for a flag.
    bool is_guarded = false;      // By a flag of its own.

    // For a loop: the slots that it reads and does not set. Their values start its bytes.
    std::vector<std::uint32_t> outer_slots{};

    // For a field that is nothing but a few varints: the most that each may be.
    std::vector<std::uint64_t> varints{};
  };

  explicit CellMap(const Layout& layout);

  [[nodiscard]] const Layout& Of() const { return layout_; }
  [[nodiscard]] const std::vector<Cell>& All() const { return cells_; }

  // The number may come from a file, so one that the layout lacks throws DamageError.
  [[nodiscard]] const Cell& At(std::size_t cell) const;
  [[nodiscard]] std::optional<std::size_t> Find(std::string_view layer,
                                                std::string_view field) const;

  // The cell that a flag's step or expression has, or that of the field which it guards.
  [[nodiscard]] std::size_t CellOfFlag(const void* site) const;

 private:
  void MapFlags(const Layer& layer, std::size_t first_field, const std::vector<Step>& steps);
  void MapFlags(const Layer& layer, const Expression& condition);
  void AddFlag(const Layer& layer, const void* site);

  const Layout& layout_;
  std::vector<Cell> cells_;
  std::vector<std::pair<const void*, std::size_t>> flags_;
};

// Takes records apart and puts them together, for one list of layouts. For one thread. Bytes that
// do not fit their layout throw DamageError.
class CellCodec {
 public:
  using Relink = std::function<ObjectId(ObjectId)>;

  explicit CellCodec(Layouts layouts = {}) : layouts_(std::move(layouts)) {}

  void Append(const Layouts& more) { layouts_.insert(layouts_.end(), more.begin(), more.end()); }
  [[nodiscard]] const Layouts& Schema() const { return layouts_; }
  const CellMap& MapOf(std::uint32_t layout);

  // Returns the layout's number, and reuses the memory of `cells`.
  std::uint32_t Split(ByteSpan record, Cells& cells);

  // Throws Error if the conditions among the cells call for other fields than are present.
  std::string Join(std::uint32_t layout, const Cells& cells);

  // The fields in which two records differ. Nothing if they are of different layouts.
  std::optional<std::vector<const CellMap::Cell*>> FieldsThatDiffer(ByteSpan one, ByteSpan other);

  // A field's value, which points into `value`.
  [[nodiscard]] Value Decode(const CellMap::Cell& cell, const CellValue& value) const;

  // The same cell, with each link in it changed.
  [[nodiscard]] CellValue Relinked(const CellMap::Cell& cell, const CellValue& value,
                                   const Relink& relink) const;

 private:
  class Splitter;
  class Joiner;

  Layouts layouts_;
  std::vector<std::unique_ptr<CellMap>> maps_;  // By layout number, made when first needed.
  OwningEncoder scratch_;
};

// These are for a field that is one link, or a list of links. An absent one has none.
ObjectId LinkIn(const CellValue& value);
std::vector<ObjectId> LinksIn(const CellValue& value);
CellValue CellOfLinks(const CellMap::Cell& cell, const std::vector<ObjectId>& links);

// The first two of a field that is a record of signed numbers wider than a byte, and is present.
std::pair<std::int64_t, std::int64_t> XAndYIn(const CellValue& value);

// Nothing unless the field is a whole number, and is present.
std::optional<std::int64_t> IntegerIn(const CellMap::Cell& cell, const CellValue& value);

}  // namespace shardkeep::detail
