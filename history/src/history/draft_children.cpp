#include "history/draft_children.h"

#include <set>

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

// A change passes over the runs, and along one of them. This keeps both short for a million.
constexpr std::size_t kLongestRun = 2048;

}  // namespace

DraftChildren::DraftChildren(const std::vector<ObjectId>& children) {
  for (const ObjectId child : children) {
    if (runs_.empty() || runs_.back().size() == kLongestRun) runs_.emplace_back();
    runs_.back().push_back(child);
    run_of_.emplace(child, std::prev(runs_.end()));
  }
}

void DraftChildren::TakeBack(const ChildrenChange& change) {
  std::set<ObjectId> came_and_gone(change.came.begin(), change.came.end());
  std::erase_if(came_and_gone, [&](ObjectId child) { return Remove(child); });
  for (const auto& [position, child] : change.left) {
    if (!came_and_gone.contains(child)) Insert(position, child);
  }
}

std::vector<ObjectId> DraftChildren::InOrder() const {
  std::vector<ObjectId> children;
  children.reserve(run_of_.size());
  for (const std::vector<ObjectId>& run : runs_)
    children.insert(children.end(), run.begin(), run.end());
  return children;
}

bool DraftChildren::Remove(ObjectId child) {
  const auto note = run_of_.find(child);
  if (note == run_of_.end()) return false;
  const Runs::iterator run = note->second;
  const auto place = std::ranges::find(*run, child);
  SHARDKEEP_CHECK(place != run->end(), "a child is in the run that is noted for it");
  run->erase(place);
  if (run->empty()) runs_.erase(run);
  run_of_.erase(note);
  return true;
}

void DraftChildren::Insert(std::size_t position, ObjectId child) {
  if (runs_.empty()) runs_.emplace_back();
  position = std::min(position, run_of_.size());
  auto run = runs_.begin();
  for (; position > run->size(); ++run) position -= run->size();
  run->insert(run->begin() + static_cast<std::ptrdiff_t>(position), child);
  run_of_.emplace(child, run);
  if (run->size() > kLongestRun) Halve(run);
}

void DraftChildren::Halve(Runs::iterator run) {
  const auto middle = run->begin() + std::ssize(*run) / 2;
  const auto second = runs_.emplace(std::next(run), middle, run->end());
  run->erase(middle, run->end());
  for (const ObjectId child : *second) {
    auto note = run_of_.lower_bound(child);
    while (note->second != run) ++note;  // A damaged list may have a child twice.
    note->second = second;
  }
}

}  // namespace shardkeep::detail
