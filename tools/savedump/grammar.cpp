#include "grammar.h"

#include <map>
#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "command/command_line.h"
#include "commands/world_map.h"
#include "history/character_names.h"
#include "runuo/layout_file.h"

namespace shardkeep::savedump {
namespace {

using detail::CliCommand;
using detail::CliOption;

class Grammar {
 public:
  enum class Of : bool { kCommandLine, kRequests };

  // What is parsed is added to `options`.
  Grammar(Of of, Options options)
      : is_of_requests_(of == Of::kRequests), options_(std::move(options)) {
    app_.RequireCommand();
    app_.SetFooter(
        R"(PATH is a data directory (even a running server's), a backup, a base file, a parcel, a ToBytes
file, or a RunUO Saves folder. It is never changed.

Examples:
  savedump find data --type Gold --sum amount --group-by owner --limit 10
  savedump show data 0x40000001 --at "10m ago"
  savedump serve data
  savedump COMMAND --help
Exit status: 0 for success, 1 for damage, differences or a refusal, 2 for wrong usage.)");
    AddOverviews();
    AddQueries();
    AddFind();
    AddLedger();
    AddMap();
    if (!is_of_requests_) {
      AddOutputs();
      AddServe();
    }
  }

  int Run(int argc, char** argv, Context& context) {
    if (const std::optional<int> status = app_.Parse(argc, argv)) return *status;
    return command_(options_, context);
  }

  // The command line that a request stands for.
  std::vector<std::string> WordsOf(const std::string& name, const Parameters& parameters) const {
    const auto command = commands_.find(name);
    if (command == commands_.end()) {
      std::vector<std::string> names;
      names.reserve(commands_.size());
      for (const auto& [known, its_options] : commands_) names.push_back(known);
      throw Error(detail::Concat("the API has no command \"", detail::Printable(name),
                                 "\"; it has ", detail::Join(names, ", ")));
    }
    const std::vector<std::string> options = command->second.LongOptions();
    std::vector<std::string> words = {"savedump", name};
    for (const auto& [option, value] : parameters) {
      if (std::ranges::count(options, option) == 0) {
        throw UsageError(detail::Concat(name, " has no option \"", detail::Printable(option),
                                        "\" in the API; it has ", detail::Join(options, ", ")));
      }
      if (command->second.Find("--" + option).IsFlag()) {
        words.push_back(detail::Concat("--", option, "=", value.empty() ? "true" : value));
      } else {
        words.insert(words.end(), {"--" + option, value});
      }
    }
    return words;
  }

  std::set<std::string> slow_commands;

 private:
  enum Takes : std::uint16_t {
    kAt = 1,
    kJson = 2,
    kSecrets = 4,
    kSerial = 8,
    kLimit = 16,
    kOutput = 32,
    kOffset = 64,
    kAsText = 128,
    kSlow = 256,  // It may take a pass over the world, or over its history.
    kPage = kLimit | kOffset
  };

  CliCommand Add(const std::string& name, int (*run)(const Options&, Context&), unsigned takes,
                 const std::string& description, const std::string& example) {
    CliCommand command = app_.AddCommand(name, description, [this, run] { command_ = run; });
    command.SetFooter("Example:\n  savedump " + name + " " + example);
    commands_.emplace(name, command);
    if ((takes & kSlow) != 0) slow_commands.insert(name);
    if (!is_of_requests_) command.Add("PATH", options_.path, "The save").Required();
    if (!is_of_requests_)
      command.Add("--layout", options_.layout, runuo::kLayoutHelp).ValueName("FILE");
    if ((takes & kSerial) != 0) {
      CliOption serial =
          command.Add(is_of_requests_ ? "--serial" : "SERIAL", options_.serial,
                      "SERIAL[:GENERATION], in hex with 0x or in decimal; or a character's name");
      if (name != "show" && name != "remedy") serial.Required();
    }
    if ((takes & kAt) != 0)
      command
          .Add("--at", options_.at,
               R"(A number, a name, or a time such as "2026-03-01 14:05" or "10m ago")")
          .ValueName("SNAPSHOT");
    if ((takes & kJson) != 0 && !is_of_requests_)
      command.AddFlag("--json", options_.json, "Print JSON");
    if ((takes & kAsText) != 0)
      command.AddFlag("--as-text", options_.as_text,
                      "Give values as a person sees them, even in JSON or a pipe");
    if ((takes & kSecrets) != 0 && !is_of_requests_)
      command.AddFlag("--show-secrets", options_.show_secrets,
                      "Also use fields that are marked secret");
    if ((takes & kLimit) != 0)
      AddCount(command, "--limit", options_.limit, "List at most this many");
    if ((takes & kOffset) != 0)
      command.Add("--offset", options_.offset, "Pass over this many first").ValueName("N");
    if ((takes & kOutput) != 0)
      command.Add("-o,--output", options_.output, "A new file; the default is standard output")
          .ValueName("FILE");
    return command;
  }

