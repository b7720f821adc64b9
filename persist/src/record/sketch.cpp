#include "record/sketch.h"

#include <bit>

#include "base/at_scope_exit.h"
#include "record/patch.h"

namespace shardkeep::detail {
namespace {

void WriteList(const Loan& loan, GenericWriter& w) {
  Out(w).Varint(loan.root->count);
  ForEachLeaf(*loan.root, [&](LeafNumber /*number*/, const ListNode& leaf) {
    loan.field->write(w, LeafRun::Of(&leaf));
  });
}

const Loan* LoanOf(std::span<const Loan> loans, const ListField* field) {
  const auto loan = std::ranges::find(loans, field, &Loan::field);
  return loan == loans.end() ? nullptr : &*loan;
}

// Writes a sketch out, a part at a time.
class SketchWriter {
 public:
  SketchWriter(const Sketch& sketch, GenericWriter& w)
      : bytes_(sketch.bytes), loans_(sketch.loans), w_(w) {}

  [[nodiscard]] std::span<const Loan> LoansAhead() const { return loans_; }

  // Stops just after where that loan belongs, and leaves it out. With null, goes to the end.
  void WriteUpTo(const Loan* stop) {
    while (!loans_.empty()) {
      const Loan& loan = loans_.front();
      loans_ = loans_.subspan(1);
      WriteBytesUpTo(loan.offset);
      if (&loan == stop) return;
      WriteList(loan, w_);
    }
    WriteBytesUpTo(bytes_.size());
  }

 private:
  void WriteBytesUpTo(std::size_t end) {
    Out(w_).Raw(bytes_.first(end).subspan(std::exchange(written_, end)));
  }

  ByteSpan bytes_;
  std::span<const Loan> loans_;
  GenericWriter& w_;
  std::size_t written_ = 0;
};

// Goes through two versions of a list, and keeps what SketchComparer::Abridged has of them.
class Abridger {
 public:
  // `runs` is only memory to work in.
  Abridger(SketchComparer::Positions& positions, std::array<std::vector<LeafRun>, 2>& runs)
      : field_(*positions.field),
        before_{positions.before, runs[0]},
        after_{positions.after, runs[1]},
        stretches_(positions.stretches) {
    for (std::vector<LeafRun>& side : runs) side.clear();
  }

  // For `count` elements that both have, from that place in that node on.
  void Same(const ListNode& node, std::size_t first, std::uint32_t count) {
    if (has_differed_ && same_count_ == 0 && count > 0) {
      const ListNode& leaf = LeafHolding(node, first);
      first_same_ = {&leaf, static_cast<std::uint32_t>(first), 1};
    }
    same_count_ += count;
  }

  void Differ(const ListNode* old_leaf, const ListNode* new_leaf) {
    LeafRun left = LeafRun::Of(old_leaf);
    LeafRun came = LeafRun::Of(new_leaf);
    field_.drop_common_ends(left, came);
    if (old_leaf != nullptr) Same(*old_leaf, 0, left.first);
    if (left.count == 0 && came.count == 0) return;

    if (first_same_.count > 0)
      stretches_.push_back(static_cast<std::uint32_t>(before_.positions.size()));
    for (Side* side : {&before_, &after_}) {
      side->Add(first_same_);
      side->passed += same_count_ - first_same_.count;
    }
    before_.Add(left);
    after_.Add(came);
    has_differed_ = true;
    first_same_ = {};
    same_count_ = 0;
    const std::uint32_t end = left.first + left.count;
    if (old_leaf != nullptr) Same(*old_leaf, end, old_leaf->count - end);
  }

  void Write(GenericWriter& before, GenericWriter& after) const {
    before_.Write(field_, before);
    after_.Write(field_, after);
  }

 private:
  struct Side {
    void Add(LeafRun run) {
      if (run.count > 0) runs.push_back(run);
      for (std::uint32_t i = 0; i < run.count; ++i) positions.push_back(passed++);
    }
    void Write(const ListField& field, GenericWriter& w) const {
      Out(w).Varint(positions.size());
      for (const LeafRun& run : runs) field.write(w, run);
    }

