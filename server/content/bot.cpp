#include <random>
#include <sstream>

#include "sample_game.h"

namespace sample {
namespace {

// It knows only what the server has told it, as a real client does.
class TradingBot {
 public:
  explicit TradingBot(std::uint64_t seed) : random_(seed) {}

  std::string operator()(std::string_view reply) {
    if (last_ == "look") around_ = Listed(reply);
    if (last_ == "inventory") held_ = Listed(reply);
    return last_ = Choose();
  }

 private:
  static std::vector<std::string> Listed(std::string_view reply) {
    std::vector<std::string> lines;
    std::istringstream in{std::string(reply)};
    for (std::string line; std::getline(in, line) && lines.size() < 12;) {
      if (line.starts_with("  0x")) lines.push_back(line.substr(2));
    }
    return lines;
  }

  // The ID on a random line that has `mark`; or one that the server will refuse.
  std::string Pick(const std::vector<std::string>& lines, std::string_view mark) {
    std::vector<std::string> serials;
    for (const std::string& line : lines) {
      if (line.find(mark) != std::string::npos) serials.push_back(line.substr(0, line.find(' ')));
    }
    return serials.empty() ? "0x7FFFFFFF:1" : serials[random_() % serials.size()];
  }

  std::string Choose() {
    constexpr std::array kDirections = {"n", "ne", "e", "se", "s", "sw", "w", "nw"};
    const std::string gold = Pick(held_, "Gold x");
    const std::string some = " " + std::to_string(1 + random_() % 9);
    switch (turns_++ < 2 ? turns_ - 1 : random_() % 16) {
      case 0:
      case 2:
        return "look";
      case 1:
      case 3:
        return "inventory";
      case 4:
      case 5:
      case 6:
        return "give " + gold + " " + Pick(around_, "(person)") + some;
      case 7:
        return "split " + gold + some;
      case 8:
        return "merge " + gold + " " + Pick(held_, "Gold x");
      case 9:
        return "drop " + gold + some;
      case 10:
      case 11:
        return "get " + Pick(around_, "0x4");
      case 12:
        return "attack " + Pick(around_, random_() % 2 == 0 ? "(monster)" : "(person)");
      case 13:
        return random_() % 2 == 0 ? "equip " + Pick(held_, "0x4")
                                  : "put " + Pick(held_, "0x4") + " " + Pick(held_, "(container)");
      default:
        return std::string("walk ") + kDirections.at(random_() % kDirections.size());
    }
  }

  std::mt19937_64 random_;
  std::uint64_t turns_ = 0;
  std::string last_;
  std::vector<std::string> around_;
  std::vector<std::string> held_;
};

}  // namespace

shardkeep::Bot MakeBot(std::uint64_t seed) { return TradingBot(seed); }

}  // namespace sample
