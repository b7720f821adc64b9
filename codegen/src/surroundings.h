// What a file's own text and the files that it includes say about a name. The generator needs this
// only for aliases and for macros that open a scope, so no file is read until it is asked.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "tokens.h"

namespace shardkeep::codegen {

// Scopes are not told apart.
struct NamesInFile {
  explicit NamesInFile(const Source& source);

  // For an alias, the last name in what it stands for. For a class, nothing.
  std::multimap<std::string_view, std::string_view> types;
  std::multimap<std::string_view, MacroDefinition> macros;
  std::set<std::string_view> persistent_classes;
  std::vector<std::string> included_files;
};

// Reads each included file once, for all the files of one run.
class IncludedFiles {
 public:
  explicit IncludedFiles(std::vector<std::filesystem::path> directories)
      : directories_(std::move(directories)) {}

  struct File {
    File(std::filesystem::path found_at, std::string contents)
        : path(std::move(found_at)), text(std::move(contents)), names(Tokenize(text)) {}

    std::filesystem::path path;
    std::string text;
    NamesInFile names;  // Points into `text`.
  };

  // `spelled` has its quotes or angles. Null if it is in none of the directories, as a system
  // header is not.
  const File* Find(const std::filesystem::path& includer, const std::string& spelled);

 private:
  const File* Read(const std::filesystem::path& path);

  std::vector<std::filesystem::path> directories_;
  std::map<std::string, std::unique_ptr<File>> files_;  // By path; null if there is none.
};

class Surroundings {
 public:
  // With no `files`, only `source` itself is looked at.
  Surroundings(const Source& source, std::filesystem::path path, IncludedFiles* files)
      : own_(source), path_(std::move(path)), files_(files) {}

  // Whether `name` is `type`, or an alias that has no other meaning.
  bool Means(std::string_view name, std::string_view type, int depth = 0);

  // Null unless it is defined, and always alike.
  const MacroDefinition* FindMacro(std::string_view name);

  // Whether any of the files defines that name as such a thing.
  bool IsMacro(std::string_view name);
  bool IsType(std::string_view name);
  bool IsPersistent(std::string_view class_name);

 private:
  const std::vector<const NamesInFile*>& Visible();

  NamesInFile own_;
  std::filesystem::path path_;
  IncludedFiles* files_;
  std::vector<const NamesInFile*> visible_;
};

}  // namespace shardkeep::codegen
