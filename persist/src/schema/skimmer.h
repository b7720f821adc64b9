#pragma once

#include "schema/walker.h"

namespace shardkeep::detail {

// Does what Walker::ReadObject does with `wanted`, for one layout and several times as fast. The
// layout's usual steps are compiled into a flat list; the rest are left to a Walker. Constant once
// made. It points into `layouts`.
class Skimmer {
 public:
  // `wanted` has a byte for each field of the layout.
  Skimmer(const Layouts& layouts, const Layout& layout, std::vector<char> wanted);

  // Reads the layers, which follow the layout's number. Only the wanted items of `object` are
  // filled in. References are appended to `references`, unless that is null.
  void Read(Decoder& in, Value& object, std::vector<Walker::Reference>* references) const;

 private:
  struct Op {
    enum class Code : std::uint8_t {
      kBit,
      kBytes,   // `number` of them.
      kVarint,  // At most `number`.
      kText,
      kRef,
      kIfBit,  // Passes over the next `number` ops if the bit is 0.
      kSkip,   // Passes over the next `number` ops.
      kList,   // Repeats the next `number` ops.
      kLoop,   // The same, after a loop's count.
      kWalkValue,
      kWalkField,  // Into the item `number`.
      kWalkLayer,  // Into the items from `number`.
    };

    Code code;
    std::uint64_t number = 0;
    const Step* field = nullptr;  // The outermost.
    const TypeShape* type = nullptr;
    const Layer* layer = nullptr;
  };
  struct Target {
    Value& object;
    std::vector<Walker::Reference>* references;
  };

  [[nodiscard]] bool IsSimple(const std::vector<Step>& steps, std::size_t first_field,
                              bool outermost) const;
  void CompileSteps(const std::vector<Step>& steps, std::size_t first_field, const Step* loop);
  void CompileValue(const TypeShape& type, const Step& field);

  template <class Compile>
  void CompileUnder(Op::Code code, const Compile& compile);

  void Run(const Op* op, const Op* end, Decoder& in, const Target& target) const;
  void Walk(const Op& op, Decoder& in, const Target& target) const;

  const Layouts& layouts_;
  const Layout& layout_;
  std::vector<char> wanted_;
  std::vector<std::pair<std::size_t, const Step*>> wanted_fields_;  // With their items.
  std::vector<Op> ops_;
};

}  // namespace shardkeep::detail
