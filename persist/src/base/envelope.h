// The wrapping shared by a manifest, a file's header and a ToBytes value: eight bytes of magic, the
// format version, the contents, and a checksum of all that.
#pragma once

#include <shardkeep/persist/detail/wire.h>

namespace shardkeep::detail {

// The engine's formats. They have nothing to do with the versions of a game's classes. Format 2
// adds the ledger to manifests, bases and journals. Format 3 adds the secrets of deleted objects to
// the ledger, and stamps to letters. Every other file is still written in format 1.
// NOLINTNEXTLINE(performance-enum-size): it is stored as it lies in memory.
enum class Format : std::uint32_t { k1 = 1, k2 = 2, k3 = 3, kLatest = k3 };

// XXH3, 64 bits.
std::uint64_t Checksum(ByteSpan bytes, std::uint64_t seed = 0);

std::uint64_t RandomToken();

// `out` must start empty. EndEnvelope returns the checksum.
void BeginEnvelope(Encoder& out, std::string_view magic, Format format = Format::k1);
std::uint64_t EndEnvelope(Encoder& out);

// A decoder over the contents. Throws DamageError, or Error for a later format, naming `subject`.
// A caller that can read more than format 1 passes `format`.
Decoder OpenEnvelope(ByteSpan bytes, std::string_view magic, std::string_view subject,
                     Format* format = nullptr);

}  // namespace shardkeep::detail
