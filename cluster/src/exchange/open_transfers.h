// The transfers that are not final, filed so that no question costs a pass over them. A world that
// has gone back, or whose neighbour has been down, may have many thousands.
//
// The records are the truth. One that is touched is filed afresh before the next answer, and again
// for as long as a transaction is open, since that may yet be undone.
#pragma once

#include <set>

#include "exchange/letter.h"

namespace shardkeep::detail {

// The game thread's.
class OpenTransfers {
 public:
  using Records = std::vector<Ref<TransferRecord>>;

  explicit OpenTransfers(World& world) : world_(world) {}

  // In the transaction that makes, changes or deletes that record.
  void Touch(TransferId id) { touched_.insert(id); }

  // Each answer begins with this. Between many transactions that ask, call it too.
  void Refresh();

  Records All();
  Records NextToLog(std::size_t most);
  Records OldestInTransit(std::size_t most);
  std::size_t CountInTransit();

  // Whether a parcel in transit has a section of that path.
  bool HasPath(std::string_view path);

  // The departures that are not in the log yet, and have that root or companion.
  Records UnloggedDeparturesOf(std::uint64_t top);

  // Postmark::settled, for a peer that is being sent a parcel with a postmark.
  std::uint64_t SettledWith(const std::string& peer);

  // As Errands::outgoing, since the last call.
  std::map<TransferId, IdNumbers> TakeOutgoing();

  // How often it has looked at a record, which is a measure of its work.
  [[nodiscard]] std::uint64_t Visits() const { return visits_; }

 private:
  // What a record is filed under. Each is 0 or empty where it does not apply.
  struct Keys {
    std::uint64_t turn = 0;
    std::optional<WallTime> in_transit_since;
    std::vector<std::string> paths;
    IdNumbers unlogged_tops;
    std::pair<std::string, std::uint64_t> peer_and_number;
    bool is_leaving = false;
  };
  template <class Key>
  using Index = std::set<std::pair<Key, TransferId>>;

  static Keys KeysOf(const TransferRecord& record);
  Ref<TransferRecord> Visit(TransferId id);
  void SetFiled(TransferId id, const Keys& keys, bool is_filed);
  template <class Key>
  Records FirstOf(const Index<Key>& index, std::size_t most);

  World& world_;
  std::set<TransferId> touched_;
  std::map<TransferId, Keys> filed_;
  Index<std::uint64_t> by_turn_;
  Index<WallTime> in_transit_;
  Index<std::string> by_path_;
  Index<std::uint64_t> by_unlogged_top_;
  Index<std::pair<std::string, std::uint64_t>> by_peer_and_number_;
  std::set<TransferId> changed_outgoing_;
  std::uint64_t visits_ = 0;
};

}  // namespace shardkeep::detail
