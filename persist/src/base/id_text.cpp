#include <shardkeep/persist/id.h>

#include <array>
#include <cstdio>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep {

std::string ToString(Serial serial) {
  std::array<char, 16> text{};
  const int size = std::snprintf(text.data(), text.size(), "0x%08X", ToNumber(serial));
  return {text.data(), static_cast<std::size_t>(size)};
}

std::string ToString(ObjectId id) { return detail::Concat(id); }

std::string_view ToString(EntityKind kind) {
  constexpr std::array<std::string_view, kEntityKinds> kNames = {"mobile", "item", "section"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<ObjectId> ParseObjectId(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto serial = detail::ParseDecimalOrHex<std::uint32_t>(text.substr(0, colon));
  const auto generation = detail::ParseDecimalOrHex<std::uint32_t>(
      colon == std::string_view::npos ? "0" : text.substr(colon + 1));
  if (!serial || *serial == 0 || !generation) return std::nullopt;
  return ObjectId{Serial{*serial}, *generation};
}

ObjectId detail::RequireObjectId(std::string_view text) {
  const std::optional<ObjectId> id = ParseObjectId(Trim(text));
  if (!id) {
    throw UsageError(Concat("\"", Printable(text), "\" is not an ID; write it as 0x40000001:3"));
  }
  return *id;
}

}  // namespace shardkeep
