#include "admin/timer_commands.h"

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "schema/value_json.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostListed = 1000;

std::string ListTimers(const std::vector<HeldTimer>& timers) {
  std::string text;
  for (const HeldTimer& timer : std::span(timers).first(std::min(timers.size(), kMostListed)))
    text += Concat(TitleOf(*timer.owner), "  ", Printable(timer.name), "  ", Printable(timer.cause),
                   "\n");
  if (timers.size() > kMostListed)
    text += Concat("and ", timers.size() - kMostListed, " more; --json lists all\n");
  return text;
}

std::string HeldAsText(const std::vector<HeldTimer>& timers) {
  if (timers.empty()) return "no timer is held\n";
  return ListTimers(timers) + "To go on, give --retry or --drop an ID, a type, or all.\n";
}

std::string HeldAsJson(const std::vector<HeldTimer>& timers) {
  std::string json = "[";
  for (const HeldTimer& timer : timers) {
    json += Concat(json.size() > 1 ? "," : "", R"({"serial":")", timer.owner.Id().serial,
                   R"(","generation":)", timer.owner.Id().generation, R"(,"type":)");
    AppendJsonString(json, timer.owner->TypeName());
    json += R"(,"name":)";
    AppendJsonString(json, timer.name);
    json += R"(,"cause":)";
    AppendJsonString(json, timer.cause);
    json += "}";
  }
  return json + "]\n";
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

std::string AdminTimers(HostCore& host, const AdminRequest& request) {
  TimerControl control(host.RequireWorld("admin timers"));
  std::vector<HeldTimer> timers = control.Held();
  if (request.Has("name"))
    std::erase_if(timers, [name = request.Get("name")](const HeldTimer& timer) {
      return timer.name != name;
    });
  const bool drops = request.Has("drop");
  if (!drops && !request.Has("retry"))
    return request.Has("json") ? HeldAsJson(timers) : HeldAsText(timers);

  const TimerOwners owners(host.world, request.Get(drops ? "drop" : "retry"));
  std::erase_if(timers, [&](const HeldTimer& timer) { return !owners.Contains(*timer.owner); });
  if (timers.empty()) throw Error("no such timer is held; to list them: admin timers");
  if (drops && request.Has("dry-run"))
    return Concat(ListTimers(timers), "would drop ", timers.size(), " timers\n");
  NoteForLedger(host.world);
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
                host.extras.maintenance
                    ? "none fires in maintenance"
                    : "each fires when it is due, and is held again if it fails",
                "\n");
}

}  // namespace shardkeep::detail
