// Headless Chromium, driven over WebDriver. Elements are named by XPath.
#pragma once

#include "support/programs.h"

namespace shardkeep::test {

// If there is none, it says that the test is skipped.
bool HasBrowser();

class Browser {
 public:
  // WebDriver's codes for keys.
  static constexpr const char* kEnter = "\uE007";
  static constexpr const char* kLeft = "\uE012";
  static constexpr const char* kRight = "\uE014";
  static constexpr const char* kHome = "\uE011";

  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;

  // The test fails if the console has anything that TakeConsole has not taken.
  ~Browser();  // NOLINT(bugprone-exception-escape)

  void Open(const std::string& url);
  void Resize(int width, int height);
  [[nodiscard]] std::string Url();

  // These wait until the page has nothing more to load, and has such an element.
  void Click(const std::string& element);
  void Type(const std::string& element, const std::string& keys);
  void Press(const std::string& element);  // The mouse's button stays down until Release.
  void Release();
  [[nodiscard]] std::string TextOf(const std::string& element);

  // Until the element's text, as a person sees it, has `part`. The test fails if it never does.
  void Expect(const std::string& element, const std::string& part);

  // Runs the body of a function in the page.
  Json Evaluate(const std::string& script, const Json& arguments = Json::array());

  std::vector<std::string> TakeConsole();

 private:
  // The value of the answer, which for a failure has "error".
  Json Try(const std::string& method, const std::string& path, const Json& body = Json::object());
  Json Call(const std::string& method, const std::string& path, const Json& body = Json::object());
  void UseMouse(const Json& actions);
  Json CallOn(const std::string& element, const std::string& method, const std::string& action,
              const Json& body = Json::object());

  TempDir profile_;
  Process driver_;
  int port_ = 0;
  std::string prefix_;  // Of the paths of this browser's commands.
};

}  // namespace shardkeep::test
