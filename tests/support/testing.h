#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>

namespace shardkeep::test {

// The message of what `action` throws; empty if it throws nothing.
template <class Action>
std::string ErrorOf(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

// Far deeper than any stack, even where a sanitizer makes a million too slow.
#ifdef NDEBUG
inline constexpr int kDeepChain = 1'000'000;
#else
inline constexpr int kDeepChain = 50'000;
#endif

// The first value in an ordinary run, and the second under `.ci/run --full`.
inline int Scaled(int quick, int full) {
  return std::getenv("SHARDKEEP_FULL") == nullptr ? quick : full;  // NOLINT(concurrency-mt-unsafe)
}

inline void CheckContains(const std::string& text, std::string_view part, const char* file,
                          int line) {
  if (text.find(part) == std::string::npos)
    DOCTEST_ADD_FAIL_CHECK_AT(file, line, "no \"" << part << "\" in:\n" << text);
  CHECK(text.find(part) != std::string::npos);
}

// Polls. The test fails if that takes a minute.
void WaitFor(std::string_view what, const std::function<bool()>& condition);

// Until every other thread of this process waits for work, and so is not in the middle of any.
void WaitUntilOtherThreadsSleep();

// A directory that is removed with all in it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view bytes);  // Makes its directories.

// The names and contents of all files below a directory, for showing that nothing was changed.
std::string Fingerprint(const std::string& directory);

}  // namespace shardkeep::test

#define CHECK_CONTAINS(text, part) ::shardkeep::test::CheckContains(text, part, __FILE__, __LINE__)
#define CHECK_ERROR(expression, part) \
  CHECK_CONTAINS(::shardkeep::test::ErrorOf([&] { static_cast<void>(expression); }), part)
