// A *view* is what a script takes for a table in an object: `player.props.quest`, `sword.location`.
// It holds nothing. Each read and write goes to the object by the view's path, so no change can
// stay behind in Lua. To behave as a table does, a view follows its value:
//
//   - When its place is overwritten, it keeps the old value as its own.
//   - When it is stored, or a plain table is, that becomes a view of the new place.
//   - In two places at once it stands for two copies. Then it refuses writes, which would reach
//     only one of them.
//
// Views last for one call of a script. This file knows nothing of Lua.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "world/field_editor.h"

namespace shardkeep::detail {

struct View {
  struct Place {
    View* whole;
    std::string key;
  };

  Ref<Entity> object;         // If it is set, this is that object, and its parts are the fields.
  std::vector<Place> places;  // The oldest first.
  std::map<std::string, View*, std::less<>> parts;
  bool is_stale = false;  // It may be taken for what it no longer is, and so is only read.
  int table = 0;          // Which Lua table stands for it; 0 if none does yet.

  // With no place, this is its value. For a field it is that as of `read_at`, since to read a field
  // takes time in proportion to its size.
  Prop value;
  std::optional<std::uint64_t> read_at;
};

class Views {
 public:
  explicit Views(World& world) : world_(world) {}

  View& OfObject(Ref<Entity> object);
  View& OfPart(View& whole, const std::string& key);
  View& OfNothing() { return views_.emplace_back(); }

  Prop ValueOf(View& view);
  Prop Read(View& whole, const std::string& key);

  // The first ends what was a view of that part. The second keeps them all. Each throws Error, with
  // nothing changed, if it cannot be done.
  void Write(View& whole, const std::string& key, const Prop& value);
  void Replace(View& view, const Prop& value);

  // Once the value of `part` has been written there. Returns false if it stays as it was.
  bool Attach(View& part, View& whole, const std::string& key);

  // Before the world changes that field by other means.
  void Release(Ref<Entity> object, const std::string& key);

  // How many keys lead to it. Whether it is in props, and not in a field with a type.
  static int DepthOf(const View& view);
  static bool IsOfProps(const View& view);

  // For a nested transaction: the views that have moved since the mark become stale before it is
  // undone, and fields are read afresh.
  [[nodiscard]] std::size_t Mark() const { return moved_.size(); }
  void BeforeUndoTo(std::size_t mark);
  void ForgetFields() { ++forgettings_; }

  void Clear();

 private:
  void Put(View& whole, std::vector<std::string> keys, const Prop& value);
  void Leave(View& part, const View& whole, const std::string& key, Prop value);
  void MakeStale(View& view);

  World& world_;
  std::deque<View> views_;
  std::unordered_map<Ref<Entity>, View*> objects_;
  std::vector<View*> moved_;
  std::uint64_t forgettings_ = 0;
};

}  // namespace shardkeep::detail
