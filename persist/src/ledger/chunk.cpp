#include "ledger/chunk.h"

#include "base/envelope.h"
#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kFullChunkBytes = std::size_t{32} << 10U;
constexpr std::uint64_t kLargestInChunk = std::uint64_t{1} << 60U;  // Keeps sums from overflowing.

// A link to one of an entry's first few objects is stored as its place among them.
constexpr std::size_t kMostNearby = 8;

constexpr std::size_t kFilterBitsPerKey = 10;
constexpr unsigned kFilterProbes = 6;

enum EntryPart : std::uint8_t { kHasStaff = 1, kHasFlows = 2, kHasReverts = 4, kIsPartial = 8 };
enum ValueTag : std::uint8_t { kAbsentValue, kSecretValue, kFirstNearby };
constexpr std::uint64_t kFirstSize = kFirstNearby + kMostNearby;

std::int64_t GetSigned(Decoder& in) { return UnZigZag(in.Varint()); }
std::chrono::milliseconds GetSpan(Decoder& in) {
  return std::chrono::milliseconds(UnZigZag(in.VarintUpTo(kLargestInChunk)));
}

// For a list whose elements each take a byte or more.
std::size_t GetLength(Decoder& in) { return in.VarintUpTo(in.Remaining()); }

Excerpt GetExcerpt(Decoder& in) {
  Excerpt excerpt;
  for (std::vector<std::uint32_t>* positions : {&excerpt.left, &excerpt.came}) {
    positions->resize(GetLength(in));
    std::uint64_t next = 0;
    for (std::uint32_t& position : *positions) {
      next += std::uint64_t{in.Varint32()} + 1;
      if (next > UINT32_MAX) ThrowMalformed("an element beyond the end of any list");
      position = static_cast<std::uint32_t>(next - 1);
    }
  }
  excerpt.checksum = in.Varint();
  return excerpt;
}

void PutHead(Encoder& out, const ChunkHead& head) {
  out.Varint(head.first);
  out.Varint(head.first - head.previous);
  out.Varint(head.last - head.first);
  out.Varint(ZigZag(head.earliest.time_since_epoch().count()));
  out.Varint(ZigZag((head.latest - head.earliest).count()));
}

ChunkHead GetHead(Decoder& in) {
  ChunkHead head;
  head.first = in.VarintUpTo(kLargestInChunk);
  head.previous = head.first - in.VarintUpTo(head.first);
  head.last = head.first + in.Varint32();
  head.earliest = WallTime(GetSpan(in));
  head.latest = head.earliest + GetSpan(in);
  if (head.previous == head.first) ThrowMalformed("an entry that follows itself");
  return head;
}

template <class Visit>
void ForEachFilterBit(Serial key, std::size_t bytes, const Visit& visit) {
  const std::uint64_t hash = Checksum(std::as_bytes(std::span(&key, 1)));
  for (std::uint64_t probe = 0; probe < kFilterProbes; ++probe) {
    const std::uint64_t bit = ((hash & 0xFFFFFFFFU) + probe * (hash >> 32U)) % (8 * bytes);
    visit(bit / 8, static_cast<std::byte>(1U << bit % 8));
  }
}

// The longest that a link can be, with the room that writing its last varint takes.
using LinkBytes = std::array<std::byte, 2 * kMaxVarintBytes>;

std::string_view EncodeLink(ObjectId id, LinkBytes& bytes) {
  std::byte* const end =
      PutVarint(PutVarint(bytes.data(), std::rotl(ToNumber(id.serial), 2)), id.generation);
  return AsText({bytes.data(), end});
}

}  // namespace

bool ChunkWriter::CanTake(const LedgerEntry& entry) const {
  return IsEmpty() || (entry.previous == head_.last && entry.id == head_.last + 1 &&
                       body_.Size() < kFullChunkBytes);
}

