// RunUO's accounts file: parsed, and imported into a world with one mobile.
#include "players/runuo_accounts.h"
#include "seeds.h"

using namespace shardkeep;

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  test::WriteSeed("accounts", R"(<?xml version="1.0" encoding="utf-8"?>
<accounts count="2">
  <account><username>a/b</username><password>fish &amp; chips</password><flags>1</flags>
    <tags><tag name="BanTime">2020-01-01T02:00:00.1234567+02:00</tag>
      <tag name="BanDuration">36525.01:02:03</tag></tags>
    <chars><char index="4">1</char><char index="1">0x3</char></chars></account>
  <account><username>Sir Robin</username>
    <cryptPassword>EF-3C-DA-7D-AA-B4-82-2F-19-C5-55-82-00-40-2A-4C</cryptPassword>
    <accessLevel>Seer</accessLevel><totalCurrency>2.000001</totalCurrency>
    <SecureAccounts><char index="0">9</char></SecureAccounts><own a="b"><ip>::1</ip></own></account>
</accounts>)");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::string> faults;
  std::vector<detail::RunuoAccount> accounts =
      detail::ParseAccountsFile(test::TextOf(data, size), "accounts.xml", faults);
  if (!faults.empty()) return 0;
  // Argon2id is slow on purpose.
  for (detail::RunuoAccount& account : accounts) account.plain_password.clear();

  // What has been accepted must import, with no account merged into another.
  World world;
  world.Create<Mobile>();
  detail::ImportAccounts(world, accounts);
  if (world.SectionsUnder("accounts").size() != accounts.size()) std::abort();
  return 0;
}
