#pragma once

#include <shardkeep/persist/detail/type_info.h>
#include <shardkeep/persist/detail/wire.h>

#include <algorithm>
#include <iterator>
#include <type_traits>
#include <vector>

namespace shardkeep {

// Sub-objects (structs and Owned values) nest this deep below their entity, and no deeper.
inline constexpr int kMaxNesting = 512;

namespace detail {

class LayoutTable;
class OwningWriter;
struct Loan;
struct ReferenceTable;

template <class T>
struct TypeCodec;

// How a write differs from that of a snapshot.
struct WriteMode {
  // A link into another world is written as a dead one, and is not refused.
  bool severs_links = false;

  // If set, the bytes stay in this process. An entity's long lists are then not written out, but
  // are added here: see record/sketch.h.
  std::vector<Loan>* loans = nullptr;

  // The bytes are thrown away, since all that is asked is whether the write throws.
  bool is_trial = false;

  // Where the writer has no `home`, this is set to the world of a link that it meets.
  const ReferenceTable* linked_world = nullptr;
};

// A list of the library's that does all the turns of its loop itself, with the same bytes as a
// result. No value can make it unsavable, so a trial passes over it.
template <class Container>
concept DoesItsOwnLoop = requires(const Container& list, Encoder& out) { list.WriteTurns(out); };

struct WriterState {
  Encoder out;
  LayoutTable* layouts = nullptr;  // Null where sub-objects cannot be written.
  int depth = 0;

  // The world of the entity being written, if any. A Ref into another is refused.
  const ReferenceTable* home = nullptr;
  WriteMode* mode = nullptr;
};

[[noreturn]] void ThrowRetiredFieldWritten(const char* saved_name);

template <class Container>
concept Unordered = requires { typename Container::hasher; };

template <class Container>
concept HasUniqueKeys = requires(Container& container, typename Container::value_type&& value) {
  container.insert(std::move(value)).second;
};

template <Unordered Container>
[[gnu::noinline]] auto SortedElements(LayoutTable* layouts, const Container& container);

template <class T>
bool SameValue(const T& a, const T& b);

}  // namespace detail

// What Serialize writes to. shardkeep-codegen reads the same calls to derive the reader and the
// schema, so a body may hold only what docs/persistent-types.md lists.
//
// A field is saved under its member's name, less a trailing `_` or a leading `m_`. Pass
// `saved_name`, a string literal, to keep that name when the member is renamed.
class GenericWriter {
 public:
  GenericWriter(const GenericWriter&) = delete;
  GenericWriter& operator=(const GenericWriter&) = delete;

  // States this layer's version, and returns it. While reading it returns the saved version.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  int Version(int current) { return current; }

  template <class T>
  void Write(const T& member, [[maybe_unused]] const char* saved_name = nullptr) {
    detail::TypeCodec<T>::Write(*this, member);
  }

  // Takes one bit when `member` equals `usual`, which must be a constant.
  template <class T>
  void WriteUnless(const T& member, const std::type_identity_t<T>& usual,
                   [[maybe_unused]] const char* saved_name = nullptr) {
    if (Flag(!detail::SameValue(member, usual))) Write(member);
  }

  // As Write, but tools hide the value unless asked for it. It is not encrypted.
  template <class T>
  void WriteSecret(const T& member, [[maybe_unused]] const char* saved_name = nullptr) {
    Write(member);
  }

  // Stores `test` in one bit and returns it, so that any condition can be mirrored.
  template <class T>
  bool Flag(const T& test) {
    const bool answer = static_cast<bool>(test);
    state_.out.BitOfBranch(answer);
    return answer;
  }

  // For a range-for: stores the count, and puts an unordered container in order.
  template <class Container>
  decltype(auto) Each(const Container& member, [[maybe_unused]] const char* saved_name = nullptr) {
    state_.out.LoopCount(std::size(member));
    if constexpr (detail::Unordered<Container>) {
      return detail::SortedElements(state_.layouts, member);
    } else if constexpr (detail::DoesItsOwnLoop<Container>) {
      if (state_.mode == nullptr || !state_.mode->is_trial) member.WriteTurns(state_.out);
      return std::span(member).first(0);
    } else {
      return (member);
    }
  }

  // These stand where Write, WriteUnless and Each stood for a field that old saves hold and no
  // member does. They belong under a test of the version; Upgrade can ask for the values.
  template <class T>
  T Retired(const char* saved_name) {
    detail::ThrowRetiredFieldWritten(saved_name);
  }
  template <class T>
  T RetiredUnless(const char* saved_name, const std::type_identity_t<T>& /*usual*/) {
    detail::ThrowRetiredFieldWritten(saved_name);
  }
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  std::vector<int> RetiredEach(const char* saved_name) {
    detail::ThrowRetiredFieldWritten(saved_name);
  }

