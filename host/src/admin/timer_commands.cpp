#include "admin/timer_commands.h"

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

std::string ListTimers(const std::vector<HeldTimer>& timers) {
  constexpr std::size_t kMostListed = 1000;
  std::string text;
  for (const HeldTimer& timer : std::span(timers).first(std::min(timers.size(), kMostListed)))
    text += Concat(TitleOf(*timer.owner), "  ", Printable(timer.name), "  ", Printable(timer.cause),
                   "\n");
  if (timers.size() > kMostListed)
    text += Concat("and ", timers.size() - kMostListed, " more; --json lists all\n");
  return text;
}

Cell DescribeHeld(const std::vector<HeldTimer>& timers) {
  Table table{{"serial", "generation", "type", "name", "cause"}};
  for (const HeldTimer& timer : timers) {
    const ObjectId id = timer.owner.Id();
    table.rows.push_back({Cell::Text(ToString(id.serial)), Cell::GenerationOf(id),
                          Cell::Text(timer.owner->TypeName()), Cell::Text(timer.name),
                          Cell::Text(timer.cause)});
  }
  if (timers.empty()) return {"no timer is held\n", table.Json()};
  return {ListTimers(timers) + "To go on, give --retry or --drop an ID, a type, or all.\n",
          table.Json()};
}

}  // namespace

TimerOwners::TimerOwners(const Database& world, const std::string& text) {
  if (ParseObjectId(text)) {
    object_ = FindObject(world, text);
    return;
  }
  type_ = FindType(world.Types(), text);
  if (type_ != nullptr || Lowercase(text) == "all") return;
  const std::vector<std::string_view> names = world.Types().Names();
  throw UsageError(Concat("\"", Printable(text), "\" is not an ID, a type of this build, or all",
                          Suggestion(text, {names.begin(), names.end()})));
}

bool TimerOwners::Contains(const Entity& owner) const {
  if (object_.IsSet()) return owner.Id() == object_.Id();
  return type_ == nullptr || Access::State(owner).type->IsA(*type_);
}

namespace {

std::string AdminTimers(const AdminCall& call) {
  TimerControl control(call.RequireWorld());
  std::vector<HeldTimer> timers = control.Held();
  if (call.Has("name"))
    std::erase_if(timers,
                  [name = call.Get("name")](const HeldTimer& timer) { return timer.name != name; });
  const bool drops = call.Has("drop");
  if (!drops && !call.Has("retry")) return DescribeHeld(timers).Render(call.Has("json"));

  const TimerOwners owners(call.world, call.Get(drops ? "drop" : "retry"));
  std::erase_if(timers, [&](const HeldTimer& timer) { return !owners.Contains(*timer.owner); });
  if (timers.empty()) throw Error("no such timer is held; to list them: admin timers");
  if (drops && call.Has("dry-run"))
    return Concat(ListTimers(timers), "would drop ", timers.size(), " timers\n");
  NoteForLedger(call.world);
  const std::string list = ListTimers(timers);
  for (const HeldTimer& timer : timers) {
    if (drops) {
      timer.owner.Edit()->StopTimer(timer.name);
    } else {
      control.Release(timer);
    }
  }
  if (drops) return Concat(list, "dropped ", timers.size(), " timers\n");
  return Concat("released ", timers.size(), " timers; ",
                call.mode.maintenance ? "none fires in maintenance"
                                      : "each fires when it is due, and is held again if it fails",
                "\n");
}

}  // namespace

void AddTimerCommand(AdminCommands& commands) {
  commands.push_back({{"timers",
                       "List the timers that are held, or retry or drop them",
                       "--retry 0x40000012:3",
                       {{"--retry=WHOSE", "Let those of an ID, of a type, or of all, fire"},
                        {"--drop=WHOSE", "Stop them for good", "", {"--retry"}},
                        {"--name=NAME", "Only timers of this name"},
                        {"--json", "Print the list as JSON"},
                        {"--dry-run", "Only say what it would do", "--drop"}}},
                      AdminTimers,
                      AdminCommand::kNeedsServer});
}

}  // namespace shardkeep::detail
