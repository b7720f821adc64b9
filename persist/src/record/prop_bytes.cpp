// A Prop to and from its bytes: a PropTag, and then the value. None of it is bits, so a map can be
// lent.
#include <unordered_set>

#include "record/prop_list.h"
#include "record/sketch.h"

namespace shardkeep::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): both stop at kMaxPropNesting.

class PropWriter {
 public:
  // A map is checked against its world before it is lent. Later writers have no world.
  enum class Links : bool { kAsTheWriterHasThem, kWereChecked };

  PropWriter(GenericWriter& w, Links links) : w_(w), start_(Out(w).Size()), links_(links) {}

  void Write(const Prop& prop, int depth) {
    // Copies share their parts, so a small Prop can stand for any number of bytes.
    CheckRecordSize(Out(w_).Size() - start_);
    switch (prop.GetKind()) {
      case Prop::Kind::kNone:
        return Tag(PropTag::kNone);
      case Prop::Kind::kBool:
        return Tag(prop.Bool() ? PropTag::kTrue : PropTag::kFalse);
      case Prop::Kind::kInteger:
        Tag(PropTag::kInteger);
        return w_.Write(prop.Integer());
      case Prop::Kind::kReal:
        Tag(PropTag::kReal);
        return w_.Write(prop.Number());
      case Prop::Kind::kText:
        Tag(PropTag::kText);
        return w_.Write(prop.Text());
      case Prop::Kind::kLink:
        Tag(PropTag::kLink);
        return WriteLink(prop.Link());
      case Prop::Kind::kList:
        Open(PropTag::kList, prop, depth);
        for (const Prop& element : prop.Elements()) Write(element, depth + 1);
        return;
      case Prop::Kind::kMap:
        Open(PropTag::kMap, prop, depth);
        for (const Prop::Entry& entry : prop.Entries()) Write(entry, depth + 1);
    }
  }

  void Write(const Prop::Entry& entry, int depth) {
    w_.Write(entry.key);
    Write(entry.value, depth);
  }

 private:
  void Tag(PropTag tag) { Out(w_).Fixed(tag); }

  void Open(PropTag tag, const Prop& container, int depth) {
    if (depth >= kMaxPropNesting) ThrowPropsTooDeep();
    Tag(tag);
    Out(w_).Varint(container.Size());
  }

  void WriteLink(const Ref<Entity>& link) {
    if (links_ == Links::kWereChecked && Access::State(link).table == nullptr)
      return Out(w_).Id({link.Id().serial, kDeadGeneration});
    w_.Write(link);
  }

  GenericWriter& w_;
  std::size_t start_;
  Links links_;
};

Prop ReadProp(GenericReader& r, int depth);

// Each element takes a byte at least.
std::size_t ReadCount(GenericReader& r, int depth) {
  if (depth >= kMaxPropNesting) ThrowMalformed("props nest too deep");
  return In(r).VarintUpTo(In(r).Remaining());
}

void RefuseRepeatedKeys(const std::vector<Prop::Entry>& entries) {
  constexpr std::size_t kMostCompared = 8;
  std::unordered_set<std::string_view> seen;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const bool is_new =
        entries.size() <= kMostCompared
            ? std::ranges::find(entries.begin(), entry, entry->key, &Prop::Entry::key) == entry
            : seen.insert(entry->key).second;
    if (!is_new) ThrowMalformed("a key is in a map twice");
  }
}

Prop ReadMap(GenericReader& r, int depth) {
  std::vector<Prop::Entry> entries(ReadCount(r, depth));
  for (Prop::Entry& entry : entries) {
    r.Read(entry.key);
    entry.value = ReadProp(r, depth + 1);
  }
  RefuseRepeatedKeys(entries);
  std::erase_if(entries, [](const Prop::Entry& entry) { return !entry.value.IsSet(); });
  Prop map;
  Access::State(map).emplace<Prop::EntryList>().Assign(std::move(entries));
  return map;
}

