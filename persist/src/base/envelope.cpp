#include "base/envelope.h"

#include <shardkeep/persist/error.h>
#include <xxhash.h>

#include <random>

#include "base/concat.h"

namespace shardkeep::detail {

std::uint64_t Checksum(ByteSpan bytes, std::uint64_t seed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  // Lets a fuzzer reach the code behind the checksums.
  static_cast<void>(bytes);
  static_cast<void>(seed);
  return 0;
#else
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
#endif
}

std::uint64_t RandomToken() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

void BeginEnvelope(Encoder& out, std::string_view magic, Format format) {
  out.Raw(AsBytes(magic));
  out.Fixed(format);
}

std::uint64_t EndEnvelope(Encoder& out) {
  const std::uint64_t checksum = Checksum(out.Bytes());
  out.Fixed(checksum);
  return checksum;
}

Decoder OpenEnvelope(ByteSpan bytes, std::string_view magic, std::string_view subject,
                     Format* format) {
  if (bytes.size() < magic.size() + sizeof(Format) + 8)
    throw DamageError(Concat(subject, " is cut short"));
  if (!AsText(bytes).starts_with(magic))
    throw DamageError(Concat(subject, " does not start as Shardkeep writes it"));
  const ByteSpan covered = bytes.first(bytes.size() - 8);
  if (Decoder(bytes.last(8)).Fixed<std::uint64_t>() != Checksum(covered)) {
    throw DamageError(Concat(subject, " fails its checksum"));
  }
  Decoder in(covered.subspan(magic.size()));
  const auto found = in.Fixed<std::uint32_t>();
  const auto latest = static_cast<std::uint32_t>(format != nullptr ? Format::kLatest : Format::k1);
  if (found == 0 || found > latest) {
    throw Error(Concat(subject, " is in format ", found, ", but this release reads up to format ",
                       latest, "; open it with the release that wrote it"));
  }
  if (format != nullptr) *format = Format{found};
  return in;
}

}  // namespace shardkeep::detail
