// What emptying a large container costs in each order, and what finding a rare class costs.
#include <algorithm>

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

// Each timer is a transaction, which copies the container's list.
constexpr int kItemsWithTimers = 10'000;

double TimeEmptying(const Emptier& empty, int count = kItemsInContainer) {
  World world;
  const Ref<Item> bag = world.Create<Container>();
  for (int i = 0; i < count; ++i) {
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
  const auto by_timers = [](World& world, Ref<Item>, Items&) {
    world.RunTimers(std::chrono::milliseconds::max());
  };
  const auto at_once = [](World& world, Ref<Item> bag, Items&) { world.DeleteContents(bag); };
  const std::vector<Samples> samples = Alternate(
      kSamples, {timed(backwards), timed(in_order),
                 [&] { return TimeEmptying(by_timers, kItemsWithTimers); }, timed(at_once)});
  const double floor = results.Add("empty_backwards", samples[0]);
  results.ratios.emplace_back("in_order_over_backwards",
                              results.Add("empty_in_order", samples[1]) / floor);
  results.ratios.emplace_back("timers_over_backwards",  // For each item.
                              results.Add("empty_10000_by_timers", samples[2]) / kItemsWithTimers /
                                  (floor / kItemsInContainer));
  results.Add("delete_contents", samples[3]);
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

void MeasureContainers(Results& results) {
  MeasureEmptying(results);
  MeasureForEach(results);
}

}  // namespace shardkeep::bench
