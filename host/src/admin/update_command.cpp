// admin update: saves, has a worker find the objects in that snapshot, tries the change on them
// all, and then makes it. The game goes on between two batches.
#include "admin/update_command.h"

#include "admin/object_commands.h"
#include "admin/revert_command.h"
#include "base/envelope.h"
#include "base/os/c_library.h"
#include "base/os/mapping.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "engine/ledger_notes.h"
#include "history/act_revert.h"
#include "history/update_pass.h"
#include "history/update_record.h"
#include "host/host_core.h"

namespace shardkeep::detail {
namespace {

// For so long after an update such as `+=`, the same command is taken for a second try of it.
constexpr std::chrono::hours kUpdateIsRecentFor{24};

UpdateRequest UpdateRequestOf(const AdminCall& call) {
  UpdateRequest request;
  ObjectFilters& filters = request.filters;
  filters = {call.Get("type"), call.Get("name"), call.GetEach("where"), call.Get("area")};
  if (call.Has("map")) {
    filters.map = ParseInteger<std::int64_t>(Trim(call.Get("map")));
    if (!filters.map) throw UsageError("--map takes a map's number");
  }
  if (call.Has("owner")) filters.owner = FindObject(call.world, call.Get("owner")).Id().serial;
  for (const char* const option : {"type", "name", "area"}) {
    if (call.Has(option) && call.Get(option).empty())
      throw UsageError(Concat("--", option, " is given no value"));
  }
  if (std::ranges::none_of(std::array{"type", "name", "where", "area", "map", "owner"},
                           [&](const char* option) { return call.Has(option); }))
    throw UsageError("say which objects, with --type, --name, --where, --owner, --area or --map");
  for (const std::string& typed : call.GetEach("set"))
    request.assignments.push_back(Assignment::Parse(typed));
  request.restored = call.GetEach("restore");
  request.deletes = call.Has("delete");
  if (request.Paths().empty() && !request.deletes)
    throw UsageError("say what to do, with --set, --restore or --delete");
  if (!request.restored.empty() && Trim(call.Get("from")).empty())
    throw UsageError("--restore needs --from, as in --from \"1h ago\"");
  return request;
}

std::uint64_t FingerprintOf(const AdminCall& call, const UpdateRequest& request) {
  OwningEncoder out;
  for (const char* const option :
       {"type", "name", "where", "area", "map", "owner", "restore", "from"})
    out.Text(call.Get(option));
  for (const auto& [path, kind, text, was_quoted] : request.assignments) {
    out.Text(path + static_cast<char>(kind));
    const std::optional<double> number = ParseReal<double>(text);
    if (kind != Assignment::Kind::kSet && number) {
      out.Fixed(std::bit_cast<std::uint64_t>(*number));  // However it is spelled.
    } else {
      out.Text(was_quoted ? Concat("\"", text, "\"") : text);
    }
  }
  return Checksum(out.Bytes());
}

std::string NameOfUpdate(EntryId act) {
  return act == 0 ? "an update" : Concat("the update #", act);
}

std::string DescribeUnfinished(const UpdateRecord& record) {
  return Concat(NameOfUpdate(record.act), " was cut short after ", record.done, " of its ",
                record.total,
                " objects; to go on, give the same admin update again, just as it was typed. "
                "savedump log --action 'admin update' shows who began it");
}

std::string ObjectsText(std::size_t count) {
  return Concat(count, count == 1 ? " object" : " objects");
}

// The game thread's, but for what it gives the worker.
class UpdateCommand : public std::enable_shared_from_this<UpdateCommand> {
 public:
  explicit UpdateCommand(const AdminCall& call)
      : world_(call.RequireWorld()),
        request_(UpdateRequestOf(call)),
        fingerprint_(FingerprintOf(call, request_)),
        record_(FindEarlierTry(call)),
        call_(call.AsOnlyAct([advice = advice_] { return *advice; })) {}

  void Start() {
    call_.WithWorldOnDisk("the world cannot be saved: ",
                          std::bind_front(&UpdateCommand::Plan, shared_from_this()));
  }

 private:
  // Null unless the same command has been cut short.
  [[nodiscard]] Ref<UpdateRecord> FindEarlierTry(const AdminCall& call) const {
    for (const Ref<UpdateRecord>& record : UpdatesIn(world_)) {
      if (record->fingerprint == fingerprint_ && !record->ended && record->targets) return record;
    }
    if (const std::string doubt = WhyNotAgain(call); !doubt.empty() && !call.IsDryRun())
      throw Error(doubt + "\n  Nothing was changed.");
    return nullptr;
  }

