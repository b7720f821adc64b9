#include "saves/runuo_changes.h"

#include <cstring>

#include "base/concat.h"
#include "base/words.h"
#include "base/wrapping.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::TypeKind;
using detail::Value;

constexpr std::size_t kBytesOfTime = 8;

// The first two are relative to the moment of the save. The last is not in a mobile's record: it
// is worked out from the items, which have their own rows.
bool IsLeftOut(std::string_view key) {
  return key == "minutes_since_moved" || key == "runuo.last_stat_gains" || key == "backpack";
}

bool IsSameValue(const Value& a, const Value& b) {
  return a.present == b.present && a.bits == b.bits && a.id == b.id && a.text == b.text &&
         std::ranges::equal(a.items, b.items, IsSameValue);
}

// What a filled optional holds. Null for an empty one.
const Value* Content(const Value* value) {
  if (value == nullptr || detail::IsOmitted(*value)) return nullptr;
  if (value->type == nullptr || value->type->kind != TypeKind::kOptional) return value;
  return value->items.empty() ? nullptr : value->items.data();
}

// The parts of a struct, an array, a map or a loop, by what follows its key in theirs. A list or a
// point has none: it reads better whole.
std::vector<std::pair<std::string, const Value*>> PartsOf(const Value* value) {
  std::vector<std::pair<std::string, const Value*>> parts;
  if (value == nullptr) return parts;
  const TypeKind kind = value->type == nullptr ? TypeKind::kArray : value->type->kind;
  for (std::size_t i = 0; i < value->items.size(); ++i) {
    const Value& item = value->items[i];
    if (item.field != nullptr) {
      parts.emplace_back("." + item.field->name, &item);
    } else if (kind == TypeKind::kArray) {
      parts.emplace_back(Concat("[", i, "]"), &item);
    } else if (kind == TypeKind::kMap && i % 2 == 1) {
      parts.emplace_back(Concat("[", detail::ValueText(value->items[i - 1], {}), "]"), &item);
    }
  }
  return parts;
}

// As the rows of a diff name the fields of that type that a fork has added.
std::set<std::string> KeysOfDeltaTimes(const runuo::ForkRecords& records) {
  detail::TypeShape text;
  text.kind = TypeKind::kString;
  std::set<std::string> keys;
  for (const auto& [version, record] : records) {
    for (const runuo::AddedField& field : record.added) {
      Value name;
      name.type = &text;
      name.present = true;
      name.text = field.name;
      if (field.type == runuo::FieldType::kDeltaTime)
        keys.insert(Concat("runuo.fork[", detail::ValueText(name, {}), "]"));
    }
  }
  return keys;
}

std::optional<std::int64_t> LastStatGain(const Save& save, const detail::Record& record) {
  const Value mobile = detail::Codec(save.Layouts()).Decode(record.bytes);
  const Value* const fields = detail::FieldNamed(mobile, "runuo");
  if (fields == nullptr) return std::nullopt;
  return static_cast<std::int64_t>(
      detail::FieldNamed(*fields, "last_stat_gains")->items.at(0).bits);
}

// By the server's own clock, which stands still while it is down: most mobiles gain no stat between
// two saves, so their last gains all recede by that much.
std::int64_t TicksBetween(const Save& before, const Save& after) {
  constexpr std::size_t kMostSamples = 1001;
  std::vector<std::int64_t> samples;
  detail::RecordCursor cursor(before.view, {.end = ToNumber(FirstSerial(EntityKind::kItem))});
  for (const detail::Record* old = cursor.Next(); old != nullptr && samples.size() < kMostSamples;
       old = cursor.Next()) {
    const std::optional<detail::Record> now = after.Records().Find(old->id);
    const std::optional<std::int64_t> then = LastStatGain(before, *old);
    if (const auto since = now && then ? LastStatGain(after, *now) : std::nullopt)
      samples.push_back(detail::WrappingMinus(*then, *since));
  }
  if (samples.empty()) return 0;
  std::ranges::nth_element(samples, samples.begin() + std::ssize(samples) / 2);
  return samples[samples.size() / 2];
}

}  // namespace

RunuoChanges::RunuoChanges(const Save& before, const Save& after)
    : before_(before),
      after_(after),
      elapsed_(TicksBetween(before, after)),
      relative_in_items_(KeysOfDeltaTimes(after.runuo->Layout().items)),
      relative_in_mobiles_(KeysOfDeltaTimes(after.runuo->Layout().mobiles)) {}