  // Declares that old saves have a base class `saved_name` which this class no longer derives
  // from. Upgrade can ask for its fields as "Base.field"; the rest are dropped.
  void RetiredBase([[maybe_unused]] const char* saved_name) {}

 private:
  friend struct detail::Access;
  friend class detail::OwningWriter;

  GenericWriter(detail::EncoderMemory* memory, detail::LayoutTable* layouts, int depth)
      : state_{detail::Encoder(memory), layouts, depth} {}

  detail::WriterState state_;
};

namespace detail {

inline Encoder& Out(GenericWriter& w) { return Access::State(w).out; }

class OwningWriter : public GenericWriter {
 public:
  explicit OwningWriter(LayoutTable* layouts = nullptr) : GenericWriter(&memory_, layouts, 0) {}

 private:
  EncoderMemory memory_;
};

// Writes the layout's number and then every layer. `object` is of exactly the class `type`.
void WriteObject(GenericWriter& w, const TypeInfo& type, const void* object);

// Gives `write` a copy of `w`, and takes its position back. Writes of bytes may alias anything in
// memory, so a writer stays in registers only while it is a local whose address no call is given.
// This makes such a local for inlined code, and shields one from code that is not inlined.
template <class Write>
void Access::WithCopy(GenericWriter& w, const Write& write) {
  GenericWriter copy(w.state_.out.Memory(), w.state_.layouts, w.state_.depth);
  copy.state_.home = w.state_.home;
  copy.state_.mode = w.state_.mode;
  copy.state_.out.CopyFrom(w.state_.out);
  write(copy);
  w.state_.out.CopyFrom(copy.state_.out);
}

inline void WriteSubObject(GenericWriter& w, const TypeInfo& type, const void* object) {
  Access::WithCopy(w, [&](GenericWriter& copy) { WriteObject(copy, type, object); });
}

template <class T>
bool SameValue(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {  // -0.0 == 0.0, but they are saved apart.
    return std::ranges::equal(std::as_bytes(std::span(&a, 1)), std::as_bytes(std::span(&b, 1)));
  } else if constexpr (requires { a.Id() == b.Id() && a.IsSet(); }) {  // A Ref is not followed.
    return a.Id() == b.Id();
  } else if constexpr (requires { a.has_value() && SameValue(*a, *b); }) {
    return a.has_value() == b.has_value() && (!a.has_value() || SameValue(*a, *b));
  } else {
    return a == b;
  }
}

// A range over elements that it points at.
template <class T>
struct IndirectRange {
  struct Iterator {
    const T* const* at;
    const T& operator*() const { return **at; }
    void operator++() { ++at; }
    bool operator==(const Iterator&) const = default;
  };

  // NOLINTBEGIN(readability-identifier-naming)
  [[nodiscard]] Iterator begin() const { return {elements.data()}; }
  [[nodiscard]] Iterator end() const { return {elements.data() + elements.size()}; }
  // NOLINTEND(readability-identifier-naming)

  std::vector<const T*> elements;
};

template <Unordered Container>
auto SortedElements(LayoutTable* layouts, const Container& container) {
  using Element = typename Container::value_type;
  using Key = typename Container::key_type;
  const auto key_of = [](const Element* element) -> const Key& {
    if constexpr (std::is_same_v<Element, Key>) {
      return *element;
    } else {
      return element->first;
    }
  };
  IndirectRange<Element> range;
  range.elements.reserve(container.size());
  for (const Element& element : container) range.elements.push_back(&element);
  // The values of equal keys would come back in another order, so they are compared too.
  constexpr bool kIsMultimap = !HasUniqueKeys<Container> && !std::is_same_v<Element, Key>;
  if constexpr (!kIsMultimap && requires(const Key& key) { key < key; }) {
    std::sort(range.elements.begin(), range.elements.end(),
              [&](const Element* a, const Element* b) { return key_of(a) < key_of(b); });
  } else {  // Keys with no order of their own are ordered by their bytes.
    OwningWriter left(layouts);
    OwningWriter right(layouts);
    const auto encode = [&](GenericWriter& scratch, const Element* element) {
      Out(scratch).Clear();
      scratch.Write(key_of(element));
      if constexpr (kIsMultimap) scratch.Write(element->second);
      return AsText(Out(scratch).Bytes());
    };
    std::sort(
        range.elements.begin(), range.elements.end(),
        [&](const Element* a, const Element* b) { return encode(left, a) < encode(right, b); });
  }
  return range;
}

}  // namespace detail
}  // namespace shardkeep
