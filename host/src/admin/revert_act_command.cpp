// admin revert of an act. A worker first plans it all, to see whether any of it is blocked. Then it
// and the game thread take turns, to plan one transaction and to carry that out.
#include "admin/revert_command.h"
#include "base/concat.h"
#include "base/os/mapping.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "host/host_core.h"

namespace shardkeep::detail {
namespace {

struct ActTally {
  static constexpr std::size_t kMostListed = 200;

  void Add(const ActRevert::Part& part) {
    transactions += part.plan.reverts.size();
    changed += part.plan.alterations.size();
    revived += part.plan.revivals.size();
    deleted += part.plan.removals.size();
    left += part.objects_left;
    for (const std::string& obstacle : part.obstacles) {
      if (++obstacle_count <= kMostListed) obstacles += Concat("left          ", obstacle, "\n");
    }
  }

  [[nodiscard]] std::string ObstaclesText() const {
    if (obstacle_count <= kMostListed) return obstacles;
    return Concat(obstacles, "and ", obstacle_count - kMostListed, " more reasons\n");
  }
  [[nodiscard]] std::string CountsText() const {
    return Concat(changed, " objects changed, ", revived, " brought back, ", deleted, " deleted",
                  obstacle_count > 0 ? Concat(", and ", left, " left as they are") : "");
  }

  std::size_t transactions = 0;
  std::size_t changed = 0;
  std::size_t revived = 0;
  std::size_t deleted = 0;
  std::size_t left = 0;
  std::size_t obstacle_count = 0;
  std::string obstacles;
};

// The game thread's. The worker has `act_` whenever it has a job of this.
class ActRevertCommand : public std::enable_shared_from_this<ActRevertCommand> {
 public:
  ActRevertCommand(const AdminCall& call, RevertRequest request, std::shared_ptr<ActRevert> act,
                   std::uint64_t reverts_before)
      : world_(call.RequireWorld()),
        request_(std::move(request)),
        call_(call.AsOnlyAct([advice = advice_] { return *advice; })),
        act_(std::move(act)),
        headline_(act_->headline),
        total_(act_->standing.size()),
        own_act_(act_->reverted_by),
        reverts_before_(reverts_before) {}

  void Survey() {
    call_.RunOffTheGameThread([self = shared_from_this()] {
      ActTally tally;
      while (const std::optional<ActRevert::Part> part = self->act_->Next()) tally.Add(*part);
      self->act_->StartOver();
      return [self, tally] { self->Decide(tally); };
    });
  }

 private:
  void Decide(const ActTally& survey) {
    for (const std::string& gap : act_->gaps) notes_ += Concat("Note: ", gap, ".\n");
    if (total_ == 0) {
      const std::string by = own_act_ != 0 ? Concat(", by #", own_act_) : "";
      const std::string line =
          Concat("left          ", headline_, "  (reverted already", by, ")\n");
      return End({request_.applies ? 1 : 0, line, request_.applies ? "nothing was reverted" : ""});
    }
    const bool is_blocked =
        survey.obstacle_count > 0 &&
        (request_.when_blocked != WhenBlocked::kTakeBackPartly || survey.transactions == 0);
    if (request_.applies && !is_blocked) return PlanNext();
    const std::string report = Concat(notes_, is_blocked ? "blocked       " : "would revert  ",
                                      headline_, "\n", survey.ObstaclesText());
    if (!is_blocked) {
      return End({0, Concat(report, "Dry run: there would be ", survey.CountsText(),
                            ". Nothing was changed; to do it, add --apply.\n")});
    }
    const std::string way_on =
        Concat(survey.left, " of its objects cannot go back",
               survey.transactions > 0 ? "; --partly takes back the others" : "");
    End(request_.applies
            ? AdminReply{1, report, "nothing was reverted, since " + way_on}
            : AdminReply{0, Concat(report, "Dry run: ", way_on, ". Nothing was changed.\n")});
  }

  void PlanNext() {
    call_.RunOffTheGameThread([self = shared_from_this()]() -> Mailbox::Task {
      std::optional<ActRevert::Part> next = self->act_->Next();
      if (!next)
        return [self] { self->call_.SaveActThen([self](SnapshotNumber) { self->Finish(); }); };
      return [self, part = std::make_shared<ActRevert::Part>(std::move(*next))] {
        self->call_.Run([&] { self->CarryOutPart(part); });
      };
    });
  }

