#include "base/concat.h"

namespace shardkeep::detail {

void TextPart::AppendTo(std::string& text) const {
  struct Appender {
    std::string& text;

    void operator()(std::string_view part) const { text += part; }
    void operator()(char letter) const { text += letter; }
    void operator()(Serial serial) const { text += ToString(serial); }
    void operator()(ObjectId id) const {
      text += ToString(id.serial) + ":" + std::to_string(id.generation);
    }
    void operator()(std::int64_t number) const { text += std::to_string(number); }
    void operator()(std::uint64_t number) const { text += std::to_string(number); }
  };
  std::visit(Appender{text}, value_);
}

std::string ConcatParts(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.AppendTo(text);
  return text;
}

}  // namespace shardkeep::detail
