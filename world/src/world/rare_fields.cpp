#include <shardkeep/world/item.h>

#include <unordered_map>

#include "base/concat.h"
#include "record/prop_parts.h"
#include "record/shared_list_changes.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

template <>
struct ListElement<Timer> {
  static std::string_view KeyOf(const Timer& timer) { return timer.name; }
  static std::size_t Hash(std::string_view name) { return std::hash<std::string_view>()(name); }
  static void Write(GenericWriter& w, const Timer& timer) { w.Write(timer); }
  static bool AreSame(const Timer& a, const Timer& b) { return a == b; }
};

namespace {

constexpr ListField kTimersField = FieldOfList<Timer>(saved::kTimers);
const ListField kPropsField = FieldOfProps(saved::kProps);

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
};

// Each thread remembers the short values that it has been given lately, so that loaders share no
// lock and no count. `key` is equal exactly for equal values.
template <class T>
std::shared_ptr<const T> SharedCopy(std::string_view key, T& value) {
  constexpr std::size_t kLongestKey = 256;
  constexpr std::size_t kMostRemembered = 4096;
  thread_local std::unordered_map<std::string, std::shared_ptr<const T>, TextHash, std::equal_to<>>
      recent;
  if (key.size() > kLongestKey) return std::make_shared<const T>(std::move(value));
  if (const auto known = recent.find(key); known != recent.end()) return known->second;
  if (recent.size() == kMostRemembered) recent.clear();
  std::string own_key(key);  // It may lie in `value`.
  return recent[std::move(own_key)] = std::make_shared<const T>(std::move(value));
}

// A link's bytes do not say which world it points into.
bool HasLinks(const runuo::ItemFields& fields) {
  return fields.bounce || fields.insured_for.IsSet() || fields.blessed_for.IsSet() ||
         fields.held_by.IsSet();
}

runuo::ItemFields CopyOf(const runuo::ItemFields& fields) {
  return {
      fields.version,     fields.direction,    fields.light,
      fields.loot_type,   fields.grid_slot,    fields.state_bits,
      fields.saved_flags, fields.weight,       fields.bounce ? Boxed(*fields.bounce) : std::nullopt,
      fields.insured_for, fields.blessed_for,  fields.held_by,
      fields.house_bytes, fields.socket_bytes, fields.subclass_bytes};
}

}  // namespace

RareValues::Rarest& RareValues::MakeRarest() {
  Boxed<Rarest>& rarest = MakeBlock().rarest;
  return rarest ? *rarest : rarest.emplace();
}

RareValues::Own& RareValues::MakeOwn() {
  Boxed<Own>& own = MakeRarest().own;
  return own ? *own : own.emplace();
}

void RareValues::FreeWhatIsEmpty() {
  Boxed<Rarest>& rarest = block_->rarest;
  if (rarest && rarest->own && rarest->own->timers.empty() && !rarest->own->props)
    rarest->own.reset();
  if (rarest && !rarest->own && rarest->runuo_type == nullptr && rarest->runuo_fields == nullptr)
    rarest.reset();
  if (!rarest && !block_->name.Get() && !block_->is_holder) block_.reset();
}

void RareValues::DropName() {
  block_->name.Clear();
  FreeWhatIsEmpty();
}

const Timer* RareValues::TimerNamed(std::string_view name) const { return Timers().Find(name); }

void RareValues::AddTimer(Timer timer) { MakeOwn().timers.Append(std::move(timer)); }

void RareValues::RemoveTimer(std::string_view name) {
  MakeOwn().timers.Remove(name);
  FreeWhatIsEmpty();
}

void RareValues::SetTimers(TimerList timers) {
  MakeOwn().timers = std::move(timers);
  FreeWhatIsEmpty();
}

void TypeCodec<RareField<RarePart::kTimers>>::WriteOrLend(GenericWriter& w,
                                                          const TimerList& timers) {
  if (!w.Flag(!timers.empty()) || timers.LendTo(w, kTimersField)) return;
  Out(w).Varint(timers.size());
  for (const Timer& timer : timers) w.Write(timer);
}

