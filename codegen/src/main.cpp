#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <system_error>

#include "generate.h"

namespace {

constexpr std::string_view kUsage = R"(Usage: shardkeep-codegen FILE [-o OUTPUT] [--anchor NAME]

Reads the persistent classes in FILE, and writes C++ that defines their Deserialize, schema and
registration. The output includes FILE; for a .cpp, compile the output instead of it.
A CMake project calls shardkeep_generate(TARGET), which does all this.

  -o, --output OUTPUT  Where to write. The default is standard output.
  --anchor NAME        Also define the C function NAME, by which a linker can keep the output.
  --version, --help

Exit status: 0 on success, 1 if FILE cannot be mirrored, 2 for wrong usage.
)";

constexpr std::uintmax_t kLargestSource = 64'000'000;

struct Arguments {
  std::string input;
  std::string output;
  std::string anchor;
};

int Fail(const std::string& message, int status) {
  std::cerr << "error: " << message << '\n';
  return status;
}

int Run(const Arguments& arguments) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(arguments.input, error);
  if (error) return Fail(arguments.input + ": " + error.message(), 1);
  if (std::filesystem::equivalent(arguments.input, arguments.output, error))
    return Fail("the output would overwrite " + arguments.input, 2);
  if (size > kLargestSource) return Fail(arguments.input + " is over the limit of 64 MB", 1);
  std::string text(size, '\0');
  if (!std::ifstream(arguments.input, std::ios::binary)
           .read(text.data(), static_cast<std::streamsize>(size))) {
    return Fail(arguments.input + ": " + std::generic_category().message(errno), 1);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return Fail(arguments.input + " is UTF-16; save it as UTF-8", 1);

  const auto generated = shardkeep::codegen::Generate(
      text, std::filesystem::absolute(arguments.input), arguments.anchor);
  for (const std::string& message : generated.errors) std::cerr << message << '\n';
  if (!generated.errors.empty()) return 1;
  if (arguments.output.empty()) return std::cout << generated.code << std::flush ? 0 : 1;
  if (std::ofstream(arguments.output, std::ios::binary) << generated.code << std::flush) return 0;
  const std::string cause = std::generic_category().message(errno);
  std::filesystem::resize_file(arguments.output, 0, error);  // Half a file could still compile.
  return Fail(arguments.output + ": " + cause, 1);
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<char*> words(argv, static_cast<std::size_t>(argc));
  Arguments arguments;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string word = words[i];
    if (word == "--help" || word == "-h" || word == "--version") {
      std::cout << (word == "--version" ? "shardkeep-codegen " SHARDKEEP_VERSION "\n" : kUsage);
      return 0;
    }
    if ((word == "-o" || word == "--output" || word == "--anchor") && i + 1 < words.size()) {
      (word == "--anchor" ? arguments.anchor : arguments.output) = words[++i];
    } else if (word.starts_with('-') || !arguments.input.empty()) {
      return Fail("unexpected argument " + word + "; see --help", 2);
    } else {
      arguments.input = word;
    }
  }
  return arguments.input.empty() ? Fail("no input file; see --help", 2) : Run(arguments);
}
