#pragma once

#include <shardkeep/persist/error.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/usage_error.h"
#include "context.h"
#include "ledger/ledger_query.h"
#include "world/saved_names.h"

namespace shardkeep::savedump {

// Wrong usage, which exits with status 2.
using detail::UsageError;

namespace saved = detail::saved;

// The command line, for every command.
struct Options {
  // The same options, for another save or snapshot.
  [[nodiscard]] Options On(const std::string& other_path, const std::string& other_at) const {
    Options other = *this;
    other.path = other_path;
    other.at = other_at;
    return other;
  }

  // How many rows there are up to the end of the page that `offset` and `limit` ask for.
  [[nodiscard]] std::uint64_t EndOfPage() const {
    return offset + std::min(limit.value_or(UINT64_MAX), UINT64_MAX - offset);
  }
  [[nodiscard]] bool IsOnPage(std::uint64_t row) const {
    return row >= offset && row < EndOfPage();
  }

  std::string path;
  std::string at;
  std::string layout;
  bool json = false;
  bool as_text = false;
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
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> depth;
  std::optional<std::uint64_t> objects;  // A page of each entry's.
  std::uint64_t objects_offset = 0;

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

  int squares = 220;

  std::string host = "127.0.0.1";
  std::uint16_t port = 8593;
  std::string token_file;

  detail::LedgerFilters ledger;
  std::string every;
};

// Each prints its answer and returns the exit status, or throws.
int Info(const Options& options, Context& context);
int Snapshots(const Options& options, Context& context);
int Schema(const Options& options, Context& context);
int Stats(const Options& options, Context& context);
int Show(const Options& options, Context& context);
int Tree(const Options& options, Context& context);
int Locate(const Options& options, Context& context);
int Refs(const Options& options, Context& context);
int Find(const Options& options, Context& context);
int Map(const Options& options, Context& context);
int History(const Options& options, Context& context);
int Log(const Options& options, Context& context);
int Dealings(const Options& options, Context& context);
int Remedy(const Options& options, Context& context);
int Economy(const Options& options, Context& context);
int Diff(const Options& options, Context& context);
int Verify(const Options& options, Context& context);
int Salvage(const Options& options, Context& context);
int Export(const Options& options, Context& context);
int Extract(const Options& options, Context& context);
int Follow(const Options& options, Context& context);  // Returns only by throwing.
int Report(const Options& options, Context& context);
int Serve(const Options& options, Context& context);

}  // namespace shardkeep::savedump