void TypeCodec<RareField<RarePart::kTimers>>::Read(GenericReader& r, Timers& field) {
  TimerList timers;
  if (r.Flag() && !timers.TakeBackFrom(r, kTimersField))
    timers.Assign(r.Read<std::vector<Timer>>());
  field.Values().SetTimers(std::move(timers));
}

const Prop& RareValues::Props() const {
  static const Prop kEmpty = Prop::Map();
  return HasProps() ? FindOwn()->props->map : kEmpty;
}

void RareValues::SetProps(Prop map) {
  MakeOwn().props = map.Size() == 0 ? std::nullopt : Boxed(HeldProps{std::move(map)});
  FreeWhatIsEmpty();
}

void RareValues::ReadProps(Prop map) {
  const Own* const own = FindOwn();
  if (own == nullptr || !own->props || !HaveSameBytes(own->props->map, map))
    return SetProps(std::move(map));
  MakeOwn().props->is_set_aside = false;
}

void RareValues::PutProp(std::span<const std::string> path, Prop value) {
  if (!path.empty() && HasProps()) {
    Prop& props = MakeOwn().props->map;
    detail::PutProp(props, path, std::move(value));
    if (props.Size() == 0) SetProps({});
    return;
  }
  Prop props = Prop::Map();
  if (!path.empty()) {
    detail::PutProp(props, path, std::move(value));
  } else if (value.GetKind() == Prop::Kind::kMap) {
    // One by one, since a map's nodes remember that they were fit to be saved where they were.
    for (const Prop::Entry& entry : value.Entries())
      detail::PutProp(props, {&entry.key, 1}, entry.value);
  } else if (value.IsSet()) {
    throw Error(Concat("an object's props are a map, not ", NameOfKind(value.GetKind())));
  }
  SetProps(std::move(props));
}

void TypeCodec<RareField<RarePart::kProps>>::WriteOrLend(GenericWriter& w,
                                                         const RareValues& values) {
  detail::WriteOrLend(w, values.Props(), kPropsField);
}

void TypeCodec<RareField<RarePart::kProps>>::Read(GenericReader& r, Props& field) {
  Prop props;
  ReadOrTakeBack(r, props, kPropsField);
  field.Values().ReadProps(std::move(props));
}

void RareValues::SetRunuoType(std::optional<std::string> type) {
  MakeRarest().runuo_type = type ? SharedCopy(*type, *type) : nullptr;
  FreeWhatIsEmpty();
}

void RareValues::SetRunuoFields(std::optional<runuo::ItemFields> fields) {
  std::shared_ptr<const runuo::ItemFields>& held = MakeRarest().runuo_fields;
  if (!fields) {
    held = nullptr;
  } else if (HasLinks(*fields)) {
    held = std::make_shared<const runuo::ItemFields>(std::move(*fields));
  } else {
    OwningWriter key;
    fields->Serialize(key);
    held = SharedCopy(AsText(Out(key).Bytes()), *fields);
  }
  FreeWhatIsEmpty();
}

void RareValues::NoteEmptied() {
  const runuo::ItemFields* const fields = RunuoFields();
  if (fields == nullptr || (fields->state_bits & runuo::kWasEmptied) != 0) return;
  // The game may still be reading the old values, so the new ones keep those alive.
  struct Successor {
    runuo::ItemFields fields;
    std::shared_ptr<const runuo::ItemFields> replaced;
  };
  std::shared_ptr<const runuo::ItemFields>& held = block_->rarest->runuo_fields;
  const auto successor = std::make_shared<Successor>(Successor{CopyOf(*fields), held});
  successor->fields.state_bits |= runuo::kWasEmptied;
  held = {successor, &successor->fields};
}

ChildList& RareValues::MakeChildren() {
  MakeBlock().is_holder = true;
  return block_->children;
}

}  // namespace shardkeep::detail
