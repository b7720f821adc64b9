// The sample game with an explorer on it, and the XPaths of the page's parts.
#pragma once

#include "savedump/explorer/browser.h"
#include "savedump/explorer/running_explorer.h"
#include "savedump/played_shard.h"

namespace shardkeep::test {

inline std::string Link(const std::string& text) { return "//a[normalize-space()='" + text + "']"; }
inline std::string Button(const std::string& text) { return "//button[.='" + text + "']"; }
inline std::string Input(const std::string& name) { return "//input[@name='" + name + "']"; }
inline std::string Card(const std::string& title) { return "//section[h2='" + title + "']"; }

inline constexpr const char* kMain = "//main";
inline constexpr const char* kAlert = "//*[@role='alert']";
inline constexpr const char* kWhere = "//*[@id='where']";
inline constexpr const char* kSight = "//*[@id='sight']";
inline constexpr const char* kMapList = "//*[@class='atlas']/section";

struct ExploredShard : PlayedShard {
  RunningExplorer explorer{data};
};

}  // namespace shardkeep::test
