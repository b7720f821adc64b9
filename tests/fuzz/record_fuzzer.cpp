// The schema parser, the schema decoder and the generated readers, by way of a ToBytes value.
#include <shardkeep/world/chart_state.h>
#include <shardkeep/world/mobile.h>
#include <shardkeep/world/quest.h>

#include "record/layer_text.h"
#include "record/value_file.h"
#include "record/value_text.h"
#include "seeds.h"

namespace {

using namespace shardkeep;

template <class Read>
void Tolerating(const Read& read) {
  try {
    read();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  Mobile mobile;
  mobile.Skills().resize(9, {5, 7});
  QuestLog log;
  auto quest = MakeOwned<LinearQuest>("q");
  quest->Add(MakeOwned<KillStep>(2, "rat"));
  log.questlines.emplace_back().quests.emplace_back(std::move(quest));
  test::WriteSeed("mobile", detail::AsText(ToBytes(mobile)));
  test::WriteSeed("quests", detail::AsText(ToBytes(log)));
  test::WriteSeed("fields", detail::AsText(ToBytes(runuo::MobileFields())));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const detail::ByteSpan bytes = detail::AsBytes(test::TextOf(data, size));
  Tolerating([&] { ToJson(bytes); });
  Tolerating([&] { ToBytes(FromBytes<Mobile>(bytes)); });
  Tolerating([&] { ToBytes(FromBytes<QuestLog>(bytes)); });
  Tolerating([&] { FromBytes<runuo::MobileFields>(bytes); });
  Tolerating([&] {
    const detail::ValueFile file = detail::ParseValueFile(bytes);
    for (const detail::LayoutPtr& layout : file.layouts) detail::LinesOf(*layout->layers.back());
    const detail::Codec codec(file.layouts);
    detail::ObjectText(codec.Decode(file.record), {});
    static_cast<void>(codec.Join(codec.Split(file.record)));
  });
  return 0;
}
