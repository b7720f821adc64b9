// A fork's layout file, and sound records read by whatever it says.
#include "base/usage_error.h"
#include "runuo/fixture_writer.h"
#include "runuo/layout_file.h"
#include "runuo/records.h"
#include "seeds.h"

using namespace shardkeep;

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  test::WriteSeed("layout", R"([mobile]
version = 31
drop = ["race"]
add = [{ name = "marks", type = "list of string", after = "skill_mask" }]

[[item]]
version = 18
like = 14
add = [
  { name = "rarity", type = "vint", after = "version" },
  { name = "crafter", type = "Mobile", after = "saved_flags", flag = 0x10000000 },
]
)");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  runuo::ForkLayout layout;
  try {
    layout = runuo::ParseLayoutFile(test::TextOf(data, size), "fork.toml");
  } catch (const detail::UsageError&) {
    return 0;
  }
  for (const runuo::ForkRecords* forks : {&layout.items, &layout.mobiles}) {
    const bool is_item = forks == &layout.items;
    for (const auto& [version, fork] : *forks) {
      const test::Quirks quirks{.saved_version = version};
      const std::string record = is_item ? test::ItemBytes(fork.like, -1, {}, quirks)
                                         : test::MobileBytes(fork.like, true, {}, quirks);
      runuo::Reader in(detail::AsBytes(record), nullptr);
      runuo::FieldWalk walk(in, *forks);
      try {
        if (is_item) {
          ParseItem(walk, "");
        } else {
          ParseMobile(walk, runuo::Dialect::kServUO);
        }
      } catch (const DamageError&) {
        continue;
      }
    }
  }
  return 0;
}
