// Decoded values as JSON. The output is valid whatever the values hold: see docs/savedump.md.
#pragma once

#include "record/codec.h"

namespace shardkeep::detail {

struct JsonOptions {
  bool show_secrets = false;

  // Whether a reference's target exists. If unset, every one is taken to.
  std::function<bool(ObjectId)> is_alive;
};

void AppendJsonString(std::string& json, std::string_view text);
void AppendJson(std::string& json, const Value& value, const JsonOptions& options);

// An object's fields, as the members of a JSON object without its braces.
void AppendJsonFields(std::string& json, const Value& object, const JsonOptions& options);

// What a skipped field loads as, as far as the schema can tell.
Value ZeroOf(const TypeShape& type);

// Whether a field is left out of listings: an optional that a condition skipped.
bool IsOmitted(const Value& field);

// The number under any enum, duration or time.
const TypeShape& NumberShape(const TypeShape& type);

// A duration or a time in milliseconds, if that is a finite number in range.
std::optional<std::chrono::milliseconds> ToMilliseconds(const Value& value);

// Null if the enum has no known name for it.
const std::string* EnumeratorName(const TypeShape& type, std::uint64_t bits);

}  // namespace shardkeep::detail
