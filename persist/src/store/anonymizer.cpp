#include "store/anonymizer.h"

namespace shardkeep::detail {

bool Anonymizer::Keeps(const Layout& layout, const Layout::Cell& cell) const {
  return cell.field == nullptr || std::ranges::any_of(kept_, [&](std::string_view name) {
           const std::size_t dot = name.size() - cell.field->name.size() - 1;
           return dot < name.size() && name[dot] == '.' && name.ends_with(cell.field->name) &&
                  layout.HasLayer(name.substr(0, dot));
         });
}

CellValue Anonymizer::Anonymous(Codec codec, const Layout& layout, std::size_t cell,
                                const CellValue& value) const {
  const Layout::Cell& field = layout.At(cell);
  return Keeps(layout, field) ? value : codec.WithoutText(field, value, kept_);
}

std::string Anonymizer::Anonymous(Codec codec, ByteSpan record) const {
  SplitRecord object = codec.Split(record);
  const Layout& layout = codec.LayoutAt(object.layout);
  for (std::size_t cell = 0; cell < layout.field_count; ++cell)
    object.cells[cell] = Anonymous(codec, layout, cell, object.cells[cell]);
  return codec.Join(object);
}

bool Anonymizer::Anonymize(Codec codec, ObjectChange& change) const {
  const Layout& layout = codec.LayoutAt(change.layout);
  bool has_changed = false;
  std::vector<CellChange> cells;
  for (CellChange& changed : change.cells) {
    bool is_blanked = false;
    for (CellValue* value : {&changed.before, &changed.after}) {
      CellValue blank =
          value->is_secret ? CellValue{true, true} : Anonymous(codec, layout, changed.cell, *value);
      is_blanked = is_blanked || blank != *value;
      *value = std::move(blank);
    }
    has_changed = has_changed || is_blanked;
    if (is_blanked && changed.excerpt)
      changed.excerpt->checksum = 0;  // A guess could be tested on it.
    if (!is_blanked || changed.excerpt || changed.before != changed.after)
      cells.push_back(std::move(changed));
  }
  change.cells = std::move(cells);
  return has_changed;
}

}  // namespace shardkeep::detail
