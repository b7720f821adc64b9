// What going back must not undo: who may log in, and with what rights.
#include "base/usage_error.h"
#include "history/restored_object.h"
#include "players/account.h"
#include "players/server.h"

namespace shardkeep::detail {
namespace {

// They are read by their stored schema, since a newer build may have saved them.
struct LatestAccounts {
  struct Entry {
    std::vector<ObjectId> ids;  // All that it has had.
    std::string password_hash;
    std::string staff_level;
    std::optional<Ban> ban;
  };

  std::vector<Entry> accounts;
  bool is_closed = false;
};

std::string TextIn(const Value& object, std::string_view field) {
  const Value* const found = FieldNamed(object, field);  // TextOf would hide a secret.
  return found != nullptr && found->present ? std::string(found->text) : "";
}

// Null unless it is there, and is filled.
const Value* OptionalIn(const Value& object, std::string_view field) {
  const Value* const found = FieldNamed(object, field);
  return found != nullptr && found->present && !found->items.empty() ? found->items.data()
                                                                     : nullptr;
}

std::optional<Ban> BanIn(const Value& account) {
  const Value* const saved = OptionalIn(account, "ban");
  if (saved == nullptr) return std::nullopt;
  Ban ban{std::nullopt, TextIn(*saved, "reason")};
  if (const Value* const until = OptionalIn(*saved, "until"))
    ban.until = WallTime(std::chrono::milliseconds(static_cast<std::int64_t>(until->bits)));
  return ban;
}

LatestAccounts ReadLatestAccounts(const SnapshotView& view) {
  const Successions successions(view);
  const Codec codec(view.Schema());
  LatestAccounts latest;
  RecordCursor cursor(view, kSectionSerials);
  Value section;
  while (const Record* record = cursor.Next()) {
    const std::string& type = codec.LayoutOf(record->bytes).Name();
    latest.is_closed = latest.is_closed || type == Access::Type<ClosedRegistration>().name;
    if (type != Access::Type<Account>().name) continue;
    codec.Decode(record->bytes, section);
    latest.accounts.push_back({successions.AliasesOf(record->id), TextIn(section, "password_hash"),
                               TextIn(section, "staff_level"), BanIn(section)});
  }
  return latest;
}

// Returns what it has changed. A promotion is lost with the rest of the play, which is safe.
std::vector<std::string> BringUpToDate(Ref<Account> account, const LatestAccounts::Entry& latest) {
  const auto text_of = [](const std::optional<Ban>& ban) {
    return ban ? ban->Text() : "not banned";
  };
  std::vector<std::string> kept;
  if (account->password_hash != latest.password_hash) {
    account.Edit()->password_hash = latest.password_hash;
    kept.emplace_back("has the newer password");
  }
  if (text_of(account->ban) != text_of(latest.ban)) {
    account.Edit()->ban = latest.ban;
    kept.push_back("is " + text_of(latest.ban));
  }
  if (!account->staff_level.empty() && account->staff_level != latest.staff_level) {
    account.Edit()->staff_level = latest.staff_level;
    kept.push_back(latest.staff_level.empty() ? "is no staff" : "is " + latest.staff_level);
  }
  return kept;
}

std::vector<std::string> Apply(World& world, const LatestAccounts& latest) {
  const auto find = [&](ObjectId id) { return world.Find<Account>(LatestIdOf(world, id)); };
  std::vector<std::string> lines;
  for (const LatestAccounts::Entry& entry : latest.accounts) {
    const auto here = std::ranges::find_if(entry.ids, [&](ObjectId id) { return bool{find(id)}; });
    if (here == entry.ids.end()) continue;
    const std::vector<std::string> kept = BringUpToDate(find(*here), entry);
    if (!kept.empty()) lines.push_back(Concat(find(*here)->name, " ", Join(kept, " and ")));
  }
  if (latest.is_closed && !world.FindSection(ClosedRegistration::kPath)) {
    world.SectionAt<ClosedRegistration>(ClosedRegistration::kPath);
    lines.emplace_back("registration is closed");
  }
  return lines;
}

}  // namespace

// Gives the world the passwords, bans, demotions and closed registration of `left`, the
// newest snapshot that it is leaving behind. It logs each.
void Server::KeepAccountChanges(const SnapshotView& left) {
  const LatestAccounts latest = ReadLatestAccounts(left);
  std::vector<std::string> lines;
  const std::optional<ActionFailure> failure =
      host.actions.Run({.name = "keep account changes", .may_change_totals = true},
                       [&] { lines = Apply(shard, latest); });
  if (failure) {
    throw UsageError(
        Concat("the bans and new passwords since that snapshot cannot be kept: ", failure->cause,
               "\n  Nothing was changed. To go back without them, add --undo-account-changes."));
  }
  for (const std::string& line : lines)
    host.log.Warning("as before going back, " + Printable(line));
}

}  // namespace shardkeep::detail
