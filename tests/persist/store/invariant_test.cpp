#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "persist/store/raw_store.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

TEST_CASE("a broken invariant is named, and stops the process before anything is saved") {
  const TempDir dir;
  RawStore store(FileSystem::Real(), dir / "data");
  store.Set(1, "kept");
  store.Save(Second(0));
  store.Save(Second(1));
  const std::string before = Fingerprint(dir / "data");
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit no_core_file{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    static_cast<void>(std::signal(SIGABRT, SIG_DFL));
    if (std::freopen((dir / "log").c_str(), "w", stderr) != nullptr)
      store.catalog->Publish([](detail::Manifest& manifest) { manifest.tip = SnapshotNumber{1}; });
    ::_exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  CHECK_CONTAINS(ReadFile(dir / "log"),
                 "no longer holds: a store's newest snapshot never goes back");
  CHECK(Fingerprint(dir / "data") == before);
}

}  // namespace
}  // namespace shardkeep::test