Table RunuoChanges::Between(const detail::Record& old, const detail::Record& now) const {
  Value was = detail::Codec(before_.Layouts()).Decode(old.bytes);
  Value is = detail::Codec(after_.Layouts()).Decode(now.bytes);
  Table rows{{"field", "before", "after"}};
  if (was.layout->Name() != is.layout->Name())
    rows.rows.push_back(
        {Cell::Text("(type)"), Cell::Text(was.layout->Name()), Cell::Text(is.layout->Name())});
  const bool was_raw = IsUndecoded(*was.layout);
  const bool is_raw = IsUndecoded(*is.layout);
  if (was_raw && is_raw) {
    CompareBytes("(not decoded)", was.items.at(0).text, is.items.at(0).text, rows);
  } else if (was_raw || is_raw) {
    rows.rows.push_back({Cell::Text("(decoded)"), Cell::Text(was_raw ? "no" : "yes"),
                         Cell::Text(is_raw ? "no" : "yes")});
  }
  if (was_raw || is_raw) return rows;
  for (std::size_t i = 0; i < is.items.size(); ++i)  // One serial is always of the same kind.
    Compare(is.items[i].field->name, &was.items.at(i), &is.items[i], rows);
  const std::set<std::string>& relative =
      KindOf(now.id.serial) == EntityKind::kItem ? relative_in_items_ : relative_in_mobiles_;
  std::erase_if(rows.rows, [&](const auto& row) { return relative.contains(row[0].text); });
  return rows;
}

void RunuoChanges::Compare(const std::string& key, const Value* old, const Value* now,
                           Table& rows) const {
  if (IsLeftOut(key) || (old != nullptr && now != nullptr && IsSameValue(*old, *now))) return;
  old = Content(old);
  now = Content(now);
  if (old == nullptr && now == nullptr) return;
  if (old != nullptr && now != nullptr && key.ends_with("_bytes"))
    return CompareBytes(key, old->text, now->text, rows);

  std::map<std::string, std::pair<const Value*, const Value*>> parts;
  for (const auto& [suffix, part] : PartsOf(old)) parts[suffix].first = part;
  for (const auto& [suffix, part] : PartsOf(now)) parts[suffix].second = part;
  for (const auto& [suffix, pair] : parts) Compare(key + suffix, pair.first, pair.second, rows);
  if (!parts.empty()) return;
  const auto cell = [](const Value* value) {
    return value != nullptr ? CellOfValue(*value, false) : Cell::Null("(none)");
  };
  rows.rows.push_back({Cell::Text(key), cell(old), cell(now)});
}

// A save takes a while, so the times in it recede by nearly the same, and not exactly.
bool RunuoChanges::IsRelativeTime(std::string_view old, std::string_view now) const {
  constexpr auto kLongestSave =
      static_cast<long double>(runuo::Ticks(std::chrono::minutes(1)).count());
  if (old.size() < kBytesOfTime || now.size() < kBytesOfTime) return false;
  std::int64_t then = 0;
  std::int64_t since = 0;
  std::memcpy(&then, old.data(), kBytesOfTime);
  std::memcpy(&since, now.data(), kBytesOfTime);
  const auto elapsed = static_cast<long double>(elapsed_);
  const auto receded = static_cast<long double>(detail::WrappingMinus(then, since));
  // A small change to a number further on could have that size too, but leaves the first bytes
  // alone.
  return old.substr(0, 2) != now.substr(0, 2) &&
         std::abs(receded - elapsed) <= std::min(std::abs(elapsed) / 8, kLongestSave);
}

// Each row is a run of bytes, as in "runuo.subclass_bytes[12..16]", with the end left out.
void RunuoChanges::CompareBytes(const std::string& key, std::string_view old, std::string_view now,
                                Table& rows) const {
  const auto add_row = [&](std::size_t begin, std::size_t old_end, std::size_t new_end) {
    rows.rows.push_back({Cell::Text(Concat(key, "[", begin, "..", old_end, "]")),
                         Cell::Text(detail::Hex(old.substr(begin, old_end - begin))),
                         Cell::Text(detail::Hex(now.substr(begin, new_end - begin)))});
  };
  // The end of the relative time that starts at `at`, or at the equal byte before it; or else `at`.
  const auto past_time = [&](std::size_t at) {
    if (IsRelativeTime(old.substr(at), now.substr(at))) return at + kBytesOfTime;
    const bool starts_earlier = at > 0 && old[at - 1] == now[at - 1] &&
                                IsRelativeTime(old.substr(at - 1), now.substr(at - 1));
    return starts_earlier ? at - 1 + kBytesOfTime : at;
  };
  const std::size_t common = std::min(old.size(), now.size());
  const auto next_change = [&](std::size_t at) {
    while (at < common && (old[at] == now[at] || past_time(at) != at))
      at = old[at] == now[at] ? at + 1 : past_time(at);
    return at;
  };

  std::size_t begin = next_change(0);
  if (old.size() !=
      now.size()) {  // What follows has shifted, so it is one run up to their common end.
    const auto ends = std::mismatch(
        old.rbegin(), old.rbegin() + static_cast<std::ptrdiff_t>(common - begin), now.rbegin());
    const auto same = static_cast<std::size_t>(ends.first - old.rbegin());
    return add_row(begin, old.size() - same, now.size() - same);
  }
  while (begin < common) {
    std::size_t end = begin + 1;
    while (end < common && next_change(end) == end) ++end;
    add_row(begin, end, end);
    begin = next_change(end);
  }
}

}  // namespace shardkeep::savedump
