// Decoded values as people read and type them.
#pragma once

#include "record/codec.h"

namespace shardkeep::detail {

struct TextOptions {
  bool show_secrets = false;

  // What to put after a reference's serial: its target's type and name, or that it is gone.
  std::function<std::string(ObjectId)> describe_target;
};

// ":3", for `describe_target`.
inline std::string GenerationSuffix(ObjectId id) { return ":" + std::to_string(id.generation); }

// One value on one line, safe for a terminal.
std::string ValueText(const Value& value, const TextOptions& options);

// An object's fields, one a line, under a heading for each layer.
std::string ObjectText(const Value& object, const TextOptions& options);

// Encodes `text` as a value of `type`: a number, true or false, an enumerator, a string, a
// duration, a time, a serial, null, or numbers with commas for a point. `resolve` completes a
// serial's ID. Throws Error for anything else.
void EncodeText(std::string_view text, const TypeShape& type,
                const std::function<ObjectId(ObjectId)>& resolve, Encoder& out);

// For a duration, or for a time, which counts from its clock's start.
void EncodeTime(std::chrono::milliseconds length, const TypeShape& type, Encoder& out);

// How a path names a map's key. The second undoes the first.
std::string NameOfKey(const Value& key);
void EncodeKey(std::string_view name, const TypeShape& type, Encoder& out);

}  // namespace shardkeep::detail
