#include "history/erasure_plan.h"

#include "engine/reviver.h"
#include "history/entry_text.h"
#include "history/successions.h"
#include "history/transfer_record.h"
#include "ledger/ledger_query.h"
#include "store/anonymous_copy.h"
#include "store/snapshot.h"

namespace shardkeep::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): a decoded value's depth is bounded.
bool HasCustomBytes(const Value& value) {
  if (value.present && value.type != nullptr && value.type->kind == TypeKind::kCustom) return true;
  return std::ranges::any_of(value.items, HasCustomBytes);
}

using Points = std::set<SnapshotNumber, std::greater<>>;

class ErasurePlanner {
 public:
  ErasurePlanner(Database& world, StoreReader& store, const ErasureRequest& request,
                 const Services& services)
      : world_(world), store_(store), request_(request), services_(services) {}

  ErasurePlan Run(SnapshotNumber snapshot) {
    const SnapshotView now = store_.Open(snapshot);
    for (const ObjectId id : request_.objects) plan_.subjects[id].is_named = true;
    const bool has_account = FindAccountIn(now);
    for (auto& [id, subject] : plan_.subjects) subject.is_named = true;

    // The present knows every ID of its own past, but not those of a timeline that was left.
    const Manifest manifest = store_.Contents();
    Points points;
    for (const RestorePoint& point : manifest.points) points.insert(point.number);
    const bool is_account_gone = !request_.account_path.empty() && !has_account;
    if (is_account_gone) SearchLedger(now);
    for (const SnapshotNumber number : NewestOfEachTimeline(manifest)) {
      points.insert(number);
      IfReadable(number, [&](const SnapshotView& view) {
        if (view.Info().timeline == now.Info().timeline) return;
        FindAccountIn(view);
        AddOtherIds(Successions(view));
      });
    }
    for (const SnapshotNumber number : is_account_gone ? points : Points())
      IfReadable(number, [&](const SnapshotView& view) { FindAccountIn(view); });
    const Successions successions(now);
    AddOtherIds(successions);
    if (!request_.account_path.empty()) AddFormerCharacters(now, points);
    AddOtherIds(successions);
    NoteLatestIds(successions);

    Examine(now);
    for (const SnapshotNumber number : points)
      IfReadable(number, [&](const SnapshotView& view) { Examine(view); });
    IdentifyByLedger(now);
    return std::move(plan_);
  }

 private:
  // A point that is damaged, or has just been pruned, must not keep a person from being erased.
  void IfReadable(SnapshotNumber number, const std::function<void(const SnapshotView&)>& read) {
    try {
      read(store_.Open(number));
    } catch (const Error&) {
      return;
    }
  }

  // `links` are those of its own fields. Its props may lead to anyone.
  void AddAccount(ObjectId id, std::span<const ObjectId> links) {
    plan_.subjects[id];
    for (const ObjectId link : links) {
      if (link != ObjectId() && KindOf(link.serial) == EntityKind::kMobile) plan_.subjects[link];
    }
  }

  void AddAccountIn(const SnapshotView& view, const Record& record) {
    std::vector<Link> links;
    Codec(view.Schema()).AppendLinks(record.Start(), links);
    std::vector<ObjectId> targets;
    for (const Link& link : links) {
      if (!IsOwnProps(link.field->type)) targets.push_back(link.id);
    }
    AddAccount(record.id, targets);
  }

  void AddAccountAsItWas(Codec codec, const ObjectChange& change) {
    const Layout& layout = codec.LayoutAt(change.layout);
    for (const CellChange& changed : change.cells) {
      const Layout::Cell& cell = layout.At(changed.cell);
      if (!cell.Is(saved::kProps)) AddAccount(change.id, codec.LinksIn(cell, changed.before));
    }
  }

