#include "ledger/excerpt.h"

#include <unordered_map>

#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

// The part of two lists that lies between what they start with and what they end with.
struct Middle {
  Middle(const Elements& was, const Elements& is)
      : before(was), after(is), before_end(was.Count()), after_end(is.Count()) {
    while (begin < std::min(before_end, after_end) && before.At(begin) == after.At(begin)) ++begin;
    while (begin < std::min(before_end, after_end) &&
           before.At(before_end - 1) == after.At(after_end - 1)) {
      --before_end;
      --after_end;
    }
  }

  const Elements& before;
  const Elements& after;
  std::size_t begin = 0;
  std::size_t before_end;
  std::size_t after_end;
};

void AddPosition(std::vector<std::uint32_t>& positions, std::size_t position) {
  positions.push_back(static_cast<std::uint32_t>(position));
}

// For two of one length: as if no element had moved.
Excerpt CompareInPlace(const Middle& middle) {
  Excerpt excerpt;
  for (std::size_t i = middle.begin; i < middle.before_end; ++i) {
    if (middle.before.At(i) != middle.after.At(i)) AddPosition(excerpt.left, i);
  }
  excerpt.came = excerpt.left;
  return excerpt;
}

// As short as can be if the elements are distinct, and move only towards the end.
Excerpt CompareByContent(const Middle& middle) {
  struct Ahead {
    std::size_t in_before = 0;
    std::size_t in_after = 0;
  };
  std::unordered_map<std::string_view, Ahead> ahead;
  for (std::size_t i = middle.begin; i < middle.before_end; ++i)
    ++ahead[middle.before.At(i)].in_before;
  for (std::size_t i = middle.begin; i < middle.after_end; ++i)
    ++ahead[middle.after.At(i)].in_after;

  Excerpt excerpt;
  std::size_t was = middle.begin;
  std::size_t is = middle.begin;
  while (was < middle.before_end && is < middle.after_end) {
    Ahead& old_one = ahead[middle.before.At(was)];
    Ahead& new_one = ahead[middle.after.At(is)];
    if (&old_one == &new_one) {
      --old_one.in_before;
      --new_one.in_after;
      ++was;
      ++is;
    } else if (new_one.in_before == 0) {
      --new_one.in_after;
      AddPosition(excerpt.came, is++);
    } else {
      --old_one.in_before;
      AddPosition(excerpt.left, was++);
    }
  }
  while (was < middle.before_end) AddPosition(excerpt.left, was++);
  while (is < middle.after_end) AddPosition(excerpt.came, is++);
  return excerpt;
}

// Whether an element that seems to have left has only come to stand elsewhere.
bool HasShifted(const Middle& middle, const Excerpt& in_place) {
  return std::ranges::any_of(in_place.left, [&](std::uint32_t was) {
    return std::ranges::any_of(in_place.came, [&](std::uint32_t is) {
      return middle.before.At(was) == middle.after.At(is);
    });
  });
}

Excerpt CompareElements(const Elements& before, const Elements& after) {
  constexpr std::size_t kFewEnough = 16;
  const Middle middle(before, after);
  if (before.Count() != after.Count()) return CompareByContent(middle);
  Excerpt in_place = CompareInPlace(middle);
  if (in_place.left.size() <= kFewEnough && !HasShifted(middle, in_place)) return in_place;
  Excerpt by_content = CompareByContent(middle);
  return by_content.left.size() < in_place.left.size() ? by_content : in_place;
}

Elements Those(const Elements& all, const std::vector<std::uint32_t>& positions) {
  Elements those;
  for (const std::uint32_t position : positions) those.Append(all, position);
  return those;
}

// Equal keys are neighbours, in the containers that can have them.
bool RepeatsAKey(const Elements& elements) {
  for (std::size_t i = 1; elements.has_keys && i < elements.Count(); ++i) {
    if (elements.KeyAt(i - 1) == elements.KeyAt(i)) return true;
  }
  return false;
}

CellChange ExcerptOf(Codec codec, const Layout::Cell& cell, const CellChange& whole,
                     const Elements& before, const Elements& after) {
  Excerpt excerpt = CompareElements(before, after);
  if (!after.has_keys) excerpt.checksum = Checksum(AsBytes(whole.after.bytes));
  return {.cell = whole.cell,
          .before = codec.CellOfElements(cell, Those(before, excerpt.left)),
          .after = codec.CellOfElements(cell, Those(after, excerpt.came)),
          .excerpt = std::move(excerpt)};
}

// A cell's elements as they are stored, and as they are compared.
struct Matched {
  Matched(Codec codec, const Layout::Cell& cell, const CellValue& value, const ElementMatching& how)
      : stored(codec.ElementsIn(cell, value).value_or(Elements())),
        followed(
            codec.ElementsIn(cell, codec.Rewritten(cell, value, how.follow)).value_or(Elements())),
        matching(how) {}

