// dealings: what one owner has lost and gained, and to whom.
//
// For each entry, it sets what every owner had before against what they had after. Stacks of one
// type count together, so that a split or a merge is nothing.
#include "history/successions.h"
#include "saves/holdings.h"
#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

// What one entry has done with one thing, with the stacks of one type, or with one conserved field.
struct Balance {
  struct Share {
    Identity owner;
    Identity object;  // One of those that the owner had, or got.
    std::int64_t gain = 0;
  };

  // `chain` is as Hindsight gives it.
  void Add(const std::vector<Identity>& chain, std::int64_t gain) {
    if (chain.empty()) return;
    const auto [share, is_new] =
        shares.try_emplace(chain.back().id, Share{chain.back(), chain.front()});
    share->second.gain += gain;
  }

  // Who has lost the most as `own` gained, or the other way round. Null if nobody has.
  [[nodiscard]] const Share* CounterpartOf(const Share& own) const {
    const Share* other = nullptr;
    for (const auto& [owner, share] : shares) {
      const bool is_opposite = share.gain != 0 && (share.gain < 0) != (own.gain < 0);
      if (is_opposite && (other == nullptr || std::abs(share.gain) > std::abs(other->gain)))
        other = &share;
    }
    return other;
  }

  std::map<ObjectId, Share> shares;
};

class DealingsOfOwner {
 public:
  DealingsOfOwner(SavedLedger& ledger, ObjectId owner, const Options& options)
      : ledger_(ledger), owner_(owner), options_(options), successions_(ledger.save.view) {}

  // The page, oldest first.
  Table List() {
    Holdings(ledger_.save, ledger_.past, owner_)
        .ForEach(ledger_.view, [&](const LedgerEntry& entry, const auto& changes) {
          if (ledger_.query.BeginsAfter(entry)) return false;
          if (!ledger_.query.EndsBefore(entry)) TakeIn(entry, changes);
          return row_count_ < options_.EndOfPage();
        });
    std::ranges::reverse(page_.rows);
    return std::move(page_);
  }

 private:
  // Who has a thing, or else a few words for where it is.
  struct Whereabouts {
    std::optional<Identity> owner{};
    std::string_view place{};

    static Whereabouts Loose(const Identity& outermost) {
      return {.place = outermost.Place() == detail::kOffWorldPlace ? "off-world" : "the ground"};
    }
    [[nodiscard]] Cell Text() const {
      return {owner ? NameAndId(*owner) : std::string(place.empty() ? "-" : place), ""};
    }
  };

  void TakeIn(const LedgerEntry& entry, const std::vector<Holdings::Placed>& changes) {
    std::map<std::pair<std::string, ObjectId>, Balance> things;  // By type, and if no stack, by ID.
    std::map<std::string, Balance> fields;
    dealt_.clear();
    for (const auto& [id, change, before, after] : changes) {
      if (change != nullptr && change->kind == ObjectChange::Kind::kChanged)
        AddConservedFields(*change, after, fields);
      if (KindOf(id.serial) != EntityKind::kItem || id == owner_) continue;
      for (const auto& [chain, sign] : {std::pair(&before, -1), std::pair(&after, 1)}) {
        if (chain->empty()) continue;
        if (chain->back().id == owner_) dealt_.insert(id);
        const Identity& object = chain->front();
        things[{object.type, object.is_stack ? ObjectId() : object.id}].Add(
            *chain, sign * object.amount.value_or(1));
      }
    }
    for (const auto& [key, balance] : things) AddRow(entry, balance, std::nullopt);
    for (const auto& [field, balance] : fields) AddRow(entry, balance, field);
  }

  void AddConservedFields(const ObjectChange& change, const std::vector<Identity>& chain,
                          std::map<std::string, Balance>& fields) const {
    for (const detail::CellChange& changed : change.cells) {
      const detail::Layout::Cell& cell = ledger_.codec.LayoutAt(change.layout).At(changed.cell);
      if (!changed.is_amount || cell.Is(saved::kAmount)) continue;
      fields[cell.key].Add(chain, ledger_.codec.IntegerIn(cell, changed.after).value_or(0) -
                                      ledger_.codec.IntegerIn(cell, changed.before).value_or(0));
    }
  }

