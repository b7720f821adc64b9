#pragma once

#include <shardkeep/persist/id.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace shardkeep::detail {

// One argument of Concat. Text is not copied, so it must outlive the part.
class TextPart {
 public:
  explicit TextPart(std::string_view text) : value_(text) {}
  explicit TextPart(char letter) : value_(letter) {}
  explicit TextPart(Serial serial) : value_(serial) {}
  explicit TextPart(ObjectId id) : value_(id) {}
  explicit TextPart(SnapshotNumber number) : TextPart(ToNumber(number)) {}
  explicit TextPart(std::signed_integral auto number) : value_(std::int64_t{number}) {}
  explicit TextPart(std::unsigned_integral auto number) : value_(std::uint64_t{number}) {}

  // An ID is written as ParseObjectId reads it.
  void AppendTo(std::string& text) const;

 private:
  std::variant<std::string_view, char, Serial, ObjectId, std::int64_t, std::uint64_t> value_;
};

// Not inline: with a copy in each of hundreds of messages, the build is much slower.
std::string ConcatParts(std::initializer_list<TextPart> parts);

// Joins strings, integers, serials, IDs and snapshot numbers. It spares the core a formatting
// library.
template <class... Parts>
std::string Concat(const Parts&... parts) {
  return ConcatParts({TextPart(parts)...});
}

template <class Range>
std::string Join(const Range& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    first = false;
    TextPart(part).AppendTo(text);
  }
  return text;
}

}  // namespace shardkeep::detail
