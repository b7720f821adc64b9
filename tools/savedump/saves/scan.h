// Passes over all of a save's objects, and what they find as cells of a table.
#pragma once

#include "base/progress.h"
#include "reader/scalar.h"
#include "reader/scan.h"
#include "saves/save.h"

namespace shardkeep::savedump {

using detail::FieldPaths;
using detail::Progress;
using detail::Scalar;
using Object = detail::ScannedObject;

// It uses all cores, and keeps to the time of the save's context. While it or a copy lives, it
// shows the progress of that many passes.
detail::Scanner ScannerOf(const Save& save, std::uint64_t passes = 1);

// `ann 0x00000004:1`; and what follows an ID, as in ` (Player "ann")`. Both are safe to print.
std::string NameAndId(const Identity& object);
std::string NameBeside(const Identity& object);

// Gives what follows a link's ID. The second gives the generation too, and asks `describe`, which
// may be null, only about the first few links of a value.
using DescribeLink = std::function<std::string(ObjectId)>;
DescribeLink SuffixesOfLinks(const DescribeLink& describe);

// A field as diff and log show it, and as find does.
Cell CellOfValue(const detail::Value& value, bool show_secrets,
                 const DescribeLink& describe = nullptr);
Cell CellOfScalar(const Scalar& value);

inline Cell AmountCell(const Identity& object) {
  return object.amount ? Cell::Integer(*object.amount) : Cell::Null();
}

}  // namespace shardkeep::savedump
