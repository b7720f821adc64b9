#include "exchange/log_eraser.h"

#include "base/concat.h"
#include "store/parcel.h"

namespace shardkeep::detail {

ErasureErrand::ErasureErrand(const World& world, const Erasure& erasure)
    : token(erasure.token), anonymizer(erasure.kept) {
  const Ref<ExchangeRecord> own = world.FindSection<ExchangeRecord>(kExchangePath);
  names = {own->name};
  for (const auto& [name, former] : own->former_names) names.push_back(name);
  if (names.size() == 1) entries.emplace();

  const std::set<ObjectId> erased(erasure.objects.begin(), erasure.objects.end());
  for (const ObjectId id : erased) {
    const Ref<TransferRecord> record = world.Find<TransferRecord>(id);
    if (!record) continue;
    const std::set<std::uint32_t>& own_places = places[record->id] = PlacesAmong(*record, erased);
    if (record->first_entry == 0) entries.reset();  // Release 1.1 did not note them.
    for (std::uint64_t entry = record->first_entry; entries && entry <= record->last_entry; ++entry)
      entries->insert(entry);
    if (record->stage != TransferStage::kArrived && record->stage != TransferStage::kReturned)
      continue;
    Letter& request =
        requests.emplace_back(Letter{record->id, record->stage, own->name, record->peer});
    for (const std::uint32_t place : own_places)
      request.stamps.push_back(MakeStamp(place, "", 0, {}));
  }
}

std::vector<ObjectId> ObjectsToErase(const TransferRecord& record, const Letter& request) {
  std::vector<ObjectId> objects = {record.Id()};
  for (const Stamp& stamp : request.stamps) {
    if (stamp.place < record.objects.size() && record.objects[stamp.place] != 0)
      objects.push_back(IdOfNumber(record.objects[stamp.place]));
  }
  return objects;
}

bool LogEraser::Step(const ErasureErrand& errand) {
  if (token_ != errand.token) List(errand);
  for (std::size_t count = 0; count < kMostLettersInARound && !unread_.empty(); ++count) {
    Anonymize(unread_.front(), errand);
    unread_.pop_front();
  }
  return unread_.empty();
}

void LogEraser::List(const ErasureErrand& errand) {
  token_ = 0;
  unread_.clear();
  for (const std::string& name : errand.names) {
    const std::string owner = Concat(name, ".", ToString(world_));
    if (errand.entries) {
      for (const std::uint64_t entry : *errand.entries)
        unread_.push_back(Concat("log/", owner, "/", entry));
    } else {
      for (const std::string& entry : store_.List("log/" + owner))
        unread_.push_back(Concat("log/", owner, "/", entry));
    }
    // Last, since pruning makes these of entries.
    for (const auto& [transfer, places] : errand.places)
      unread_.push_back(Concat("verdicts/", owner, "/", ToString(transfer)));
  }
  token_ = errand.token;
}

void LogEraser::Anonymize(const std::string& name, const ErasureErrand& errand) {
  const std::optional<std::string> bytes = store_.Get(name);
  if (!bytes || bytes->empty()) return;
  Letter letter = ParseLetter(*bytes, name);
  const auto places = errand.places.find(letter.id);
  if (places == errand.places.end()) return;
  letter.title = "a parcel";
  letter.reason.clear();
  letter.paths.clear();
  if (!letter.parcel.empty()) {
    Parcel parcel = ParseParcel(letter.parcel, name);
    for (const std::uint32_t place : places->second) {
      if (place >= parcel.objects.size()) continue;
      std::string& record = parcel.objects[place].record;
      record = errand.anonymizer.Anonymous(Codec(parcel.layouts), AsBytes(record));
    }
    letter.parcel = FormatParcel(parcel);
  }
  const std::string anonymous = FormatLetter(letter);
  if (anonymous != *bytes) store_.Replace(name, anonymous);
}

}  // namespace shardkeep::detail
