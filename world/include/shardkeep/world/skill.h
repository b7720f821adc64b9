#pragma once

#include <shardkeep/persist/detail/wire.h>

#include <vector>

namespace shardkeep {

// In tenths of a point.
struct Skill {
  std::uint16_t value = 0;
  std::uint16_t cap = 1000;

  friend bool operator==(const Skill&, const Skill&) = default;
};

namespace detail {

// A mobile's skills. Its loop in Mobile::Serialize has a bit for each value and each cap, and most
// are usual ones. Turn by turn, that would be most of what a mobile costs to copy. So this finds
// the few unusual *numbers* first, and goes from one to the next.
class SkillList : public std::vector<Skill> {
 public:
  void WriteTurns(Encoder& out) const {
    constexpr std::size_t kSkillsInAMask = 32;
    for (std::span<const Skill> left = *this; !left.empty();) {
      const std::span<const Skill> some = left.first(std::min(left.size(), kSkillsInAMask));
      left = left.subspan(some.size());
      unsigned written = 0;
      for (std::uint64_t mask = UnusualNumbersIn(some); mask != 0; mask &= mask - 1) {
        const auto index = static_cast<unsigned>(std::countr_zero(mask));
        out.RunOfBits(index + 1 - written, true);
        out.Varint(NumberAt(some[index / 2], index));
        written = index + 1;
      }
      const auto numbers = static_cast<unsigned>(2 * some.size());
      if (written < numbers) out.RunOfBits(numbers - written, false);
    }
  }

  void ReadTurns(Decoder& in, std::size_t count) {
    assign(count, Skill());
    for (std::size_t index = in.RunOfBits(2 * count); index < 2 * count;
         index += 1 + in.RunOfBits(2 * count - index - 1))
      NumberAt((*this)[index / 2], index) = static_cast<std::uint16_t>(in.VarintUpTo(UINT16_MAX));
  }

 private:
  template <class OneSkill>
  static auto NumberAt(OneSkill& skill, std::size_t index) -> decltype((skill.cap)) {
    return index % 2 == 0 ? skill.value : skill.cap;
  }

  // A bit for each number. It compares the four of two skills at a time.
  static std::uint64_t UnusualNumbersIn(std::span<const Skill> skills) {
    constexpr auto kUsual = std::bit_cast<std::uint64_t>(std::array<Skill, 2>());
    constexpr std::uint64_t kLowBits = 0x7FFF'7FFF'7FFF'7FFF;
    constexpr std::uint64_t kGatherTopBits = 1 + (1ULL << 15U) + (1ULL << 30U) + (1ULL << 45U);
    const auto of_pair = [&](const Skill* first, std::size_t count) {
      std::uint64_t word = kUsual;
      std::memcpy(&word, first, count * sizeof(Skill));
      word ^= kUsual;
      const std::uint64_t top_bits = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;
      return top_bits * kGatherTopBits >> 60U;
    };
    std::size_t left = skills.size() / 2 * 2;
    std::uint64_t mask = left < skills.size() ? of_pair(&skills.back(), 1) : 0;
    for (; left > 0; left -= 2) mask = mask << 4U | of_pair(&skills[left - 2], 2);
    return mask;
  }
};

}  // namespace detail
}  // namespace shardkeep
