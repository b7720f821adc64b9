// What an operator wants done to one field: "hue=33", "damage*=0.9", "location.z+=5".
#pragma once

#include "record/codec.h"

namespace shardkeep::detail {

struct Assignment {
  enum class Kind : char { kSet = '=', kAdd = '+', kSubtract = '-', kMultiply = '*' };

  // Throws UsageError.
  static Assignment Parse(std::string_view typed);

  // The new value of a part of that type, as Codec::Replace gives it. A product is rounded to the
  // nearest. Throws Error if the result does not fit. `resolve` is as for EncodeText.
  [[nodiscard]] std::string ResultOn(const TypeShape& type, const std::string& value,
                                     const std::function<ObjectId(ObjectId)>& resolve) const;

  std::string path;
  Kind kind = Kind::kSet;
  std::string text;
  bool was_quoted = false;

 private:
  [[nodiscard]] Prop ResultOn(const Prop& old,
                              const std::function<ObjectId(ObjectId)>& resolve) const;
};

}  // namespace shardkeep::detail
