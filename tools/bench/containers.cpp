// What emptying a large container costs in each order, and what finding a rare class costs.
#include <algorithm>
#include <filesystem>

#include "bench.h"

namespace shardkeep::bench {
namespace {

constexpr int kItemsInContainer = 100'000;
constexpr int kSamples = 3;

struct Rotting : Item {
  SHARDKEEP_PERSISTENT(Rotting, "Rotting");
  void OnTimer(std::string_view /*name*/) override { GetWorld().Delete(RefTo(*this)); }
};

using Items = std::vector<Ref<Item>>;
using Emptier = std::function<void(World&, Ref<Item> bag, Items& contents)>;

double TimeEmptying(const Emptier& empty) {
  World world;
  const Ref<Item> bag = world.Create<Container>();
  for (int i = 0; i < kItemsInContainer; ++i) {
    const Editor<Rotting> item = world.Create<Rotting>();
    item->StartTimer("decay", std::chrono::milliseconds(0));
    static_cast<void>(world.PutIn(item, bag));
  }
  Items contents = bag->Children();
  const double time = Time([&] { empty(world, bag, contents); });
  if (!bag->Children().empty()) throw Error("the container was not emptied");
  return time;
}

void MeasureEmptying(Results& results) {
  const auto timed = [](const Emptier& empty) { return [empty] { return TimeEmptying(empty); }; };
  const auto in_order = [](World& world, Ref<Item>, Items& contents) {
    for (const Ref<Item>& item : contents) world.Delete(item);
  };
  const auto backwards = [&](World& world, Ref<Item> bag, Items& contents) {
    std::ranges::reverse(contents);
    in_order(world, bag, contents);
  };
  const auto at_once = [](World& world, Ref<Item> bag, Items&) { world.DeleteContents(bag); };
  const std::vector<Samples> samples =
      Alternate(kSamples, {timed(backwards), timed(in_order), timed(at_once)});
  const double floor = results.Add("empty_backwards", samples[0]);
  results.ratios.emplace_back("in_order_over_backwards",
                              results.Add("empty_in_order", samples[1]) / floor);
  results.Add("delete_contents", samples[2]);
}

// From the first timer until all of it is on disk, with its entries. They fall due at random within
// that many milliseconds.
double TimeDecay(const std::string& directory, bool is_in_bag, unsigned spread) {
  std::filesystem::remove_all(directory);
  World world;
  world.Open({.directory = directory});
  const Ref<Item> bag = world.Create<Container>();
  std::mt19937 random(1);
  for (int i = 0; i < kItemsInContainer; ++i) {
    const Editor<Rotting> item = world.Create<Rotting>();
    item->StartTimer("decay", std::chrono::milliseconds(random() % spread));
    world.MoveTo(item, 0, {i % 1000, i / 1000, 0});
    if (is_in_bag) static_cast<void>(world.PutIn(item, bag));
  }
  world.EndTick(std::chrono::seconds(1));
  Require(world.SaveNow());
  const double time = Time([&] {
    while (world.Count(EntityKind::kItem) > 1) {
      world.RunTimers(std::chrono::milliseconds(10));
      world.RequestSnapshot();
      world.EndTick();
    }
    Require(world.SaveNow());
  });
  Require(world.Close());
  return time;
}

void MeasureDecay(const std::string& work, Results& results) {
  for (const unsigned spread : {1U, 1000U}) {
    const std::string name = spread == 1 ? "decay" : "shuffled_decay";
    const std::vector<Samples> samples =
        Alternate(kSamples, {[&] { return TimeDecay(work + "/decay", false, spread); },
                             [&] { return TimeDecay(work + "/decay", true, spread); }});
    const double on_ground = results.Add(name + "_on_ground", samples[0]);
    results.ratios.emplace_back(name + "_in_bag_over_ground",
                                results.Add(name + "_in_bag", samples[1]) / on_ground);
  }
}

void MeasureForEach(Results& results) {
  constexpr int kItems = 1'000'000;
  constexpr int kItemsToARareOne = 10'000;
  World world;
  for (int i = 0; i < kItems; ++i)
    world.CreateByName(i % kItemsToARareOne == 0 ? "Rotting" : "Item");
  std::int64_t amount = 0;
  const auto add_up = [&](const Item& item) { amount += item.Amount(); };
  const std::vector<Samples> samples =
      Alternate(kSamples, {[&] { return Time([&] { world.ForEach<Item>(add_up); }); },
                           [&] { return Time([&] { world.ForEach<Rotting>(add_up); }); }});
  if (amount == 0) throw Error("ForEach visited nothing");
  const double all = results.Add("for_each_1000000", samples[0]);
  results.ratios.emplace_back("all_over_rare", all / results.Add("for_each_100", samples[1]));
}

}  // namespace

void MeasureContainers(const std::string& work, Results& results) {
  MeasureEmptying(results);
  MeasureDecay(work, results);
  MeasureForEach(results);
}

}  // namespace shardkeep::bench
