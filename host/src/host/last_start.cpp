#include "host/last_start.h"

#include "base/envelope.h"
#include "base/os/paths.h"
#include "base/whole_file.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kLastStartMagic = "SKSTART\n";

// In the order of the file.
template <class Start>
auto TextsOf(Start& start) {
  return std::array{
      &start.directory,       &start.config, &start.ties.replica,     &start.ties.exchange,
      &start.ties.backups,    &start.from,   &start.original.replica, &start.original.exchange,
      &start.original.backups};
}
template <class Start>
auto FlagsOf(Start& start) {
  return std::array{&start.is_copy, &start.is_replaced, &start.may_be_behind_its_log};
}

}  // namespace

Ties Ties::Of(const Config& config) {
  std::set<std::string> folders;
  for (const Schedule& schedule : config.schedules) {
    if (!schedule.backup_to.empty()) folders.insert(FullPath(schedule.backup_to));
  }
  return {config.replica ? Concat(config.replica->Text(), " at ", config.replica->endpoint) : "",
          config.exchange ? config.exchange->name : "", Join(folders, ", ")};
}

std::optional<LastStart> LastStart::Read(const std::string& directory) {
  try {
    const std::string path = PathIn(directory, kLastStartName);
    const std::string bytes = ReadWholeFile(FileSystem::Real(), path);
    Decoder in = OpenEnvelope(AsBytes(bytes), kLastStartMagic, path);
    LastStart start;
    for (std::string* text : TextsOf(start)) *text = in.Text();
    for (bool* flag : FlagsOf(start)) *flag = in.VarintUpTo(1) == 1;
    return start;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void LastStart::Write(FileSystem& files, const std::string& into) const {
  OwningEncoder out;
  BeginEnvelope(out, kLastStartMagic);
  for (const std::string* text : TextsOf(*this)) out.Text(*text);
  for (const bool* flag : FlagsOf(*this)) out.Varint(*flag ? 1 : 0);
  EndEnvelope(out);
  ReplaceFile(files, into, kLastStartName, out.Bytes());
}

}  // namespace shardkeep::detail
