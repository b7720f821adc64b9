#include "engine/rescue.h"

#include <algorithm>
#include <filesystem>

#include "base/os/paths.h"
#include "base/whole_file.h"
#include "store/base_writer.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kLastResortFolder = "shardkeep-last-resort-";

}  // namespace

bool IsLastResort(const std::string& rescue) {
  return PathText(AsPath(rescue).parent_path().filename()).starts_with(kLastResortFolder);
}

RescuePlaces::RescuePlaces(FileSystem& files, const OpenOptions& options) : files_(files) {
  const std::string directory =
      ParentDirectory(options.directory).empty() ? FullPath(options.directory) : options.directory;
  std::filesystem::path path = AsPath(directory).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  prefix_ = PathText(path.filename()) + ".rescue-";
  if (!options.rescue_in.empty()) places_.push_back(options.rescue_in);
  const std::string beside = ParentDirectory(directory);
  if (!beside.empty() && beside != options.rescue_in) places_.push_back(beside);
  // A folder for each data directory, since many are named alike.
  std::error_code has_none;
  const std::filesystem::path temporary = std::filesystem::temp_directory_path(has_none);
  const std::uint64_t key = Checksum(AsBytes(FullPath(PathText(path))));
  if (!has_none) places_.push_back(PathIn(PathText(temporary), Concat(kLastResortFolder, key)));
}

std::shared_ptr<LockedDirectory> RescuePlaces::Make() {
  std::vector<std::string> failures;
  while (failures.size() < places_.size()) {
    const std::string& place = places_[next_place_++ % places_.size()];
    try {
      if (files_.Probe(place) == FileSystem::Entry::kAbsent) files_.MakeDirectory(place);
      std::string path;
      for (int n = 1; path.empty() || files_.Probe(path) != FileSystem::Entry::kAbsent; ++n)
        path = PathIn(place, Concat(prefix_, n));
      std::shared_ptr<LockedDirectory> rescue = LockDirectory(files_, path);
      MarkUnfinished(*rescue, path);
      return rescue;
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  throw Error("no rescue directory can be made: " + Join(failures, "; "));
}

void RescuePlaces::GiveUp(LockedDirectory& rescue) {
  try {
    RemoveUnfinishedStore(files_, rescue);
  } catch (const Error&) {
    return;  // Its marker keeps a server from starting on it.
  }
}

std::vector<std::string> RescuePlaces::Find() const {
  std::vector<std::string> found;
  for (const std::string& place : places_) {
    IfPossible([&] {
      for (const std::string& name : files_.List(place)) {
        if (name.starts_with(prefix_) && ParseInteger<unsigned>(name.substr(prefix_.size())))
          found.push_back(PathIn(place, name));
      }
    });
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace shardkeep::detail
