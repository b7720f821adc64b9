#include "graph.h"
#include "store/base_writer.h"
#include "store/salvage.h"
#include "store/serial_set.h"
#include "text/concat.h"
#include "text/time_text.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

struct Listing {
  ObjectId parent;
  ObjectId child;
};

// Only the engine's own links mean containment: a game may call any field "parent".
struct LinkFields {
  explicit LinkFields(const detail::Layout& layout) {
    for (const detail::LayerPtr& layer : layout.layers) {
      if (layer->name == "Item") parent = FindField(layer->fields, "parent");
      if (layer->name == "WorldObject") children = FindField(layer->fields, "children");
    }
  }

  const detail::Step* parent = nullptr;
  const detail::Step* children = nullptr;
};

struct Links {
  std::vector<Listing> listings;
  std::array<std::uint64_t, kEntityKinds> counts{};
  std::uint64_t references = 0;
  std::uint64_t dead = 0;
};

// Checks every byte of every file, and that each restore point can be reached.
void VerifyFiles(detail::StoreReader& reader, std::vector<std::string>& problems,
                 std::vector<std::string>& notes) {
  const detail::Survey survey = reader.SurveyFiles();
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
    problems.push_back(Concat("the restore point ",
                              point.name.empty() ? detail::FormatTime(point.time) : point.name,
                              ", snapshot ", point.number, ", cannot be read"));
  }
  if (!problems.empty()) {
    const std::optional<SnapshotNumber> intact = survey.NewestIntact(manifest);
    notes.push_back(intact ? Concat("the newest intact snapshot is ", *intact, "; serve --from ",
                                    *intact, " goes on from there")
                           : "no snapshot is intact; savedump salvage rescues what it can");
  }
  if (const auto& open = reader.OpenJournal(); open && open->damage.empty()) {
    const std::uint64_t torn = open->file->Size() - open->End();
    notes.push_back(
        Concat("the server is running, or did not stop cleanly",
               torn > 0 ? Concat("; its journal ends in ", torn, " bytes of an unfinished snapshot")
                        : ""));
  }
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

Integrity::Integrity(const Save& save) {
  const LiveObjects live(save);
  Containment tree;
  std::vector<LinkFields> links_of;
  for (const detail::LayoutPtr& layout : save.Layouts()) links_of.emplace_back(*layout);
  const auto visit = [&](const Object& object, Links& links) {
    const ObjectId id = object.record.id;
    const EntityKind kind = KindOf(id.serial);
    ObjectId parent;
    ++links.counts.at(static_cast<std::size_t>(kind));
    links.references += object.references.size();
    for (const auto& [field, target] : object.references) {
      if (!live.Contains(target)) ++links.dead;
      if (field == links_of[object.layout_number].parent) parent = target;
      if (field == links_of[object.layout_number].children) links.listings.push_back({id, target});
    }
    tree.Add(id, parent);
  };
  const auto report = [&](const auto&... words) {
    if (++problem_count <= kMostListed) problems.push_back(Concat(words...));
  };
  std::array<std::uint64_t, kEntityKinds> counts{};
  detail::SerialSet listed;
  for (const Links& links : Scan<Links>(save, {}, visit, true)) {
    references += links.references;
    references_to_deleted += links.dead;
    for (std::size_t kind = 0; kind < kEntityKinds; ++kind)
      counts.at(kind) += links.counts.at(kind);
    for (const auto& [parent, child] : links.listings) {
      const Containment::Node node = tree.nodes.Get(child.serial);
      if (node.generation != child.generation) {
        report(parent.serial, " lists the child ", child.serial, ", which does not exist");
      } else if (node.parent != parent) {
        report(parent.serial, " lists the child ", child.serial, ", whose parent is ",
               node.parent.serial == Serial{} ? "null" : ToString(node.parent.serial));
      } else if (!listed.Insert(child.serial)) {
        report(parent.serial, " lists the child ", child.serial, " twice");
      }
    }
  }
  detail::CheckCounts(save.view.Info(), counts);
  tree.nodes.ForEach([&](Serial serial, const Containment::Node& node) {
    if (node.parent.serial == Serial{} || listed.Contains(serial)) return;
    tree.IsAlive(node.parent)
        ? report(serial, " has the parent ", node.parent.serial, ", which does not list it")
        : report(serial, " is an orphan: its parent ", node.parent.serial, " does not exist");
  });
  for (const Serial serial : tree.FindOwners())
    report(serial, " is inside itself: a containment cycle");
  if (save.kind == SaveKind::kValue) {  // What it links to is in some world, not in the file.
    problems.clear();
    problem_count = references_to_deleted = 0;
  }
  std::sort(problems.begin(), problems.end());
}

int Verify(const Options& options) {
  std::vector<std::string> problems;
  std::vector<std::string> notes;
  Facts facts;
  std::uint64_t unlisted = 0;
  try {
    if (const SaveKind kind = KindOfSave(options.path);
        kind == SaveKind::kDirectory || kind == SaveKind::kBaseFile) {
      detail::StoreReader reader(FileSystem::Real(), options.path);
      VerifyFiles(reader, problems, notes);
      facts.emplace_back("files", Cell::Count(reader.Contents().files.size()));
    }
    const Save save(options.path, options.at, RunuoDepth::kFields, &problems);
    const Integrity integrity(save);
    problems.insert(problems.end(), integrity.problems.begin(), integrity.problems.end());
    unlisted = integrity.problem_count - integrity.problems.size();
    if (save.store) facts.emplace_back("snapshot", Cell::Count(ToNumber(save.view.Info().number)));
    facts.insert(facts.end(),
                 {{"objects", Cell::Count(save.ObjectCount())},
                  {"references", Cell::Count(integrity.references)},
                  {"references_to_deleted", Cell::Count(integrity.references_to_deleted)}});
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
    Print(FactsJson(facts) + "\n");
  } else {
    Print(FactsText(facts));
    for (const std::string& problem : problems) Print("problem: " + problem + "\n");
    for (const std::string& note : notes) Print("note: " + note + "\n");
    Print(problems.empty()
              ? "ok\n"
              : Concat(problems.size() + unlisted, " problems",
                       unlisted > 0 ? Concat(", of which ", unlisted, " are not listed") : "",
                       "\n"));
  }
  return problems.empty() ? 0 : 1;
}

int Salvage(const Options& options) {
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
      {"changes_lost_to", RunsCell(report.changes_lost)}};
  if (report.older_intact)
    facts.emplace_back("older_intact_snapshot", Cell::Count(ToNumber(*report.older_intact)));
  facts.emplace_back("note", Cell::Text("earlier snapshots and named saves are not carried over; "
                                        "keep the old directory for those"));
  if (options.json) facts.emplace_back("damage", Cell::List(report.damage));
  for (const std::string& line : options.json ? std::vector<std::string>() : report.damage)
    Print("damage: " + line + "\n");
  Print(options.json ? FactsJson(facts) + "\n" : FactsText(facts));
  return 0;
}

}  // namespace shardkeep::savedump