void ChunkWriter::Add(const LedgerEntry& entry) {
  SHARDKEEP_CHECK(CanTake(entry) && entry.id > entry.previous, "a chunk's IDs are consecutive");
  SHARDKEEP_CHECK(entry.act <= entry.id, "an act is numbered by its first entry");
  if (IsEmpty()) {
    head_ = {entry.previous, entry.id, entry.id, entry.time, entry.time};
    time_ = {};
  }
  head_.last = entry.id;
  head_.earliest = std::min(head_.earliest, entry.time);
  head_.latest = std::max(head_.latest, entry.time);
  nearby_ = std::span(entry.changes).first(std::min(entry.changes.size(), kMostNearby));

  body_.Varint(ZigZag((entry.time - std::exchange(time_, entry.time)).count()));
  PutName(entry.action);
  body_.Varint(entry.changes.size());
  for (const ObjectChange& change : entry.changes) {
    body_.Id(change.id);
    keys_.push_back(change.id.serial);
  }
  PutLink(entry.actor);
  if (entry.actor.serial != Serial{}) keys_.push_back(entry.actor.serial);
  if (!entry.reverts.empty()) keys_.push_back(kKeyOfReverts);
  for (const ObjectChange& change : entry.changes) PutChange(change);
  PutExtras(entry);
}

void ChunkWriter::PutName(const std::string& name) {
  const auto [known, is_new] = names_.try_emplace(name, names_.size());
  body_.Varint(known->second);
  if (is_new) body_.Text(name);
}

void ChunkWriter::PutExtras(const LedgerEntry& entry) {
  unsigned parts = 0;
  if (entry.staff) parts |= kHasStaff;
  if (!entry.flows.empty()) parts |= kHasFlows;
  if (!entry.reverts.empty() || entry.act != 0) parts |= kHasReverts;
  if (entry.is_partial) parts |= kIsPartial;
  body_.Varint(entry.places.size() << 4U | parts);
  for (const Place& place : entry.places) {
    for (const std::int64_t number : {place.map, place.x, place.y}) body_.Varint(ZigZag(number));
  }
  if (entry.staff) {
    PutName(entry.staff->user);
    PutName(entry.staff->sudo_user);
  }
  if (!entry.flows.empty()) body_.Varint(entry.flows.size());
  for (const QuantityFlow& flow : entry.flows) {
    PutName(flow.quantity);
    for (const std::int64_t number : {flow.minted, flow.burned, flow.moved, flow.total})
      body_.Varint(ZigZag(number));
  }
  if (entry.act != 0) {  // It starts as an empty list of reverts, which no other entry has.
    body_.Varint(0);
    body_.Varint(entry.id - entry.act);
  }
  if ((parts & kHasReverts) != 0) body_.Varint(entry.reverts.size());
  EntryId before = 0;
  for (const EntryId id : entry.reverts) body_.Varint(id - std::exchange(before, id));
}

void ChunkWriter::PutChange(const ObjectChange& change) {
  body_.Varint(change.layout);
  body_.Varint(change.cells.size() << 3U | (change.children ? 4U : 0U) |
               static_cast<unsigned>(change.kind));
  std::uint32_t next_cell = 0;
  for (const CellChange& cell : change.cells) {
    const bool keeps_secret = change.kind == ObjectChange::Kind::kRemoved &&
                              cell.before.is_secret && !cell.before.bytes.empty();
    body_.Varint(std::uint64_t{cell.cell - next_cell} << 1U |
                 (cell.is_amount || keeps_secret ? 1U : 0U));
    next_cell = cell.cell + 1;
    if (keeps_secret) {
      PutValue({true, false, cell.before.bytes});
      continue;
    }
    if (cell.excerpt) PutExcerpt(*cell.excerpt);
    if (cell.amount_parts != 0) {  // It starts as an excerpt does, but no excerpt is an amount.
      PutValue({});
      PutValue({});
      body_.Varint(cell.amount_parts);
    }
    if (change.kind != ObjectChange::Kind::kAdded) PutValue(cell.before);
    if (change.kind != ObjectChange::Kind::kRemoved) PutValue(cell.after);
  }
  if (!change.children) return;
  body_.Varint(change.children->cell);
  body_.Varint(change.children->left.size());
  std::uint32_t before = 0;
  for (const auto& [position, id] : change.children->left) {
    body_.Varint(position - std::exchange(before, position));
    PutLink(id);
  }
  body_.Varint(change.children->came.size());
  for (const ObjectId id : change.children->came) PutLink(id);
}

