#include "exchange/open_transfers.h"

#include "base/invariant.h"
#include "engine/transactions.h"

namespace shardkeep::detail {

OpenTransfers::Keys OpenTransfers::KeysOf(const TransferRecord& record) {
  Keys keys;
  keys.turn = record.turn;
  keys.is_leaving = record.stage == TransferStage::kLeaving;
  if (IsInTransit(record)) {
    keys.in_transit_since = record.since;
    keys.paths = record.paths;
  }
  for (std::size_t i = 0; keys.is_leaving && keys.turn != 0 && i < record.objects.size(); ++i) {
    if (IsTopOfParcel(record.objects, i)) keys.unlogged_tops.push_back(record.objects[i]);
  }
  if (record.stage < TransferStage::kArrived)
    keys.peer_and_number = {record.peer, record.postmark.number};
  return keys;
}

void OpenTransfers::SetFiled(TransferId id, const Keys& keys, bool is_filed) {
  const auto set = [&](auto& index, const auto& key) {
    if (is_filed) {
      index.emplace(key, id);
    } else {
      index.erase({key, id});
    }
  };
  if (keys.turn != 0) set(by_turn_, keys.turn);
  if (keys.in_transit_since) set(in_transit_, *keys.in_transit_since);
  for (const std::string& path : keys.paths) set(by_path_, path);
  for (const std::uint64_t top : keys.unlogged_tops) set(by_unlogged_top_, top);
  if (keys.peer_and_number.second != 0) set(by_peer_and_number_, keys.peer_and_number);
  if (keys.is_leaving) changed_outgoing_.insert(id);
}

Ref<TransferRecord> OpenTransfers::Visit(TransferId id) {
  ++visits_;
  return FindTransfer(world_, id);
}

void OpenTransfers::Refresh() {
  for (const TransferId id : touched_) {
    if (const auto old = filed_.extract(id)) SetFiled(id, old.mapped(), false);
    const Ref<TransferRecord> record = Visit(id);
    if (record && !IsFinal(*record)) SetFiled(id, filed_[id] = KeysOf(*record), true);
  }
  if (!TransactionsOf(world_).IsInMidChange()) touched_.clear();
}

template <class Key>
OpenTransfers::Records OpenTransfers::FirstOf(const Index<Key>& index, std::size_t most) {
  Refresh();
  Records records;
  for (auto next = index.begin(); next != index.end() && records.size() < most; ++next) {
    records.push_back(Visit(next->second));
    SHARDKEEP_CHECK(records.back() && !IsFinal(*records.back()), "each change has been filed");
  }
  return records;
}

OpenTransfers::Records OpenTransfers::All() {
  Refresh();
  Records records;
  for (const auto& [id, keys] : filed_) records.push_back(Visit(id));
  return records;
}

OpenTransfers::Records OpenTransfers::NextToLog(std::size_t most) {
  return FirstOf(by_turn_, most);
}

OpenTransfers::Records OpenTransfers::OldestInTransit(std::size_t most) {
  return FirstOf(in_transit_, most);
}

std::size_t OpenTransfers::CountInTransit() {
  Refresh();
  return in_transit_.size();
}

bool OpenTransfers::HasPath(std::string_view path) {
  Refresh();
  const auto first = by_path_.lower_bound({std::string(path), TransferId{}});
  return first != by_path_.end() && first->first == path;
}

OpenTransfers::Records OpenTransfers::UnloggedDeparturesOf(std::uint64_t top) {
  Refresh();
  Records records;
  for (auto next = by_unlogged_top_.lower_bound({top, TransferId{}});
       next != by_unlogged_top_.end() && next->first == top; ++next)
    records.push_back(Visit(next->second));
  return records;
}

std::uint64_t OpenTransfers::SettledWith(const std::string& peer) {
  Refresh();
  const auto oldest = by_peer_and_number_.lower_bound({{peer, 0}, TransferId{}});
  SHARDKEEP_CHECK(oldest != by_peer_and_number_.end() && oldest->first.first == peer,
                  "the parcel that is being sent is open");
  return oldest->first.second - 1;
}

std::map<TransferId, IdNumbers> OpenTransfers::TakeOutgoing() {
  Refresh();
  std::map<TransferId, IdNumbers> outgoing;
  for (const TransferId id : std::exchange(changed_outgoing_, {})) {
    const Ref<TransferRecord> record = Visit(id);
    outgoing[id] =
        record && record->stage == TransferStage::kLeaving ? record->objects : IdNumbers();
  }
  return outgoing;
}

}  // namespace shardkeep::detail