  // Empty unless this may be a second try of an update that must not be done twice.
  [[nodiscard]] std::string WhyNotAgain(const AdminCall& call) const {
    if (call.Has("again") || !request_.IsRelative()) return "";
    for (const Ref<UpdateRecord>& record : UpdatesIn(world_)) {
      if (!record->ended)
        return DescribeUnfinished(*record) + "\n  If this is another update, add --again.";
      if (record->fingerprint != fingerprint_ || !IsRecent(*record)) continue;
      return Concat("this very update was done at ", FormatTime(*record->ended),
                    "\n  To do it a second time, or after a revert, add --again.");
    }
    return "";
  }

  [[nodiscard]] bool IsRecent(const UpdateRecord& record) const {
    return !record.ended || world_.WallNow() - *record.ended < kUpdateIsRecentFor;
  }

  void Plan(SnapshotNumber snapshot) {
    std::string from = call_.Get("from");
    std::optional<std::vector<std::byte>> begun;
    if (record_) {
      from = Concat(record_->from_snapshot);
      begun = record_->targets->packed;
      first_ = record_->done;
      act_ = record_->act;
    }
    call_.RunOffTheGameThread([self = shared_from_this(), snapshot, from, begun = std::move(begun),
                               unnumbered = act_ == 0 ? record_.Id() : ObjectId()] {
      const std::size_t resident = ResidentBytes();
      StoreReader store(FileSystem::Real(), self->call_.directory);
      auto plan =
          std::make_shared<UpdatePlan>(PlanUpdate(store, snapshot, self->request_, from, begun));
      const EntryId act =
          unnumbered != ObjectId() ? FindFirstOfAct(store, snapshot, unnumbered) : 0;
      return [self, plan, act, resident]() mutable {
        self->act_ = std::max(self->act_, act);
        self->resident_bytes_ = resident;
        self->plan_ = std::move(plan);
        self->call_.Run([&] { self->BeginTrial(); });
      };
    });
  }

  void BeginTrial() {
    if (request_.deletes && !call_.Has("delete-characters")) RefuseCharacters();
    const auto dismiss = [&players = call_.players](Ref<Entity> entity) {
      if (!entity.As<Item>())
        players.Dismiss({entity}, "an administrator has deleted your character or account");
    };
    pass_.emplace(world_, request_, *plan_, EditHooksOf(call_), dismiss);
    tried_.end = applied_.end = first_ = std::min(first_, plan_->targets.size());
    *advice_ += " To leave an object out, add --where 'serial!=0x...'.";
    if (record_) NoteAdvice();
    Later(&UpdateCommand::TryBatch);
  }

  void RefuseCharacters() const {
    const auto is_item = [](ObjectId id) { return KindOf(id.serial) == EntityKind::kItem; };
    const std::vector<ObjectId>& targets = plan_->targets;
    if (targets.empty() || (is_item(targets.front()) && is_item(targets.back()))) return;
    // The host of a game's own server cannot tell a player's character from other mobiles.
    const std::optional<std::set<ObjectId>> of_players = call_.players.Belongings();
    const auto refuse = [&](ObjectId id) {
      const Ref<Entity> entity = world_.Find(id);
      throw Error(Concat(
          "that would delete what may be characters, accounts or the game's own records, such as ",
          entity ? TitleOf(*entity) : Concat(id), "; if that is meant, add --delete-characters"));
    };
    if (KindOf(targets.back().serial) == EntityKind::kSection) refuse(targets.back());
    if (!of_players && KindOf(targets.front().serial) == EntityKind::kMobile)
      refuse(targets.front());
    for (const ObjectId id : of_players.value_or(std::set<ObjectId>())) {
      if (plan_->HasTarget(id)) refuse(id);
    }
  }

  void Later(void (UpdateCommand::*step)()) {
    call_.RunLater([self = shared_from_this(), step] { std::invoke(step, *self); });
  }

  void TellProgress() const {
    const std::size_t passes = call_.IsDryRun() ? 1 : 2;
    call_.TellProgress(tried_.end + applied_.end - 2 * first_,
                       passes * (plan_->targets.size() - first_));
  }