  bool FindAccountIn(const SnapshotView& view) {
    if (request_.account_path.empty()) return false;
    RecordCursor cursor(view, kSectionSerials);
    while (const Record* record = cursor.Next()) {
      if (AsText(record->bytes).find(request_.account_path) == std::string_view::npos ||
          Identity::Of(view.Schema(), *record).name != request_.account_path)
        continue;
      AddAccountIn(view, *record);
      return true;
    }
    return false;
  }

  // An account forgets a character that is deleted.
  void AddFormerCharacters(const SnapshotView& now, const Points& points) {
    std::set<ObjectId> accounts;
    LedgerView::Sieve sieve;
    for (const auto& [id, subject] : plan_.subjects) {
      if (KindOf(id.serial) != EntityKind::kSection || std::ranges::count(request_.objects, id) > 0)
        continue;
      accounts.insert(id);
      sieve.keys.push_back(id.serial);
    }
    if (accounts.empty()) return;
    for (const SnapshotNumber number : points) {
      IfReadable(number, [&](const SnapshotView& view) {
        const Snapshot snapshot(view);
        for (const ObjectId id : accounts) {
          if (const std::optional<Record> record = snapshot.Find(id)) AddAccountIn(view, *record);
        }
      });
    }
    const Codec codec(now.Schema());
    LedgerView(store_, now.Info()).ForEach(sieve, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) {
        if (accounts.contains(change.id)) AddAccountAsItWas(codec, change);
      }
    });
  }

  void NoteFromLedger(Codec codec, const ObjectChange& change) {
    const auto subject = plan_.subjects.find(change.id);
    if (subject == plan_.subjects.end() || subject->second.identity) return;
    Identity& identity = subject->second.identity.emplace();
    identity.id = change.id;
    identity.type = codec.LayoutAt(change.layout).Name();
    identity.name = NameIn(codec, change);
  }

  // For an account that has been deleted. Nothing says where that is, so it reads all entries.
  void SearchLedger(const SnapshotView& now) {
    const Codec codec(now.Schema());
    LedgerView(store_, now.Info()).ForEach({}, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) {
        if (change.kind != ObjectChange::Kind::kRemoved ||
            KindOf(change.id.serial) != EntityKind::kSection ||
            NameIn(codec, change) != request_.account_path)
          continue;
        AddAccountAsItWas(codec, change);
        NoteFromLedger(codec, change);
      }
    });
  }

  void IdentifyByLedger(const SnapshotView& now) {
    LedgerView::Sieve sieve;
    for (const auto& [id, subject] : plan_.subjects) {
      if (!subject.identity) sieve.keys.push_back(id.serial);
    }
    if (sieve.keys.empty()) return;
    LedgerView(store_, now.Info()).ForEach(sieve, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) NoteFromLedger(Codec(now.Schema()), change);
    });
  }

  // Those that it had before it was brought back, and those that it got then.
  void AddOtherIds(const Successions& successions) {
    for (bool has_added = true; std::exchange(has_added, false);) {
      for (const auto& [later, earlier] : successions.earlier_ids) {
        if (plan_.subjects.contains(later) == plan_.subjects.contains(earlier) ||
            later == ObjectId())
          continue;
        const bool is_named = plan_.subjects[later].is_named || plan_.subjects[earlier].is_named;
        plan_.subjects[later].is_named = plan_.subjects[earlier].is_named = is_named;
        has_added = true;
      }
    }
  }

  void NoteLatestIds(const Successions& successions) {
    std::map<ObjectId, ObjectId> later_ids;
    for (const auto& [later, earlier] : successions.earlier_ids) {
      if (plan_.subjects.contains(later)) later_ids.emplace(earlier, later);
    }
    for (auto& [id, subject] : plan_.subjects) {
      subject.latest = LatestId(id, [&](ObjectId lost) {
        const auto later = later_ids.find(lost);
        return later != later_ids.end() ? std::optional(later->second) : std::nullopt;
      });
    }
  }

  void Examine(const SnapshotView& view) {
    const Snapshot snapshot(view);
    std::optional<Reviver> reviver;
    for (auto& [id, subject] : plan_.subjects) {
      const std::optional<Record> record = snapshot.Find(id);
      if (!record) continue;
      if (!subject.identity) subject.identity = Identity::Of(view.Schema(), *record);
      if (!reviver) reviver.emplace(world_, view.Schema(), services_);
      KeepWhatIsNeeded(Codec(view.Schema()), *reviver, record->bytes);
    }
    FindTransfersIn(view);
  }

  // The world may have forgotten the record since, or have made it anew after going back.
  void FindTransfersIn(const SnapshotView& view) {
    const auto is_of_transfer = [](const LayoutPtr& layout) {
      return layout->HasLayer(saved::kTransferLayer);
    };
    if (std::ranges::none_of(view.Schema(), is_of_transfer)) return;
    const Codec codec(view.Schema());
    RecordCursor cursor(view, kSectionSerials);
    while (const Record* record = cursor.Next()) {
      const Layout& layout = codec.LayoutOf(record->bytes);
      const std::optional<std::size_t> cell = layout.Find({saved::kTransferLayer, "objects"});
      if (!cell) continue;
      const SplitRecord transfer = codec.Split(record->bytes);
      for (const Value& number : codec.Decode(layout.At(*cell), transfer.cells[*cell]).items) {
        if (plan_.subjects.contains(IdOfNumber(number.bits))) plan_.transfers.insert(record->id);
      }
    }
  }

  // A Converter or an Upgrade may refuse empty text, and the snapshot would then no longer load.
  void KeepWhatIsNeeded(Codec codec, const Reviver& reviver, ByteSpan record) {
    const auto can_read = [&](const SplitRecord& object) {
      try {
        reviver.Check(AsBytes(codec.Join(object)));
        return true;
      } catch (const std::exception&) {
        return false;
      }
    };
    SplitRecord object = codec.Split(record);
    const bool could_read = can_read(object);
    const Layout& layout = codec.LayoutAt(object.layout);
    for (std::size_t i = 0; i < layout.field_count; ++i) {
      const Layout::Cell& cell = layout.At(i);
      const Anonymizer anonymizer(plan_.kept);
      if (anonymizer.Keeps(layout, cell)) continue;
      const std::string name = Concat(cell.layer->name, ".", cell.field->name);
      CellValue was =
          std::exchange(object.cells[i], anonymizer.Anonymous(codec, layout, i, object.cells[i]));
      if (HasCustomBytes(codec.Decode(cell, object.cells[i]))) plan_.kept_of_game.insert(name);
      if (was == object.cells[i] || !could_read || can_read(object)) continue;
      object.cells[i] = std::move(was);
      plan_.kept.push_back(name);
      plan_.kept_of_game.insert(name);
    }
  }

  Database& world_;
  StoreReader& store_;
  const ErasureRequest& request_;
  const Services& services_;
  ErasurePlan plan_{.kept = KeptByEveryErasure()};
};

}  // namespace

std::set<ObjectId> ErasurePlan::Ids() const {
  std::set<ObjectId> ids = transfers;
  for (const auto& [id, subject] : subjects) ids.insert(id);
  return ids;
}

std::vector<std::string> KeptByEveryErasure() {
  std::vector<std::string> kept = {saved::kChartStateLayer};
  for (const SavedField& field : {saved::kTimers, saved::kRunuoType})
    kept.push_back(Concat(field.layer, ".", field.name));
  for (const char* const field : {"path", "peer", "stamps", "postmark"})
    kept.push_back(Concat(saved::kTransferLayer, ".", field));
  return kept;
}

ErasurePlan PlanErasure(Database& world, StoreReader& store, SnapshotNumber snapshot,
                        const ErasureRequest& request, const Services& services) {
  return ErasurePlanner(world, store, request, services).Run(snapshot);
}

}  // namespace shardkeep::detail
