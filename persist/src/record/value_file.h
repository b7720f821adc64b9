// The form that ToBytes makes: one record with its layouts, under a checksum.
#pragma once

#include "record/layout.h"

namespace shardkeep::detail {

struct ValueFile {
  Layouts layouts;
  ByteSpan record;  // Points into the file's bytes.
};

bool LooksLikeValueFile(ByteSpan bytes);
std::vector<std::byte> FormatValueFile(const ValueFile& file);

// Throws DamageError.
ValueFile ParseValueFile(ByteSpan bytes);

}  // namespace shardkeep::detail
