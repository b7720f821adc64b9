#include "support/testing.h"

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace shardkeep::test {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "shardkeep-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const std::string& path, std::string_view bytes) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string Fingerprint(const std::string& directory) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) paths.insert(entry.path());
  }
  std::string all;
  for (const std::string& path : paths)
    all += path + " " + std::to_string(std::hash<std::string>()(ReadFile(path))) + "\n";
  return all;
}

}  // namespace shardkeep::test
