#include "program.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "sharing.h"
#include "utf8_path.h"

namespace shardkeep::codegen {
namespace {

constexpr std::string_view kUsage =
    R"(Usage: shardkeep-codegen FILE [-o OUTPUT] [--anchor NAME] [OPTIONS]
       shardkeep-codegen --headers LIST [OPTIONS]

Reads the persistent classes in FILE, and writes C++ that defines their Deserialize, schema and
registration. The output includes FILE; for a .cpp, compile the output instead of it.
A CMake project calls shardkeep_generate(TARGET), which does all this.

  -o, --output OUTPUT  Where to write. The default is standard output.
  --anchor NAME        Also define the C function NAME, by which a linker can keep the output.
  --headers LIST       For many headers at once. LIST has four lines for each: FILE, OUTPUT, NAME
                       and a batch number. Headers of one batch share an output where they can.
  --include-list FILE  Directories, one to a line, in which to look for included files. They are
                       read only for aliases of GenericWriter, and for macros that open a scope.
  --strict             Have the check after linking refuse a class that it could not round-trip.
  --version, --help

Exit status: 0 on success, 1 if FILE cannot be mirrored, 2 for wrong usage.
)";

constexpr std::uintmax_t kLargestSource = 64'000'000;

struct Arguments {
  std::string input;
  std::string output;
  std::string anchor;
  std::string headers;
  std::string include_list;
  bool is_strict = false;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void FailOn(const std::string& path, int error_number) {
  throw std::runtime_error(path + ": " + std::generic_category().message(error_number));
}

std::string ReadText(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(AsPath(path), error);
  if (error) FailOn(path, error.value());
  if (size > kLargestSource) throw std::runtime_error(path + " is over the limit of 64 MB");
  std::string text(size, '\0');
  if (!std::ifstream(AsPath(path), std::ios::binary)
           .read(text.data(), static_cast<std::streamsize>(size)))
    FailOn(path, errno);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw std::runtime_error(path + " is UTF-16; save it as UTF-8");
  return text;
}

void WriteText(const std::string& path, const std::string& text) {
  if (std::ofstream(AsPath(path), std::ios::binary) << text << std::flush) return;
  const int cause = errno;
  std::error_code ignored;
  std::filesystem::resize_file(AsPath(path), 0, ignored);  // Half a file could still compile.
  FailOn(path, cause);
}

std::vector<std::filesystem::path> ReadDirectoryList(const std::string& path) {
  std::vector<std::filesystem::path> directories;
  std::istringstream list(path.empty() ? "" : ReadText(path));
  for (std::string line; std::getline(list >> std::ws, line);) directories.push_back(AsPath(line));
  return directories;
}

Derived DeriveAndReport(const std::string& path, const DeriveOptions& options) {
  Derived derived =
      Derive(ReadText(path), PathText(std::filesystem::absolute(AsPath(path))), options);
  for (const std::string& message : derived.errors) std::cerr << message << '\n';
  return derived;
}

int RunOnFile(const Arguments& arguments, const DeriveOptions& options) {
  std::error_code ignored;
  if (std::filesystem::equivalent(AsPath(arguments.input), AsPath(arguments.output), ignored))
    throw UsageError("the output would overwrite " + arguments.input);
  const Derived derived = DeriveAndReport(arguments.input, options);
  if (!derived.errors.empty()) return 1;
  const std::string code = TranslationUnit({&derived}, arguments.anchor);
  if (arguments.output.empty()) return std::cout << code << std::flush ? 0 : 1;
  WriteText(arguments.output, code);
  return 0;
}

struct ListedHeader {
  std::string input;
  std::string output;
  std::string anchor;
  int batch = kAlone;
};

std::vector<ListedHeader> ReadHeaderList(const std::string& path) {
  std::istringstream list(ReadText(path));
  std::vector<ListedHeader> entries;
  for (ListedHeader entry; std::getline(list >> std::ws, entry.input); entries.push_back(entry)) {
    if (!std::getline(list, entry.output) || !std::getline(list, entry.anchor) ||
        !(list >> entry.batch))
      throw UsageError(path + " lacks the output, the name or the batch of " + entry.input);
  }
  return entries;
}

// An output that would not change is left alone, so that the build does not compile it again.
int RunOnHeaders(const std::string& list_path, DeriveOptions options) {
  constexpr std::size_t kMostHeadersInlined = 64;
  const std::vector<ListedHeader> entries = ReadHeaderList(list_path);
  if (entries.size() > kMostHeadersInlined) options.base_code = BaseCode::kShared;
  std::vector<BatchedHeader> headers;
  bool failed = false;
  for (const ListedHeader& entry : entries) {
    headers.push_back({DeriveAndReport(entry.input, options), entry.batch});
    failed = failed || !headers.back().derived.errors.empty();
  }
  if (failed) return 1;
  const std::vector<std::vector<const Derived*>> units = ShareUnits(headers);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string& output = entries[i].output;
    const std::string code = TranslationUnit(units[i], entries[i].anchor);
    if (!std::filesystem::exists(AsPath(output)) || ReadText(output) != code)
      WriteText(output, code);
  }
  return 0;
}

// The argument that the option `word` sets, if it is one that takes a value.
std::string* ValueOf(const std::string& word, Arguments& arguments) {
  if (word == "-o" || word == "--output") return &arguments.output;
  if (word == "--anchor") return &arguments.anchor;
  if (word == "--include-list") return &arguments.include_list;
  return word == "--headers" ? &arguments.headers : nullptr;
}

int Run(std::span<char*> words) {
  Arguments arguments;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string word = words[i];
    if (word == "--help" || word == "-h" || word == "--version") {
      std::cout << (word == "--version" ? "shardkeep-codegen " SHARDKEEP_VERSION "\n" : kUsage);
      return 0;
    }
    if (std::string* const value = ValueOf(word, arguments); value && i + 1 < words.size()) {
      *value = words[++i];
    } else if (word == "--strict") {
      arguments.is_strict = true;
    } else if (word.starts_with('-') || !arguments.input.empty()) {
      throw UsageError("unexpected argument " + word + "; see --help");
    } else {
      arguments.input = word;
    }
  }
  IncludedFiles includes(ReadDirectoryList(arguments.include_list));
  const DeriveOptions options{.is_strict = arguments.is_strict, .includes = &includes};
  if (!arguments.headers.empty()) return RunOnHeaders(arguments.headers, options);
  if (arguments.input.empty()) throw UsageError("no input file; see --help");
  return RunOnFile(arguments, options);
}

}  // namespace

int Main(int argc, char** argv) {
  try {
    return Run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace shardkeep::codegen
