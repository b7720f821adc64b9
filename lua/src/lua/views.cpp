#include "lua/views.h"

#include "base/concat.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "record/prop_parts.h"
#include "world/saved_names.h"

namespace shardkeep::detail {
namespace {

const Entity& Living(const Ref<Entity>& object) {
  if (!object) throw Error(Concat(object.Id(), " has been deleted; ask shard.exists first"));
  return *object;
}

bool IsField(const View& view) {
  return !view.places.empty() && view.places.front().whole->object.IsSet();
}

// Whether it is, or lies in, an object that still exists.
bool IsSaved(const View& view) {
  const View* root = &view;
  while (!root->places.empty()) root = root->places.front().whole;
  return root->object != nullptr;
}

constexpr const char* kInTwoPlaces =
    "this table has been stored in two places, which are two copies; get the one that you mean "
    "from its object again";
constexpr const char* kUndone =
    "a pcall has undone the storing of this table; get it from its object again";

// Null for a field that a script may change in its parts.
const char* WhyConstant(std::string_view field) {
  if (field == saved::kLocation.name)
    return "a location cannot be changed in part; make a new one, as {x = at.x + 1, y = at.y}, and "
           "give that to shard.move_to";
  if (field == saved::kChildren.name || field == saved::kTimers.name)
    return "the world keeps this list in step with other things; copy it, or use the functions of "
           "shard";
  return nullptr;
}

}  // namespace

View& Views::OfObject(Ref<Entity> object) {
  View*& view = objects_[object];
  if (view == nullptr) {
    view = &OfNothing();
    view->object = object;
  }
  return *view;
}

// NOLINTBEGIN(misc-no-recursion): these go as deep as a value that has been checked.

View& Views::OfPart(View& whole, const std::string& key) {
  if (const auto known = whole.parts.find(key); known != whole.parts.end()) {
    View& part = *known->second;
    if (IsSaved(whole)) LeaveUnsavedPlaces(part);
    if (part.places.size() > 1) Split(part);
    return *whole.parts.at(key);
  }
  View& part = OfNothing();
  part.why_constant = whole.object.IsSet() ? WhyConstant(key) : nullptr;
  if (part.why_constant != nullptr) {
    part.value = Read(whole, key);
  } else {
    part.places.push_back({&whole, key});
    whole.parts.emplace(key, &part);
  }
  return part;
}

// A place in a deleted object, or in a table that has been replaced, is no second copy.
void Views::LeaveUnsavedPlaces(View& view) {
  const auto is_saved = [](const View::Place& place) { return IsSaved(*place.whole); };
  if (view.places.size() < 2 || std::ranges::none_of(view.places, is_saved)) return;
  for (const View::Place& place : std::vector(view.places)) {
    if (!is_saved(place)) Leave(view, *place.whole, place.key, {});
  }
}

void Views::Split(View& view) {
  const std::vector<View::Place> places = view.places;
  MakeConstant(view, kInTwoPlaces);
  for (const View::Place& place : places) view.copies.push_back(&OfPart(*place.whole, place.key));
}

Prop Views::ValueOf(View& view) {
  for (View* const copy : view.copies) {
    if (IsSaved(*copy) && ValueOf(*copy) != view.value) throw Error(kInTwoPlaces);
  }
  if (view.places.empty()) return view.value;
  LeaveUnsavedPlaces(view);
  const auto& [whole, key] = view.places.front();
  if (!IsField(view) || key == saved::kProps.name) return Read(*whole, key);
  if (const std::uint64_t now = world_.ChangeCount() + forgettings_; view.read_at != now) {
    view.value = Read(*whole, key);
    view.read_at = now;
  }
  return view.value;
}

Prop Views::Read(View& whole, const std::string& key) {
  if (whole.object.IsSet()) return FieldsOf(world_).Get(Living(whole.object), {&key, 1});
  return ValueOf(whole)[key];
}

// `keys` lead on from `whole`.
void Views::Put(View& whole, std::vector<std::string> keys, const Prop& value) {
  View* root = &whole;
  for (;; root = root->places.front().whole) {
    LeaveUnsavedPlaces(*root);
    if (root->why_constant != nullptr) throw Error(root->why_constant);
    if (root->places.size() > 1) throw Error(kInTwoPlaces);
    if (root->places.empty()) break;
    keys.insert(keys.begin(), root->places.front().key);
  }
  if (!root->object.IsSet()) return PutProp(root->value, keys, value);
  Living(root->object);
  FieldsOf(world_).Set(root->object, keys, value);
  // A timer's changes too, but not a step.
  if (keys.front() != saved::kLocation.name) NoteForLedger(world_);
}

void Views::Replace(View& view, const Prop& value) { Put(view, {}, value); }

void Views::Write(View& whole, const std::string& key, const Prop& value) {
  const auto known = whole.parts.find(key);
  if (known == whole.parts.end()) return Put(whole, {key}, value);
  View& part = *known->second;
  Prop old = ValueOf(part);
  Put(whole, {key}, value);
  Leave(part, whole, key, std::move(old));
}

void Views::Leave(View& part, const View& whole, const std::string& key, Prop value) {
  const auto place = std::ranges::find_if(
      part.places, [&](const View::Place& one) { return one.whole == &whole && one.key == key; });
  if (place == part.places.end()) return;  // A hook's script has moved it meanwhile.
  place->whole->parts.erase(key);
  part.places.erase(place);
  part.value = part.places.empty() ? std::move(value) : Prop();
  part.read_at.reset();
  moved_.push_back(&part);
}

bool Views::Attach(View& part, View& whole, const std::string& key) {
  if (part.why_constant != nullptr || whole.parts.contains(key)) return false;
  if (whole.object.IsSet() && WhyConstant(key) != nullptr) return false;
  for (const View* outer = &whole; outer != nullptr;
       outer = outer->places.empty() ? nullptr : outer->places.front().whole) {
    if (outer == &part) return false;
  }
  part.places.push_back({&whole, key});
  whole.parts.emplace(key, &part);
  part.value = {};
  part.read_at.reset();
  moved_.push_back(&part);
  return true;
}

void Views::MakeConstant(View& view, const char* why) {
  if (view.why_constant != nullptr) return;
  LeaveUnsavedPlaces(view);
  const View* root = &view;
  while (!root->places.empty()) root = root->places.front().whole;
  const Prop value = root->object.IsSet() && !root->object ? Prop::Map() : ValueOf(view);
  while (!view.places.empty()) {
    const View::Place place = view.places.back();
    Leave(view, *place.whole, place.key, value);
  }
  view.why_constant = why;
}

// NOLINTEND(misc-no-recursion)

void Views::BeforeUndoTo(std::size_t mark) {
  const std::vector<View*> moved(moved_.begin() + static_cast<std::ptrdiff_t>(mark), moved_.end());
  for (View* const view : moved) MakeConstant(*view, kUndone);
  ForgetFields();
}

int Views::DepthOf(const View& view) {
  int depth = 0;
  for (const View* part = &view; !part->places.empty(); part = part->places.front().whole) ++depth;
  return depth;
}

bool Views::IsOfProps(const View& view) {
  const View* part = &view;
  while (!part->places.empty() && !IsField(*part)) part = part->places.front().whole;
  return part->places.empty() || part->places.front().key == saved::kProps.name;
}

void Views::Clear() {
  views_.clear();
  objects_.clear();
  moved_.clear();
}

}  // namespace shardkeep::detail