  static void AddCount(CliCommand command, const std::string& name,
                       std::optional<std::uint64_t>& target, const std::string& help) {
    command
        .AddCallback<std::uint64_t>(
            name, [&target](std::uint64_t count) { target = count; }, help)
        .ValueName("N");
  }

  void AddOverviews() {
    Add("info", Info, kAt | kJson, "What this is", "data");
    Add("snapshots", Snapshots, kJson | kPage, "Its restore points, the named ones first", "data")
        .AddFlag("--all", options_.all,
                 "List each snapshot, with commits and those that have not been pruned yet");
    Add("stats", Stats, kSlow | kAt | kJson | kPage, "Count and bytes by type, and what has grown",
        "data --since \"1h ago\"")
        .Add("--since", options_.since, "An earlier snapshot, or another save")
        .ValueName("SNAPSHOT");
    Add("schema", Schema, kAt | kJson, "The layouts, with their versions", "data --type Gold")
        .Add("--type", options_.type, "Only this type and its bases");
    Add("verify", Verify, kSlow | kAt | kJson,
        "Check every checksum, every record, and the links between parents and children", "data");
  }

  void AddQueries() {
    Add("show", Show, kSerial | kAt | kJson | kAsText | kSecrets, "Every field of one object",
        "data 0x40000001 --hex")
        .AddFlag("--hex", options_.hex, "Also annotate its bytes");
    AddCount(Add("tree", Tree, kSerial | kAt | kJson | kPage, "What an object holds, at any depth",
                 "data 0x1"),
             "--depth", options_.depth, "Go no deeper than this");
    Add("locate", Locate, kSerial | kAt | kJson,
        "Where an object is: itself, then each thing that holds it", "data 0x40000001");
    Add("refs", Refs, kSerial | kAt | kJson | kSecrets | kPage, "Who points at an object",
        "data 0x40000001");
    Add("history", History, kSlow | kSerial | kAt | kJson | kPage,
        "What happened to an object, who did it, and where a stack came from", "data 0x40000001:3")
        .AddFlag("--all", options_.all, "Also list changes that the ledger did not record");
    CliCommand diff = Add("diff", Diff, kSlow | kAt | kJson | kAsText | kSecrets | kPage,
                          "Added, removed and changed objects, field by field",
                          "backup data\n  savedump diff data@before-patch data\n  savedump diff "
                          "data 410 437 --owner 0x4");
    if (!is_of_requests_) {
      diff.Add("OTHER", options_.others,
               "A later save, as PATH[@SNAPSHOT]; or one or two snapshots of PATH")
          .TakesValues(1, 2);
    }
    diff.Add("--since", options_.since, "Instead of OTHER, an earlier snapshot of PATH")
        .ValueName("SNAPSHOT");
    AddObjectFilters(diff);
  }

  void AddMapOption(CliCommand command, const std::string& help) {
    command
        .AddCallback<std::string>(
            "--map", [this](const std::string& map) { options_.map = ParseMap(map); }, help)
        .ValueName("MAP");
  }

  void AddTypeAndOwner(CliCommand command) {
    command.Add("--type", options_.type, "This type or a subclass");
    command.Add("--owner", options_.owner, "This ID or character is its top-level owner")
        .ValueName("OWNER");
  }