  void TryBatch() {
    tried_.Add(pass_->Try(tried_.end, record_ ? OnRefusal::kLeaveObject : OnRefusal::kThrow));
    TellProgress();
    if (tried_.end < plan_->targets.size()) return Later(&UpdateCommand::TryBatch);
    if (call_.IsDryRun() || (tried_.changed.empty() && !record_)) return Respond(Report(tried_));
    Later(&UpdateCommand::ApplyBatch);
  }

  // It may be undone and run again, so it changes nothing here until it has committed.
  void ApplyBatch() {
    const bool is_first = record_.Id() == ObjectId();
    const Ref<UpdateRecord> record = is_first ? MakeRecord() : record_;
    if (!record || record->ended) {
      *advice_ = Concat("\n  To take back the rest: ", RevertCommandFor(call_, act_));
      throw Error("a part of the update has been reverted meanwhile, and so it ends here");
    }
    const UpdateTally batch = pass_->Apply(applied_.end);
    NoteAct(world_, act_ != 0 ? act_ : kNewAct);
    NoteProgress(record, batch.end);
    world_.AfterCommit([self = shared_from_this(), record, batch] {
      self->record_ = record;
      self->applied_.Add(batch);
      self->TellProgress();
      self->NoteAdvice();
      const bool needs_save = self->act_ == 0 || batch.end == self->plan_->targets.size() ||
                              self->call_.IsSaveOfActDue();
      self->call_.host.mailbox->Post(
          [self, needs_save] { needs_save ? self->SaveAndGoOn() : self->GoOn({}); });
    });
  }

  Ref<UpdateRecord> MakeRecord() {
    for (const Ref<UpdateRecord>& old : UpdatesIn(world_)) {
      if (!IsRecent(*old) || old->fingerprint == fingerprint_) ForgetUpdate(world_, old);
    }
    const Editor<UpdateRecord> record =
        world_.SectionAt<UpdateRecord>(Concat(kUpdatesFolder, "/", RandomToken())).Edit();
    record->fingerprint = fingerprint_;
    record->total = plan_->targets.size();
    record->from_snapshot = ToNumber(plan_->from);
    return record;
  }

  void NoteProgress(Ref<UpdateRecord> record, std::size_t done) {
    record.Edit()->act = act_;
    record.Edit()->done = done;
    if (done < plan_->targets.size()) {
      if (record->targets) return;
      record.Edit()->targets = world_.SectionAt<UpdateTargets>(record->Path() + "/targets");
      record->targets.Edit()->packed = plan_->packed_targets;
    } else if (request_.IsRelative()) {
      EndUpdate(world_, record);
    } else {
      ForgetUpdate(world_, record);
    }
  }

  void NoteAdvice() {
    *advice_ =
        Concat("\n  It has been through ", applied_.end, " of its ",
               ObjectsText(plan_->targets.size()), ". To go on, give the same command again",
               act_ != 0 ? Concat("; to take it back: ", RevertCommandFor(call_, act_)) : ".");
  }

  void SaveAndGoOn() {
    call_.SaveActThen(std::bind_front(&UpdateCommand::GoOn, shared_from_this()));
  }

  // The ledger numbers an entry only as it is saved.
  void GoOn(SnapshotNumber saved) {
    if (act_ == 0) {
      return call_.RunOffTheGameThread([self = shared_from_this(), saved] {
        StoreReader store(FileSystem::Real(), self->call_.directory);
        const EntryId act = FindFirstOfAct(store, saved);
        if (act == 0) throw Error("the ledger lacks the entry that the update has just made");
        return [self, saved, act] {
          self->act_ = act;
          self->GoOn(saved);
        };
      });
    }
    if (applied_.end < plan_->targets.size()) return call_.Run([this] { ApplyBatch(); });
    Respond(Report(applied_) + UndoAdvice(call_, act_));
  }

