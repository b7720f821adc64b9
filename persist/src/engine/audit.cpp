#include "engine/audit.h"

#include "base/concat.h"
#include "record/layout_table.h"

namespace shardkeep::detail {

bool Audit::Matches(const Record& live) {
  constexpr std::size_t kMostFindings = 100;
  if (changed_since_ != nullptr && changed_since_->Contains(live.id.serial)) return true;
  while (next_ != nullptr && next_->id.serial < live.id.serial) next_ = cursor_.Next();
  const Record* const stored = next_ != nullptr && next_->id == live.id ? next_ : nullptr;
  if (stored != nullptr && AsText(stored->bytes) == AsText(live.bytes)) return true;
  if (++found_ <= kMostFindings) findings_.push_back(Describe(live, stored));
  return false;
}

std::string Audit::Describe(const Record& live, const Record* stored) const {
  const Layouts layouts = layouts_.From(0);
  const Codec codec(layouts);
  const std::string subject = Concat(codec.LayoutOf(live.bytes).Name(), " ", live.id, ": ");
  if (stored == nullptr) return subject + "it is not in the store";
  std::vector<std::string> changed;
  if (const auto fields = codec.FieldsThatDiffer(live.bytes, stored->bytes)) {
    for (const Layout::Cell* field : *fields) changed.push_back(field->key);
  }
  return Concat(subject, changed.empty() ? "its record" : Join(changed, ", "),
                " changed without Edit()");
}

}  // namespace shardkeep::detail
