#include "exchange/horizon.h"

#include "base/concat.h"
#include "history/restored_object.h"

namespace shardkeep::detail {
namespace {

// The horizon moves in steps of this part of `keep`, since ExchangeRecord holds a time for each.
constexpr int kStepsInKeep = 32;

// An idle world writes its clock down no more often than this. A stop loses the rest.
constexpr std::chrono::milliseconds kMostUnsavedAge = std::chrono::minutes(10);

}  // namespace

void Horizon::Note(const TransferRecord& record) {
  queue_.push_back(record.id);
  NoteSettled(record.postmark);
}

void Horizon::Age(std::chrono::milliseconds elapsed) {
  const std::chrono::milliseconds step = keep_ / kStepsInKeep;
  unsaved_age_ += elapsed;
  if (unsaved_age_ < std::min(step, kMostUnsavedAge)) return;
  const std::chrono::milliseconds age = std::exchange(unsaved_age_, {});
  if (own_->log_length <= own_->horizon) return;
  const Editor<ExchangeRecord> own = own_.Edit();
  own->served += age;
  auto& times = own->served_at_length;
  if (times.empty() || own->served - times.rbegin()->second >= step)
    times.emplace(own->log_length, own->served);
  asks_for_need_ = NewestOlderThan(keep_, UINT64_MAX) > own->horizon;
}

// The greatest length up to `most` that the log is known to have had that long ago, or 0.
std::uint64_t Horizon::NewestOlderThan(std::chrono::milliseconds age, std::uint64_t most) const {
  std::uint64_t newest = 0;
  for (const auto& [length, served] : own_->served_at_length) {
    if (length <= most && own_->served - served >= age) newest = length;
  }
  return newest;
}

void Horizon::Plan(Errands& errands) {
  errands.asks_for_need = std::exchange(asks_for_need_, false);
  errands.horizon = own_->horizon;
  errands.settled = settled_;
}

std::string Horizon::Advance(const LogNeed& need, const OpenTransfers::Records& open) {
  std::uint64_t most = need.length;
  std::string obstacle = need.snapshot;
  for (const Ref<TransferRecord>& record : open) {
    if (record->first_entry == 0 && record->turn != 0) continue;  // It will come at the log's end.
    const std::uint64_t before = record->first_entry == 0 ? 0 : record->first_entry - 1;
    if (before >= most) continue;
    most = before;
    obstacle = Concat("the unfinished transfer of ", record->title);
  }
  if (const std::uint64_t horizon = NewestOlderThan(keep_, most); horizon > own_->horizon) {
    const Editor<ExchangeRecord> own = own_.Edit();
    own->horizon = horizon;
    own->served_at_length.erase(own->served_at_length.begin(),
                                own->served_at_length.upper_bound(horizon));
  }
  return NewestOlderThan(keep_, UINT64_MAX) > own_->horizon ? obstacle : "";
}

bool Horizon::IsNeeded(const TransferRecord& record, std::size_t& work) const {
  if (!IsFinal(record) || record.last_entry > own_->horizon) return true;
  if (record.stage >= TransferStage::kArrived && !Covers(settled_, record.postmark)) return true;
  work += record.objects.size();
  return std::ranges::any_of(record.objects, [&](std::uint64_t number) {
    return number != 0 && world_.Find(IdOfNumber(number));
  });
}

// They were gone before the oldest snapshot, and so were those who took their places, so no restore
// can ask about them. Returns whether that was all of them.
bool Horizon::ForgetPredecessors(Ref<TransferRecord> record, std::size_t& work) {
  const Editor<TransferRecord> edit = record.Edit();
  for (std::size_t count = 0; !edit->predecessors.empty() && count < kMostWorkInARound; ++count) {
    const std::string path = RestoredPath(IdOfNumber(edit->predecessors.back()));
    if (const auto succession = world_.FindSection<RestoredObject>(path)) world_.Delete(succession);
    edit->predecessors.pop_back();
    ++work;
  }
  return edit->predecessors.empty();
}

void Horizon::ForgetSome(const std::function<void(const TransferRecord&)>& on_forgetting) {
  if (std::exchange(horizon_of_pass_, own_->horizon) != own_->horizon) unvisited_ = queue_.size();
  for (std::size_t work = 0; unvisited_ > 0 && work < kMostWorkInARound; ++work) {
    const Ref<TransferRecord> record = FindTransfer(world_, queue_.front());
    if (record && IsNeeded(*record, work)) {
      queue_.push_back(record->id);
    } else if (record) {
      world_.Transact({.action = "exchange"}, [&] {
        const Editor<ExchangeRecord> own = own_.Edit();
        own->forgotten_until = std::max(own->forgotten_until, record->since);
        if (!ForgetPredecessors(record, work)) return;
        Raise(own->forgotten_parcels, record->postmark.route, record->postmark.number);
        on_forgetting(*record);
        world_.Delete(record);
      });
      if (record) return;  // The next call goes on with it.
    }
    queue_.pop_front();
    --unvisited_;
  }
}

}  // namespace shardkeep::detail