  [[nodiscard]] std::string Report(const UpdateTally& tally) const {
    const bool is_dry = call_.IsDryRun();
    std::string text;
    if (first_ > 0) {
      text += Concat("This goes on with ", NameOfUpdate(act_), ", which had been through ", first_,
                     " of its ", ObjectsText(plan_->targets.size()), ".\n");
    }
    if (const std::string doubt = is_dry && !record_ ? WhyNotAgain(call_) : ""; !doubt.empty())
      text += Concat("Note: ", doubt, "\n");
    for (const std::string& note : plan_->notes) text += note + "\n";
    std::string verb = request_.deletes ? "deleted       " : "changed       ";
    if (is_dry) verb = request_.deletes ? "would delete  " : "would change  ";
    for (const std::string& example : tally.examples) text += Concat(verb, example, "\n");
    std::size_t count = 0;
    std::vector<std::string> types;
    for (const auto& [type, of_type] : tally.changed) {
      count += of_type;
      types.push_back(Concat(of_type, " ", Printable(type)));
    }
    if (count > tally.examples.size())
      text += Concat("and ", count - tally.examples.size(), " more\n");
    for (const std::string& refusal : tally.refusals)
      text += Concat("left          ", refusal, "\n");
    for (const auto& [quantity, minted] : tally.minted) {
      if (minted > 0)
        text += Concat(is_dry ? "would mint    " : "minted        ", minted, " ", quantity, "\n");
      if (minted < 0)
        text += Concat(is_dry ? "would burn    " : "burned        ", -minted, " ", quantity, "\n");
    }
    constexpr std::size_t kMostTypesListed = 10;
    text += Concat(is_dry ? "Dry run: " : "", ObjectsText(count), is_dry ? " would be " : " ",
                   request_.deletes ? "deleted" : "changed", count == 0 ? "" : ": ",
                   Join(FirstFew(types, kMostTypesListed), ", "), ".");
    if (tally.as_wanted > 0)
      text += Concat(" ", tally.as_wanted, " more match, and need no change.");
    if (tally.passed_over > 0) {
      text += Concat(" ", tally.passed_over, " more ",
                     request_.deletes ? "go with their holders, " : "",
                     "have gone or no longer match.");
    }
    if (tally.refused > 0) text += Concat(" ", tally.refused, " could not be changed.");
    if (is_dry)
      text += count == 0 ? " Nothing was changed." : " Nothing was changed; to do it, add --apply.";
    return text + "\n";
  }

  void Respond(const std::string& report) {
    call_.respond({0, report});
    pass_.reset();
    call_.FreeOffTheGameThread(std::move(plan_), resident_bytes_);
  }

  World& world_;
  const UpdateRequest request_;
  const std::uint64_t fingerprint_;
  Ref<UpdateRecord> record_;  // It keeps its ID once the record has gone.
  const std::shared_ptr<std::string> advice_ =
      std::make_shared<std::string>("\n  Nothing was changed.");
  const AdminCall call_;

  std::size_t resident_bytes_ = 0;  // From before the plan.
  std::shared_ptr<UpdatePlan> plan_;
  std::optional<UpdatePass> pass_;
  EntryId act_ = 0;
  std::size_t first_ = 0;  // Of the targets that this try has to do.
  UpdateTally tried_;
  UpdateTally applied_;
};

AdminOutput AdminUpdate(const AdminCall& call) {
  std::make_shared<UpdateCommand>(call)->Start();
  return kRespondsItself;
}

}  // namespace

std::vector<std::string> DescribeUnfinishedUpdates(const World& world) {
  std::vector<std::string> lines;
  for (const Ref<UpdateRecord>& record : UpdatesIn(world)) {
    if (!record->ended) lines.push_back(DescribeUnfinished(*record));
  }
  return lines;
}

void AddUpdateCommand(AdminCommands& commands) {
  commands.push_back(
      {{"update",
        "Change or delete all the objects that savedump find lists with the same filters",
        "--type Sword --where 'hue=33' --set 'damage*=0.9' --apply",
        {{"--type=NAME", "This type or a subclass"},
         {"--name=TEXT", "Its name contains this, in any case"},
         Repeatable({"--where=TEST", "FIELD, then = != < <= > >= or ~ (contains), then a value"}),
         {"--owner=ID", "This is its top-level owner"},
         {"--area=X1,Y1,X2,Y2", "It, or its top-level owner, lies within these corners"},
         {"--map=N", "It, or its top-level owner, is on this map"},
         Repeatable({"--set=CHANGE", "FIELD, then = += -= or *=, then a value"}),
         Repeatable({"--restore=FIELD", "Give it the value that it had at --from", "", {"--set"}}),
         {"--from=SNAPSHOT", kSnapshotHelp, "--restore"},
         {"--delete", "Delete each, with all that it holds", "", {"--set", "--restore"}},
         {"--delete-characters",
          "Do that even to players' characters, and to sections such as accounts", "--delete"},
         {"--again", "Do a += -= or *= even if it may be a second try of an earlier update",
          "--set"},
         ApplyParameter(),
         DefaultDryRunParameter()}},
       AdminUpdate});
}

}  // namespace shardkeep::detail