    std::vector<std::uint32_t>& positions;
    std::vector<LeafRun>& runs;
    std::uint32_t passed = 0;
  };

  const ListField& field_;
  Side before_;
  Side after_;
  std::vector<std::uint32_t>& stretches_;
  bool has_differed_ = false;
  LeafRun first_same_;  // Of the stretch since the last that differed.
  std::uint32_t same_count_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the tree.
std::size_t SavedSizeOf(const ListNode& node, const ListField& field, GenericWriter& scratch) {
  std::size_t size = node.saved_size.load(std::memory_order_relaxed);
  if (size != 0) return size;

  if (node.height == 0) {
    const std::size_t start = Out(scratch).Size();
    field.write(scratch, LeafRun::Of(&node));
    size = Out(scratch).Size() - start;
    Out(scratch).KeepFirst(start);
  } else {
    for (const ListRoot& below : AsBranch(node).below)
      size += below != nullptr ? SavedSizeOf(*below, field, scratch) : 0;
  }
  CheckRecordSize(size);
  node.saved_size.store(static_cast<std::uint32_t>(size), std::memory_order_relaxed);
  return size;
}

const ListNode& LeafHolding(const ListNode& root, std::size_t& index) {
  const ListNode* node = &root;
  while (node->height > 0) {
    const ListBranch& branch = AsBranch(*node);
    std::size_t way = 0;
    for (; index >= branch.counts[way]; ++way) index -= branch.counts[way];
    node = branch.below[way].get();
  }
  return *node;
}

bool Lend(WriteMode& mode, std::size_t offset, const ListField& field, const ListRoot& root) {
  if (mode.is_trial) return true;
  if (mode.loans == nullptr || root == nullptr || !IsWorthLending(*root)) return false;
  mode.loans->push_back({offset, &field, root});
  return true;
}

ReturnedList TakeBackLoan(const Lender& lender, const std::byte* position, const ListField& field) {
  const Loan* const loan = LoanOf(lender.sketch.loans, &field);
  if (loan == nullptr || lender.sketch.bytes.data() + loan->offset != position) return {};
  const Loan* const replaced = LoanOf(lender.replaced, &field);
  return {loan->root, replaced != nullptr ? replaced->root : nullptr};
}

void AppendSketch(const Entity& entity, OwningWriter& w, std::vector<Loan>& loans) {
  const std::size_t start = Out(w).Size();
  const std::size_t first_loan = loans.size();
  WriteMode mode{.loans = &loans};
  Access::State<GenericWriter>(w).mode = &mode;
  const AtScopeExit forget_mode([&] { Access::State<GenericWriter>(w).mode = nullptr; });
  try {
    WriteEntity(w, entity);
  } catch (...) {
    Out(w).KeepFirst(start);
    loans.resize(first_loan);
    throw;
  }
  for (Loan& loan : std::span(loans).subspan(first_loan)) loan.offset -= start;
}

ByteSpan Sketch::AsRecord(OwningWriter& room) const {
  if (loans.empty()) return bytes;
  Out(room).Clear();
  SketchWriter(*this, room).WriteUpTo(nullptr);
  return Out(room).Bytes();
}

std::size_t Sketch::RecordSize() const {
  std::size_t size = bytes.size();
  for (const Loan& loan : loans) {
    OwningWriter scratch;
    Out(scratch).Varint(loan.root->count);
    size += Out(scratch).Size() + SavedSizeOf(*loan.root, *loan.field, scratch);
  }
  return size;
}

// It leaves to `compare_pair` each list that both have lent.
template <class ComparePair>
void SketchComparer::WriteBoth(const Sketch& before, const Sketch& after,
                               const ComparePair& compare_pair) {
  Out(before_).Clear();
  Out(after_).Clear();
  SketchWriter of_before(before, before_);
  SketchWriter of_after(after, after_);
  for (const Loan& was : before.loans) {
    const Loan* const is = LoanOf(of_after.LoansAhead(), was.field);
    if (is == nullptr) continue;
    of_before.WriteUpTo(&was);
    of_after.WriteUpTo(is);
    compare_pair(*was.field, *was.root, *is->root);
  }
  of_before.WriteUpTo(nullptr);
  of_after.WriteUpTo(nullptr);
}

ByteSpan SketchComparer::Patch(const Sketch& before, const Sketch& after) {
  patch_.Clear();
  PatchWriter patch(patch_);
  if (before.loans.empty() && after.loans.empty()) {
    patch.Compare(before.bytes, after.bytes);
    return patch_.Bytes();
  }

  const auto compare_written = [&] {
    patch.Compare(Out(before_).Bytes(), Out(after_).Bytes());
    Out(before_).Clear();
    Out(after_).Clear();
  };
  WriteBoth(before, after, [&](const ListField& field, const ListNode& was, const ListNode& is) {
    Out(before_).Varint(was.count);
    Out(after_).Varint(is.count);
    compare_written();
    CompareLists(
        &was, &is,
        [&](const ListNode& shared, std::uint32_t /*count*/) {
          compare_written();
          patch.Keep(SavedSizeOf(shared, field, before_));
        },
        [&](LeafNumber /*number*/, const ListNode* old_leaf, const ListNode* new_leaf) {
          field.write(before_, LeafRun::Of(old_leaf));
          field.write(after_, LeafRun::Of(new_leaf));
        });
    compare_written();
  });
  compare_written();
  return patch_.Bytes();
}

SketchComparer::Positions& SketchComparer::NextList(const ListField* field) {
  if (lists_in_use_ == lists_.size()) lists_.emplace_back();
  Positions& list = lists_[lists_in_use_++];
  list.field = field;
  for (auto* const numbers : {&list.before, &list.after, &list.stretches}) numbers->clear();
  return list;
}

SketchComparer::Abridged SketchComparer::Abridge(const Sketch& before, const Sketch& after) {
  lists_in_use_ = 0;
  if (before.loans.empty() && after.loans.empty()) return {before.bytes, after.bytes, {}};

  WriteBoth(before, after, [&](const ListField& field, const ListNode& was, const ListNode& is) {
    Abridger abridger(NextList(&field), runs_);
    CompareLists(
        &was, &is,
        [&](const ListNode& shared, std::uint32_t count) { abridger.Same(shared, 0, count); },
        [&](LeafNumber /*number*/, const ListNode* old_leaf, const ListNode* new_leaf) {
          abridger.Differ(old_leaf, new_leaf);
        });
    abridger.Write(before_, after_);
  });
  return {Out(before_).Bytes(), Out(after_).Bytes(), std::span(lists_).first(lists_in_use_)};
}

void SketchComparer::Abridged::Pack(Encoder& out) const {
  out.Text(AsText(before));
  out.Text(AsText(after));
  out.Varint(lists.size());
  for (const Positions& list : lists) {
    out.Fixed(std::bit_cast<std::uintptr_t>(list.field));
    for (const auto* const numbers : {&list.before, &list.after, &list.stretches}) {
      out.Varint(numbers->size());
      for (const std::uint32_t number : *numbers) out.Varint(number);
    }
  }
}

SketchComparer::Abridged SketchComparer::Unpack(ByteSpan packed) {
  Decoder in(packed);
  const ByteSpan before = AsBytes(in.Text());
  const ByteSpan after = AsBytes(in.Text());
  lists_in_use_ = 0;
  for (std::size_t lists = in.Count(); lists > 0; --lists) {
    Positions& list = NextList(std::bit_cast<const ListField*>(in.Fixed<std::uintptr_t>()));
    for (auto* const numbers : {&list.before, &list.after, &list.stretches}) {
      numbers->resize(in.Count());
      for (std::uint32_t& number : *numbers) number = static_cast<std::uint32_t>(in.Varint());
    }
  }
  return {before, after, std::span(lists_).first(lists_in_use_)};
}

}  // namespace shardkeep::detail
