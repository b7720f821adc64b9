// A *view* is what a script takes for a table in an object: `player.props.quest`, `sword.wear`.
// It holds nothing. Each read and write goes to the object by the view's path, so no change can
// stay behind in Lua. To behave as a table does, a view follows its value:
//
//   - When its place is overwritten, it keeps the old value as its own.
//   - When it is stored, or a plain table is, that becomes a view of the new place.
//   - In two saved places at once it stands for two copies. Then it refuses writes, which would
//     reach only one of them, and reads too once they differ.
//   - What the World keeps in step, such as a location or children, is a constant copy. A script
//     that works out a place, or empties a bag, expects its own value to stay as it was.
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
  const char* why_constant = nullptr;  // If it is.
  std::vector<View*> copies;           // Those that it has been split into.
  int table = 0;                       // Which Lua table stands for it; 0 if none does yet.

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

  // How many keys lead to it. Whether it is in props, and not in a field with a type.
  static int DepthOf(const View& view);
  static bool IsOfProps(const View& view);

  // For a nested transaction: the views that have moved since the mark become constants before it
  // is undone, and fields are read afresh.
  [[nodiscard]] std::size_t Mark() const { return moved_.size(); }
  void BeforeUndoTo(std::size_t mark);
  void ForgetFields() { ++forgettings_; }

  void Clear();

 private:
  void Put(View& whole, std::vector<std::string> keys, const Prop& value);
  void Leave(View& part, const View& whole, const std::string& key, Prop value);
  void LeaveUnsavedPlaces(View& view);
  void MakeConstant(View& view, const char* why);
  void Split(View& view);

  World& world_;
  std::deque<View> views_;
  std::unordered_map<Ref<Entity>, View*> objects_;
  std::vector<View*> moved_;
  std::uint64_t forgettings_ = 0;
};

}  // namespace shardkeep::detail
