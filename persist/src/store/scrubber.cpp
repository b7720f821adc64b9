#include "store/scrubber.h"

#include <algorithm>

#include "base/concat.h"
#include "store/locked_directory.h"
#include "store/retention_plan.h"

namespace shardkeep::detail {
namespace {

constexpr std::chrono::minutes kRollCallEvery{1};
constexpr std::chrono::hours kReadEvery{24};
constexpr std::uint64_t kScrubBytesPerMillisecond = 2'000;

bool StandsOn(const Manifest& manifest, SnapshotNumber number, const FileEntry& file) {
  return std::ranges::any_of(FilesNeededBy(manifest, number),
                             [&](const FileEntry& needed) { return needed.key == file.key; });
}

std::string WhatStandsOn(const Manifest& manifest, const FileEntry& file) {
  if (file.kind == FileKind::kLedger) return "; only the ledger needs it";
  std::vector<RestorePoint> points = manifest.points;
  std::erase_if(points,
                [&](const RestorePoint& point) { return !StandsOn(manifest, point.number, file); });
  return points.empty() ? "; no restore point needs it"
                        : "; these restore points need it: " + DescribePoints(points);
}

}  // namespace

// What was there at the start is read soon, except for what the start has just loaded. A file that
// this process wrote can wait for a day, and most are gone by then.
void Scrubber::TakeStock(const Manifest& manifest, Instant now) {
  const bool is_first_time = roll_call_due_ == Instant();
  FileSet in_use;
  in_use.AddNeededBy(manifest, manifest.tip);
  std::erase_if(files_, [&](const auto& known) { return !manifest.Lists(known.first); });
  for (const FileEntry& file : manifest.files) {
    const bool is_old = is_first_time && !in_use.Contains(file);
    if (!file.open) files_.try_emplace(file.key, FileState{is_old ? now : now + kReadEvery, ""});
  }
}

void Scrubber::Check(const Manifest& manifest, const FileEntry& file, ScanDepth depth,
                     Instant now) {
  FileState& state = files_.at(file.key);
  std::string damage;
  try {
    damage = ScanFile(catalog_.Files(), catalog_.Directory(), manifest.world, file, depth).damage;
  } catch (const DirectoryLostError&) {
    throw;
  } catch (const Error& error) {
    damage = error.what();
  }
  if (depth == ScanDepth::kDisk) state.read_due = now + kReadEvery;
  if (!damage.empty()) state.read_due = now + kRollCallEvery;  // Somebody may put it back.
  if (!damage.empty() && state.damage.empty()) catalog_.Tell(damage + WhatStandsOn(manifest, file));
  state.damage = damage;
}

Scrubber::Outcome Scrubber::Step(Instant now) {
  const Manifest manifest = catalog_.Copy();
  TakeStock(manifest, now);
  const bool is_roll_call = now >= roll_call_due_;
  if (is_roll_call) roll_call_due_ = now + kRollCallEvery;

  const FileEntry* most_due = nullptr;
  for (const FileEntry& file : manifest.files) {
    if (file.open) continue;
    const FileState& state = files_.at(file.key);
    if (is_roll_call && state.damage.empty()) Check(manifest, file, ScanDepth::kFileHeader, now);
    if (state.read_due <= (most_due != nullptr ? files_.at(most_due->key).read_due : now))
      most_due = &file;
  }
  Outcome outcome;
  outcome.next_step = roll_call_due_;
  if (most_due != nullptr) {
    Check(manifest, *most_due, ScanDepth::kDisk, now);
    outcome.bytes_read = most_due->size;
    outcome.next_step =
        now + std::chrono::milliseconds(10 + most_due->size / kScrubBytesPerMillisecond);
  }
  for (const FileEntry& file : manifest.files) {
    if (file.open || files_.at(file.key).damage.empty()) continue;
    outcome.damage.push_back(files_.at(file.key).damage + WhatStandsOn(manifest, file));
    if (StandsOn(manifest, manifest.tip, file)) outcome.tip_is_damaged = true;
  }
  return outcome;
}

}  // namespace shardkeep::detail