Prop ReadProp(GenericReader& r, int depth) {
  switch (In(r).Fixed<PropTag>()) {
    case PropTag::kNone:
      return {};
    case PropTag::kFalse:
      return false;
    case PropTag::kTrue:
      return true;
    case PropTag::kInteger:
      return r.Read<std::int64_t>();
    case PropTag::kReal:
      return r.Read<double>();
    case PropTag::kText:
      return r.Read<std::string>();
    case PropTag::kLink:
      return r.Read<Ref<Entity>>();
    case PropTag::kList: {
      std::vector<Prop> elements(ReadCount(r, depth));
      for (Prop& element : elements) element = ReadProp(r, depth + 1);
      return Prop::List(std::move(elements));
    }
    case PropTag::kMap:
      return ReadMap(r, depth);
  }
  ThrowMalformed("a prop of an unknown kind");
}

// NOLINTEND(misc-no-recursion)

void WriteEntries(GenericWriter& w, LeafRun run, PropWriter::Links links) {
  PropWriter writer(w, links);
  const auto& leaf = *static_cast<const ListLeaf<Prop::Entry>*>(run.leaf);
  for (const Prop::Entry& entry : std::span(leaf.elements).subspan(run.first, run.count))
    writer.Write(entry, 1);
}

// A node that has a size has been written for its own world, and has not changed since. So this
// finds what cannot be saved in the time of what has changed, and no later write of a loan throws.
bool IsFitToLend(const ListNode& root, const ReferenceTable* home) {
  constexpr ListField kChecked{{},
                               [](GenericWriter& w, LeafRun run) {
                                 WriteEntries(w, run, PropWriter::Links::kAsTheWriterHasThem);
                               },
                               nullptr};
  OwningWriter scratch;
  Access::State<GenericWriter>(scratch).home = home;
  try {
    return SavedSizeOf(root, kChecked, scratch) <= kMaxRecordBytes / 2;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void ListElement<Prop::Entry>::Write(GenericWriter& w, const Prop::Entry& entry) {
  PropWriter(w, PropWriter::Links::kWereChecked).Write(entry, 1);
}

void TypeCodec<Prop>::Write(GenericWriter& w, const Prop& prop) {
  PropWriter(w, PropWriter::Links::kAsTheWriterHasThem).Write(prop, 0);
}

void TypeCodec<Prop>::Read(GenericReader& r, Prop& prop) { prop = ReadProp(r, 0); }

ListField FieldOfProps(SavedField saved) noexcept { return FieldOfList<Prop::Entry>(saved); }

void WriteOrLend(GenericWriter& w, const Prop& map, const ListField& field) {
  const Prop::EntryList& entries = map.Entries();
  const ListNode* const root = Access::State(entries).get();
  const WriterState& state = Access::State(w);
  const bool is_own_record = root != nullptr && state.home != nullptr && state.depth == 1;
  const std::size_t start = Out(w).Size();
  if (is_own_record && state.mode != nullptr && IsWorthLending(*root) &&
      (state.mode->is_trial || state.mode->loans != nullptr) && IsFitToLend(*root, state.home)) {
    Out(w).Fixed(PropTag::kMap);
    const bool is_lent = entries.LendTo(w, field);
    SHARDKEEP_CHECK(is_lent, "a writer that takes loans takes this one");
    return;
  }
  w.Write(map);
  // A few props may be large too. That shows here, and they are lent from the next time on.
  const bool was_checked = is_own_record && (state.mode == nullptr || !state.mode->severs_links);
  if (was_checked && root->height == 0) {
    constexpr std::size_t kTagAndCount = 2;
    static_assert(kLeafElements < 128, "the count of a leaf takes one byte");
    root->saved_size.store(static_cast<std::uint32_t>(Out(w).Size() - start - kTagAndCount),
                           std::memory_order_relaxed);
  }
}

void ReadOrTakeBack(GenericReader& r, Prop& map, const ListField& field) {
  if (In(r).Fixed<PropTag>() != PropTag::kMap) ThrowMalformed("props that are not a map");
  if (!Access::State(map).emplace<Prop::EntryList>().TakeBackFrom(r, field)) map = ReadMap(r, 0);
}

Prop DecodeProp(std::string_view bytes) {
  if (bytes.empty()) return {};
  GenericReader r;
  In(r) = Decoder(AsBytes(bytes));
  Prop prop = r.Read<Prop>();
  In(r).ExpectEnd();
  return prop;
}

std::string EncodeProp(const Prop& prop) {
  OwningWriter w;
  w.Write(prop);
  return std::string(AsText(Out(w).Bytes()));
}

}  // namespace shardkeep::detail
