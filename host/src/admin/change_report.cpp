#include "admin/change_report.h"

#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "engine/live_fields.h"
#include "engine/transactions.h"
#include "ledger/prop_change.h"
#include "record/value_json.h"
#include "record/value_text.h"
#include "world/saved_names.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostObjectsShown = 20;
constexpr std::size_t kMostFieldsShown = 8;

std::string ShortValue(const std::string& text) {
  constexpr std::size_t kLongest = 60;
  return text.size() <= kLongest ? text : Printable(text.substr(0, kLongest)) + "...";
}

std::string DescribeFields(LiveFields& fields, const Entity& entity, const Sketch& before) {
  const Record now = fields.RecordOf(entity);
  const Codec codec(fields.Schema());
  OwningWriter room;
  const SplitRecord was = codec.Split(before.AsRecord(room));
  const SplitRecord is = codec.Split(now.bytes);
  const Layout& layout = codec.LayoutAt(is.layout);
  std::vector<std::string> lines;
  for (std::size_t number = 0; number < layout.field_count; ++number) {
    const Layout::Cell& cell = layout.At(number);
    const CellChange change{0, was.cells.at(number), is.cells[number]};
    if (change.before == change.after) continue;
    if (IsChangeOfProp(cell, change)) {
      for (const PropDifference& part : DifferencesIn(cell, change)) lines.push_back(part.Text());
      continue;
    }
    const auto text_of = [&](const CellValue& value) {
      return ShortValue(ValueText(codec.Decode(cell, value), {false, GenerationSuffix}));
    };
    const bool is_long = cell.Is(saved::kChildren) || cell.Is(saved::kTimers);
    lines.push_back(
        is_long ? cell.key
                : Concat(cell.key, " ", text_of(change.before), " -> ", text_of(change.after)));
  }
  return Join(FirstFew(std::move(lines), kMostFieldsShown), ", ");
}

}  // namespace

ChangeReport ReportChanges(Database& world, bool is_dry_run) {
  enum Fate : std::uint8_t { kCreated, kChanged, kDeleted };
  constexpr std::array<std::string_view, 3> kWouldBe = {"would create  ", "would change  ",
                                                        "would delete  "};
  constexpr std::array<std::string_view, 3> kHasBeen = {"created  ", "changed  ", "deleted  "};
  LiveFields fields(world);
  ChangeReport report;
  std::array<std::size_t, 3> counts{};
  std::set<const Entity*> seen;
  TransactionsOf(world).Log().ForEachFirstState(
      [&](const Entity& entity, const std::optional<Sketch>& before) {
        const bool exists = RefTo(entity).Get() == &entity;
        if (!seen.insert(&entity).second || (!before && !exists)) return;
        Fate fate = before ? kChanged : kCreated;
        if (!exists) {
          fate = kDeleted;
          report.deleted.push_back(entity.Id());
        }
        if (counts[kCreated] + counts[kChanged] + counts[kDeleted] < kMostObjectsShown) {
          const bool has_fields = fate == kChanged && !before->bytes.empty();
          const std::string changes = has_fields ? DescribeFields(fields, entity, *before) : "";
          if (has_fields && changes.empty()) return;
          report.text += Concat((is_dry_run ? kWouldBe : kHasBeen).at(fate), TitleOf(entity),
                                has_fields ? ": " : "", changes, "\n");
        }
        ++counts.at(fate);
      });
  if (!report.text.empty()) {
    report.text += Concat("In all: ", counts[kCreated], " created, ", counts[kChanged],
                          " changed, ", counts[kDeleted], " deleted.\n");
  }
  return report;
}

}  // namespace shardkeep::detail
