#include "schema/record_check.h"

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {

void RecordChecker::Check(Serial serial, ByteSpan record) {
  const Layout* layout = nullptr;
  try {
    Decoder in(record);
    const std::uint32_t number = ReadLayoutNumber(in, layouts_.size());
    layout = layouts_[number].get();
    std::optional<Skimmer>& skimmer = skimmers_[number];
    if (!skimmer) skimmer.emplace(layouts_, *layout, std::vector<char>(layout->field_count));
    skimmer->Read(in, scratch_, nullptr);
    in.ExpectEnd();
  } catch (const DamageError& error) {
    const std::string field = FieldAtFault(layouts_, record);
    throw DamageError(Concat("cannot decode ",
                             layout != nullptr ? Printable(layout->Name()) : "object", " ", serial,
                             field.empty() ? "" : ", field ", field, ": ", error.what()));
  }
}

std::string FieldAtFault(const Layouts& layouts, ByteSpan record, const std::byte* position) {
  std::string last_begun;
  std::string last_before_position;
  Decoder in(record);
  Walker walker(layouts, in);
  walker.listeners.on_field = [&](const Step& field, const Decoder& at) {
    last_begun = field.name;
    if (position != nullptr && at.Position() < position) last_before_position = field.name;
  };
  try {
    walker.ReadObject(nullptr);
  } catch (const DamageError&) {
    if (position == nullptr || in.Position() <= position) return Printable(last_begun);
  }
  return Printable(last_before_position);
}

}  // namespace shardkeep::detail