  void AddObjectFilters(CliCommand command) {
    AddTypeAndOwner(command);
    command.Add("--area", options_.area, "It, or its top-level owner, lies within these corners")
        .ValueName("X1,Y1,X2,Y2");
    AddMapOption(command, "It, or its top-level owner, is on this map");
  }

  void AddFieldFilters(CliCommand command) {
    command.Add("--name", options_.name, "Its name contains this, in any case");
    command
        .Add("--where", options_.where,
             "FIELD, then = != < <= > >= or ~ (contains), then a value; may be repeated")
        .OneValuePerUse();
  }

  void AddLedger() {
    CliCommand log = Add("log", Log, kSlow | kAt | kJson | kAsText | kOffset,
                         "Who did what: the ledger's entries, oldest first",
                         "data --actor 0x4 --since \"1h ago\"");
    AddCount(log, "--limit", options_.limit, "List only the latest so many");
    log.AddFlag("--all", options_.all, "List every object of a large entry");
    AddCount(log, "--objects", options_.objects, "List at most this many of an entry's objects");
    log.Add("--objects-offset", options_.objects_offset, "Pass over this many of them first")
        .ValueName("N");
    const CliCommand dealings =
        Add("dealings", Dealings, kSlow | kSerial | kAt | kJson | kPage,
            "What a character or a container has lost and gained, and to whom",
            "data ann --since \"1h ago\"");
    const CliCommand remedy =
        Add("remedy", Remedy, kSlow | kSerial | kAt | kJson,
            "The admin command that gives an object back, or takes back just what log lists",
            "data 0x40000001:3            # To each earlier owner.\n"
            "  savedump remedy data 0x40000001:3 --id 12    # As it was after that entry.\n"
            "  savedump remedy data --actor ann --since \"1h ago\"");
    CliCommand economy =
        Add("economy", Economy, kSlow | kAt | kJson | kAsText | kLimit,
            "Each conserved total over time, with its sources and sinks", "data --every 1h");
    economy
        .Add("--every", options_.every, "The length of a row's period; the default fits a screen")
        .ValueName("DURATION");
    for (CliCommand command : {log, economy, remedy}) {
      command.Add("--owner", options_.owner, "What changed this ID or character, or what it held")
          .ValueName("OWNER");
      for (const detail::LedgerOption& option : detail::kLedgerOptions) AddFilter(command, option);
    }
    for (const detail::LedgerOption& option : detail::kLedgerOptions) {
      if (option.value_name == std::string_view("WHEN")) AddFilter(dealings, option);
    }
  }

  void AddFilter(CliCommand command, const detail::LedgerOption& option) {
    const auto take = [this, filter = option.filter](const std::string& value) {
      const bool is_map = filter == &detail::LedgerFilters::map;
      options_.ledger.*filter = is_map ? detail::Concat(ParseMap(value)) : value;
    };
    command.AddCallback<std::string>(std::string("--") + option.name, take, option.help)
        .ValueName(option.value_name);
  }

  void AddFind() {
    CliCommand find = Add("find", Find, kSlow | kAt | kJson | kAsText | kSecrets | kPage,
                          "List, count or sum the objects that match",
                          "data --name sword --where 'hue!=0'\n  savedump find data --type "
                          "Gold --sum amount --group-by owner --limit 10\n"
                          "A FIELD is a name as show gives it, a path such as location.x, or "
                          "serial, type, kind, owner or bytes.");
    AddObjectFilters(find);
    AddFieldFilters(find);
    find.Add("--fields", options_.fields, "The columns to list")
        .SplitAtCommas()
        .OneValuePerUse()
        .ValueName("FIELD,...");
    find.AddFlag("--count", options_.count, "Count instead of listing");
    find.Add("--sum", options_.sum, "Sum this instead of listing").ValueName("FIELD");
    find.Add("--group-by", options_.group_by,
             "Count or sum for each value of this, the largest first")
        .ValueName("FIELD");
    find.Add("--sort", options_.sort, "List in order of this, and not of serial")
        .ValueName("FIELD")
        .Excludes("--count")
        .Excludes("--sum")
        .Excludes("--group-by");
    find.AddFlag("--desc", options_.descending, "The largest first").Needs("--sort");
  }