// It starts as a change from nothing to nothing, which no other cell is.
void ChunkWriter::PutExcerpt(const Excerpt& excerpt) {
  body_.Varint(kAbsentValue);
  body_.Varint(kAbsentValue);
  for (const std::vector<std::uint32_t>* positions : {&excerpt.left, &excerpt.came}) {
    body_.Varint(positions->size());
    std::uint32_t next = 0;
    for (const std::uint32_t position : *positions)
      body_.Varint(position - std::exchange(next, position + 1));
  }
  body_.Varint(excerpt.checksum);
}

std::optional<std::size_t> ChunkWriter::IndexOfObject(ObjectId id) const {
  const auto found = std::ranges::find(nearby_, id, &ObjectChange::id);
  if (found == nearby_.end()) return std::nullopt;
  return found - nearby_.begin();
}

void ChunkWriter::PutLink(ObjectId id) {
  const std::optional<std::size_t> index = IndexOfObject(id);
  body_.Varint(index ? *index + 1 : 0);
  if (!index) body_.Id(id);
}

void ChunkWriter::PutValue(const CellValue& value) {
  if (!value.is_present) return body_.Varint(kAbsentValue);
  if (value.is_secret) return body_.Varint(kSecretValue);
  LinkBytes link;
  for (std::size_t i = 0; i < nearby_.size(); ++i) {
    if (value.bytes == EncodeLink(nearby_[i].id, link)) return body_.Varint(kFirstNearby + i);
  }
  body_.Varint(kFirstSize + value.bytes.size());
  body_.Raw(AsBytes(value.bytes));
}

std::string ChunkWriter::Index() {
  distinct_keys_.Clear();
  for (const Serial key : keys_) distinct_keys_.Insert(key);
  std::vector<std::byte> filter(distinct_keys_.Size() * kFilterBitsPerKey / 8 + 8);
  distinct_keys_.ForEach([&](Serial key) {
    ForEachFilterBit(key, filter.size(), [&](std::size_t at, std::byte bit) { filter[at] |= bit; });
  });
  OwningEncoder out;
  PutHead(out, head_);
  out.Sized(filter);
  return std::string(AsText(out.Bytes()));
}

std::string ChunkWriter::Finish() {
  OwningEncoder out;
  PutHead(out, std::exchange(head_, {}));
  out.Raw(body_.Bytes());
  body_.Clear();
  names_.clear();
  keys_.clear();
  return std::string(AsText(out.Bytes()));
}

ChunkHead ReadChunkHead(ByteSpan chunk_or_index) {
  Decoder in(chunk_or_index);
  return GetHead(in);
}

bool IndexMayHave(ByteSpan index, std::span<const Serial> serials) {
  Decoder in(index);
  GetHead(in);
  const ByteSpan filter = in.Sized();
  if (filter.empty()) ThrowMalformed("an empty filter");
  return std::ranges::any_of(serials, [&](Serial serial) {
    bool has_all = true;
    ForEachFilterBit(serial, filter.size(), [&](std::size_t at, std::byte bit) {
      has_all = has_all && (filter[at] & bit) == bit;
    });
    return has_all;
  });
}

ChunkReader::ChunkReader(ByteSpan chunk) : in_(chunk), head_(GetHead(in_)), next_(head_.first) {}

bool ChunkReader::Next(LedgerEntry& entry, const Thin& thin) {
  if (next_ > head_.last) {
    in_.ExpectEnd();
    return false;
  }
  entry.previous = next_ == head_.first ? head_.previous : next_ - 1;
  entry.id = next_++;
  entry.time = time_ += GetSpan(in_);
  if (time_ < head_.earliest || time_ > head_.latest) ThrowMalformed("a time outside its range");
  entry.action = GetName();
  entry.changes.resize(GetLength(in_));
  for (ObjectChange& change : entry.changes) change.id = in_.Id();
  entry.actor = GetLink(entry);
  for (ObjectChange& change : entry.changes) {
    GetChange(entry, change);
    if (thin) thin(entry, change);
  }
  const std::uint64_t places_and_parts = in_.VarintUpTo(in_.Remaining() << 4U);
  entry.places.resize(places_and_parts >> 4U);
  for (Place& place : entry.places) place = {GetSigned(in_), GetSigned(in_), GetSigned(in_)};
  GetExtras(places_and_parts & 15U, entry);
  return true;
}

