#include "host/start_guard.h"

#include "base/os/paths.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "replica/lineage.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

// Nothing unless there is a world whose manifest can be read. The load says what is wrong.
std::optional<Manifest> ManifestIn(const std::string& directory) {
  try {
    return StoreReader(FileSystem::Real(), directory).Contents();
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool HasOriginalAt(const std::string& original, const std::string& directory,
                   const WorldId& world) {
  std::error_code is_missing;
  if (std::filesystem::equivalent(original, directory, is_missing) || is_missing) return false;
  return ManifestIn(original).value_or(Manifest()).world == world;
}

bool IsUnservedBackup(const Manifest& manifest) {
  return std::ranges::all_of(manifest.files,
                             [](const FileEntry& file) { return IsKeyOfBackup(file.key); });
}

}  // namespace

StartGuard::StartGuard(const Config& config, const HostOptions& options, Purpose purpose)
    : options_(options),
      directory_(config.data),
      purpose_(purpose),
      ties_(Ties::Of(config)),
      takes_over_(options.accepted.take_over ||
                  (!options.takeover_file.empty() &&
                   FileSystem::Real().Probe(options.takeover_file) != FileSystem::Entry::kAbsent)) {
  bool is_standby = false;
  if (const std::optional<Manifest> manifest = ManifestIn(directory_)) {
    last_ = LastStart::Read(directory_);
    is_standby = manifest->pulled_from != WriterId{};
    is_copy_ = is_standby || (last_ ? last_->is_copy || HasOriginalAt(last_->directory, directory_,
                                                                      manifest->world)
                                    : IsUnservedBackup(*manifest));
    if (!last_ && !is_copy_ && HasHadReplica(FileSystem::Real(), directory_))
      last_.emplace().ties.replica = "a replica";  // Release 1.1 kept no such record.
  }
  record_ = last_.value_or(LastStart());
  record_.directory = FullPath(directory_);
  record_.is_copy = is_copy_;
  if (is_copy_ && record_.original == Ties()) record_.original = record_.ties;
  if (purpose == Purpose::kOffline) return;

  RefuseReplaced();
  for (const auto tie : {&Ties::replica, &Ties::exchange, &Ties::backups}) {
    if ((ties_.*tie).empty() || ties_.*tie != record_.original.*tie) continue;
    is_copy_ = true;  // Even if it has had ties of its own since.
    if (tie == &Ties::exchange) RefuseTakingPlace("its name in the exchange, and its travellers");
  }
  if (is_standby && !options.takeover_file.empty()) RefuseTakingPlace("the primary's place");
  if (is_standby && !ties_.exchange.empty()) RefuseTakingPlace("its name in the exchange");
  const auto shares = [&](std::string Ties::* tie) {
    const std::string& original = record_.original.*tie;
    return !(ties_.*tie).empty() && (original.empty() || original == ties_.*tie);
  };
  if (shares(&Ties::replica))
    RefuseTakingPlace("its replica, and stop the server that writes that");
  if (shares(&Ties::backups)) RefuseTakingPlace("its backups in " + ties_.backups);
  RefuseDroppedTies();
  RefuseRepeatedFrom();

  restores_copy_ = is_copy_ && !is_standby && takes_over_;
  may_be_behind_ = restores_copy_ || !options.from.empty() || record_.may_be_behind_its_log;
  record_.from = options.from;
  record_.may_be_behind_its_log = may_be_behind_ && purpose == Purpose::kMaintenance;
  if (takes_over_) {
    record_.is_copy = false;
    record_.original = {};
  }
  if (purpose == Purpose::kMaintenance && !takes_over_) return;  // It may go without its ties.
  record_.config = options.config.empty() ? "" : FullPath(options.config);
  record_.ties = ties_;
  record_.is_replaced = false;
  if (!ties_.replica.empty() || !ties_.exchange.empty()) record_.is_copy = false;
}

void StartGuard::RefuseReplaced() const {
  if (!last_ || !last_->is_replaced) return;
  const bool has_left_it =
      ties_.replica.empty() ? options_.accepted.drop_replica : ties_.replica != last_->ties.replica;
  if (has_left_it && (takes_over_ || ties_.exchange.empty())) return;
  throw UsageError(Concat(
      "another server has taken the place of ", directory_, " in ", last_->ties.replica,
      ", and what players did here would be lost\n  To go on from the replica, pull it into an "
      "empty directory. To serve this history instead, give it a new replica.prefix, or leave out "
      "[replica] and add --drop-replica. With an [exchange], also add --take-over."));
}

void StartGuard::RefuseTakingPlace(const std::string& what) const {
  if (!is_copy_ || takes_over_) return;
  throw UsageError(Concat(
      directory_, " is a standby or another copy of a world, and this start would take over ", what,
      "\n  Nothing was changed. If that world is no longer served, ",
      options_.takeover_file.empty()
          ? "add --take-over"
          : Concat("make the file ", options_.takeover_file, " and start again"),
      ". To try the copy out, serve it with no [replica], [exchange] or backup_to."));
}

void StartGuard::RefuseDroppedTies() const {
  if (!last_ || (!takes_over_ && (is_copy_ || purpose_ == Purpose::kMaintenance))) return;
  std::vector<std::string> dropped;
  std::string flags;
  const auto check = [&](std::string Ties::* tie, bool is_accepted, std::string_view label,
                         std::string_view flag) {
    if ((last_->ties.*tie).empty() || !(ties_.*tie).empty() || is_accepted) return;
    dropped.push_back(Concat(label, last_->ties.*tie));
    flags += Concat(" ", flag);
  };
  const Accepted& accepted = options_.accepted;
  check(&Ties::replica, accepted.drop_replica, "replication to ", "--drop-replica");
  check(&Ties::exchange, accepted.drop_exchange, "the exchange, as ", "--drop-exchange");
  check(&Ties::backups, accepted.drop_backups, "backups to ", "--drop-backups");
  if (!dropped.empty()) RefuseDropped(dropped, flags);
}

void StartGuard::RefuseDropped(const std::vector<std::string>& ties,
                               const std::string& flags) const {
  const bool knows_config = last_ && !last_->config.empty();
  throw UsageError(Concat(directory_, " has had what this start lacks: ", Join(ties, "; "),
                          "\n  Nothing was changed. Start it with its own config",
                          knows_config ? ", which was --config " + ShellWord(last_->config) : "",
                          ". To go on without, add", flags, "."));
}

void StartGuard::RefuseRepeatedFrom() const {
  if (!last_ || options_.from.empty() || last_->from != options_.from) return;
  const SnapshotNumber tip = ManifestIn(directory_).value_or(Manifest()).tip;
  if (options_.accepted.go_back_again == ToNumber(tip)) return;
  throw UsageError(Concat("the last start has gone back to ", ShellWord(options_.from),
                          " already, and this one would undo the play since, up to snapshot ", tip,
                          "\n  Nothing was changed. Leave out --from; or to go back once more, add "
                          "--go-back-again ",
                          tip, "."));
}

void StartGuard::CheckExchange(const std::string& name) {
  if (name.empty()) return;
  if (name == ties_.exchange && purpose_ != Purpose::kOffline)
    RefuseTakingPlace("its name in the exchange, and its travellers");
  if (is_copy_ && !takes_over_ && record_.original.exchange.empty())
    record_.original.exchange = name;
  // With no record of the last start, only the world can say that it has been in an exchange.
  const bool is_on_record = last_ && !last_->directory.empty() && !last_->is_copy;
  if (is_on_record || record_.is_copy || !record_.ties.exchange.empty()) return;
  if (purpose_ != Purpose::kPlay) {
    record_.ties.exchange = name;
  } else if (!options_.accepted.drop_exchange) {
    RefuseDropped({"the exchange, as " + name}, " --drop-exchange");
  }
}

}  // namespace shardkeep::detail
