// admin insert and admin transfer.
#include <filesystem>

#include "admin/object_commands.h"
#include "engine/directory_of.h"
#include "exchange/moving.h"
#include "history/restored_object.h"
#include "host/host_core.h"
#include "store/parcel.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostLinesOfAParcel = 20;

struct ParcelFile {
  std::string bytes;
  Parcel parcel;
};

// Of the first few.
std::string LinesOf(std::string_view label, std::vector<std::string> lines) {
  std::string text;
  for (const std::string& line : FirstFew(std::move(lines), kMostLinesOfAParcel))
    text += Concat(label, line, "\n");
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
  if (copies.empty() && MayHaveForgottenSince(world, parcel.time))
    copies.emplace_back("it may have left for another world, longer ago than exchange.keep");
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

std::string Insert(const AdminCall& call, const ParcelFile& file) {
  const bool is_dry = call.IsDryRun();
  World& world = call.RequireWorld();
  const std::vector<std::string> copies = CopiesIn(world, file.parcel);
  if (!copies.empty() && !call.Has("duplicate")) {
    throw Error(Concat("that would duplicate things:\n", LinesOf("  ", copies),
                       "  Nothing was changed. If that is meant, add --duplicate."));
  }
  std::string report = LinesOf("WARNING: ", copies);
  if (file.parcel.world != WorldIdOf(world))
    report += "Note: it is from another world, where its originals may still exist.\n";
  UnpackReport made;
  const Ref<WorldObject> root = world.Unpack(AsBytes(file.bytes), &made, call.options.services);
  NoteInserted(world, file.parcel, made);
  if (call.Has("to")) {
    PutInto(world, root, call.Get("to"));
  } else {
    PutBack(root, made.holder, made.map);
  }
  std::size_t dormant = 0;
  for (const auto& [old_id, entity] : made.objects) {
    if (entity && entity->IsDormant()) ++dormant;
    if (entity && call.options.after_admin_edit) call.options.after_admin_edit(*entity);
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

AdminOutput AdminInsert(const AdminCall& call) {
  call.RequireWorld();
  call.RunOffTheGameThread([call] {
    const auto file = std::make_shared<ParcelFile>();
    file->bytes = ReadParcelFile(call.Get("file"));
    file->parcel = ParseParcel(AsBytes(file->bytes), call.Get("file"));
    return [call, file] {
      call.Run([&] {
        const std::string report = call.RunOrTry([&] { return Insert(call, *file); });
        call.IsDryRun() ? call.respond({0, report}) : call.RespondWhenSaved(report);
      });
    };
  });
  return kRespondsItself;
}

// The server may have another working directory.
AdminReply SendWholePath(AdminRequest request, const AdminClient& client) {
  request.arguments["file"] = std::filesystem::absolute(request.Get("file"));
  return client.send(request);
}

AdminOutput AdminTransfer(const AdminCall& call) {
  static constexpr std::chrono::seconds kPatience{10};
  const Ref<Entity> entity = FindObject(call.world, call.Get("serial"));
  const std::string title = TitleOf(*entity);
  const std::string to = call.Get("to");
  if (!entity.As<WorldObject>()) throw Error(title + " is neither an item nor a mobile");
  TransferId id{};
  std::string would = call.RunOrTry([&] {
    id = call.host.RequireExchange().Send(entity.As<WorldObject>(), to);
    return Concat("would send ", title, " to ", to, ", with all that it holds\n");
  });
  if (call.IsDryRun()) return would;
  call.world.AfterCommit([=] {
    call.SaveThen({}, "it leaves once the world can be saved: ", [=](const SnapshotResult&) {
      call.host.RequireExchange().WhenSettled(id, kPatience, [=](const TransferRecord& record) {
        call.respond(OutcomeOf(record, title, to));
      });
    });
  });
  return kRespondsItself;
}

}  // namespace

void AddParcelCommands(AdminCommands& commands) {
  commands.push_back(
      {{"insert",
        "Bring in a parcel that savedump extract has written",
        "sword.skp --to 0x4:1 --apply",
        {{"file", "The parcel. The server's user must be able to read it"},
         {"--to=ID", "A container, or a mobile for its backpack; the default is where it was"},
         {"--duplicate", "Do it even if the things exist, or have been brought back before"},
         ApplyParameter()}},
       AdminInsert,
       0,
       SendWholePath});
  commands.push_back({{"transfer",
                       "Move an object, with all that it holds, to another world of the exchange",
                       "0x4:1 --to europe",
                       {IdParameter(),
                        {.spelling = "--to=NAME", .help = "The other world", .is_required = true},
                        DryRunParameter()}},
                      AdminTransfer,
                      AdminCommand::kNeedsServer});
}

}  // namespace shardkeep::detail
