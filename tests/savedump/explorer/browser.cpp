#include "savedump/explorer/browser.h"

#include <httplib.h>
#include <unistd.h>

namespace shardkeep::test {
namespace {

constexpr const char* kFindWhenSettled = R"(
  const busy = [...document.querySelectorAll('[aria-busy="true"]')];
  if (busy.some((element) => element.checkVisibility())) return null;
  return document.evaluate(arguments[0], document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
)";

}  // namespace

bool HasBrowser() {
  if (Run({"sh", "-c", "command -v chromedriver"}).status == 0) return true;
  MESSAGE("SKIPPED: there is no chromedriver; scripts/install-packages browser installs it");
  return false;
}

Browser::Browser() : driver_({"chromedriver", "--port=0"}) {
  constexpr std::string_view kStarted = "started successfully on port ";
  WaitFor("chromedriver",
          [&] { return driver_.OutputSoFar().find(kStarted) != std::string::npos; });
  const std::string output = driver_.OutputSoFar();
  port_ = std::stoi(output.substr(output.find(kStarted) + kStarted.size()));

  // It is to look up no name, and so can reach nothing but loopback.
  Words flags = {"--headless",
                 "--disable-gpu",
                 "--disable-dev-shm-usage",
                 "--disable-background-networking",
                 "--disable-component-update",
                 "--disable-quic",
                 "--disable-sync",
                 "--no-first-run",
                 "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 "--window-size=1280,900",
                 "--user-data-dir=" + profile_ / "profile"};
  if (::geteuid() == 0) flags.emplace_back("--no-sandbox");  // It does not start as root otherwise.
  Json wanted;
  wanted["capabilities"]["alwaysMatch"]["goog:chromeOptions"]["args"] = flags;
  wanted["capabilities"]["alwaysMatch"]["goog:loggingPrefs"]["browser"] = "ALL";
  prefix_ = "/session/" + Call("POST", "/session", wanted).at("sessionId").get<std::string>();
}

Browser::~Browser() {  // NOLINT(bugprone-exception-escape)
  for (const std::string& line : TakeConsole()) FAIL_CHECK("the console has: ", line);
  Try("DELETE", "");
  driver_.Stop();
}

Json Browser::Try(const std::string& method, const std::string& path, const Json& body) {
  httplib::Client client("127.0.0.1", port_);
  client.set_read_timeout(std::chrono::minutes(2));
  httplib::Request request;
  request.method = method;
  request.path = prefix_ + path;
  if (method == "POST") request.body = body.dump();
  const httplib::Result result = client.send(request);
  return result ? Json::parse(result->body).at("value")
                : Json{{"error", "chromedriver does not answer"}};
}

Json Browser::Call(const std::string& method, const std::string& path, const Json& body) {
  Json value = Try(method, path, body);
  REQUIRE_MESSAGE(!value.contains("error"), path, ": ", value.dump());
  return value;
}

// The page may replace the element between its being found and its being used.
Json Browser::CallOn(const std::string& element, const std::string& method,
                     const std::string& action, const Json& body) {
  Json value;
  INFO("the last answer was ", value.dump(), ", and the page says:\n",
       Evaluate("return document.body.innerText").get<std::string>());
  WaitFor(element, [&] {
    const Json found = Evaluate(kFindWhenSettled, Json::array({element}));
    if (found.is_null()) return false;
    value = Try(method, "/element/" + found.front().get<std::string>() + "/" + action, body);
    return !value.contains("error");
  });
  return value;
}

void Browser::Open(const std::string& url) { Call("POST", "/url", {{"url", url}}); }
std::string Browser::Url() { return Call("GET", "/url"); }

// A window cannot be as narrow as a phone's screen.
void Browser::Resize(int width, int height) {
  const Json screen = {
      {"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}};
  Call("POST", "/goog/cdp/execute",
       {{"cmd", "Emulation.setDeviceMetricsOverride"}, {"params", screen}});
}

void Browser::Click(const std::string& element) { CallOn(element, "POST", "click"); }
void Browser::Type(const std::string& element, const std::string& keys) {
  CallOn(element, "POST", "value", {{"text", keys}});
}

void Browser::UseMouse(const Json& actions) {
  const Json mouse = {{"type", "pointer"}, {"id", "mouse"}, {"actions", actions}};
  Call("POST", "/actions", {{"actions", Json::array({mouse})}});
}

void Browser::Press(const std::string& element) {
  const Json box = CallOn(element, "GET", "rect");
  UseMouse({{{"type", "pointerMove"},
             {"x", box.at("x").get<int>() + 4},
             {"y", box.at("y").get<int>() + 4}},
            {{"type", "pointerDown"}, {"button", 0}}});
}

void Browser::Release() { UseMouse(Json::array({{{"type", "pointerUp"}, {"button", 0}}})); }

std::string Browser::TextOf(const std::string& element) { return CallOn(element, "GET", "text"); }

void Browser::Expect(const std::string& element, const std::string& part) {
  std::string text;
  INFO(element, " has: ", text);
  WaitFor(part, [&] {
    text = TextOf(element);
    return text.find(part) != std::string::npos;
  });
}

Json Browser::Evaluate(const std::string& script, const Json& arguments) {
  return Try("POST", "/execute/sync", {{"script", script}, {"args", arguments}});
}

std::vector<std::string> Browser::TakeConsole() {
  const Json log = Try("POST", "/se/log", {{"type", "browser"}});
  if (!log.is_array()) return {log.dump()};
  std::vector<std::string> lines;
  for (const Json& line : log) lines.push_back(line.at("message"));
  return lines;
}

}  // namespace shardkeep::test