  // It may be undone and run again, so it changes nothing here until it has committed.
  void CarryOutPart(const std::shared_ptr<ActRevert::Part>& part) {
    const auto self = shared_from_this();
    RevertPlan& plan = part->plan;
    if (!part->obstacles.empty() && request_.when_blocked != WhenBlocked::kTakeBackPartly) {
      throw Error(Concat("the game has meanwhile changed ", part->obstacles.front(),
                         "\n  With --partly, it takes back the others."));
    }
    if (!plan.reverts.empty()) {
      // Another revert may have taken back the very same transaction.
      bool is_done = false;
      const auto carry_out = [&] {
        is_done = CarryOut(world_, plan, RevertHooksOf(call_)).has_value();
      };
      if (call_.host.reverts_carried_out == reverts_before_)
        TouchesAccounts(plan) ? call_.RefuseNewConflicts(carry_out) : carry_out();
      if (!is_done) return GoOnFromNewSnapshot(part->entry + 1);
      NoteAct(world_, own_act_ != 0 ? own_act_ : kNewAct);
    }
    world_.AfterCommit([self, part] { self->AfterPart(*part); });
  }

  // Looking for conflicts takes a pass over the accounts.
  static bool TouchesAccounts(const RevertPlan& plan) {
    const auto is_item = [](const Change::Step& step) {
      return KindOf(step.id.serial) == EntityKind::kItem;
    };
    const auto is_section = [](const Change::Step& step) {
      return KindOf(step.id.serial) == EntityKind::kSection;
    };
    return !std::ranges::all_of(plan.revivals, is_item) ||
           std::ranges::any_of(plan.alterations, is_section);
  }

  void AfterPart(const ActRevert::Part& part) {
    done_.Add(part);
    tries_ = 0;
    call_.TellProgress(++parts_done_, total_);
    if (part.plan.reverts.empty()) return PlanNext();
    reverts_before_ = ++call_.host.reverts_carried_out;
    *advice_ = Concat("\n  ", done_.transactions, " of its ", total_,
                      " transactions have been reverted. To go on, give the same command again.");
    if (own_act_ != 0 && !call_.IsSaveOfActDue()) return PlanNext();
    call_.SaveActThen(
        [self = shared_from_this()](SnapshotNumber saved) { self->FindOwnAct(saved); });
  }

  // The ledger numbers an entry only as it is saved.
  void FindOwnAct(SnapshotNumber saved) {
    if (own_act_ != 0) return PlanNext();
    call_.RunOffTheGameThread([self = shared_from_this(), saved] {
      StoreReader store(FileSystem::Real(), self->call_.directory);
      return [self, found = FindFirstOfAct(store, saved)] {
        self->own_act_ = found;
        self->PlanNext();
      };
    });
  }

  void GoOnFromNewSnapshot(EntryId end) {
    constexpr int kMostTries = 5;
    if (++tries_ == kMostTries) throw Error("the game keeps changing the same objects");
    reverts_before_ = call_.host.reverts_carried_out;
    call_.SaveActThen([self = shared_from_this(), end](SnapshotNumber saved) {
      self->call_.RunOffTheGameThread([self, saved, end] {
        self->act_.reset();
        self->act_ =
            ActRevert::IfOfAct(self->world_, self->call_.directory, saved, self->request_, end);
        if (self->act_ == nullptr) throw Error("the ledger no longer has all of it");
        return [self] { self->PlanNext(); };
      });
    });
  }

  void Finish() {
    if (done_.transactions == 0) return End({1, done_.ObstaclesText(), "nothing was reverted"});
    End({0, Concat(notes_, "reverted      ", headline_, "\n", done_.ObstaclesText(),
                   "Reverted: ", done_.CountsText(), ".\n", UndoAdvice(call_, own_act_))});
  }

  void End(const AdminReply& reply) {
    advice_->clear();
    call_.respond(reply);
    call_.FreeOffTheGameThread(std::move(act_), resident_bytes_);
  }

  World& world_;
  const RevertRequest request_;
  const std::shared_ptr<std::string> advice_ = std::make_shared<std::string>();
  const AdminCall call_;
  std::shared_ptr<ActRevert> act_;
  const std::string headline_;
  const std::size_t total_;
  const std::size_t resident_bytes_ = ResidentBytes();
  EntryId own_act_;  // After a kill, it goes on under the number that it had.
  std::uint64_t reverts_before_;
  int tries_ = 0;  // At one transaction.
  std::size_t parts_done_ = 0;
  ActTally done_;
  std::string notes_;
};

}  // namespace

void RevertWholeAct(const AdminCall& call, const RevertRequest& request,
                    std::shared_ptr<ActRevert> act, std::uint64_t reverts_before) {
  std::make_shared<ActRevertCommand>(call, request, std::move(act), reverts_before)->Survey();
}

}  // namespace shardkeep::detail
