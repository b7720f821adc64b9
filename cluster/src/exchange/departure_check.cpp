#include "exchange/departure_check.h"

#include "engine/reviver.h"
#include "engine/transactions.h"
#include "exchange/moving.h"
#include "store/parcel.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

// What must be the same on both sides.
struct Worth {
  std::int64_t amount = 1;
  std::vector<std::string> conserved;

  [[nodiscard]] std::string Text() const {
    return conserved.empty() ? Concat("x", amount) : Join(conserved, " and ");
  }
  friend bool operator==(const Worth&, const Worth&) = default;
};

struct Departed {
  std::string title;
  Worth worth;
};

std::map<ObjectId, Departed> ReadDeparted(World& world, const Letter& letter,
                                          const Services& services) {
  const Parcel parcel = ParseParcel(letter.parcel);
  const Reviver reviver(world, parcel.layouts, services, {.keeps_dormant = true});
  std::map<ObjectId, Departed> departed;
  for (const auto& [id, record] : parcel.objects) {
    const Identity object = Identity::Of(parcel.layouts, {id, AsBytes(record)});
    const bool is_item = KindOf(id.serial) == EntityKind::kItem;
    departed[id] = {
        object.Title(),
        {is_item ? object.amount.value_or(1) : 1, reviver.ConservedIn(AsBytes(record))}};
  }
  return departed;
}

Worth WorthOf(const Entity& entity) {
  const Item* const item = As<Item>(&entity);
  return {item != nullptr ? item->Amount() : 1,
          BooksOf(entity.GetDatabase()).DescribeAmountsOf(TypeOf(entity), entity)};
}

}  // namespace

std::vector<std::string> CompareDeparture(World& world, const Letter& letter,
                                          const IdNumbers& own_numbers, const Services& services) {
  std::map<ObjectId, Departed> departed;
  try {
    departed = ReadDeparted(world, letter, services);
  } catch (const Error& error) {
    return {Concat("what left cannot be compared with what is here: ", error.what())};
  }
  const auto find = [&](std::uint64_t number) {
    return number == 0 ? nullptr : world.Find(IdOfNumber(number));
  };
  std::set<ObjectId> held;
  for (const Ref<WorldObject>& object : HeldByTops(world, own_numbers)) held.insert(object.Id());
  std::vector<std::string> wrongs;
  for (std::size_t i = 0; i < own_numbers.size(); ++i) {
    const auto& [title, worth] = departed[IdOfNumber(letter.objects[i])];
    const Ref<Entity> own = find(own_numbers[i]);
    const bool is_in_other_hands = held.erase(own.Id()) == 0 && own.As<Item>();
    if (!own) {
      wrongs.push_back(Concat(title, worth == Worth() ? "" : ", " + worth.Text() + ",",
                              " left, and is newer than this snapshot, so what it was made from "
                              "would exist as well"));
    } else if (is_in_other_hands && own.As<Item>()->IsStackable()) {
      wrongs.push_back(Concat(title, " left with ", worth.Text(), ", and would stay here too"));
    } else if (const Worth here = WorthOf(*own); here != worth) {
      wrongs.push_back(
          Concat(title, " left with ", worth.Text(), ", but has ", here.Text(), " here"));
    }
  }
  for (const ObjectId id : held)
    wrongs.push_back(TitleOf(*world.Find(id)) + " did not leave, and would be destroyed");
  return wrongs;
}

}  // namespace shardkeep::detail