  void AddRow(const LedgerEntry& entry, const Balance& balance,
              std::optional<std::string_view> field) {
    const auto own = balance.shares.find(owner_);
    if (own == balance.shares.end() || own->second.gain == 0 || !options_.IsOnPage(row_count_++))
      return;
    ledger_.save.context.CheckRows(page_.rows.size());
    page_.Add(RowOf(entry, own->second, balance.CounterpartOf(own->second), field));
  }

  // Text has the same facts as JSON, in fewer columns.
  Facts RowOf(const LedgerEntry& entry, const Balance::Share& own, const Balance::Share* other,
              std::optional<std::string_view> field) {
    const bool is_loss = own.gain < 0;
    const Identity& object = own.object;
    const Whereabouts party = OtherSideOf(own, other, field.has_value());
    const Whereabouts now = is_loss && !field ? WhereIsNow(own, other) : Whereabouts();
    const EntryId revert = ledger_.reverts.Of(entry.id);
    const std::string event = is_loss ? "lost" : "gained";
    Facts facts = {{"time", Cell::Of(entry.time)},
                   {"event", Cell::Text(options_.json || revert == 0
                                            ? event
                                            : Concat(event, " (reverted by #", revert, ")"))},
                   {"serial", Cell::Of(object.id)},
                   {"type", Cell::Text(object.type)},
                   {"name", Cell::Text(object.name)},
                   {"field", Cell::Text(field)},
                   {"amount", Cell::Integer(std::abs(own.gain))},
                   {"id", Cell::Count(entry.id)},
                   {"action", Cell::Text(entry.action)}};
    if (!options_.json) {
      facts.insert(facts.end(), {{"by", {DoerText(ledger_, entry), ""}},
                                 {"to_or_from", party.Text()},
                                 {"now_with", now.Text()}});
      return facts;
    }
    facts.insert(facts.end(), {{"generation", Cell::Count(object.id.generation)},
                               {"place", Cell::TextOrNull(party.place)},
                               {"place_now", Cell::TextOrNull(now.place)},
                               {"reverted_by", revert != 0 ? Cell::Count(revert) : Cell::Null()}});
    for (const Facts& more : {WhoFacts(&ledger_, entry), NamedFacts("other", party.owner),
                              NamedFacts("holder", now.owner)})
      facts.insert(facts.end(), more.begin(), more.end());
    return facts;
  }

  [[nodiscard]] Whereabouts OtherSideOf(const Balance::Share& own, const Balance::Share* other,
                                        bool is_field) const {
    if (other == nullptr && own.gain < 0) return {.place = "destroyed"};
    if (other == nullptr)
      return {.place = successions_.earlier_ids.contains(own.object.id) ? "brought back" : "made"};
    // A bag that is dropped or picked up is no party to what it holds.
    const bool is_loose = other->owner.id == other->object.id || dealt_.contains(other->owner.id);
    return is_loose && !is_field ? Whereabouts::Loose(other->owner) : Whereabouts{other->owner};
  }

  // Coins have no identity, so they are followed only while they are a stack by themselves.
  Whereabouts WhereIsNow(const Balance::Share& lost, const Balance::Share* taker) {
    const Identity& object = (taker != nullptr ? *taker : lost).object;
    const std::vector<Identity> chain = ledger_.past.ChainNow(successions_.LatestOf(object.id));
    if (object.is_stack && (chain.empty() || chain.front().amount != -lost.gain))
      return {.place = taker != nullptr ? "mixed or spent" : "gone"};
    if (chain.empty()) return {.place = "gone"};
    return chain.size() > 1 ? Whereabouts{chain.back()} : Whereabouts::Loose(chain.front());
  }

  SavedLedger& ledger_;
  ObjectId owner_;
  const Options& options_;
  const detail::Successions successions_;
  std::set<ObjectId> dealt_;  // The items that were the owner's before the entry in hand, or after.
  std::uint64_t row_count_ = 0;
  Table page_;  // Newest first.
};

}  // namespace

int Dealings(const Options& options, Context& context) {
  SavedLedger ledger(options, context, SearchForPage(options));
  const ObjectId owner = ledger.save.WholeIdOf(options.serial);
  const Table page = DealingsOfOwner(ledger, owner, options).List();
  if (options.json || !page.rows.empty()) context.Print(page.Render(options.json));
  if (!options.json && page.rows.empty())
    context.Note(Concat("note: the ledger has nothing that ", owner, " has lost or gained"));
  return ReportDamage(ledger.view, context);
}

}  // namespace shardkeep::savedump
