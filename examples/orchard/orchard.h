// The game's saved types: an item, a mobile and a section.
#pragma once

#include <shardkeep/server/shard.h>

class Farmer : public shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Farmer, "Farmer");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(apples_);
  }

  [[nodiscard]] int Apples() const { return apples_; }
  void TakeApple() { ++apples_; }

 private:
  int apples_ = 0;
};

class AppleTree : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(AppleTree, "AppleTree");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.WriteUnless(apples_, kFullCrop);
    w.Write(last_picker_);
  }

  [[nodiscard]] int Apples() const { return apples_; }

  void Pick(shardkeep::Ref<Farmer> picker) {
    --apples_;
    last_picker_ = picker;
    StartTimer("regrow",
               std::chrono::minutes(1));  // Saved with the tree, so it outlasts a restart.
  }

 private:
  static constexpr int kFullCrop = 3;

  void OnTimer(std::string_view /*name*/) override {
    apples_ = kFullCrop;
    shardkeep::ShardOf(*this).Tell(last_picker_, "the apples are ripe again");
  }

  int apples_ = kFullCrop;
  shardkeep::Ref<Farmer> last_picker_;
};

// The state of the orchard as a whole, which belongs to no item and no mobile.
struct Orchard : shardkeep::Section {
  SHARDKEEP_PERSISTENT(Orchard, "Orchard");

  void Serialize(shardkeep::GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(tree);
    w.Write(harvest);
  }

  shardkeep::Ref<AppleTree> tree;
  int harvest = 0;
};
