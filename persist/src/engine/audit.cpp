#include "engine/audit.h"

#include "base/concat.h"
#include "object/layout_table.h"
#include "schema/value_json.h"

namespace shardkeep::detail {

bool Audit::Matches(const Record& live) {
  constexpr std::size_t kMostFindings = 100;
  if (changed_since_ != nullptr && changed_since_->Contains(live.id.serial)) return true;
  while (next_ != nullptr && next_->id.serial < live.id.serial) next_ = cursor_.Next();
  const Record* const stored = next_ != nullptr && next_->id == live.id ? next_ : nullptr;
  if (stored != nullptr && AsText(stored->bytes) == AsText(live.bytes)) return true;
  if (findings_.size() < kMostFindings) findings_.push_back(Describe(live, stored));
  return false;
}

std::string Audit::Describe(const Record& live, const Record* stored) const {
  const Layouts layouts = layouts_.From(0);
  Value now;
  Value before;
  DecodeRecord(layouts, live.bytes, now);
  const std::string subject = Concat(now.layout->Name(), " ", live.id.serial, ": ");
  if (stored == nullptr) return subject + "it is not in the store";
  DecodeRecord(layouts, stored->bytes, before);
  const auto text_of = [](const Value& field) {
    std::string json = field.present ? "" : "skipped";
    AppendJson(json, field, {true, nullptr});
    return json;
  };
  std::vector<std::string> changed;
  const std::vector<std::string> keys = FieldKeys(*now.layout);
  for (std::size_t i = 0; i < keys.size() && now.layout == before.layout; ++i) {
    if (text_of(now.items[i]) != text_of(before.items[i])) changed.push_back(keys[i]);
  }
  return Concat(subject, changed.empty() ? "its record" : Join(changed, ", "),
                " changed without Edit()");
}

}  // namespace shardkeep::detail
