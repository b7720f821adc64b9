#include <shardkeep/world/quest.h>

#include "base/concat.h"

namespace shardkeep {
namespace {

template <class T>
double ProgressOf(const Owned<T>& part) {
  return part && !part.IsDormant() ? std::clamp(part->Progress(), 0.0, 1.0) : 0;
}

class Mean {
 public:
  template <class T>
  Mean& Add(const std::vector<Owned<T>>& parts) {
    for (const Owned<T>& part : parts) sum_ += ProgressOf(part);
    count_ += parts.size();
    return *this;
  }
  [[nodiscard]] double Value() const {
    return count_ == 0 ? 1 : sum_ / static_cast<double>(count_);
  }

  // The small nudge keeps 0.29 from showing as 28.
  [[nodiscard]] int Percent() const {
    return Value() >= 1 ? 100 : std::min(99, static_cast<int>(Value() * 100 + 1e-9));
  }

 private:
  double sum_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

double CountedStep::Progress() const {
  return count_ >= goal_ ? 1
                         : static_cast<double>(std::max<std::int64_t>(count_, 0)) /
                               static_cast<double>(std::max<std::int64_t>(goal_, 1));
}

void CountedStep::Count(const QuestEvent& event, QuestEvent::Kind kind) {
  if (event.kind == kind && (type_name_.empty() || event.type_name == type_name_))
    count_ += event.amount;
}

std::string CountedStep::DescribeAs(std::string_view verb) const {
  return detail::Concat(verb, " ", goal_, " ", type_name_.empty() ? "of anything" : type_name_,
                        " (", std::min(count_, goal_), "/", goal_, ")");
}

void VisitStep::Notify(const QuestEvent& event) {
  if (event.kind == QuestEvent::kArrived && event.map == map_ &&
      Distance(event.location, place_) <= range_)
    visited_ = true;
}

std::string VisitStep::Describe() const {
  return detail::Concat("visit ", place_.x, ",", place_.y, " (", visited_ ? 1 : 0, "/1)");
}

void Quest::Notify(const QuestEvent& event) {
  bool earlier_finished = true;
  for (Owned<QuestStep>& step : steps_) {
    if (ProgressOf(step) >= 1) continue;
    if (step && !step.IsDormant() && IsOpen(earlier_finished)) step->Notify(event);
    earlier_finished = false;  // Even if this event finished it: one kill does not count twice.
  }
}

double Quest::Progress() const { return Mean().Add(steps_).Value(); }
int Questline::Percent() const { return Mean().Add(quests).Percent(); }

std::vector<std::string> QuestLog::Notify(const QuestEvent& event) {
  std::vector<std::string> finished;
  for (Questline& line : questlines) {
    const auto current = std::find_if(line.quests.begin(), line.quests.end(),
                                      [](const Owned<Quest>& q) { return ProgressOf(q) < 1; });
    if (current == line.quests.end() || !*current || current->IsDormant()) continue;
    (*current)->Notify(event);
    if (ProgressOf(*current) >= 1) finished.push_back((*current)->Title());
  }
  return finished;
}

int QuestLog::Percent() const {
  Mean mean;
  for (const Questline& line : questlines) mean.Add(line.quests);
  return mean.Percent();
}

}  // namespace shardkeep
