#include "check/type_check.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "check/run_apart.h"
#include "record/doubts.h"
#include "record/self_test.h"
#include "record/write_object.h"

namespace shardkeep::detail {
namespace {

using Result = RoundTrip::Result;

constexpr std::chrono::seconds kLongestTrial{10};

std::string Pack(const RoundTrip& trip) {
  return static_cast<char>('0' + static_cast<int>(trip.result)) + trip.cause;
}

RoundTrip Unpack(const std::optional<std::string>& packed) {
  if (!packed) return {Result::kUntested, "its code crashed or hung"};
  return {static_cast<Result>(packed->front() - '0'), packed->substr(1)};
}

// Comparators and hashes are often noexcept.
std::string PackCurrentException() {
  try {
    throw;
  } catch (const FollowedWhileReading& error) {
    return Pack({Result::kFollowsRef, error.what()});
  } catch (...) {
    return Pack({Result::kUntested, CurrentExceptionText()});
  }
}

class TypeChecker {
 public:
  explicit TypeChecker(const Registry& registry) : registry_(registry) {}

  TypeCheck Run() {
    std::vector<const TypeInfo*> concrete;
    for (const std::string_view name : registry_.Names()) {
      const TypeInfo& type = *FindType(registry_, name);
      for (const Doubt& doubt : DoubtsAbout(type))
        Report(doubt.file, doubt.line, doubt.cause + "\n  " + doubt.advice);
      if (type.construct != nullptr) concrete.push_back(&type);
    }
    const auto packed = RunApart(
        concrete.size(),
        [&](std::size_t i) { return Pack(TryRoundTrips(registry_, *concrete[i])); },
        &PackCurrentException, kLongestTrial, "--shardkeep-check-schema types -");
    for (std::size_t i = 0; i < concrete.size(); ++i) Judge(*concrete[i], Unpack(packed[i]));
    return std::move(check_);
  }

 private:
  void Report(std::string_view file, int line, const std::string& text) {
    check_.messages.push_back(Concat(file, ":", line, ": error: ", text));
    check_.has_errors = true;
  }

  void Judge(const TypeInfo& type, const RoundTrip& trip) {
    if (trip.result == Result::kSame) return;
    if (trip.result != Result::kUntested)
      return Report(type.file, type.line, Concat(type.name, ": ", trip.cause));
    const std::string text = Concat(type.name, " was not fully round-tripped: ", trip.cause);
    if (type.is_strict) return Report(type.file, type.line, text);
    check_.messages.push_back(Concat(type.file, ":", type.line, ": note: ", text));
  }

  const Registry& registry_;
  TypeCheck check_;
};

}  // namespace

TypeCheck CheckTypes(const Registry& registry) { return TypeChecker(registry).Run(); }

}  // namespace shardkeep::detail
