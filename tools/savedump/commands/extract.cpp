#include "base/concat.h"
#include "base/time_text.h"
#include "commands/new_output_file.h"
#include "saves/save.h"
#include "saves/scan.h"
#include "store/parcel.h"

namespace shardkeep::savedump {

int Extract(const Options& options, Context& context) {
  if (options.output.empty() || options.output == "-")
    throw UsageError("say which new file gets the parcel, with -o FILE");
  const Save save(options, context);
  if (save.kind == SaveKind::kValue || save.kind == SaveKind::kRunuo) {
    throw UsageError(options.path +
                     " is not a world; to take from a RunUO save, import it and extract from that");
  }
  const detail::Record root = save.Require(options.serial);
  detail::Parcel parcel = ParcelIn(save.view, root.id, saved::kChildren.name);
  if (save.parcel) parcel.world = save.parcel->world;
  const std::size_t held = parcel.objects.size() - 1;
  AddSectionsTo(parcel, save.view, saved::kOutlines.layer, saved::kChartStateLayer);
  const std::vector<std::byte> bytes = FormatParcel(parcel);

  NewOutputFile output(options);
  const std::unique_ptr<File> file =
      FileSystem::Real().Open(options.output, FileSystem::Mode::kUpdate);
  file->Write(0, bytes);
  file->Sync();
  output.Keep();
  context.Print(detail::Concat("wrote ", options.output, ": ",
                               Identity::Of(save.Layouts(), root).Title(), " and the ", held,
                               " objects that it held at ", detail::FormatTime(parcel.time), "\n"));
  return 0;
}

}  // namespace shardkeep::savedump
