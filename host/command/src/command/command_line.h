// The grammar of a program's command line. This is the only door to CLI11, whose headers take
// longer to compile than any of our files. Both kinds of handle below stay good as long as their
// CommandLine does, and so must the variables that are given to them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace shardkeep::detail {

// A handle on an option, or on a positional argument.
class CliOption {
 public:
  explicit CliOption(CLI::Option* option) : option_(option) {}

  CliOption Required();
  CliOption ValueName(const std::string& name);  // As help shows it: "DIR".
  CliOption ShowDefault();
  CliOption Between(int least, int most);
  CliOption OneOf(const std::vector<std::string>& values);
  CliOption Excludes(const std::string& other_option);
  CliOption Needs(const std::string& other_option);

  [[nodiscard]] bool IsFlag() const;

  // For a list.
  CliOption OneValuePerUse();
  CliOption SplitAtCommas();
  CliOption TakesValues(int least, int most);

 private:
  CLI::Option* option_;
};

// A handle on the program, or on one of its commands. A name with no dashes is positional.
class CliCommand {
 public:
  // `chosen` runs during the parse, if the command line names this command.
  CliCommand AddCommand(const std::string& name, const std::string& description,
                        std::function<void()> chosen);

  // `T` is one of the types that command_line.cpp lists.
  template <class T>
  CliOption Add(const std::string& name, T& value, const std::string& help = "");
  template <class T>
  CliOption AddCallback(const std::string& name, const std::function<void(const T&)>& take,
                        const std::string& help = "");

  CliOption AddFlag(const std::string& name, bool& value, const std::string& help);
  CliOption AddFlagCallback(const std::string& name, std::function<void()> given,
                            const std::string& help);

  [[nodiscard]] CliOption Find(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> LongOptions() const;  // Without dashes, and without help.
  void SetFooter(const std::string& text);
  void RequireCommand();

  // Lets the options of the command above come after this one's name.
  void AcceptOuterOptions();

  // Has the parse stop at this command's first argument. That and all after it go into `rest`,
  // as they were typed.
  void LeaveRestUnparsed(std::vector<std::string>& rest);

 protected:
  explicit CliCommand(CLI::App* app) : app_(app) {}

  CLI::App* app_;
};

class CommandLine : public CliCommand {
 public:
  // `version` is all that --version prints.
  CommandLine(const std::string& program, const std::string& description,
              const std::string& version);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  // Returns an exit status if --help or --version has dealt with it. Throws UsageError, with the
  // nearest command for a mistyped one.
  std::optional<int> Parse(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> owned_;
};

}  // namespace shardkeep::detail
