// The schema: what each Serialize body wrote, in a form that is stored with the save.
#pragma once

#include <shardkeep/persist/detail/generated.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shardkeep::detail {

// The numbers are stored in saves.
enum class StepKind : std::uint8_t {
  kField = 0,
  kFlag = 1,  // A flag kept in a local, for later conditions.
  kIf = 2,
  kLoop = 3,
  kBlock = 4,  // What kBreak leaves: the body of a switch.
  kBreak = 5,
  kContinue = 6,
  kReturn = 7,
};

struct Step {
  [[nodiscard]] bool IsFieldOrLoop() const {
    return kind == StepKind::kField || kind == StepKind::kLoop;
  }

  StepKind kind = StepKind::kField;
  std::string name;
  FieldRole role = FieldRole::kPlain;
  TypeShape type;
  std::optional<std::string> usual;  // For WriteUnless: the encoded value that takes one bit.
  std::uint32_t operand = 0;         // How conditions name what this read; 0 if none does.
  std::uint64_t fixed_length = 0;    // For a loop over an array.
  Expression condition;
  std::vector<Step> body;
  std::vector<Step> otherwise;

  // Not stored.
  bool guards_one_field = false;    // It is `if (w.Flag(...)) w.Write(field);`, or a loop so.
  Site site;                        // Where it stands in this build's source.
  std::size_t position = 0;         // Its index in the `fields` of its layer or loop.
  std::vector<const Step*> fields;  // For a loop: as Layer::fields, for each element.

  // For a field that is nothing but whole numbers and bools, as a point or a time is: the size of
  // each in bytes, and 0 for a bool. Most fields are, and this is all that it takes to skip them.
  std::vector<std::uint8_t> integer_sizes;
};

// One Serialize body of this build, for all its versions at once.
struct Program {
  std::string file;
  std::string_view members;  // Those that it writes at any version, separated by spaces.
  int version = 0;
  std::vector<std::string> retired_bases;

  // The variables that its flags test, each with its line. A flag may read more, as by a call.
  std::vector<std::pair<int, std::string_view>> flag_variables;
  bool flags_read_unseen = false;

  std::vector<Step> steps;
};

// What one class wrote at one version. Shared, and constant once sealed.
struct Layer {
  std::string name;
  int version = 0;
  std::vector<Step> steps;

  std::string bytes;  // The stored form.
  std::uint32_t last_operand = 0;
  int nesting = 0;                  // How deep its steps go.
  std::vector<const Step*> fields;  // The first step of each name outside loops.
};
using LayerPtr = std::shared_ptr<const Layer>;

// A field, by the names under which it and its class are saved.
struct SavedField {
  friend bool operator==(const SavedField&, const SavedField&) = default;

  std::string_view layer;
  std::string_view name;
};

// What one record or sub-object holds: its layers, the root class first.
struct Layout {
  // In a record, fields share bytes of bits, and whether one is there may hang on a flag. A *cell*
  // is one field or one flag, encoded by itself. A flag that guards a single field has no cell:
  // that field is simply there or not.
  struct Cell {
    [[nodiscard]] bool Is(const SavedField& saved) const {
      return field != nullptr && field->name == saved.name && layer->name == saved.layer;
    }

    const Layer* layer = nullptr;
    const Step* field = nullptr;  // Null for a flag.
    std::string key{};            // Its name, or on a clash with a base's, "Layer.name".
    bool is_guarded = false;      // By a flag of its own.

    // For a loop: what its conditions test from outside it. Their values start its bytes, so it is
    // secret if one of them may be.
    std::vector<std::uint32_t> outer_operands{};
    bool follows_secret = false;
  };

  [[nodiscard]] const std::string& Name() const { return layers.back()->name; }
  [[nodiscard]] bool HasLayer(std::string_view name) const {
    return std::ranges::any_of(layers, [&](const LayerPtr& layer) { return layer->name == name; });
  }

  // The number may come from a file, so one that it lacks throws DamageError.
  [[nodiscard]] const Cell& At(std::size_t cell) const;
  [[nodiscard]] std::optional<std::size_t> Find(const SavedField& field) const;
  [[nodiscard]] std::optional<std::size_t> FindKey(std::string_view key) const;

  // The cell of a flag's step or expression, or that of the field which it guards.
  [[nodiscard]] std::size_t CellOfFlag(const void* site) const {
    return std::ranges::find(flags, site, &std::pair<const void*, std::size_t>::first)->second;
  }

  void NumberCells();  // Once, when it is made.

  std::vector<LayerPtr> layers;
  std::string bytes;        // The stored form, which is also its identity.
  std::vector<Cell> cells;  // Its fields in order, and then its flags.
  std::size_t field_count = 0;
  std::vector<std::pair<const void*, std::size_t>> flags;
};
using LayoutPtr = std::shared_ptr<const Layout>;

// A world's layouts, by number. The list only grows.
using Layouts = std::vector<LayoutPtr>;

// Whether `later` numbers all of `earlier` alike, so that equal bytes mean the same by both.
bool GoesOnFrom(const Layouts& later, const Layouts& earlier);

inline bool IsPlainNumber(const TypeShape& type) {
  return type.kind >= TypeKind::kSigned && type.kind <= TypeKind::kFloat;
}

// The props that the library gives an object are always a map, which is left out while it is empty.
inline bool IsOwnProps(const TypeShape& type) {
  return type.kind == TypeKind::kProp && type.size == 1;
}

// Whether a value of that kind is its elements' values, and at most a count of them.
bool IsMadeOfElements(TypeKind kind);

// Reads the number that starts an object, given how many layouts are stored.
inline std::uint32_t ReadLayoutNumber(Decoder& in, std::size_t stored) {
  const std::uint64_t number = in.Varint();
  if (number >= stored) [[unlikely]]
    ThrowMalformed("an object names a layout that is not stored");
  return static_cast<std::uint32_t>(number);
}

// Limits on a stored schema. A build that exceeds one fails its schema check.
inline constexpr int kMaxSchemaDepth = 200;
inline constexpr std::uint32_t kMaxOperands = 1024;

[[noreturn]] void ThrowNestedTooDeep();  // Deeper than kMaxNesting.

LayerPtr SealLayer(std::string name, int version, std::vector<Step> steps);
LayoutPtr MakeLayout(std::vector<LayerPtr> layers);

// Most of a layout is its bases' layers, which a large game has in thousands of others too. So the
// layouts from one reader share them.
class LayoutReader {
 public:
  // Throws DamageError unless `bytes` is a well-formed layout.
  LayoutPtr Parse(ByteSpan bytes);

 private:
  std::map<std::pair<std::string, int>, LayerPtr> latest_;  // By name and version.
};
inline LayoutPtr ParseLayout(ByteSpan bytes) { return LayoutReader().Parse(bytes); }

std::string StoredFormOf(const Layer& layer);

// Calls `visit` on each step, parents first, at any depth.
template <class Steps, class Visit>
void ForEachStep(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    visit(step);
    ForEachStep(step.body, visit);
    ForEachStep(step.otherwise, visit);
  }
}

const Step* FindField(const std::vector<const Step*>& fields, std::string_view name);

}  // namespace shardkeep::detail
