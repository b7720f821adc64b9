#include "base/concat.h"

namespace shardkeep::detail {

void TextPart::AppendTo(std::string& text) const {
  if (const auto* const part = std::get_if<std::string_view>(&value_)) {
    text += *part;
  } else if (const auto* const letter = std::get_if<char>(&value_)) {
    text += *letter;
  } else if (const auto* const serial = std::get_if<Serial>(&value_)) {
    text += ToString(*serial);
  } else if (const auto* const id = std::get_if<ObjectId>(&value_)) {
    text += ToString(id->serial) + ":" + std::to_string(id->generation);
  } else if (const auto* const number = std::get_if<std::int64_t>(&value_)) {
    text += std::to_string(*number);
  } else if (const auto* const count = std::get_if<std::uint64_t>(&value_)) {
    text += std::to_string(*count);
  }
}

std::string ConcatParts(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.AppendTo(text);
  return text;
}

}  // namespace shardkeep::detail
