// Checks of our own code's invariants. Bad input and bad files are errors, and are thrown; a broken
// invariant means that memory no longer says what we think it does. Unwinding could reach code that
// saves, so the process stops on the spot, and the last durable snapshot stands.
#pragma once

namespace shardkeep::detail {

// Prints what should have held and where, and aborts.
[[noreturn, gnu::cold]] void BreakInvariant(const char* invariant, const char* test,
                                            const char* file, int line) noexcept;

#ifdef NDEBUG
inline constexpr bool kChecksEverything = false;
#else
inline constexpr bool kChecksEverything = true;
#endif

}  // namespace shardkeep::detail

// In every build. `invariant` says in words what must be true.
#define SHARDKEEP_CHECK(test, invariant) \
  (static_cast<bool>(test)               \
       ? void()                          \
       : ::shardkeep::detail::BreakInvariant(invariant, #test, __FILE__, __LINE__))

// For a test that costs too much for a release build. It is compiled there, but not run.
#define SHARDKEEP_SLOW_CHECK(test, invariant) \
  (::shardkeep::detail::kChecksEverything ? SHARDKEEP_CHECK(test, invariant) : void())
