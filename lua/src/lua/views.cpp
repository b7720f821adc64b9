#include "lua/views.h"

#include "base/concat.h"
#include "base/words.h"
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

}  // namespace

View& Views::OfObject(Ref<Entity> object) {
  View*& view = objects_[object];
  if (view == nullptr) {
    view = &OfNothing();
    view->object = object;
  }
  return *view;
}

View& Views::OfPart(View& whole, const std::string& key) {
  if (const auto known = whole.parts.find(key); known != whole.parts.end()) {
    if (known->second->places.size() == 1) return *known->second;
    MakeStale(*known->second);
  }
  View& part = OfNothing();
  part.places.push_back({&whole, key});
  whole.parts.emplace(key, &part);
  return part;
}

// NOLINTBEGIN(misc-no-recursion): the two go as deep as a value that has been checked.
Prop Views::ValueOf(View& view) {
  if (view.places.empty()) return view.value;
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
// NOLINTEND(misc-no-recursion)

// `keys` lead on from `whole`.
void Views::Put(View& whole, std::vector<std::string> keys, const Prop& value) {
  View* root = &whole;
  for (;; root = root->places.front().whole) {
    if (root->is_stale || root->places.size() > 1) {
      throw Error(
          "this table has been stored in two places, which are two copies, or a pcall has undone "
          "its storing; get the one that you mean from its object again");
    }
    if (root->places.empty()) break;
    keys.insert(keys.begin(), root->places.front().key);
  }
  if (!root->object.IsSet()) return PutProp(root->value, keys, value);
  Living(root->object);
  FieldsOf(world_).Set(root->object, keys, value);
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
  if (part.is_stale || whole.parts.contains(key)) return false;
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

void Views::Release(Ref<Entity> object, const std::string& key) {
  const auto whole = objects_.find(object);
  if (whole == objects_.end() || !whole->second->parts.contains(key)) return;
  View& part = *whole->second->parts.at(key);
  Leave(part, *whole->second, key, ValueOf(part));
}

void Views::MakeStale(View& view) {
  const View* root = &view;
  while (!root->places.empty()) root = root->places.front().whole;
  const Prop value = root->object.IsSet() && !root->object ? Prop::Map() : ValueOf(view);
  while (!view.places.empty()) {
    const View::Place place = view.places.back();
    Leave(view, *place.whole, place.key, value);
  }
  view.is_stale = true;
}

void Views::BeforeUndoTo(std::size_t mark) {
  const std::vector<View*> moved(moved_.begin() + static_cast<std::ptrdiff_t>(mark), moved_.end());
  for (View* const view : moved) MakeStale(*view);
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