  [[nodiscard]] std::string_view KeyAt(std::size_t index) const {
    return matching.name_of ? matching.name_of(followed.At(index)) : followed.KeyAt(index);
  }
  [[nodiscard]] std::string_view ValueAt(std::size_t index) const {
    return matching.name_of ? KeyAt(index) : followed.At(index);
  }

  Elements stored;
  Elements followed;
  const ElementMatching& matching;
};

// These two give where those that came now stand, or nothing if the change does not.

std::optional<std::vector<std::uint32_t>> FindByKeys(const Matched& left, const Matched& came,
                                                     const Matched& now) {
  std::unordered_map<std::string_view, std::optional<std::string_view>> as_left;
  for (std::size_t i = 0; i < left.stored.Count(); ++i) as_left[left.KeyAt(i)] = std::nullopt;
  for (std::size_t i = 0; i < came.stored.Count(); ++i) as_left[came.KeyAt(i)] = came.ValueAt(i);

  std::vector<std::uint32_t> positions;
  for (std::size_t i = 0; i < now.stored.Count(); ++i) {
    const auto touched = as_left.find(now.KeyAt(i));
    if (touched == as_left.end()) continue;
    if (touched->second != now.ValueAt(i)) return std::nullopt;
    AddPosition(positions, i);
  }
  if (positions.size() != came.stored.Count()) return std::nullopt;
  return positions;
}

std::optional<std::vector<std::uint32_t>> FindInPlace(const Excerpt& excerpt, const Matched& came,
                                                      const Matched& now) {
  for (std::size_t i = 0; i < excerpt.came.size(); ++i) {
    if (excerpt.came[i] >= now.stored.Count() || now.ValueAt(excerpt.came[i]) != came.ValueAt(i))
      return std::nullopt;
  }
  return excerpt.came;
}

}  // namespace

void MakeExcerpt(Codec codec, const Layout::Cell& cell, CellChange& change) {
  change = ExcerptOf(codec, cell, change, codec.ElementsIn(cell, change.before).value(),
                     codec.ElementsIn(cell, change.after).value());
}

void MakeExcerptIfSmaller(Codec codec, const Layout::Cell& cell, CellChange& change) {
  constexpr std::size_t kLeastBytesWorthIt = 512;
  const std::size_t size = change.before.bytes.size() + change.after.bytes.size();
  if (size < kLeastBytesWorthIt || change.before.is_secret || change.after.is_secret) return;
  const std::optional<Elements> before = codec.ElementsIn(cell, change.before);
  const std::optional<Elements> after =
      before ? codec.ElementsIn(cell, change.after) : std::nullopt;
  if (!after || RepeatsAKey(*before) || RepeatsAKey(*after)) return;

  CellChange excerpt = ExcerptOf(codec, cell, change, *before, *after);
  const std::size_t positions = excerpt.excerpt->left.size() + excerpt.excerpt->came.size();
  if (excerpt.before.bytes.size() + excerpt.after.bytes.size() + positions < size / 2)
    change = std::move(excerpt);
}

void CheckExcerpt(Codec codec, const Layout::Cell& cell, const CellChange& change) {
  const std::optional<Elements> left = codec.ElementsIn(cell, change.before);
  const std::optional<Elements> came = codec.ElementsIn(cell, change.after);
  if (!left || !came || left->Count() != change.excerpt->left.size() ||
      came->Count() != change.excerpt->came.size())
    ThrowMalformed("elements that do not match their positions");
}

std::optional<CellValue> TakeBackExcerpt(Codec codec, const Layout::Cell& cell,
                                         const CellChange& change, const CellValue& now,
                                         const ElementMatching& matching) {
  CheckExcerpt(codec, cell, change);
  const Excerpt& excerpt = change.excerpt.value();
  if (!matching.name_of && !codec.ElementsIn(cell, now)) return std::nullopt;
  const Matched left(codec, cell, change.before, matching);
  const Matched came(codec, cell, change.after, matching);
  const Matched present(codec, cell, now, matching);

  std::optional<std::vector<std::uint32_t>> to_remove;
  if (came.stored.has_keys || matching.name_of) {
    to_remove = FindByKeys(left, came, present);
  } else if (Checksum(AsBytes(now.bytes)) == excerpt.checksum) {
    to_remove = FindInPlace(excerpt, came, present);
  }
  if (!to_remove) return std::nullopt;

  Elements result;
  std::size_t put_back = 0;
  auto next_removed = to_remove->begin();
  for (std::size_t i = 0; i < present.stored.Count(); ++i) {
    while (put_back < excerpt.left.size() && excerpt.left[put_back] <= result.Count())
      result.Append(left.stored, put_back++);
    if (next_removed != to_remove->end() && *next_removed == i) {
      ++next_removed;
    } else {
      result.Append(present.stored, i);
    }
  }
  while (put_back < excerpt.left.size()) result.Append(left.stored, put_back++);
  if (result.Count() == 0 && matching.name_of && cell.is_guarded) return CellValue();
  return codec.CellOfElements(cell, result);
}

}  // namespace shardkeep::detail
