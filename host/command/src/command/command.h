// A command, declared once: its name, its help and what it takes. The grammar, the help and the
// checks of a command line all come from this. It answers with a document: see document.h.
#pragma once

#include <map>

#include "command/command_line.h"

namespace shardkeep::detail {

// By the parameters' names, without dashes. A flag that was given has an empty value.
using Arguments = std::map<std::string, std::string>;

struct Parameter {
  // As Arguments has it.
  [[nodiscard]] std::string Name() const;

  // "--flag", "--option=VALUE", or for one that goes by its place and is required, "name". With
  // "name..." it takes all the words that are left, as one text, and "[name]" may be left out.
  std::string spelling;
  std::string help;

  // Of the command's other options, as they are typed.
  std::string needs{};
  std::vector<std::string> excludes{};

  bool is_required = false;
  bool is_repeatable = false;  // Its values are then joined by kBetweenValues.
};

inline constexpr std::string_view kBetweenValues("\0", 1);  // No argument can hold it.

struct CommandDeclaration {
  [[nodiscard]] bool Takes(std::string_view spelling) const;

  // Its name and those arguments, as they would be typed in a shell.
  [[nodiscard]] std::string CommandLineFor(const Arguments& given) const;

  // Adds it under `parent`. What a command line gives it goes into `given`.
  CliCommand AddTo(CliCommand parent, Arguments& given, std::function<void()> chosen) const;

  std::string name;
  std::string description;
  std::string example{};  // What follows the name.
  std::vector<Parameter> parameters{};
};

}  // namespace shardkeep::detail
