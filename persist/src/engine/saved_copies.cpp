#include "engine/saved_copies.h"

#include <shardkeep/persist/detail/reference_table.h>

namespace shardkeep::detail {
namespace {

constexpr std::size_t kLeastLargeRecord = 512;
constexpr std::uint64_t kMostObjectsOfSmallWorld = 32'768;

// For the small records, and what it takes to find them.
constexpr std::size_t kLeastCopyBudget = std::size_t{16} << 20U;
constexpr std::size_t kCopyBudgetPerObject = 4;

bool IsLarge(const Sketch& sketch) {
  return sketch.bytes.size() >= kLeastLargeRecord || !sketch.loans.empty();
}

}  // namespace

// The small copies of one page of slots lie end to end in one buffer, each after its head. One that
// outgrows its room moves to the end.
class SavedCopies::Page {
 public:
  [[nodiscard]] std::size_t SmallBytes() const { return small_.size() + places_.size() * 4; }
  [[nodiscard]] bool IsEmpty() const { return small_.empty() && large_.empty(); }

  // It is good until the page changes.
  std::optional<Sketch> Find(ObjectId id) {
    if (const std::uint32_t place = PlaceOf(id.serial); place != 0) {
      const Head head = HeadAt(place);
      if (head.generation != id.generation) return std::nullopt;
      return Sketch{{&small_[place], head.size}};
    }
    const auto large = large_.find(id.serial);
    if (large == large_.end() || large->second.generation != id.generation) return std::nullopt;
    return Sketch{large->second.bytes, large->second.loans};
  }

  // The second reads what the first asks for.
  void PrefetchPlace(Serial serial) const {
    if (!places_.empty()) PrefetchLine(&places_[ToNumber(serial) % kPageSlots]);
  }
  void PrefetchCopy(Serial serial) const {
    const std::uint32_t place = PlaceOf(serial);
    if (place == 0) return;
    constexpr std::size_t kUsualSize = 40;
    PrefetchLine(&small_[place - sizeof(Head)]);
    PrefetchLine(&small_[std::min(place + kUsualSize, small_.size() - 1)]);
  }

  void Keep(const ObjectCopy& copy, bool may_grow) {
    const auto& [bytes, loans] = copy.sketch;
    if (IsLarge(copy.sketch)) {
      DropSmall(copy.id.serial);
      Large& large = large_[copy.id.serial];
      large.generation = copy.id.generation;
      large.bytes.assign(bytes.begin(), bytes.end());
      if (large.bytes.capacity() > 2 * bytes.size()) large.bytes.shrink_to_fit();
      large.loans.assign(loans.begin(), loans.end());
      return;
    }

    if (!large_.empty()) large_.erase(copy.id.serial);
    std::uint32_t place = PlaceOf(copy.id.serial);
    const bool is_in_use = place != 0;
    std::size_t room = is_in_use ? HeadAt(place).room : 0;
    if (room < bytes.size()) {
      DropSmall(copy.id.serial);
      if (!may_grow) return;
      room = bytes.size() + bytes.size() / 16 + 2;
      place = Append(copy.id.serial, room);
    }
    SetHeadAt(place, {copy.id.generation, static_cast<std::uint16_t>(bytes.size()),
                      static_cast<std::uint16_t>(room), is_in_use});
    std::ranges::copy(bytes, &small_[place]);
  }

  void Drop(Serial serial) {
    DropSmall(serial);
    large_.erase(serial);
  }

  // Keeps only the small copies that have changed since the last call.
  void Trim() {
    const std::vector<std::byte> old = std::exchange(small_, {});
    for (std::uint32_t& place : places_) {
      if (place == 0) continue;
      Head head{};
      const std::byte* const bytes = &old[std::exchange(place, 0)];
      std::memcpy(&head, bytes - sizeof head, sizeof head);
      if (!std::exchange(head.is_in_use, false)) continue;
      small_.insert(small_.end(), bytes - sizeof head, bytes + head.room);
      place = static_cast<std::uint32_t>(small_.size() - head.room);
      SetHeadAt(place, head);
    }
    if (small_.empty()) places_ = std::vector<std::uint32_t>();
  }

 private:
  struct Head {
    std::uint32_t generation;
    std::uint16_t size;
    std::uint16_t room;
    bool is_in_use;
  };
  struct Large {
    std::uint32_t generation = 0;
    std::vector<std::byte> bytes;
    std::vector<Loan> loans;
  };

