#include <shardkeep/persist/error.h>
#include <shardkeep/world/skill.h>

#include <random>

#include "support/testing.h"

namespace shardkeep::test {
namespace {

using detail::AsText;
using detail::Decoder;
using detail::Encoder;
using detail::SkillList;

SkillList RandomSkills(std::mt19937& random) {
  constexpr std::array<std::uint16_t, 7> kNumbers = {0, 1, 127, 128, 1000, 0x8000, 0xFFFF};
  SkillList skills;
  skills.resize(random() % 100);
  const auto one_in = 1 + random() % 70;
  for (Skill& skill : skills) {
    if (random() % one_in == 0) skill.value = kNumbers.at(random() % kNumbers.size());
    if (random() % one_in == 0) skill.cap = kNumbers.at(random() % kNumbers.size());
  }
  return skills;
}

void WriteTurnByTurn(const SkillList& skills, Encoder& out) {
  for (const Skill& skill : skills) {
    for (const auto& [number, usual] : {std::pair(skill.value, 0), std::pair(skill.cap, 1000)}) {
      out.Bit(number != usual);
      if (number != usual) out.Varint(number);
    }
  }
}

TEST_CASE("skills have the bytes that their loop gives, wherever in a byte their bits begin") {
  std::mt19937 random(1);
  for (int round = 0; round < Scaled(3000, 300'000); ++round) {
    const SkillList skills = RandomSkills(random);
    const int bits_before = round % 9;
    std::array<detail::OwningEncoder, 2> outs;
    for (Encoder& out : outs) {
      for (int i = 0; i < bits_before; ++i) out.Bit(true);
      &out == outs.data() ? skills.WriteTurns(out) : WriteTurnByTurn(skills, out);
      out.Bit(true);
    }
    REQUIRE(AsText(outs[0].Bytes()) == AsText(outs[1].Bytes()));

    Decoder in(outs[0].Bytes());
    for (int i = 0; i < bits_before; ++i) in.Bit();
    SkillList loaded = RandomSkills(random);
    loaded.ReadTurns(in, skills.size());
    REQUIRE((loaded == skills && in.Bit() && in.Remaining() == 0));
  }
}

TEST_CASE("skills that are cut short, or out of range, are damage") {
  detail::OwningEncoder out;
  out.Bit(true);
  out.Varint(0x1'0000);
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, out.Size()}) {
    Decoder in(out.Bytes().first(size));
    CHECK_THROWS_AS(SkillList().ReadTurns(in, 1), DamageError);
  }
}

}  // namespace
}  // namespace shardkeep::test
