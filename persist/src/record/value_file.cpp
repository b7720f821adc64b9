#include "record/value_file.h"

#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kValueMagic = "SKVALUE\n";

}  // namespace

bool LooksLikeValueFile(ByteSpan bytes) { return AsText(bytes).starts_with(kValueMagic); }

std::vector<std::byte> FormatValueFile(const ValueFile& file) {
  if (file.record.size() > kMaxRecordBytes) throw Error("the value is over the limit of 256 MiB");
  OwningEncoder out;
  BeginEnvelope(out, kValueMagic);
  out.Varint(file.layouts.size());
  for (const LayoutPtr& layout : file.layouts) out.Text(layout->bytes);
  out.Sized(file.record);
  EndEnvelope(out);
  return {out.Bytes().begin(), out.Bytes().end()};
}

ValueFile ParseValueFile(ByteSpan bytes) {
  Decoder in = OpenEnvelope(bytes, kValueMagic, "the saved value");
  ValueFile file;
  for (std::size_t n = in.Count(); n > 0; --n) file.layouts.push_back(ParseLayout(in.Sized()));
  file.record = in.Sized();
  in.ExpectEnd();
  return file;
}

}  // namespace shardkeep::detail
