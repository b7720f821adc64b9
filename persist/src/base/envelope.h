// The wrapping shared by a manifest, a file's header and a ToBytes value: eight bytes of magic, the
// format version, the contents, and a checksum of all that.
#pragma once

#include <shardkeep/persist/detail/wire.h>

namespace shardkeep::detail {

// The engine's format. It has nothing to do with the versions of a game's classes.
inline constexpr std::uint32_t kFormatVersion = 1;

// XXH3, 64 bits.
std::uint64_t Checksum(ByteSpan bytes, std::uint64_t seed = 0);

std::uint64_t RandomToken();

// `out` must start empty. EndEnvelope returns the checksum.
void BeginEnvelope(Encoder& out, std::string_view magic);
std::uint64_t EndEnvelope(Encoder& out);

// A decoder over the contents. Throws DamageError, or Error for a later format, naming `subject`.
Decoder OpenEnvelope(ByteSpan bytes, std::string_view magic, std::string_view subject);

}  // namespace shardkeep::detail