std::string ChunkReader::GetName() {
  const std::uint64_t index = in_.VarintUpTo(names_.size());
  if (index == names_.size()) names_.push_back(in_.Text());
  return std::string(names_[index]);
}

void ChunkReader::GetExtras(unsigned parts, LedgerEntry& entry) {
  entry.is_partial = (parts & kIsPartial) != 0;
  entry.staff.reset();
  if ((parts & kHasStaff) != 0) entry.staff = StaffMember{GetName(), GetName()};
  entry.flows.resize((parts & kHasFlows) != 0 ? GetLength(in_) : 0);
  for (QuantityFlow& flow : entry.flows)
    flow = {GetName(), GetSigned(in_), GetSigned(in_), GetSigned(in_), GetSigned(in_)};
  entry.reverts.resize((parts & kHasReverts) != 0 ? GetLength(in_) : 0);
  entry.act = 0;
  if ((parts & kHasReverts) != 0 && entry.reverts.empty()) {
    entry.act = entry.id - in_.VarintUpTo(entry.id - 1);
    entry.reverts.resize(GetLength(in_));
  }
  EntryId before = 0;
  for (EntryId& id : entry.reverts) id = before += in_.VarintUpTo(entry.id - before);
}

void ChunkReader::GetChange(const LedgerEntry& entry, ObjectChange& change) {
  change.layout = in_.Varint32();
  const std::uint64_t shape = in_.VarintUpTo(in_.Remaining() << 3U);
  if ((shape & 3U) == 3) ThrowMalformed("an unknown kind of change");
  change.kind = static_cast<ObjectChange::Kind>(shape & 3U);
  change.cells.resize(shape >> 3U);
  std::uint32_t next_cell = 0;
  for (CellChange& cell : change.cells) {
    const std::uint32_t gap_and_more = in_.Varint32();
    cell.cell = next_cell + (gap_and_more >> 1U);
    cell.is_amount = (gap_and_more & 1U) != 0;
    next_cell = cell.cell + 1;
    cell.before = change.kind == ObjectChange::Kind::kAdded ? CellValue() : GetValue(entry);
    cell.after = change.kind == ObjectChange::Kind::kRemoved ? CellValue() : GetValue(entry);
    cell.excerpt.reset();
    cell.amount_parts = 0;
    if (change.kind == ObjectChange::Kind::kChanged && !cell.before.is_present &&
        !cell.after.is_present) {
      if (cell.is_amount) {
        cell.amount_parts = in_.Varint32();
      } else {
        cell.excerpt = GetExcerpt(in_);
      }
      cell.before = GetValue(entry);
      cell.after = GetValue(entry);
    }
    if (change.kind == ObjectChange::Kind::kRemoved && std::exchange(cell.is_amount, false))
      cell.before.is_secret = true;
  }
  if ((shape & 4U) == 0) {
    change.children.reset();
    return;
  }
  ChildrenChange& children = change.children.emplace();
  children.cell = in_.Varint32();
  children.left.resize(GetLength(in_));
  std::uint32_t position = 0;
  for (ChildrenChange::Leaver& leaver : children.left)
    leaver = {position += in_.Varint32(), GetLink(entry)};
  children.came.resize(GetLength(in_));
  for (ObjectId& id : children.came) id = GetLink(entry);
}

ObjectId ChunkReader::GetLink(const LedgerEntry& entry) {
  const std::uint64_t place = in_.VarintUpTo(entry.changes.size());
  return place == 0 ? in_.Id() : entry.changes[place - 1].id;
}

CellValue ChunkReader::GetValue(const LedgerEntry& entry) {
  const std::uint64_t tag = in_.Varint();
  if (tag >= kFirstSize) return {true, false, std::string(AsText(in_.Raw(tag - kFirstSize)))};
  if (tag < kFirstNearby) return {tag == kSecretValue, tag == kSecretValue};
  if (tag - kFirstNearby >= entry.changes.size()) ThrowMalformed("a link to no object");
  LinkBytes link;
  return {true, false, std::string(EncodeLink(entry.changes[tag - kFirstNearby].id, link))};
}

}  // namespace shardkeep::detail
