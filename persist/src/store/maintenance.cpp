// Compaction merges a route into one base, and lists it beside the files that it came from. Pruning
// then publishes a manifest without the files that nothing needs, and only after that removes them.
// The writer goes on meanwhile, so each plan is made on a copy of the manifest, and made again at
// the moment of publishing. No file goes until all that the newest snapshot stands on has been read
// back.
#include "store/maintenance.h"

#include <algorithm>

#include "base/invariant.h"
#include "store/base_writer.h"
#include "store/retention_plan.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
Maintenance::Outcome Maintenance::Run(const Retention& retention, const std::stop_token& stop) {
  Outcome outcome;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      outcome.error = error.what();
    }
  };
  attempt([&] { CompactOne(retention, stop, outcome); });
  attempt([&] { PruneFiles(retention, outcome); });
  return outcome;
}

void Maintenance::CompactOne(const Retention& retention, const std::stop_token& stop,
                             Outcome& outcome) {
  const Manifest manifest = catalog_.Copy();
  for (const SnapshotNumber target : WantedBases(manifest, retention)) {
    const std::optional<Route> route = FindRoute(manifest, target);
    if (!route || damaged_targets_.contains(target)) continue;
    try {
      const SnapshotView view =
          OpenRoute(catalog_.Files(), catalog_.Directory(), manifest.world, *route);
      NewFile base(catalog_, FileKind::kBase, view.Info().timeline, target);
      if (!WriteBase(catalog_, base, view, Counts::kMustMatch, stop)) return;
      base.Publish([](Manifest&) {});
      verified_.insert(base.entry.key);
    } catch (const DamageError&) {
      damaged_targets_.insert(target);
      const std::vector<FileEntry> tip = FilesNeededBy(manifest, manifest.tip);
      outcome.tip_is_damaged =
          outcome.tip_is_damaged || (!tip.empty() && tip.front().key == route->base.key);
      throw;
    }
    ++outcome.compactions;
    return;
  }
}

bool Maintenance::IsVerified(const FileEntry& file) const {
  return file.open || verified_.contains(file.key);
}

void Maintenance::PruneFiles(const Retention& retention, Outcome& outcome) {
  const Manifest before = catalog_.Copy();
  Manifest after = before;
  MarkPeriods(after, retention);
  Prune(after, retention);
  const bool drops_files = after.files.size() != before.files.size();
  // Nothing old goes until what the newest snapshot stands on has been read back.
  for (const FileEntry& file :
       drops_files ? FilesNeededBy(before, before.tip) : std::vector<FileEntry>()) {
    if (IsVerified(file)) continue;
    const FileScan scan =
        ScanFile(catalog_.Files(), catalog_.Directory(), before.world, file, ScanDepth::kPayloads);
    outcome.tip_is_damaged = outcome.tip_is_damaged || !scan.damage.empty();
    if (!scan.damage.empty()) throw DamageError(scan.damage);
    verified_.insert(file.key);
  }
  if (FormatManifest(after) != FormatManifest(before)) {
    // The writer may have moved on meanwhile, so the plan is made again under the lock.
    catalog_.Publish([&](Manifest& manifest) {
      const std::vector<FileEntry> tip = FilesNeededBy(manifest, manifest.tip);
      const std::vector<FileEntry> files = manifest.files;
      MarkPeriods(manifest, retention);
      Prune(manifest, retention);
      if (tip.empty() || !std::all_of(tip.begin(), tip.end(),
                                      [&](const FileEntry& file) { return IsVerified(file); })) {
        manifest.files = files;
      }
      SHARDKEEP_CHECK(tip.empty() || FindRoute(manifest, manifest.tip),
                      "pruning keeps the newest snapshot");
    });
    std::erase_if(verified_, [&](FileKey key) { return !before.Lists(key); });
  }
  catalog_.RemoveUnlisted();
}

}  // namespace shardkeep::detail
