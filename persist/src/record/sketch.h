// A *sketch* is a record with its long lists left out. Each of those is a *loan*: a copy of a
// SharedList, which costs nothing to make. So an object is copied for an undo, for the ledger or
// for a snapshot in the same time whether it holds a hundred things or a million, and two copies
// are compared in the time of what differs. A record is a sketch with no loans.
#pragma once

#include <shardkeep/persist/detail/shared_list.h>

#include "record/list_tree.h"
#include "record/write_object.h"

namespace shardkeep::detail {

struct Loan {
  std::size_t offset;  // Where its count and its elements belong.
  const ListField* field;
  ListRoot root;

  friend bool operator==(const Loan&, const Loan&) = default;
};

inline bool IsWorthLending(const ListNode& root) {
  constexpr std::uint32_t kLeastBytes = 512;
  return root.height > 0 || root.saved_size.load(std::memory_order_relaxed) >= kLeastBytes;
}

// Of its elements. A node that is lent never changes, so this is worked out once for each.
std::size_t SavedSizeOf(const ListNode& node, const ListField& field, GenericWriter& scratch);

// It owns nothing. Any thread may read one.
struct Sketch {
  ByteSpan bytes;
  std::span<const Loan> loans{};  // In order.

  // Two that differ may still be of equal records.
  [[nodiscard]] bool IsCopyOf(const Sketch& other) const {
    return AsText(bytes) == AsText(other.bytes) && std::ranges::equal(loans, other.loans);
  }

  // If it has loans, the record is written over what `room` has.
  ByteSpan AsRecord(OwningWriter& room) const;
  [[nodiscard]] std::size_t RecordSize() const;
};

struct ObjectCopy {
  ObjectId id;
  Sketch sketch;
};

// What a reader of a sketch needs. `replaced` has those of the object that is being read over.
struct Lender {
  Sketch sketch;
  std::span<const Loan> replaced;
};

// Appends the sketch of `entity` to `w` and `loans`. If it throws, both are as they were.
void AppendSketch(const Entity& entity, OwningWriter& w, std::vector<Loan>& loans);

class Sketcher {
 public:
  explicit Sketcher(LayoutTable& layouts) : writer_(&layouts) {}

  // It is good until the next call. Throws what Serialize does.
  Sketch Of(const Entity& entity) {
    Out(writer_).Clear();
    loans_.clear();
    AppendSketch(entity, writer_, loans_);
    return {Out(writer_).Bytes(), loans_};
  }

  // Ends the latest sketch, so that its lists can be changed in place.
  void Forget() { loans_.clear(); }

  LayoutTable& ItsLayouts() { return *Access::State<GenericWriter>(writer_).layouts; }

 private:
  OwningWriter writer_;
  std::vector<Loan> loans_;
};

// Compares two sketches of one object. It keeps its memory from one call to the next.
class SketchComparer {
 public:
  // Where the elements that are left of an abridged list stood, before and after.
  struct Positions {
    const ListField* field = nullptr;
    std::vector<std::uint32_t> before{};
    std::vector<std::uint32_t> after{};
    std::vector<std::uint32_t> stretches{};  // Which of `before`, by index, stand for a stretch.
  };

  // Two records, whose long lists have only the elements that differ, and the first of each stretch
  // between those. Without that, a move across a stretch might look like none.
  struct Abridged {
    // For Unpack, in this process.
    void Pack(Encoder& out) const;

    ByteSpan before;
    ByteSpan after;
    std::span<const Positions> lists;
  };

  // The results are good until the next call.
  ByteSpan Patch(const Sketch& before, const Sketch& after);
  Abridged Abridge(const Sketch& before, const Sketch& after);
  Abridged Unpack(ByteSpan packed);

 private:
  Positions& NextList(const ListField* field);

  template <class ComparePair>
  void WriteBoth(const Sketch& before, const Sketch& after, const ComparePair& compare_pair);

  OwningWriter before_;
  OwningWriter after_;
  OwningEncoder patch_;
  std::vector<Positions> lists_;
  std::size_t lists_in_use_ = 0;
  std::array<std::vector<LeafRun>, 2> runs_;
};

}  // namespace shardkeep::detail
