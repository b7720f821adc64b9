#include <shardkeep/persist/detail/prop_as.h>

#include "base/concat.h"
#include "base/words.h"
#include "record/prop_list.h"
#include "record/value_text.h"

namespace shardkeep {
namespace {

using detail::Access;
using PropList = std::shared_ptr<const std::vector<Prop>>;

constinit const Prop kNoProp;

// Null for nothing.
template <class T>
const T* HeldIn(const Prop& prop, Prop::Kind kind) {
  const T* const held = std::get_if<T>(&Access::State(prop));
  if (held == nullptr && prop.IsSet()) detail::RequireKind(prop, kind);
  return held;
}

std::vector<Prop>& OwnElements(Prop& list) {
  auto& elements = std::get<PropList>(Access::State(list));
  if (detail::IsShared(elements)) elements = std::make_shared<std::vector<Prop>>(*elements);
  return const_cast<std::vector<Prop>&>(*elements);
}

// NOLINTBEGIN(misc-no-recursion): they go as deep as the path, or as the value.

void PutInList(Prop& list, detail::PropPath path, Prop value) {
  const std::size_t size = list.Size();
  const std::size_t position = detail::ParseInteger<std::size_t>(path[0]).value_or(SIZE_MAX);
  if (position > size) {
    throw Error(detail::Concat("there is no place \"", detail::Printable(path[0]),
                               "\" in a list of ", size));
  }
  std::vector<Prop>& elements = OwnElements(list);
  if (path.size() == 1 && !value.IsSet()) {
    elements.erase(elements.begin() + static_cast<std::ptrdiff_t>(position));
    return;
  }
  if (position == size) elements.emplace_back();
  detail::PutProp(elements[position], path.subspan(1), std::move(value));
}

void PutInMap(Prop::EntryList& entries, detail::PropPath path, Prop value) {
  if (path.size() == 1 && !value.IsSet()) return entries.Remove(path[0]);
  if (Prop::Entry* const entry = entries.Edit(path[0]))
    return detail::PutProp(entry->value, path.subspan(1), std::move(value));
  Prop::Entry added{path[0], {}};
  detail::PutProp(added.value, path.subspan(1), std::move(value));
  entries.Append(std::move(added));
}

// `same_entries` decides for two maps of one size.
template <class SameEntries, class Same>
bool AreAlike(const Prop& a, const Prop& b, const Same& same, const SameEntries& same_entries) {
  if (a.GetKind() != b.GetKind()) return false;
  switch (a.GetKind()) {
    case Prop::Kind::kNone:
      return true;
    case Prop::Kind::kBool:
      return a.Bool() == b.Bool();
    case Prop::Kind::kInteger:
      return a.Integer() == b.Integer();
    case Prop::Kind::kReal:
      return std::bit_cast<std::uint64_t>(a.Number()) == std::bit_cast<std::uint64_t>(b.Number());
    case Prop::Kind::kText:
      return a.Text() == b.Text();
    case Prop::Kind::kLink:
      return a.Link().Id() == b.Link().Id();
    case Prop::Kind::kList:
      return a.Elements().data() == b.Elements().data() ||
             std::ranges::equal(a.Elements(), b.Elements(), same);
    case Prop::Kind::kMap:
      return a.Entries().IsCopyOf(b.Entries()) || (a.Size() == b.Size() && same_entries());
  }
  return false;
}

}  // namespace

bool detail::HaveSameBytes(const Prop& a, const Prop& b) {
  return AreAlike(a, b, HaveSameBytes, [&] {
    return std::equal(a.Entries().begin(), a.Entries().end(), b.Entries().begin(),
                      detail::ListElement<Prop::Entry>::AreSame);
  });
}

void detail::ForEachLinkIn(const Prop& prop, const std::function<void(Ref<Entity>)>& visit,
                           std::size_t depth) {
  if (prop.GetKind() == Prop::Kind::kLink) visit(prop.Link());
  if (prop.GetKind() < Prop::Kind::kList) return;
  if (depth >= kMaxPropNesting) ThrowPropsTooDeep();
  if (prop.GetKind() == Prop::Kind::kList) {
    for (const Prop& element : prop.Elements()) ForEachLinkIn(element, visit, depth + 1);
  } else {
    for (const Prop::Entry& entry : prop.Entries()) ForEachLinkIn(entry.value, visit, depth + 1);
  }
}

bool detail::ListElement<Prop::Entry>::AreSame(const Prop::Entry& a, const Prop::Entry& b) {
  return a.key == b.key && HaveSameBytes(a.value, b.value);
}

bool operator==(const Prop& a, const Prop& b) {
  return AreAlike(a, b, std::equal_to<>(), [&] {
    return std::all_of(a.Entries().begin(), a.Entries().end(),
                       [&](const Prop::Entry& entry) { return b[entry.key] == entry.value; });
  });
}

void detail::PutProp(Prop& whole, PropPath path, Prop value) {
  if (path.empty()) {
    whole = std::move(value);
    return;
  }
  if (path.size() > kMaxPropNesting) ThrowPropsTooDeep();
  if (!value.IsSet() && !PropAt(whole, path).IsSet()) return;
  if (!whole.IsSet()) whole = Prop::Map();
  if (whole.GetKind() == Prop::Kind::kList) return PutInList(whole, path, std::move(value));
  if (whole.GetKind() != Prop::Kind::kMap) {
    throw Error(Concat(NameOfKind(whole.GetKind()), " has no parts, and so no \"",
                       Printable(path[0]), "\""));
  }
  PutInMap(std::get<Prop::EntryList>(Access::State(whole)), path, std::move(value));
}

// NOLINTEND(misc-no-recursion)

Prop Prop::List(std::vector<Prop> elements) {
  Prop list;
  list.state_ = std::make_shared<std::vector<Prop>>(std::move(elements));
  return list;
}

Prop Prop::Map(std::initializer_list<Entry> entries) {
  Prop map;
  map.state_ = EntryList();
  for (const Entry& entry : entries) detail::PutProp(map, {&entry.key, 1}, entry.value);
  return map;
}

void Prop::RefuseIfWrapped() const {
  if (Integer() >= 0) return;
  throw Error(detail::Concat(static_cast<std::uint64_t>(Integer()),
                             " is too large for a prop, whose integers have 64 bits and a sign"));
}

bool Prop::Bool() const {
  const bool* const held = HeldIn<bool>(*this, Kind::kBool);
  return held != nullptr && *held;
}

std::int64_t Prop::Integer() const {
  const auto* const held = HeldIn<std::int64_t>(*this, Kind::kInteger);
  return held != nullptr ? *held : 0;
}

double Prop::Number() const {
  if (GetKind() == Kind::kInteger) return static_cast<double>(Integer());
  const auto* const held = HeldIn<double>(*this, Kind::kReal);
  return held != nullptr ? *held : 0;
}

const std::string& Prop::Text() const {
  static const std::string kEmpty;
  const auto* const held = HeldIn<std::string>(*this, Kind::kText);
  return held != nullptr ? *held : kEmpty;
}

Ref<Entity> Prop::AnyLink() const {
  const auto* const held = HeldIn<Ref<Entity>>(*this, Kind::kLink);
  return held != nullptr ? *held : nullptr;
}

std::span<const Prop> Prop::Elements() const {
  const auto* const held = HeldIn<PropList>(*this, Kind::kList);
  return held != nullptr ? std::span(**held) : std::span<const Prop>();
}

const Prop::EntryList& Prop::Entries() const {
  static constinit const EntryList kEmpty;
  const auto* const held = HeldIn<EntryList>(*this, Kind::kMap);
  return held != nullptr ? *held : kEmpty;
}

std::size_t Prop::Size() const {
  if (GetKind() == Kind::kList) return Elements().size();
  return Entries().size();
}

const Prop& Prop::operator[](std::string_view key) const {
  if (GetKind() == Kind::kList)
    return (*this)[detail::ParseInteger<std::size_t>(key).value_or(SIZE_MAX)];
  if (GetKind() != Kind::kMap) return kNoProp;
  // A search may build an index, which only the game thread may. Serialize runs on any.
  const detail::TypeInfo* const serializing = detail::serializing_type;
  if (serializing != nullptr && serializing->serialize != nullptr) {
    const auto entry = std::ranges::find(Entries(), key, &Entry::key);
    return entry != Entries().end() ? entry->value : kNoProp;
  }
  const Entry* const entry = Entries().Find(key);
  return entry != nullptr ? entry->value : kNoProp;
}

// NOLINTNEXTLINE(misc-no-recursion): each of the two passes on only what the other answers.
const Prop& Prop::operator[](std::size_t index) const {
  if (GetKind() != Kind::kList) return (*this)[std::to_string(index)];
  return index < Size() ? Elements()[index] : kNoProp;
}

std::string ToString(const Prop& prop) {
  const detail::Layouts none;
  const detail::TypeShape type = detail::ShapeOf<Prop>();
  return ValueText(detail::Codec(none).Decode(type, detail::EncodeProp(prop)),
                   {false, detail::GenerationSuffix});
}

const Prop& detail::PropAt(const Prop& whole, PropPath path) {
  const Prop* part = &whole;
  for (const std::string& key : path) part = &(*part)[key];
  return *part;
}

void detail::ThrowPropsTooDeep() {
  throw Error(Concat("its props nest deeper than the limit of ", kMaxPropNesting));
}

std::string_view detail::NameOfKind(Prop::Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {
      "nothing", "a bool", "an integer", "a real number", "text", "a link", "a list", "a map"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace shardkeep