  void AddMap() {
    CliCommand map =
        Add("map", Map, kAt | kJson,
            "What lies on the ground of each map; or with a filter, where all that matches is",
            "data --map 0 --area 990,990,1010,1010\n  savedump map data --type Gold");
    AddMapOption(map, "The default is the map with the most on it");
    map.Add("--area", options_.area, "The default fits what is there").ValueName("X1,Y1,X2,Y2");
    AddTypeAndOwner(map);
    AddFieldFilters(map);
    map.Add("--squares", options_.squares, "Count in about this many squares along the longer side")
        .ShowDefault()
        .Between(1, 500);
    AddCount(map, "--limit", options_.limit,
             "List the objects if there are no more than this; the default is 50");
  }

  void AddServe() {
    CliCommand serve =
        Add("serve", Serve, 0, "Explore the save in a browser, or through a JSON API",
            "data --port 8593");
    serve.Add("--port", options_.port, "0 picks one").ShowDefault().Between(0, 65535);
    serve
        .Add("--host", options_.host,
             "The address to listen on. Beyond loopback it needs --token-file")
        .ValueName("ADDRESS")
        .ShowDefault();
    serve
        .Add(
            "--token-file", options_.token_file,
            "A file with the token that each request must give; by default one is made and printed")
        .ValueName("FILE");
  }

  void AddOutputs() {
    CliCommand exporting = Add(
        "export", Export, kAt | kSecrets | kOutput, "Every object, as JSON Lines or SQLite",
        "data --format sqlite -o world.sqlite\n  savedump export data --follow | ./update-site");
    exporting.Add("--format", options_.format).OneOf({"jsonl", "sqlite"}).ShowDefault();
    exporting
        .AddFlag("--follow", options_.follow,
                 "Then go on with each snapshot's changes, until it is stopped")
        .Excludes("--at");
    exporting
        .AddCallback<std::string>(
            "--resume", [this](const std::string& position) { options_.resume = position; },
            "Follow on from a position that was printed; exits with 3 if that is no longer kept")
        .ValueName("POSITION")
        .Needs("--follow");
    Add("report", Report, kAt | kOutput, "One self-contained HTML page", "data -o report.html")
        .Add("--currency", options_.type,
             "The type whose amount makes an owner rich; the default is Gold")
        .ValueName("TYPE");
    Add("extract", Extract, kSerial | kAt,
        "Write an item or a mobile, with all that it holds, as a parcel for admin insert",
        "backup 0x4:1 -o ann.skp")
        .Add("-o,--output", options_.output, "A new file")
        .ValueName("FILE")
        .Required();
    Add("salvage", Salvage, kJson,
        "Rescue what it can from a damaged directory, and list what is lost", "data rescued")
        .Add("DEST", options_.destination, "An absent or empty directory")
        .Required();
  }

  detail::CommandLine app_{"savedump",
                           "Answers questions about a saved world, from the save alone.",
                           "savedump " SHARDKEEP_VERSION};
  bool is_of_requests_;
  Options options_;
  std::map<std::string, CliCommand> commands_;
  int (*command_)(const Options&, Context&) = nullptr;
};

}  // namespace

int RunCommandLine(int argc, char** argv, Context& context) {
  return Grammar(Grammar::Of::kCommandLine, {}).Run(argc, argv, context);
}

bool IsSlowRequest(const std::string& command, const Parameters& parameters) {
  static const std::set<std::string> kSlow = Grammar(Grammar::Of::kRequests, {}).slow_commands;
  const auto is_search = [&](const auto& parameter) {
    const auto& [option, value] = parameter;
    if (option == "serial") return detail::IsName(value);
    return command == "map" &&
           (option == "type" || option == "name" || option == "where" || option == "owner");
  };
  return kSlow.contains(command) || std::ranges::any_of(parameters, is_search);
}

int RunRequest(const Options& served, const std::string& command, const Parameters& parameters,
               Context& context) {
  Options options = served;
  options.json = true;
  Grammar grammar(Grammar::Of::kRequests, std::move(options));
  std::vector<std::string> words = grammar.WordsOf(command, parameters);
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  return grammar.Run(static_cast<int>(argv.size()), argv.data(), context);
}

}  // namespace shardkeep::savedump
