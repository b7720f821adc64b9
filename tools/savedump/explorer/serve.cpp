// savedump serve: the page, and the API that it stands on.

#include "base/os/mapping.h"
#include "base/os/process.h"
#include "base/time_text.h"
#include "context.h"
#include "explorer/api.h"
#include "explorer/gate.h"
#include "explorer/page_files.h"
#include "grammar.h"
#include "runuo/layout_file.h"
#include "saves/save.h"

namespace shardkeep::savedump {
namespace {

constexpr std::string_view kApiPath = "/api/";
constexpr std::size_t kMostConnections = 256;  // docs/explorer.md gives this too.

// The browser is to run nothing but our files, and to take no text for markup.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

std::string ContentTypeOf(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  return file.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

HttpResponse WithPolicies(HttpResponse response) {
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", kContentPolicy},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Referrer-Policy", "no-referrer"},
                                                   {"Cache-Control", "no-store"}});
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

// What the page must know before it can ask the API anything. Throws if there is no such save.
std::string SettingsFor(const std::string& path, const Context& context) {
  const SaveKind kind = KindOfSave(path);
  if (kind == SaveKind::kDirectory || kind == SaveKind::kBaseFile) OpenStore(path, context);
  return detail::FactsJson({{"kind", Cell::Text(ToText(kind))},
                            {"path", Cell::Text(path)},
                            {"admin_command", Cell::Text(AdminCommandFor(path))}});
}

// The instant that `text` means now, so that the page can keep that instead. Null if it is no time.
std::string InstantFor(const HttpRequest& request) {
  try {
    const std::string text = request.query.empty() ? "" : request.query.begin()->second;
    const std::optional<WallTime> time = detail::ParseTime(text, WallNow());
    return (time ? Cell::Of(*time) : Cell::Null()).json;
  } catch (const Error&) {
    return Cell::Null().json;  // The command that is given it will say why.
  }
}

class Explorer final : public detail::HttpSite {
 public:
  Explorer(const Options& options, const Context& context)
      : api(options), gate_(options), settings_(SettingsFor(options.path, context)) {}

  [[nodiscard]] Pace PaceOf(const HttpRequest& request) const override {
    if (!request.path.starts_with(kApiPath) || gate_.Check(request, Gate::Wanted::kData))
      return Pace::kInstant;
    return IsSlowRequest(request.path.substr(kApiPath.size()), request.query) ? Pace::kSlow
                                                                              : Pace::kQuick;
  }

  HttpResponse Answer(const HttpRequest& request) override {
    std::string_view name = request.path;
    if (name.starts_with('/')) name.remove_prefix(1);
    const std::optional<std::string_view> file = PageFile(name.empty() ? "index.html" : name);
    if (const auto refusal = gate_.Check(request, file ? Gate::Wanted::kPage : Gate::Wanted::kData))
      return Refusal(refusal->status, refusal->cause);
    if (file) return WithPolicies({200, ContentTypeOf(name), std::string(*file)});
    if (name == "settings.json") return WithPolicies(JsonResponse(200, settings_));
    if (name == "instant.json") return WithPolicies(JsonResponse(200, InstantFor(request)));
    if (!request.path.starts_with(kApiPath)) return Refusal(404, "there is no such page");
    return WithPolicies(api.Answer(request.path.substr(kApiPath.size()), request));
  }

  [[nodiscard]] HttpResponse Refusal(int status, const std::string& cause) const override {
    return WithPolicies(ErrorResponse(status, cause));
  }

  [[nodiscard]] std::string Fragment() const { return gate_.Fragment(); }

  Api api;

 private:
  Gate gate_;
  std::string settings_;
};

}  // namespace

int Serve(const Options& options, Context& context) {
  const std::function<bool()> is_asked_to_stop = detail::HoldStopSignals();
  detail::PreferOneHeap();  // Any thread may make an index, and each heap would keep room for one.
  runuo::LoadLayoutFile(options.layout);  // So that a mistake in it is reported now.
  Explorer explorer(options, context);
  detail::HttpServer server(options.host, options.port, kMostConnections,
                            "To have the system pick a port: --port 0");
  const std::string invitation =
      detail::Concat("\nOpen http://", server.Address(), "/", explorer.Fragment(),
                     " in a browser. Ctrl-C stops it.");
  context.Note("listening on " + server.Address() +
               (detail::IsLoopback(options.host) ? invitation : ""));
  server.Run(explorer, [&] {
    explorer.api.DropUnused();
    if (!is_asked_to_stop()) return false;
    explorer.api.Stop();
    return true;
  });
  return 0;
}

}  // namespace shardkeep::savedump
