#include "base/concat.h"
#include "base/os/threads.h"
#include "base/time_text.h"
#include "saves/integrity.h"
#include "store/base_writer.h"
#include "store/decode_check.h"
#include "store/salvage.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

std::string WayOn(detail::StoreReader& reader, const detail::Survey& survey) {
  const std::optional<SnapshotNumber> intact =
      detail::NewestThatLoads(reader, survey, [](const detail::SnapshotView& view) {
        detail::DecodeSnapshot(view, detail::UsableCores());
      });
  if (!intact)
    return "none of the latest snapshots is intact; savedump salvage rescues what it can";
  const detail::Manifest& manifest = reader.Contents();
  const auto is_sound = [&](const detail::FileEntry& file) {
    return survey.Usable()(file, file.last);
  };
  const bool starts = intact == manifest.tip &&
                      std::ranges::all_of(FilesNeededBy(manifest, manifest.tip), is_sound) &&
                      (!reader.OpenJournal() || reader.OpenJournal()->damage.empty());
  if (starts)
    return Concat("the newest snapshot, ", *intact, ", is intact, and needs no damaged file");
  return Concat("the newest intact snapshot is ", *intact, "; check --from ", *intact,
                " tries it with your game's types, and serve --from ", *intact,
                " goes on from there");
}

// Decodes every record of every file, and checks that each restore point can be reached.
void VerifyFiles(detail::StoreReader& reader, const Context& context,
                 std::vector<std::string>& problems, std::vector<std::string>& notes) {
  const detail::Survey survey = detail::SurveyAndDecode(reader, context.Bar());
  const detail::Manifest& manifest = reader.Contents();
  for (const auto& [name, state] : survey.files) {
    if (!state.damage.empty()) problems.push_back(state.damage);
  }
  std::set<std::pair<SnapshotNumber, std::string>>
      seen;  // One snapshot can be hourly, daily and monthly.
  for (const RestorePoint& point : manifest.points) {
    if (!seen.emplace(point.number, point.name).second ||
        FindRoute(manifest, point.number, survey.Usable()))
      continue;
    const std::string subject = Concat(
        "the restore point ", point.name.empty() ? detail::FormatTime(point.time) : point.name,
        ", snapshot ", point.number);
    if (FindRoute(manifest, point.number)) {
      problems.push_back(subject + ", cannot be read");
    } else {
      notes.push_back(subject + ", has not been pulled from the replica");
    }
  }
  if (!problems.empty()) notes.push_back(WayOn(reader, survey));
  if (const auto& open = reader.OpenJournal(); open && open->damage.empty()) {
    const std::uint64_t torn = open->file->Size() - open->End();
    notes.push_back(
        Concat("the server is running, or did not stop cleanly",
               torn > 0 ? Concat("; its journal ends in ", torn, " bytes of an unfinished snapshot")
                        : ""));
  }
}

// Decodes each entry of the snapshot's timeline, and returns how many there are. The survey has
// checked the checksums of those of other timelines.
std::uint64_t VerifyLedger(Save& save, std::vector<std::string>& problems,
                           std::vector<std::string>& notes) {
  detail::LedgerView ledger(save.store.value(), save.view.Info());
  detail::Codec codec(save.Layouts());
  std::uint64_t count = 0;
  std::uint64_t failed = 0;
  ledger.ForEach({}, [&](const detail::LedgerEntry& entry) {
    ++count;
    try {
      CheckEntry(entry, codec);
    } catch (const DamageError& error) {
      if (failed++ == 0)
        problems.push_back(Concat("entry ", entry.id, " of the ledger holds ", error.what()));
    }
  });
  if (failed > 1) problems.push_back(Concat(failed - 1, " later entries do not decode either"));
  for (const std::string& damage : ledger.Damage()) {
    const std::string_view file = std::string_view(damage).substr(0, damage.find(": "));
    const auto names_it = [&](const std::string& problem) { return problem.starts_with(file); };
    if (std::ranges::none_of(problems, names_it)) problems.push_back(damage);
  }
  std::ranges::move(ledger.Gaps(), std::back_inserter(notes));
  return count - failed;
}

// "3, 7 to 12"
template <class T>
std::vector<std::string> Runs(const std::vector<T>& sorted) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && ToNumber(sorted[last + 1]) == ToNumber(sorted[last]) + 1)
      ++last;
    runs.push_back(first == last ? Concat(sorted[first])
                                 : Concat(sorted[first], " to ", sorted[last]));
  }
  return runs;
}

