// What has really changed between two RunUO saves.
//
// RunUO writes many times as their distance from the moment of the save, so those differ in every
// save although nothing has happened. The base fields of that kind are left out, as are a fork's.
// In a subclass's bytes they cannot be told by name, but each is eight bytes that have fallen by
// about the time between the two saves.
#pragma once

#include "saves/scan.h"

namespace shardkeep::savedump {

class RunuoChanges {
 public:
  RunuoChanges(const Save& before, const Save& after);

  // Rows of field, before and after, for each innermost field that differs. There are none if
  // either record has not been decoded.
  [[nodiscard]] Table Between(const detail::Record& old, const detail::Record& now) const;

 private:
  void Compare(const std::string& key, const detail::Value* old, const detail::Value* now,
               Table& rows) const;
  void CompareBytes(const std::string& key, std::string_view old, std::string_view now,
                    Table& rows) const;
  [[nodiscard]] bool IsRelativeTime(std::string_view old, std::string_view now) const;

  const Save& before_;
  const Save& after_;
  std::int64_t elapsed_;  // In RunUO's ticks.
  std::set<std::string> relative_in_items_;
  std::set<std::string> relative_in_mobiles_;
};

}  // namespace shardkeep::savedump
