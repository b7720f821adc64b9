#include "store/snapshot.h"

#include "base/in_parallel.h"
#include "base/invariant.h"
#include "base/os/threads.h"

namespace shardkeep::detail {
namespace {

using PageList = std::vector<std::pair<std::uint32_t, Snapshot::PagePtr>>;

constexpr std::size_t kMostFollowed = 1024;

std::span<const Record> RecordsOf(Serial serial, std::span<const Record> records) {
  return std::ranges::equal_range(records, serial, {},
                                  [](const Record& record) { return record.id.serial; });
}

template <class List>
auto PlaceOfGroup(List& list, std::uint64_t group) {
  return std::ranges::lower_bound(list, group, {}, &PageList::value_type::first);
}

std::uint32_t GroupOfRecord(const Record& record) { return GroupOf(ToNumber(record.id.serial)); }

std::size_t BytesOfAll(std::span<const Record> records) {
  std::size_t bytes = 0;
  for (const Record& record : records) bytes += record.bytes.size();
  return bytes;
}

// For two lists in rising order of `key`: calls `visit` with what each has under each key, or null.
template <class List, class Key, class Visit>
void ForEachPair(const List& ones, const List& others, const Key& key, const Visit& visit) {
  auto one = ones.begin();
  auto other = others.begin();
  while (one != ones.end() || other != others.end()) {
    const bool takes_one = one != ones.end() && (other == others.end() || key(*one) <= key(*other));
    const bool takes_other =
        other != others.end() && (one == ones.end() || key(*other) <= key(*one));
    visit(takes_one ? &*one : nullptr, takes_other ? &*other : nullptr);
    if (takes_one) ++one;
    if (takes_other) ++other;
  }
}

// Gives what `frames` do to each group that is needed, perhaps in a few parts of it. One frame is
// in order as it is, and most are far too small to be worth an Overlay.
template <class IsNeeded, class Take>
void ForEachChangedGroup(std::span<const Frame> frames, const IsNeeded& is_needed,
                         const Take& take) {
  const auto needs_group = [&](std::uint32_t group) {
    return is_needed(SerialRange{group, std::uint64_t{group} + kGroupSerials});
  };
  GroupChanges changes;
  if (frames.size() > 1) {
    const Overlay overlay(frames, {}, SIZE_MAX, UsableCores());
    for (const std::uint32_t group : overlay.Groups()) {
      if (!needs_group(group)) continue;
      overlay.ReadGroup(group, changes);
      take(group, changes);
    }
    return;
  }
  BlockBuffer buffer;
  std::vector<Record> records;
  for (const BlockPlace& block : frames[0].records) {
    if (!is_needed(SerialRange{block.header.first, std::uint64_t{block.header.last} + 1})) continue;
    frames[0].file->ReadRecords(block, buffer, records);
    for (std::span<const Record> rest = records; !rest.empty();) {
      const std::uint32_t group = GroupOfRecord(rest.front());
      const std::span<const Record> its = TakeBelow(rest, std::uint64_t{group} + kGroupSerials);
      if (!needs_group(group)) continue;
      changes.Start(group);
      for (const Record& change : its) changes.AddOlder(change);
      take(group, changes);
    }
  }
}

std::span<const Record> RecordsIn(const Snapshot::PagePtr& page) {
  return page != nullptr ? std::span(page->Records()) : std::span<const Record>();
}

// Makes a page of each group that the cursor has records of.
void ReadPages(RecordCursor&& cursor, const std::function<void(const Snapshot::PagePtr&)>& take) {
  // The cursor's records last only until its next one, so they are gathered in a copy.
  std::vector<Record> records;
  std::vector<std::byte> bytes;
  for (const Record* next = cursor.Next(); next != nullptr; records.clear(), bytes.clear()) {
    const std::uint32_t group = GroupOfRecord(*next);
    for (; next != nullptr && GroupOfRecord(*next) == group; next = cursor.Next()) {
      records.push_back(*next);
      bytes.insert(bytes.end(), next->bytes.begin(), next->bytes.end());
    }
    ByteSpan rest = bytes;
    for (Record& record : records) {
      record.bytes = rest.first(record.bytes.size());
      rest = rest.subspan(record.bytes.size());
    }
    take(std::make_shared<const Snapshot::Page>(records));
  }
}

}  // namespace

Snapshot::Page::Page(const Page* old, std::span<const Record> changes, Codec codec) {
  Fill(old, changes);
  if (old != nullptr && old->has_links_) FindLinks(old, changes, codec);
}

// It shares the bytes of the records that stay, until too much of what it holds is of no more use.
void Snapshot::Page::Fill(const Page* old, std::span<const Record> changes) {
  constexpr std::size_t kMostBuffers = 32;
  SHARDKEEP_CHECK(GroupOfRecord(changes.front()) == GroupOfRecord(changes.back()),
                  "a page has the records of one group");
  SHARDKEEP_SLOW_CHECK(
      std::ranges::is_sorted(changes, {}, [](const Record& record) { return record.id.serial; }),
      "a page's changes are in order of serial");
  std::vector<Record> own_changes(changes.begin(), changes.end());
  if (old != nullptr) buffers_ = old->buffers_;
  CopyBytesOf(own_changes);
  records_.reserve(changes.size() + (old != nullptr ? old->records_.size() : 0));
  Mix(old != nullptr ? std::span(old->records_) : std::span<const Record>(), own_changes, records_);
  std::size_t held = 0;
  for (const auto& buffer : buffers_) held += buffer->size() - kRecordSlack;
  if (buffers_.size() <= kMostBuffers && held <= BytesOfAll(records_) * 3 / 2) return;
  CopyBytesOf(records_);
  buffers_.erase(buffers_.begin(), buffers_.end() - 1);
}

void Snapshot::Page::CopyBytesOf(std::span<Record> records) {
  auto buffer = std::make_shared<std::vector<std::byte>>(BytesOfAll(records) + kRecordSlack);
  std::byte* at = buffer->data();
  for (Record& record : records) {
    std::ranges::copy(record.bytes, at);
    record.bytes = {at, record.bytes.size()};
    at += record.bytes.size();
  }
  buffers_.push_back(std::move(buffer));
}

// They are in order of holder, so those that stay are copied in runs.
void Snapshot::Page::FindLinks(const Page* old, std::span<const Record> changes,
                               Codec codec) const {
  std::span<const std::pair<Serial, Serial>> kept;
  if (old != nullptr) kept = old->links_;
  std::vector<std::pair<Serial, Serial>> all;
  all.reserve(kept.size() + changes.size());
  std::vector<Link> links;
  for (const Record& record : changes) {
    const auto outdated =
        std::ranges::equal_range(kept, record.id.serial, {}, &std::pair<Serial, Serial>::second);
    all.insert(all.end(), kept.begin(), outdated.begin());
    kept = {outdated.end(), kept.end()};
    links.clear();
    if (!record.IsDeletion()) codec.AppendLinks(record.Start(), links);
    for (const Link& link : links) all.emplace_back(link.id.serial, record.id.serial);
  }
  all.insert(all.end(), kept.begin(), kept.end());
  links_.assign(all.begin(), all.end());  // With no spare capacity.
  has_links_ = true;
}

const std::vector<std::pair<Serial, Serial>>& Snapshot::Page::Links(Codec codec) const {
  if (!has_links_) std::call_once(finds_links_, [&] { FindLinks(nullptr, records_, codec); });
  return links_;
}

Snapshot::Snapshot(const SnapshotView& files, std::size_t frames)
    : files_(std::make_shared<const SnapshotView>(files)),
      frames_(frames),
      world_(files.World()),
      info_(frames == 0 ? files.Base().info : files.Journal().at(frames - 1).info),
      layouts_(std::make_shared<const Layouts>(files.Schema())) {}

std::span<const Frame> Snapshot::Journal() const {
  return std::span(files_->Journal()).first(frames_);
}

// The first few reads each take one page, and just its own blocks of the journal. Only after those
// is it worth a pass over all of that, and taking the neighbours that share a page's blocks.
void Snapshot::ReadRun(std::uint32_t group) const {
  constexpr int kFewReads = 4;
  if (++pages_->reads > kFewReads && !pages_->whole_journal)
    pages_->whole_journal.emplace(Journal());
  const std::uint64_t size = std::uint64_t{kGroupSerials} * (pages_->whole_journal ? 8 : 1);
  const SerialRange run{group / size * size, group / size * size + size};
  std::optional<Overlay> of_run;
  const Overlay& overlay =
      pages_->whole_journal ? *pages_->whole_journal : of_run.emplace(Journal(), run);
  PageList read;
  for (std::uint64_t first = run.begin; first < run.end; first += kGroupSerials)
    read.emplace_back(first, nullptr);
  ReadPages(RecordCursor(*files_, overlay, run), [&](const PagePtr& page) {
    PlaceOfGroup(read, GroupOfRecord(page->Records().front()))->second = page;
  });
  for (const auto& page : read) {
    const auto place = PlaceOfGroup(pages_->list, page.first);
    if (place == pages_->list.end() || place->first != page.first) pages_->list.insert(place, page);
  }
}

// For a serial whose run has a damaged block. This reads only the blocks that could hold it.
Snapshot::PagePtr Snapshot::ReadOne(Serial serial) const {
  const SerialRange one{ToNumber(serial), std::uint64_t{ToNumber(serial)} + 1};
  PagePtr found;
  ReadPages(RecordCursor(*files_, Overlay(Journal(), one), one),
            [&](const PagePtr& page) { found = page; });
  return found;
}

const Snapshot::Page* Snapshot::PageOf(Serial serial) const {
  const std::uint32_t group = GroupOf(ToNumber(serial));
  const auto listed = [&]() -> std::optional<PagePtr> {
    const auto place = PlaceOfGroup(pages_->list, group);
    if (place == pages_->list.end() || place->first != group) return std::nullopt;
    return place->second;
  };
  if (files_ == nullptr) return listed().value_or(nullptr).get();
  const std::lock_guard lock(pages_->mutex);
  if (const auto known = pages_->asked_for.find(serial); known != pages_->asked_for.end())
    return known->second.get();
  PagePtr page;
  try {
    if (!listed()) ReadRun(group);
    page = listed().value_or(nullptr);
  } catch (const DamageError&) {
    page = ReadOne(serial);
  }
  // A page that is not listed must be kept. The others are noted only for Then, which wants few.
  if (!listed() || pages_->asked_for.size() < kMostFollowed) pages_->asked_for[serial] = page;
  return page.get();
}

std::optional<Record> Snapshot::Find(ObjectId id) const {
  if (const auto laid = laid_over_.find(id); laid != laid_over_.end())
    return laid->second.empty() ? std::nullopt : std::optional(Record{id, AsBytes(laid->second)});
  const Page* const page = PageOf(id.serial);
  if (page == nullptr) return std::nullopt;
  const std::span<const Record> found = RecordsOf(id.serial, page->Records());
  if (found.empty() || (id.generation != 0 && found[0].id != id)) return std::nullopt;
  return found[0];
}

void Snapshot::ForEachPage(unsigned workers, const VisitPage& visit) const {
  SHARDKEEP_CHECK(laid_over_.empty(), "a draft is not scanned");
  if (files_ == nullptr) {
    return ForEachPart(pages_->list.size(), workers, [&](std::size_t i, unsigned worker) {
      const PagePtr& page = pages_->list[i].second;
      if (!page->Records().empty()) visit(page, worker);
    });
  }
  const Overlay overlay(Journal(), {}, SIZE_MAX, workers);
  std::vector<SerialRange> parts = PartsOf(*files_, overlay);
  for (std::size_t part = 1; part < parts.size(); ++part)  // So that no page is in two of them.
    parts[part - 1].end = parts[part].begin = GroupOf(parts[part].begin);
  ForEachPart(parts.size(), workers, [&](std::size_t part, unsigned worker) {
    ReadPages(RecordCursor(*files_, overlay, parts[part]),
              [&](const PagePtr& page) { visit(page, worker); });
  });
}

std::vector<Serial> Snapshot::LinkingTo(const SerialSet& targets, unsigned workers) const {
  std::vector<Serial> holders;
  if (targets.Size() == 0) return holders;
  std::mutex mutex;
  ForEachPage(workers, [&](const PagePtr& page, unsigned /*worker*/) {
    for (const auto& [target, holder] : page->Links(Codec(Schema()))) {
      if (!targets.Contains(target)) continue;
      const std::lock_guard lock(mutex);
      holders.push_back(holder);
    }
  });
  std::ranges::sort(holders);
  holders.erase(std::unique(holders.begin(), holders.end()), holders.end());
  return holders;
}

Snapshot Snapshot::InMemory(const std::function<void()>& meanwhile) const {
  Snapshot whole = *this;
  whole.files_ = nullptr;
  whole.pages_ = std::make_shared<Pages>();
  ForEachPage(UsableCores(), [&](const PagePtr& page, unsigned /*worker*/) {
    if (meanwhile) meanwhile();
    const std::lock_guard lock(whole.pages_->mutex);
    whole.pages_->list.emplace_back(GroupOfRecord(page->Records().front()), page);
  });
  std::ranges::sort(whole.pages_->list);
  return whole;
}

std::optional<std::span<const Frame>> Snapshot::FramesLeadingTo(const SnapshotView& later) const {
  // What is no store has no world, and no token that tells it from another.
  if (world_ == WorldId() || world_ != later.World() || !GoesOnFrom(later.Schema(), Schema()))
    return std::nullopt;
  const auto is_ours = [&](const Frame& frame) {
    return frame.info.number == info_.number && frame.info.token == info_.token;
  };
  const std::vector<Frame>& journal = later.Journal();
  if (is_ours(later.Base())) return journal;
  const auto ours = std::ranges::find_if(journal, is_ours);
  if (ours == journal.end()) return std::nullopt;
  return std::span(ours + 1, journal.end());
}

Snapshot Snapshot::Then(std::span<const Frame> frames) const {
  if (frames.empty()) return *this;
  SHARDKEEP_CHECK(laid_over_.empty(), "no frame follows a draft");
  SHARDKEEP_CHECK(frames.front().info.predecessor_token == info_.token,
                  "the frames follow from it");
  SHARDKEEP_CHECK(files_ == nullptr || frames.data() == files_->Journal().data() + frames_,
                  "what it has yet to read is in its own files");
  Snapshot next = *this;
  next.frames_ += frames.size();
  next.info_ = frames.back().info;
  next.pages_ = std::make_shared<Pages>();
  if (files_ != nullptr) {
    next.FollowThoseAskedOf(*this, frames);
    return next;
  }
  for (const Frame& frame : frames) {
    if (frame.layouts.empty()) continue;
    Layouts more = next.Schema();
    for (const BlockPlace& block : frame.layouts) frame.file->ReadLayouts(block, more);
    next.layouts_ = std::make_shared<const Layouts>(std::move(more));
  }
  PageList& list = next.pages_->list = pages_->list;
  const auto all = [](SerialRange /*range*/) { return true; };
  ForEachChangedGroup(frames, all, [&](std::uint32_t group, GroupChanges& changes) {
    auto place = PlaceOfGroup(list, group);
    if (place == list.end() || place->first != group) place = list.emplace(place, group, nullptr);
    PagePtr& page = place->second;
    page = std::make_shared<const Page>(page.get(), changes.Outcome(RecordsIn(page)),
                                        Codec(next.Schema()));
  });
  return next;
}

// So a few objects can be followed through many frames, at the cost of the blocks that could hold
// them.
void Snapshot::FollowThoseAskedOf(const Snapshot& earlier, std::span<const Frame> frames) {
  std::map<Serial, PagePtr>& followed = pages_->asked_for;
  {
    const std::lock_guard lock(earlier.pages_->mutex);
    followed = earlier.pages_->asked_for;
  }
  const auto is_needed = [&](SerialRange range) {
    const auto first = followed.lower_bound(Serial{static_cast<std::uint32_t>(range.begin)});
    return first != followed.end() && ToNumber(first->first) < range.end;
  };
  ForEachChangedGroup(frames, is_needed, [&](std::uint32_t group, GroupChanges& changes) {
    for (auto one = followed.lower_bound(Serial{group});
         one != followed.end() && GroupOf(ToNumber(one->first)) == group; ++one) {
      auto& [serial, page] = *one;
      const std::span<const Record> outcome =
          changes.Outcome(RecordsOf(serial, RecordsIn(page)),
                          {ToNumber(serial), std::uint64_t{ToNumber(serial)} + 1});
      if (!outcome.empty()) page = std::make_shared<const Page>(outcome);
    }
  });
}

void Snapshot::CompareWith(const Snapshot& earlier,
                           const std::function<void(Serial, ObjectId, ObjectId)>& visit) const {
  SHARDKEEP_CHECK(files_ == nullptr && earlier.files_ == nullptr, "both have all their pages");
  // Another timeline may number its layouts differently, and then equal bytes prove nothing.
  const bool means_the_same =
      layouts_ == earlier.layouts_ || GoesOnFrom(Schema(), earlier.Schema());
  const auto is_same = [&](const Record& a, const Record& b) {
    return means_the_same && a.id == b.id &&
           (a.bytes.data() == b.bytes.data() || AsText(a.bytes) == AsText(b.bytes));
  };
  const auto serial_of = [](const Record& record) { return record.id.serial; };
  const auto group_of = [](const auto& page) { return page.first; };
  const auto records_of = [](const auto* page) {
    return page != nullptr ? std::span(page->second->Records()) : std::span<const Record>();
  };
  ForEachPair(earlier.pages_->list, pages_->list, group_of, [&](const auto* old, const auto* now) {
    if (old != nullptr && now != nullptr && old->second == now->second) return;
    ForEachPair(records_of(old), records_of(now), serial_of,
                [&](const Record* was, const Record* is) {
                  if (was != nullptr && is != nullptr && is_same(*was, *is)) return;
                  visit((was != nullptr ? was : is)->id.serial,
                        was != nullptr ? was->id : ObjectId(), is != nullptr ? is->id : ObjectId());
                });
  });
}

}  // namespace shardkeep::detail
