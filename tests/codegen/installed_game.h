#pragma once

#include <filesystem>

#include "support/programs.h"

namespace shardkeep::test {

// A project that uses the package, installed and then moved, with this build's compiler and flags.
class InstalledGame {
 public:
  explicit InstalledGame(const std::string& targets) {
    Write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.25)\nproject(game CXX)\nfind_package(shardkeep "
          "REQUIRED)\n" +
              targets);
    Output({"cmake", "--install", std::string(SHARDKEEP_PROGRAMS) + "/..", "--prefix",
            dir_ / "installed"});
    std::filesystem::rename(dir_ / "installed", dir_ / "moved");
  }

  void Write(const std::string& name, const std::string& text) const {
    WriteFile(dir_ / ("game/" + name), text);
  }
  [[nodiscard]] std::string Read(const std::string& path) const { return ReadFile(dir_ / path); }
  [[nodiscard]] Ran Play(Words words = {"game"}) const {
    words[0] = dir_ / ("build/" + words[0]);
    return Run(words);
  }

  // The result has both streams in `out`.
  [[nodiscard]] Ran Build(const std::string& target = "all") const {
    const std::string flags = SHARDKEEP_FLAGS;
    Output({"cmake", "-S", dir_ / "game", "-B", dir_ / "build",
            "-DCMAKE_PREFIX_PATH=" + dir_ / "moved",
            std::string("-DCMAKE_CXX_COMPILER=") + SHARDKEEP_COMPILER,
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_EXE_LINKER_FLAGS=" + flags,
            "-DCMAKE_SHARED_LINKER_FLAGS=" + flags});
    Ran ran = Run({"cmake", "--build", dir_ / "build", "--target", target});
    ran.out += ran.err;
    return ran;
  }

 private:
  TempDir dir_;
};

}  // namespace shardkeep::test
