#pragma once

#include <shardkeep/persist/error.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/usage_error.h"
#include "store/ledger_query.h"
#include "world/saved_names.h"

namespace shardkeep::savedump {

// Wrong usage, which exits with status 2.
using detail::UsageError;

namespace saved = detail::saved;

// The command line, for every command.
struct Options {
  std::string path;
  std::string at;
  bool json = false;
  bool show_secrets = false;

  std::string serial;
  std::vector<std::string> others;  // diff's further arguments.
  std::string destination;
  std::string since;
  std::string format = "jsonl";
  std::string output;
  bool follow = false;
  std::optional<std::string> resume;
  bool hex = false;
  bool all = false;
  std::optional<std::uint64_t> limit;
  std::optional<std::uint64_t> depth;

  std::string type;
  std::string name;
  std::vector<std::string> where;
  std::string area;
  std::optional<std::int64_t> map;
  std::string owner;
  std::vector<std::string> fields;
  bool count = false;
  std::string sum;
  std::string group_by;
  std::string sort;
  bool descending = false;

  detail::LedgerFilters ledger;
  std::string every;
};

// Each prints its answer and returns the exit status, or throws.
int Info(const Options& options);
int Snapshots(const Options& options);
int Schema(const Options& options);
int Stats(const Options& options);
int Show(const Options& options);
int Tree(const Options& options);
int Refs(const Options& options);
int Find(const Options& options);
int History(const Options& options);
int Log(const Options& options);
int Economy(const Options& options);
int Diff(const Options& options);
int Verify(const Options& options);
int Salvage(const Options& options);
int Export(const Options& options);
int Extract(const Options& options);
int Follow(const Options& options);  // Returns only by throwing.
int Report(const Options& options);

}  // namespace shardkeep::savedump
