// What staff do about a ticket, in a terminal: names for IDs, and the commands that remedy offers.
#include "savedump/played_shard.h"

namespace shardkeep::test {
namespace {

// The one command whose text has `mark`.
std::string Offered(const Json& remedies, const std::string& mark) {
  Words commands;
  for (const Json& remedy : remedies) {
    if (remedy.at("text").get<std::string>().find(mark) != std::string::npos)
      commands.push_back(remedy.at("command"));
  }
  REQUIRE_MESSAGE(commands.size() == 1, remedies.dump());
  return commands.front();
}

TEST_CASE_FIXTURE(PlayedShard,
                  "remedy gives a thing back to any earlier owner, even once it is destroyed") {
  const std::string sword = Sword();
  Do(ann, "drop " + sword);
  Do(bob, "get " + sword);
  Do(bob, "give " + sword + " cat");
  const Json remedies = JsonOutput(Savedump("remedy", {sword}));
  CHECK(remedies.size() == 2);
  Follow(Offered(remedies, "back to bob"));
  CHECK(Has(bob, "runed"));
  Follow(Offered(remedies, "back to ann"));
  CHECK(Has(ann, "runed"));

  Do(ann, "give " + sword + " cat");
  server->Admin({"delete", sword});
  Follow(Offered(JsonOutput(Savedump("remedy", {sword})), "back to bob"));
  CHECK(Has(bob, "runed"));

  // It has a new ID now, and either leads to all its owners.
  for (const std::string& id : {sword, Carried(bob, "runed")})
    CHECK_CONTAINS(Offered(JsonOutput(Savedump("remedy", {id})), "back to ann"),
                   Carried(bob, "runed"));
  Follow(Offered(JsonOutput(Savedump("remedy", {sword})), "back to cat"));
  CHECK((Has(cat, "runed") && !Has(bob, "runed")));
}

TEST_CASE_FIXTURE(PlayedShard,
                  "remedy ends at the row that is chosen, for a stack and past a revert") {
  const std::string purse = Carried(ann, "Gold");
  const auto latest = [&] {
    return JsonOutput(Savedump("log", {"--limit", "1"})).at(0).at("id").dump();
  };
  Do(ann, "give " + purse + " bob 1");
  const std::string chosen = latest();
  Do(ann, "give " + purse + " bob 2");
  server->Admin({"revert", "--id", latest(), "--apply"});
  Do(ann, "give " + purse + " bob 4");
  Do(ann, "give " + purse + " cat");
  Follow(Offered(JsonOutput(Savedump("remedy", {purse, "--id", chosen})), "taking back 2 entries"));
  CHECK((Has(ann, "Gold x99\n") && Has(bob, "Gold x101\n") && Has(cat, "Gold x100\n")));
  CHECK_CONTAINS(Output(Savedump("remedy", {purse, "--id", "1"})), "no row for #1");
}

TEST_CASE_FIXTURE(PlayedShard,
                  "remedy offers nothing that deletes a character, or takes in a whole update") {
  const std::string dagger = Carried(ann, "dagger");
  const std::string treasury = "0x40000000:1";
  for (const std::string& id : {std::string("ann"), dagger})
    CHECK(JsonOutput(Savedump("remedy", {id})).empty());
  for (const Words& asked : {Words{"--object", "ann"}, Words{"--id", "2"}, Words{"--id", "1"},
                             Words{"--owner", "bob"}, Words{treasury, "--id", "2"}}) {
    const Json remedy = JsonOutput(Savedump("remedy", asked)).at(0);
    CHECK(remedy.at("command").is_null());
    CHECK_CONTAINS(remedy.at("text"), "which a revert would delete");
  }
  server->Admin({"update", "--name", "dagger", "--set", "hue=5", "--apply"});
  CHECK_CONTAINS(Output(Savedump("remedy", {dagger, "--id", "2"})), "is part of the update");
}

TEST_CASE_FIXTURE(PlayedShard,
                  "remedy takes just the entries that log lists, and log marks them then") {
  const std::string purse = Carried(ann, "Gold");
  for (int i = 0; i < 3; ++i) Do(ann, "give " + purse + " bob 1");
  Do(cat, "give " + Carried(cat, "Gold") + " bob 7");
  const Words filters = {"--actor", "ANN", "--since", "10m ago"};
  const std::string command = Offered(JsonOutput(Savedump("remedy", filters)), "3 entries match");
  const std::string of_owner = Offered(
      JsonOutput(Savedump("remedy", {"--owner", "cat", "--action", "give"})), "1 entry matches");
  Do(ann, "give " + purse + " bob 20");
  CHECK_CONTAINS(Follow(command), "Reverted 3 transactions");
  CHECK((Has(ann, "Gold x80\n") && Has(bob, "Gold x127\n")));

  Json marks = Json::array();
  for (const Json& entry : JsonOutput(Savedump("log", filters)))
    marks.push_back(!entry.at("reverted_by").is_null());
  CHECK(marks == Json{true, true, true, false});
  CHECK_CONTAINS(Output(Savedump("log", filters)), "(reverted by #");
  CHECK_CONTAINS(Output(Savedump("history", {purse})), "(reverted by #");
  Follow(
      Offered(JsonOutput(Savedump("remedy", filters)), "3 reverted already. To take back 1 entry"));
  CHECK_CONTAINS(Output(Savedump("remedy", filters)), "Nothing is left to take back");
  Follow(of_owner);
  CHECK((Has(cat, "Gold x100\n") && Has(bob, "Gold x100\n")));
}

TEST_CASE_FIXTURE(PlayedShard,
                  "a name serves for an ID, but changes the world only by way of a dry run") {
  const std::string sword = Sword();
  const std::string bobs_id = IdOfRow(JsonOutput(Savedump("show", {"Bob"})));
  CHECK(JsonOutput(Savedump("find", {"--owner", "ann"})).size() == 3);
  CHECK_CONTAINS(server->Admin({"show", "bob"}), "\"bob\", generation");
  CHECK_CONTAINS(Run(Savedump("log", {"--actor", "bobb"})).err, "did you mean bob?");
  const Ran twins = Run(Savedump("tree", {"a rat"}));
  CHECK(twins.status == 2);
  CHECK_CONTAINS(twins.err, "give the ID of one:\n  Monster 0x");

  for (const Words& command :
       {Words{"move", sword, "--to", "bob"}, Words{"add", "Goods", "--in", "bob"},
        Words{"delete", "bob"}, Words{"revert", "--actor", "bob", "--apply"},
        Words{"update", "--owner", "bob", "--set", "hue=3", "--apply"},
        Words{"restore", "bob", "--from", "1", "--apply"}}) {
    const Ran refused = server->TryAdmin(command);
    CHECK(refused.status == 2);
    CHECK_CONTAINS(refused.err, "only in its dry run");
  }
  CHECK(Has(ann, "runed"));
  const auto do_as_told = [&](const Words& dry_run) {
    const std::string told = server->Admin(dry_run);
    const std::string command = told.substr(told.rfind("\n  "));
    CHECK(command.find("bob") == std::string::npos);
    Output({"sh", "-c", command});
  };
  do_as_told({"move", sword, "--to", "bob", "--dry-run"});
  CHECK(Has(bob, "runed"));
  do_as_told({"update", "--owner", "bob", "--where", "name~runed", "--where", "hue=0", "--set",
              "name=it's $(mine)"});
  CHECK(Has(bob, "it's $(mine)"));

  Do(bob, "give " + sword + " cat");
  server->Admin({"delete", bobs_id});
  CHECK_CONTAINS(Output(Savedump("log", {"--actor", "bob"})),
                 "give  by Player 0x00000005:1 \"bob\"");
  CHECK_CONTAINS(Output(Savedump("dealings", {"cat"})), "bob 0x00000005:1");
  CHECK_CONTAINS(Output(Savedump("history", {sword})), "bob 0x00000005:1");
}

TEST_CASE_FIXTURE(PlayedShard, "a gift says who got it, and a backpack what it lost") {
  const std::string sword = Sword();
  const std::string purse = Carried(ann, "Gold");
  Do(ann, "give " + purse + " bob 30");
  Do(ann, "give " + sword + " cat");
  CHECK_CONTAINS(Output(Savedump("history", {purse})), "(Gold), held by bob 0x");
  CHECK_CONTAINS(Output(Savedump("log", {"--action", "give"})), ", held by bob 0x");
  CHECK_CONTAINS(Output(Savedump("history", {Carried(ann, "backpack")})),
                 "lost " + sword + " (Goods \"a runed sword\"), held by cat 0x");
  Json losses = Json::array();
  for (const Json& row : JsonOutput(Savedump("dealings", {"ann", "--limit", "2"})))
    losses.push_back({row.at("event"), row.at("type"), row.at("amount"), row.at("other_name")});
  CHECK(losses == Json{{"lost", "Gold", 30, "bob"}, {"lost", "Goods", 1, "cat"}});
}

TEST_CASE_FIXTURE(PlayedShard, "remedy ends at its row though the gold has been passed on") {
  const std::string purse = Carried(ann, "Gold");
  Do(ann, "give " + purse + " bob 1");
  const std::string row = JsonOutput(Savedump("log", {"--limit", "1"})).at(0).at("id").dump();
  Do(ann, "give " + purse + " bob 30");
  Do(bob, "give " + Carried(bob, "Gold") + " cat 120");
  Follow(Offered(JsonOutput(Savedump("remedy", {purse, "--id", row})), "in the way"));
  CHECK((Has(ann, "Gold x99\n") && Has(bob, "Gold x101\n") && Has(cat, "Gold x100\n")));
}

TEST_CASE_FIXTURE(PlayedShard, "dealings names the owner's own stack, and follows what it can") {
  const std::string purse = Carried(ann, "Gold");
  const std::string sword = Sword();
  const auto latest = [&](const std::string& key) {
    return JsonOutput(Savedump("dealings", {"ann", "--limit", "1"})).at(0).at(key);
  };
  Do(ann, "give " + purse + " bob 30");
  CHECK_CONTAINS(Output(Savedump("dealings", {"ann", "--limit", "1"})), purse);
  CHECK((latest("holder").is_null() && latest("place_now") == "mixed or spent"));
  Do(ann, "drop " + purse + " 10");
  CHECK(latest("place_now") == "the ground");

  Do(ann, "give " + sword + " cat");
  const std::string gift = "#" + latest("id").dump();
  server->Admin({"delete", sword});
  CHECK(latest("place_now") == "gone");
  Follow(Offered(JsonOutput(Savedump("remedy", {sword})), "back to cat"));
  CHECK(latest("holder_name") == "cat");
  CHECK_CONTAINS(Output(Savedump("dealings", {"cat", "--limit", "1"})), "brought back");

  server->Admin({"add", "Bag", "--in", IdOfRow(JsonOutput(Savedump("show", {"ann"})))});
  const std::string bag = IdOfRow(JsonOutput(Savedump("dealings", {"ann", "--limit", "1"})).at(0));
  server->Admin({"add", "Goods", "--in", bag});
  Do(ann, "drop " + bag);
  for (const Json& row : JsonOutput(Savedump("dealings", {"ann", "--limit", "2"})))
    CHECK((row.at("event") == "lost" && row.at("place") == "the ground"));
  const Json within = JsonOutput(Savedump("dealings", {"ann", "--since", gift, "--until", gift}));
  CHECK((within.size() == 1 && within.at(0).at("name") == "a runed sword"));
}

TEST_CASE_FIXTURE(PlayedShard, "a deleted character is found behind the one that has its name") {
  const std::string old_cat = "0x00000006:1";
  const std::string dagger = Carried(cat, "dagger");
  CHECK(Run(Savedump("dealings", {"cat"})).err.empty());
  server->Admin({"delete", old_cat});
  CHECK_CONTAINS(Run(Savedump("tree", {"cat"})).err, "was " + old_cat + ", and has been deleted");
  cat = std::make_unique<Client>(server->port);
  Do(cat, "login cat pw");
  CHECK_CONTAINS(Run(Savedump("log", {"--actor", "cat"})).err, "of the deleted " + old_cat);

  const std::string command = Offered(JsonOutput(Savedump("remedy", {old_cat})), "bring it back");
  CHECK(command == Offered(JsonOutput(Savedump("remedy", {dagger})), "bring it back"));
  const std::string report = Follow(command);
  CHECK_CONTAINS(report.substr(report.rfind("revived  ")), "revived       Player " + old_cat);
  CHECK_CONTAINS(report, "cat plays that character again");
}

TEST_CASE_FIXTURE(PlayedShard, "the command that a dry run prints is the one that it tried") {
  Do(bob, "give " + Carried(bob, "dagger") + " cat");
  const std::string told = server->Admin({"revert", "--actor", "bob", "--since", "10m ago"});
  CHECK(told.find("ago") == std::string::npos);
  CHECK_CONTAINS(told, "away from Player 0x00000006:1 \"cat\"");
  CHECK_CONTAINS(Output({"sh", "-c", told.substr(told.rfind("\n  "))}), "Reverted 1 transaction");
  const std::string renaming = server->Admin({"set", "--dry-run", "--", "ann", "name", "-y"});
  Output({"sh", "-c", renaming.substr(renaming.rfind("\n  "))});
  CHECK_CONTAINS(server->Admin({"show", "0x00000004:1"}), "\"-y\"");
}

}  // namespace
}  // namespace shardkeep::test
