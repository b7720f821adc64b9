#include "saves/scan.h"

#include "base/os/threads.h"
#include "base/time_text.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::savedump {

detail::Scanner ScannerOf(const Save& save, std::uint64_t passes) {
  const auto progress = std::make_shared<Progress>(passes * save.ObjectCount(), save.context.Bar());
  return {save.view, detail::UsableCores(), [&save, progress](std::uint64_t objects) {
            save.context.CheckTime();
            progress->Add(objects);
          }};
}

std::string NameAndId(const Identity& object) {
  return detail::Printable(detail::Concat(object.name.value_or(object.type), " ", object.id));
}

std::string NameBeside(const Identity& object) {
  return detail::Printable(detail::Concat(
      " (", object.type, object.name ? " " + Cell::Text(object.name).json : "", ")"));
}

DescribeLink SuffixesOfLinks(const DescribeLink& describe) {
  constexpr int kMostDescribed = 20;
  return [describe, count = 0](ObjectId id) mutable {
    return detail::GenerationSuffix(id) +
           (describe && ++count <= kMostDescribed ? describe(id) : "");
  };
}

Cell CellOfValue(const detail::Value& value, bool show_secrets, const DescribeLink& describe) {
  if (detail::IsOmitted(value)) return Cell::Null("(none)");
  Cell cell{detail::ValueText(value, {show_secrets, SuffixesOfLinks(describe)}), ""};
  detail::AppendJson(cell.json, value, {show_secrets, nullptr});
  return cell;
}

Cell CellOfScalar(const Scalar& value) {
  using Kind = Scalar::Kind;
  const auto& [kind, number, text, type, generation] = value;
  const auto whole = [&] { return static_cast<std::int64_t>(value.number); };
  switch (kind) {
    case Kind::kNumber:
      if (text == "true" || text == "false") return {text, text};
      return text.empty() ? Cell::Number(number) : Cell::Text(text);
    case Kind::kSerial:
      return Cell::Of(Serial{static_cast<std::uint32_t>(whole())});
    case Kind::kTime:
      return Cell::Of(WallTime(std::chrono::milliseconds(whole())));
    case Kind::kDuration:
      return {detail::FormatDuration(std::chrono::milliseconds(whole())), detail::Concat(whole())};
    case Kind::kText:
      return Cell::Text(text);
    default:
      return Cell::Null();
  }
}

}  // namespace shardkeep::savedump
