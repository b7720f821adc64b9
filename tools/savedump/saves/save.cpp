#include "saves/save.h"

#include <numeric>

#include "base/os/paths.h"
#include "base/whole_file.h"
#include "context.h"
#include "history/character_names.h"
#include "record/value_file.h"
#include "runuo/layout_file.h"
#include "saves/memory_snapshot.h"
#include "saves/runuo_backups.h"
#include "saves/timelines.h"

namespace shardkeep::savedump {

using detail::Concat;

namespace {

detail::SnapshotView SnapshotOf(const detail::Parcel& parcel, const std::string& path) {
  std::vector<detail::Record> records;
  records.reserve(parcel.objects.size());
  for (const auto& [id, record] : parcel.objects) records.push_back({id, detail::AsBytes(record)});
  std::ranges::sort(records, {}, [](const detail::Record& record) { return record.id.serial; });
  return MakeMemorySnapshot(
      path, parcel.time,
      [&](detail::LayoutTable& layouts, detail::FrameWriter& frame, detail::SnapshotInfo& info) {
        layouts.Adopt(parcel.layouts);
        info.world_time = parcel.world_time;
        for (const detail::Record& record : records) {
          frame.Add(record);
          frame.FlushIfFull();
          ++info.alive.at(static_cast<std::size_t>(KindOf(record.id.serial)));
        }
      });
}

}  // namespace

SaveKind KindOfSave(const std::string& path) {
  FileSystem& files = FileSystem::Real();
  const FileSystem::Entry entry = files.Probe(path);
  if (entry == FileSystem::Entry::kAbsent) throw Error(path + ": no such file or directory");
  if (entry == FileSystem::Entry::kDirectory) {
    const std::vector<std::string> names = files.List(path);
    const bool is_ours = std::any_of(names.begin(), names.end(), [](const std::string& name) {
      return name == detail::kManifestName || detail::ParseFileName(name).has_value();
    });
    return is_ours || runuo::SavesFolder::LocateAll(files, path).empty() ? SaveKind::kDirectory
                                                                         : SaveKind::kRunuo;
  }
  std::array<std::byte, 8> magic{};
  files.Open(path, FileSystem::Mode::kRead)->Read(0, magic);
  if (detail::LooksLikeValueFile(magic)) return SaveKind::kValue;
  if (detail::LooksLikeParcel(magic)) return SaveKind::kParcel;
  if (detail::LooksLikeStoreFile(magic)) return SaveKind::kBaseFile;
  throw Error(
      path +
      " is not a base file, a parcel or a ToBytes file, or its first bytes are damaged\n  For a "
      "world or a RunUO save, give its directory.");
}

std::string_view ToText(SaveKind kind) {
  constexpr std::array kNames = {"data directory", "base file", "ToBytes value", "parcel",
                                 "RunUO save"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string AdminCommandFor(const std::string& path) {
  return "shardkeep admin --data " + detail::ShellWord(detail::FullPath(path));
}

detail::StoreReader OpenStore(const std::string& path, const Context& context) {
  detail::StoreReader store(FileSystem::Real(), path);
  store.SetInterruption([&context] { context.CheckTime(); });
  return store;
}

Save::Save(const Options& options, Context& its_context, RunuoDepth depth,
           std::vector<std::string>* faults)
    : context(its_context),
      path(options.path),
      kind(KindOfSave(path)),
      reader(detail::OpenSnapshot::Read(Open(options, depth, faults), options.show_secrets,
                                        kind == SaveKind::kValue || kind == SaveKind::kParcel
                                            ? detail::ObjectSource::Links::kAreTakenAsAlive
                                            : detail::ObjectSource::Links::kAreChecked)) {}

detail::SnapshotView Save::KeptOrOpened(const std::function<OpenedSave()>& open) {
  OpenedSave kept = Cache() != nullptr ? Cache()->Opened(cache_key, open) : open();
  runuo = std::move(kept.runuo);
  return std::move(kept.view);
}

detail::SnapshotView Save::OpenSnapshotOfStore(const std::string& selector) {
  detail::StoreReader& files = store.emplace(OpenStore(path, context));
  try {
    const SnapshotNumber number = files.Select(selector);
    if (!files.GapNote().empty()) context.Note("note: " + files.GapNote());
    if (context.Cache() != nullptr) context.Cache()->NoteErasures(files.Contents().erasures);
    // A file's key is random, so this also tells apart two stores that have had the same path.
    for (const detail::FileEntry& file : FilesNeededBy(files.Contents(), number))
      cache_key += Concat(number, " in ", static_cast<std::uint64_t>(file.key), "\n");
    detail::SnapshotView kept =
        KeptOrOpened([&] { return OpenedSave{files.Open(number), nullptr}; });
    is_abandoned =
        kept.Info().timeline != files.Contents().timeline && Timelines(files).IsAbandoned(number);
    if (is_abandoned) {
      context.Note(
          Concat("note: snapshot ", number,
                 " is of an abandoned timeline: the world has since gone back to before it"));
    }
    return kept;
  } catch (const DamageError& error) {
    throw DamageError(Concat(error.what(), "\n  To see what is intact: savedump verify ",
                             detail::ShellWord(path)));
  }
}

detail::SnapshotView Save::OpenRunuo(const Options& options, RunuoDepth depth,
                                     std::vector<std::string>* faults) {
  const std::string folder = ChooseRunuoSave(path, options.at, context);
  runuo::ForkLayout layout = runuo::LoadLayoutFile(options.layout);
  cache_key = Concat(static_cast<int>(depth), " ", StampOfRunuoSave(folder), layout.source);
  detail::SnapshotView files = KeptOrOpened([&] {
    const auto save = std::make_shared<const RunuoSave>(folder, std::move(layout), depth);
    return OpenedSave{SnapshotOfRunuoSave(*save), save};
  });
  const std::vector<std::string> causes =
      runuo->undecodable ? runuo->undecodable->Causes() : std::vector<std::string>();
  if (faults != nullptr) {
    faults->insert(faults->end(), runuo->damage.begin(), runuo->damage.end());
    faults->insert(faults->end(), runuo->oddities.begin(), runuo->oddities.end());
    faults->insert(faults->end(), causes.begin(), causes.end());
  } else if (!runuo->damage.empty()) {
    throw DamageError(Concat(runuo->damage.front(), "\n  To list all the damage: savedump verify ",
                             detail::ShellWord(folder)));
  } else if (!causes.empty()) {
    context.Note(Concat("warning: the fields of ", runuo->undecodable->Summary(),
                        " are left out, so only their serials and types are known\n  ",
                        detail::Join(causes, "\n  ")));
  }
  if (faults == nullptr && !runuo->oddities.empty())
    context.Note("warning: " + runuo->oddities.front());
  return files;
}

detail::SnapshotView Save::Open(const Options& options, RunuoDepth depth,
                                std::vector<std::string>* faults) {
  const std::string& selector = options.at;
  FileSystem& files = FileSystem::Real();
  if (kind == SaveKind::kDirectory || kind == SaveKind::kBaseFile)
    return OpenSnapshotOfStore(selector);
  if (kind == SaveKind::kRunuo) return OpenRunuo(options, depth, faults);
  if (!selector.empty())
    throw UsageError(path + " holds one save only, so there is no snapshot to choose");
  if (kind == SaveKind::kParcel) {
    parcel = detail::ParseParcel(detail::AsBytes(detail::ReadParcelFile(path)), path);
    return SnapshotOf(*parcel, path);
  }
  const std::string bytes = detail::ReadWholeFile(files, path, 2 * detail::kMaxRecordBytes);
  const detail::ValueFile value = detail::ParseValueFile(detail::AsBytes(bytes));
  return MakeMemorySnapshot(
      path, {},
      [&](detail::LayoutTable& layouts, detail::FrameWriter& frame, detail::SnapshotInfo& info) {
        layouts.Adopt(value.layouts);
        frame.Add({{kValueSerial, 1}, value.record});
        info.alive.back() = 1;
      });
}

std::uint64_t Save::ObjectCount() const {
  return std::accumulate(view.Info().alive.begin(), view.Info().alive.end(), std::uint64_t{0});
}

std::uint64_t Save::UndecodedCount() const {
  return runuo && runuo->undecodable ? runuo->undecodable->Count() : 0;
}

std::string Save::Title() const { return store ? Concat("snapshot ", view.Info().number) : path; }

const detail::Snapshot& Save::Records() const {
  if (!std::exchange(has_asked_cache_, true) && Cache() != nullptr) {
    try {
      opened.source->records = *Cache()->InMemory(cache_key, view, context);
    } catch (const DamageError&) {  // NOLINT(bugprone-empty-catch): the command meets it too, if it
                                    // is in its way.
    }
  }
  return opened.source->records;
}

std::optional<Identity> Save::Identify(ObjectId id) const {
  const std::optional<detail::Record> record = Records().Find(id);
  return record ? std::optional(Identity::Of(Layouts(), *record)) : std::nullopt;
}

std::shared_ptr<const SpotIndex> Save::Spots() const {
  if (Cache() != nullptr) return Cache()->SpotsOf(cache_key, Records(), context);
  return std::make_shared<const SpotIndex>(Records(), nullptr, context);
}

ObjectId Save::IdOf(const std::string& typed) const {
  if (!detail::IsName(typed)) return detail::RequireObjectId(typed);
  std::optional<detail::StoreReader> files = store;
  const ObjectId id = detail::CharacterSearch::Find(typed, view, files ? &*files : nullptr);
  const std::optional<detail::Record> living = Records().Find(id);
  if (!living)
    context.Note(Concat("note: ", detail::Printable(typed), " was ", id, ", and has been deleted"));
  if (!living || !files) return id;
  const std::optional<ObjectId> earlier =
      detail::CharacterSearch::Forerunner(*living, view, *files);
  if (earlier && !Records().Find(*earlier)) {
    context.Note(Concat("note: ", detail::Printable(typed), " is now ", id,
                        ", which took the place of the deleted ", *earlier));
  }
  return id;
}

ObjectId Save::WholeIdOf(const std::string& typed) const {
  const ObjectId id = IdOf(typed);
  return id.generation != 0 ? id : Require(typed).id;
}

detail::Record Save::Require(const std::string& serial_text) const {
  if (serial_text.empty() && kind != SaveKind::kValue)
    throw UsageError("SERIAL is required; see --help");
  const ObjectId id = serial_text.empty() ? ObjectId{kValueSerial} : IdOf(serial_text);
  const std::optional<detail::Record> record = Records().Find({id.serial});
  if (record && (id.generation == 0 || record->id == id)) return *record;
  throw Error(
      Concat(Title(), " has no object ", detail::Printable(serial_text),
             record ? Concat("; that serial is now generation ", record->id.generation) : "",
             store ? Concat("\n  To look in the restore points: savedump history ",
                            detail::ShellWord(path), " ", detail::ShellWord(serial_text))
                   : ""));
}

}  // namespace shardkeep::savedump
