#include "explorer/api.h"

#include "base/concat.h"
#include "base/os/mapping.h"
#include "base/time_text.h"
#include "base/words.h"
#include "context.h"
#include "grammar.h"

namespace shardkeep::savedump {
namespace {

// docs/explorer.md gives these too.
constexpr std::chrono::seconds kLongestRequest{20};
constexpr std::size_t kLargestAnswer = 8'000'000;
constexpr std::size_t kMostRowsOfRequest = 50'000;
constexpr std::size_t kMostBytesOfRows = 64'000'000;

constexpr std::size_t kMostBytesOfNotes = 1200;  // A proxy may refuse a head of over 4 kB.

[[noreturn]] void ThrowTooLarge() {
  throw LimitError(detail::Concat("the answer would be larger than ",
                                  detail::FormatBytes(kLargestAnswer),
                                  "; ask for less, with limit or a filter"));
}

int StatusFor(const std::exception& error) {
  if (dynamic_cast<const OutOfTimeError*>(&error) != nullptr) return 503;
  if (dynamic_cast<const LimitError*>(&error) != nullptr) return 422;
  if (dynamic_cast<const UsageError*>(&error) != nullptr) return 400;
  const bool is_of_files = dynamic_cast<const DamageError*>(&error) != nullptr ||
                           dynamic_cast<const IoError*>(&error) != nullptr;
  return is_of_files || dynamic_cast<const Error*>(&error) == nullptr ? 500 : 404;
}

}  // namespace

class Api::RequestContext final : public Context {
 public:
  RequestContext(Api& api, const HttpRequest& request)
      : api_(api), deadline_(request.arrived + kLongestRequest) {}

  void Print(std::string_view text) override {
    if (answer.size() + text.size() > kLargestAnswer) ThrowTooLarge();
    answer += text;
  }

  void Note(const std::string& line) override {
    if (notes.size() < kMostBytesOfNotes) notes += (notes.empty() ? "" : "\n") + line;
    if (notes.size() > kMostBytesOfNotes)
      notes.replace(kMostBytesOfNotes, std::string::npos, "...");
  }

  void CheckTime() const override {
    if (api_.is_stopping_) throw OutOfTimeError("the explorer is stopping");
    if (std::chrono::steady_clock::now() < deadline_) return;
    throw OutOfTimeError(detail::Concat("the answer would take more than ",
                                        detail::FormatDuration(kLongestRequest),
                                        "; ask for less, or run savedump itself"));
  }

  void CheckBytes(std::size_t bytes) const override {
    if (bytes > kMostBytesOfRows) ThrowTooLarge();
  }

  void CheckRows(std::size_t count) const override {
    if (count <= kMostRowsOfRequest) return;
    throw LimitError(
        detail::Concat("the answer would take more than ", kMostRowsOfRequest,
                       " rows; ask for less, with limit or a filter, or run savedump itself"));
  }

  [[nodiscard]] bool IsCommandLine() const override { return false; }
  [[nodiscard]] SaveCache* Cache() const override { return &api_.cache_; }

  std::string answer;
  std::string notes;

 private:
  Api& api_;
  std::chrono::steady_clock::time_point deadline_;
};

HttpResponse JsonResponse(int status, std::string json) {
  return {status, "application/json; charset=utf-8", std::move(json)};
}

HttpResponse ErrorResponse(int status, const std::string& cause) {
  return JsonResponse(status, detail::FactsJson({{"error", Cell::Text(cause)}}) + "\n");
}

void Api::DropUnused() {
  if (std::chrono::steady_clock::now() < next_drop_) return;
  next_drop_ = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  cache_.DropUnused();
  detail::GiveBackFreeHeap();
}

HttpResponse Api::Answer(const std::string& command, const HttpRequest& request) {
  RequestContext context(*this, request);
  try {
    context.CheckTime();
    const int status = RunRequest(served_, command, request.query, context);
    HttpResponse response = JsonResponse(200, std::move(context.answer));
    response.headers.emplace_back("Savedump-Exit-Status", detail::Concat(status));
    if (!context.notes.empty())
      response.headers.emplace_back("Savedump-Notes", detail::PercentEncoded(context.notes));
    return response;
  } catch (const std::exception& error) {
    return ErrorResponse(StatusFor(error), error.what());
  }
}

}  // namespace shardkeep::savedump
