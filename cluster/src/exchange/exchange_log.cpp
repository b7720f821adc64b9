#include "exchange/exchange_log.h"

#include "base/concat.h"
#include "base/envelope.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kHorizonMagic = "SKHORZN\n";

// A horizon is at most this far beyond the one before, so it says what a kill may have left.
constexpr std::uint64_t kMostEntriesInAStep = 32;

std::string FormatHorizon(const RouteNumbers& settled) {
  OwningEncoder out;
  BeginEnvelope(out, kHorizonMagic, Format::k3);
  out.Varint(settled.size());
  for (const auto& [route, number] : settled) {
    out.Text(route);
    out.Varint(number);
  }
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

RouteNumbers ParseHorizon(std::string_view bytes, std::string_view subject) {
  Format format = Format::k3;
  Decoder in = OpenEnvelope(AsBytes(bytes), kHorizonMagic, subject, &format);
  RouteNumbers settled;
  for (std::size_t n = in.VarintUpTo(in.Remaining()); n > 0; --n) {
    const std::string route(in.Text());
    Raise(settled, route, in.Varint());
  }
  in.ExpectEnd();
  return settled;
}

[[noreturn]] void RefuseDamagedObject(const DamageError& error) {
  throw DamageError(Concat(error.what(),
                           "\n  Put a good copy there. To pass over it, at the risk of a lost or "
                           "doubled traveller, make it empty."));
}

}  // namespace

LogSeries ExchangeLog::Series() {
  if (series_) return *series_;
  std::optional<std::string> text = store_.Get(series_name_);
  if (!text) {
    store_.Create(series_name_, Concat(RandomToken() & kHighestLogSeries));
    text = store_.Get(series_name_);
  }
  const auto number = ParseInteger<std::uint32_t>(Trim(text.value_or("")));
  if (!number || *number > kHighestLogSeries)
    throw DamageError(series_name_ + " is damaged\n  Remove it, and a new one is made.");
  return series_.emplace(LogSeries{*number});
}

bool ExchangeLog::Has(std::uint64_t number) {
  return store_.Get(Concat(entries_, "/", number)).has_value();
}

bool ExchangeLog::Append(std::uint64_t number, const Letter& letter) {
  const std::string name = Concat(entries_, "/", number);
  if (!store_.Create(name, FormatLetter(letter))) return false;
  if (number > PrunedThrough()) return true;
  store_.Remove(name);
  return false;
}

std::optional<Letter> ExchangeLog::Read(const std::string& name) {
  const std::optional<std::string> bytes = store_.Get(name);
  if (!bytes) return std::nullopt;
  if (bytes->empty()) return Letter{.stage = TransferStage::kLeft};  // Which asks for nothing.
  try {
    return ParseLetter(*bytes, name);
  } catch (const DamageError& error) {
    RefuseDamagedObject(error);
  }
}

ExchangeLog::Page ExchangeLog::ReadAfter(std::uint64_t length) {
  Page page;
  for (std::size_t size = 0;
       page.entries.size() < kMostLettersInARound && size < kMostBytesInARound;) {
    std::optional<Letter> entry = Read(Concat(entries_, "/", length + page.entries.size() + 1));
    page.is_last = !entry;
    if (!entry) break;
    size += entry->parcel.size();
    page.entries.push_back(std::move(*entry));
  }
  page.pruned_through = PrunedThrough();
  return page;
}

// A log is pruned from its start. So if the entry before is there, this is its end, and the whole
// of it need not be listed.
void ExchangeLog::RefuseGapAfter(std::uint64_t length) {
  if (length > 0 && Has(length)) return;
  const std::vector<std::uint64_t> numbers = NumbersIn(entries_);
  const auto next = std::ranges::upper_bound(numbers, length);
  if (next == numbers.end()) return;
  throw DamageError(Concat(entries_, " lacks the entries from ", length + 1, " to ", *next - 1,
                           ", which this world needs\n  Put them back. To pass over them, at the "
                           "risk of lost or doubled travellers, make empty ones."));
}

// In rising order.
std::vector<std::uint64_t> ExchangeLog::NumbersIn(const std::string& folder) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& name : store_.List(folder)) {
    if (const auto number = ParseInteger<std::uint64_t>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::uint64_t ExchangeLog::PrunedThrough() {
  const std::vector<std::uint64_t> horizons = NumbersIn(horizons_);
  return horizons.empty() ? 0 : horizons.back();
}

RouteNumbers ExchangeLog::ReadSettled(std::uint64_t horizon) {
  if (horizon == 0) return {};
  const std::string name = Concat(horizons_, "/", horizon);
  const std::optional<std::string> bytes = store_.Get(name);
  if (!bytes) throw Error(name + " has just gone; another server may be running as this world");
  try {
    return bytes->empty() ? RouteNumbers() : ParseHorizon(*bytes, name);
  } catch (const DamageError& error) {
    RefuseDamagedObject(error);
  }
}

PrunedLog ExchangeLog::ReadPruned() {
  PrunedLog pruned;
  pruned.through = PrunedThrough();
  pruned.settled = ReadSettled(pruned.through);
  for (const std::string& name : store_.List(verdicts_)) {
    std::optional<Letter> verdict = Read(Concat(verdicts_, "/", name));
    if (verdict && verdict->stage >= TransferStage::kArrived)
      pruned.verdicts.push_back(std::move(*verdict));
  }
  return pruned;
}

void ExchangeLog::PruneSome(std::uint64_t horizon, const RouteNumbers& settled) {
  const std::uint64_t before = PrunedThrough();
  if (before > removed_) return RemoveBehind(before);  // A kill may have cut that short.
  RouteNumbers all_settled = ReadSettled(before);
  for (const auto& [route, number] : settled) Raise(all_settled, route, number);

  const std::uint64_t most = std::min(horizon, before + kMostEntriesInAStep);
  std::uint64_t through = before;
  for (std::size_t size = 0; through < most && size < kMostBytesInARound;) {
    const std::optional<Letter> entry = Read(Concat(entries_, "/", ++through));
    if (!entry) continue;
    size += entry->parcel.size();
    if (entry->stage < TransferStage::kArrived || Covers(all_settled, entry->postmark)) continue;
    Letter verdict = ReceiptOf(*entry);
    verdict.postmark = entry->postmark;
    store_.Create(Concat(verdicts_, "/", ToString(verdict.id)), FormatLetter(verdict));
  }
  // If another server has pruned meanwhile, it may have settled what was missing here.
  if (PrunedThrough() != before) return;
  store_.Create(Concat(horizons_, "/", through), FormatHorizon(all_settled));
  RemoveBehind(through);
}

void ExchangeLog::RemoveBehind(std::uint64_t horizon) {
  const std::uint64_t step = std::min(horizon, kMostEntriesInAStep);
  for (std::uint64_t number = horizon - step + 1; number <= horizon; ++number)
    store_.Remove(Concat(entries_, "/", number));
  for (const std::uint64_t older : NumbersIn(horizons_)) {
    if (older < horizon) store_.Remove(Concat(horizons_, "/", older));
  }
  removed_ = horizon;
}

}  // namespace shardkeep::detail