template <class T>
Cell RunsCell(const std::vector<T>& sorted) {
  std::vector<std::uint64_t> numbers;
  numbers.reserve(sorted.size());
  for (const T value : sorted) numbers.push_back(ToNumber(value));
  return {sorted.empty() ? "none" : detail::Join(Runs(sorted), ", "),
          "[" + detail::Join(numbers, ",") + "]"};
}

}  // namespace

int Verify(const Options& options, Context& context) {
  std::vector<std::string> problems;
  std::vector<std::string> notes;
  Facts facts;
  std::uint64_t unlisted = 0;
  try {
    if (const SaveKind kind = KindOfSave(options.path);
        kind == SaveKind::kDirectory || kind == SaveKind::kBaseFile) {
      detail::StoreReader reader = OpenStore(options.path, context);
      VerifyFiles(reader, context, problems, notes);
      facts.emplace_back("files", Cell::Count(reader.Contents().files.size()));
    }
    Save save(options, context, RunuoDepth::kFields, &problems);
    const Integrity integrity(save);
    problems.insert(problems.end(), integrity.problems.begin(), integrity.problems.end());
    unlisted = integrity.problem_count - integrity.problems.size();
    if (save.store) facts.emplace_back("snapshot", Cell::Count(ToNumber(save.view.Info().number)));
    facts.insert(facts.end(),
                 {{"objects", Cell::Count(save.ObjectCount())},
                  {"references", Cell::Count(integrity.references)},
                  {"references_to_deleted", Cell::Count(integrity.references_to_deleted)}});
    if (save.UndecodedCount() > 0)
      facts.emplace_back("objects_not_decoded", Cell::Count(save.UndecodedCount()));
    if (save.store)
      facts.emplace_back("ledger_entries", Cell::Count(VerifyLedger(save, problems, notes)));
  } catch (const DamageError& error) {
    const std::string_view cause = error.what();
    if (problems.empty() || !problems.front().starts_with(options.path) ||
        !cause.starts_with(options.path))
      problems.emplace_back(cause);
  }
  if (options.json) {
    facts.insert(facts.end(), {{"ok", Cell::Bool(problems.empty())},
                               {"problem_count", Cell::Count(problems.size() + unlisted)},
                               {"problems", Cell::List(problems)},
                               {"notes", Cell::List(notes)}});
    context.Print(FactsJson(facts) + "\n");
  } else {
    context.Print(FactsText(facts));
    for (const std::string& problem : problems) context.Print("problem: " + problem + "\n");
    for (const std::string& note : notes) context.Print("note: " + note + "\n");
    context.Print(
        problems.empty()
            ? "ok\n"
            : Concat(problems.size() + unlisted, " problems",
                     unlisted > 0 ? Concat(", of which ", unlisted, " are not listed") : "", "\n"));
  }
  return problems.empty() ? 0 : 1;
}

int Salvage(const Options& options, Context& context) {
  if (KindOfSave(options.path) != SaveKind::kDirectory)
    throw UsageError("salvage takes a Shardkeep data directory");
  const detail::SalvageReport report =
      detail::Salvage(FileSystem::Real(), options.path, options.destination);
  Table holes{{"first", "last"}};
  std::vector<std::string> ranges;
  for (const auto& [first, last] : report.holes) {
    holes.rows.push_back({Cell::Of(first), Cell::Of(last)});
    ranges.push_back(Concat(first, " to ", last));
  }
  Facts facts = {
      {"rescued_snapshot", Cell::Count(ToNumber(report.rescued.number))},
      {"saved_at", Cell::Of(report.rescued.time)},
      {"objects",
       Cell::Count(report.rescued.alive[0] + report.rescued.alive[1] + report.rescued.alive[2])},
      {"objects_lost",
       report.objects_lost ? Cell::Count(*report.objects_lost) : Cell::Null("unknown")},
      {"lost_among_serials", {ranges.empty() ? "none" : detail::Join(ranges, ", "), holes.Json()}},
      {"later_snapshots_lost", RunsCell(report.snapshots_lost)},
      {"changes_lost_to", RunsCell(report.changes_lost)},
      {"ledger_gaps", Cell::List(report.ledger_gaps)}};
  if (report.ledger_gaps.empty()) facts.back().second.text = "none";
  if (report.older_intact)
    facts.emplace_back("older_intact_snapshot", Cell::Count(ToNumber(*report.older_intact)));
  facts.emplace_back("note", Cell::Text("earlier snapshots and named saves are not carried over; "
                                        "keep the old directory for those"));
  if (options.json) facts.emplace_back("damage", Cell::List(report.damage));
  for (const std::string& line : options.json ? std::vector<std::string>() : report.damage)
    context.Print("damage: " + line + "\n");
  context.Print(options.json ? FactsJson(facts) + "\n" : FactsText(facts));
  return 0;
}

}  // namespace shardkeep::savedump
