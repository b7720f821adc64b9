// admin insert and admin transfer.
#include "admin/admin_commands.h"
#include "engine/directory_of.h"
#include "exchange/moving.h"
#include "store/parcel.h"
#include "world/restored_object.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostLinesOfAParcel = 20;

struct ParcelFile {
  std::string bytes;
  Parcel parcel;
};

// Of the first few.
std::string LinesOf(std::string_view label, std::vector<std::string> lines) {
  if (lines.size() > kMostLinesOfAParcel) {
    const std::size_t more = lines.size() - kMostLinesOfAParcel;
    lines.resize(kMostLinesOfAParcel);
    lines.push_back(Concat("and ", more, " more"));
  }
  std::string text;
  for (const std::string& line : lines) text += Concat(label, line, "\n");
  return text;
}

// The ID under which another world's object is noted as inserted.
std::string InsertedPath(const Parcel& parcel) {
  return Concat("inserted/", ToString(parcel.world), "/", parcel.objects.front().id);
}

// Each original that is still about, here or in the world that it went to.
std::vector<std::string> CopiesIn(const World& world, const Parcel& parcel) {
  std::vector<std::string> copies;
  if (parcel.world != WorldIdOf(world)) {
    if (const auto earlier = world.FindSection<RestoredObject>(InsertedPath(parcel)))
      copies.push_back(Concat("it has been inserted before, as ", earlier->replacement.Id()));
    return copies;
  }
  const std::map<ObjectId, std::string> departed = DepartedSince(world, parcel.time);
  for (const Parcel::Object& object : parcel.objects) {
    const ObjectId latest = LatestIdOf(world, object.id);
    if (const Ref<WorldObject> present = world.Find<WorldObject>(latest)) {
      copies.push_back(TitleOf(*present) + " still exists, and would be copied");
    } else if (departed.contains(latest)) {
      copies.push_back(
          Concat(latest, " has left for ", departed.at(latest), ", and would be copied"));
    } else if (latest != object.id) {
      copies.push_back(Concat(object.id, " has been brought back before, as ", latest));
    }
  }
  return copies;
}

void NoteInserted(World& world, const Parcel& parcel, const UnpackReport& made) {
  if (parcel.world != WorldIdOf(world)) {
    world.SectionAt<RestoredObject>(InsertedPath(parcel)).Edit()->replacement =
        made.objects.front().second;
    return;
  }
  for (const auto& [old_id, entity] : made.objects) {
    if (!world.Find(LatestIdOf(world, old_id))) NoteRestored(world, old_id, entity, {});
  }
}

std::string Insert(HostCore& host, const AdminRequest& request, const ParcelFile& file,
                   bool is_dry) {
  World& world = host.RequireWorld("admin insert");
  const std::vector<std::string> copies = CopiesIn(world, file.parcel);
  if (!copies.empty() && !request.Has("duplicate")) {
    throw Error(Concat("that would duplicate things:\n", LinesOf("  ", copies),
                       "  Nothing was changed. If that is meant, add --duplicate."));
  }
  std::string report = LinesOf("WARNING: ", copies);
  if (file.parcel.world != WorldIdOf(world))
    report += "Note: it is from another world, where its originals may still exist.\n";
  UnpackReport made;
  const Ref<WorldObject> root = world.Unpack(AsBytes(file.bytes), &made, host.options.services);
  NoteInserted(world, file.parcel, made);
  if (request.Has("to")) {
    PutInto(world, root, request.Get("to"));
  } else {
    PutBack(root, made.holder, made.map);
  }
  std::size_t dormant = 0;
  for (const auto& [old_id, entity] : made.objects) {
    if (entity && entity->IsDormant()) ++dormant;
    if (entity && host.options.after_admin_edit) host.options.after_admin_edit(*entity);
  }
  if (!root) throw Error("one of the game's hooks has deleted it");
  report += LinesOf("now null: ", made.cut_links);
  if (dormant > 0) report += Concat("Note: this build lacks the types of ", dormant, " objects.\n");
  const std::string what =
      is_dry ? Printable(Concat(root->TypeName(), " \"", root->Name().value_or(""), "\""))
             : TitleOf(*root);
  return Concat(report, is_dry ? "would insert " : "inserted ", what, " and ",
                made.objects.size() - 1, " more objects, ", WhereaboutsOf(world, root), "\n",
                is_dry ? "Dry run: nothing was changed; to do it, add --apply.\n" : "");
}

AdminReply OutcomeOf(const TransferRecord& record, const std::string& title,
                     const std::string& to) {
  if (record.stage == TransferStage::kLeft) return {0, Concat(title, " has reached ", to, "\n")};
  if (record.stage == TransferStage::kLeaving) {
    return {0, Concat(title, " has left, and ", to, " has not answered yet; see: admin status\n")};
  }
  const std::string whereabouts =
      record.trouble.empty() ? Concat("It is back, as ", IdOfNumber(record.objects.at(0)), ".")
                             : "It cannot be unpacked here yet: " + record.trouble;
  return {1, "", Concat(to, " has refused ", title, ": ", record.reason, "\n  ", whereabouts)};
}

}  // namespace

void AdminInsert(HostCore& host, const AdminRequest& request, const Respond& respond) {
  host.RequireWorld("admin insert");
  RunOffTheGameThread(host, respond, [&host, request, respond] {
    const auto file = std::make_shared<ParcelFile>();
    file->bytes = ReadParcelFile(request.Get("file"));
    file->parcel = ParseParcel(AsBytes(file->bytes), request.Get("file"));
    return [&host, request, respond, file] {
      RunAdminCommand(host, request, respond, [&] {
        const std::string report = RunOrTry(host, !request.Has("apply"), [&](bool is_dry) {
          return Insert(host, request, *file, is_dry);
        });
        if (!request.Has("apply")) return respond({0, report});
        RespondWhenSaved(host, respond, report);
      });
    };
  });
}

void AdminTransfer(HostCore& host, const AdminRequest& request, const Respond& respond) {
  constexpr std::chrono::seconds kPatience{10};
  const Ref<Entity> entity = FindObject(host.world, request.Get("serial"));
  const std::string title = TitleOf(*entity);
  const std::string to = request.Get("to");
  if (!entity.As<WorldObject>()) throw Error(title + " is neither an item nor a mobile");
  const auto send = [&] { return host.RequireExchange().Send(entity.As<WorldObject>(), to); };
  if (request.Has("dry-run")) {
    return respond({0, RunOrTry(host, true, [&](bool) {
                      send();
                      return Concat("would send ", title, " to ", to, ", with all that it holds\n");
                    })});
  }
  const TransferId id = send();
  const auto answer = [respond, title, to](const TransferRecord& record) {
    respond(OutcomeOf(record, title, to));
  };
  host.world.AfterCommit([&host, respond, id, answer, kPatience] {
    host.Save({}, [&host, respond, id, answer, kPatience](const SnapshotResult& result) {
      if (!result.Saved())
        return respond({1, "", "it leaves once the world can be saved: " + result.error});
      host.RequireExchange().WhenSettled(id, kPatience, answer);
    });
  });
}

}  // namespace shardkeep::detail