  // Where its bytes start, which is after a head. So 0 means that it has none.
  [[nodiscard]] std::uint32_t PlaceOf(Serial serial) const {
    return places_.empty() ? 0 : places_[ToNumber(serial) % kPageSlots];
  }
  [[nodiscard]] Head HeadAt(std::uint32_t place) const {
    Head head{};
    std::memcpy(&head, &small_[place - sizeof head], sizeof head);
    return head;
  }
  void SetHeadAt(std::uint32_t place, const Head& head) {
    std::memcpy(&small_[place - sizeof head], &head, sizeof head);
  }
  void DropSmall(Serial serial) {
    if (!places_.empty()) places_[ToNumber(serial) % kPageSlots] = 0;
  }
  std::uint32_t Append(Serial serial, std::size_t room) {
    const auto place = static_cast<std::uint32_t>(small_.size() + sizeof(Head));
    small_.resize(place + room);
    places_.resize(kPageSlots);
    return places_[ToNumber(serial) % kPageSlots] = place;
  }

  std::vector<std::uint32_t> places_;  // By slot; or empty.
  std::vector<std::byte> small_;
  std::map<Serial, Large> large_;
};

SavedCopies::SavedCopies() : budget_(kLeastCopyBudget) {}
SavedCopies::~SavedCopies() = default;

std::size_t SavedCopies::StartOver(std::uint64_t objects) {
  pages_.clear();
  small_bytes_ = 0;
  budget_ = kLeastCopyBudget + kCopyBudgetPerObject * objects;
  return objects <= kMostObjectsOfSmallWorld ? 0 : kLeastLargeRecord;
}

// It goes round the pages as the hand of a clock does.
void SavedCopies::Trim() {
  while (small_bytes_ > budget_) {
    auto page = pages_.lower_bound(next_to_trim_);
    if (page == pages_.end()) page = pages_.begin();
    next_to_trim_ = page->first + 1;
    small_bytes_ -= page->second->SmallBytes();
    page->second->Trim();
    small_bytes_ += page->second->SmallBytes();
    if (page->second->IsEmpty()) pages_.erase(page);
  }
}

SavedCopies::Page& SavedCopies::Cursor::PageOf(Serial serial) {
  const std::uint32_t number = ToNumber(serial) >> kPageBits;
  if (page_ != nullptr && number == page_number_) [[likely]]
    return *page_;

  LeavePage();
  const std::lock_guard lock(copies_.mutex_);
  std::unique_ptr<Page>& page = copies_.pages_[number];
  if (page == nullptr) page = std::make_unique<Page>();
  page_ = page.get();
  page_number_ = number;
  small_bytes_on_entry_ = page->SmallBytes();
  has_room_ = copies_.small_bytes_ <= copies_.budget_;
  return *page;
}

void SavedCopies::Cursor::LeavePage() {
  if (page_ == nullptr) return;
  const std::lock_guard lock(copies_.mutex_);
  copies_.small_bytes_ += std::exchange(page_, nullptr)->SmallBytes() - small_bytes_on_entry_;
}

void SavedCopies::Cursor::Prefetch(std::span<const Serial> serials) const {
  if (serials.empty()) return;
  const std::lock_guard lock(copies_.mutex_);
  const auto& pages = copies_.pages_;
  for (const auto prefetch : {&Page::PrefetchPlace, &Page::PrefetchCopy}) {
    auto page = pages.end();
    for (const Serial serial : serials) {
      const std::uint32_t number = ToNumber(serial) >> kPageBits;
      if (page == pages.end() || page->first != number) page = pages.find(number);
      if (page != pages.end()) (*page->second.*prefetch)(serial);
    }
  }
}

void SavedCopies::Cursor::Keep(const ObjectCopy& copy) {
  Page& page = PageOf(copy.id.serial);
  page.Keep(copy, has_room_);
}

void SavedCopies::Cursor::Drop(Serial serial) { PageOf(serial).Drop(serial); }

std::optional<Record> SavedCopies::Cursor::Update(const ObjectCopy& copy) {
  const std::size_t size = copy.sketch.RecordSize();
  CheckRecordSize(size);
  std::optional<ByteSpan> patch;
  if (const std::optional<Sketch> saved = PageOf(copy.id.serial).Find(copy.id))
    patch = comparer_.Patch(*saved, copy.sketch);
  Keep(copy);

  if (patch && patch->empty()) return std::nullopt;
  if (patch && patch->size() < size) return Record{{copy.id.serial, kPatchGeneration}, *patch};
  return Record{copy.id, copy.sketch.AsRecord(whole_)};
}

}  // namespace shardkeep::detail
