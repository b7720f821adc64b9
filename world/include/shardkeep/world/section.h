#pragma once

#include <shardkeep/world/game_object.h>

namespace shardkeep {

// State that is neither an item nor a mobile. Sections form a tree of paths, such as "prices" and
// "accounts/alice", and each is a record of its own. Get one from World::SectionAt.
class Section : public GameObject {
  SHARDKEEP_PERSISTENT(Section, "Section");

 public:
  void Serialize(GenericWriter& w) const override {
    GameObject::Serialize(w);
    w.Write(path_);
  }

  [[nodiscard]] const std::string& Path() const { return path_; }

 private:
  friend class World;

  std::string path_;
};

}  // namespace shardkeep
