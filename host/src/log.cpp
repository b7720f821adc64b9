#include "log.h"

#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>

#include "base/os/process.h"
#include "base/words.h"

namespace shardkeep::detail {

// For the one thread that writes.
class StandardErrorSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  std::atomic<Instant> give_up_at = Instant::max();

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    WriteToStandardError({line.data(), line.size()},
                         [this] { return std::chrono::steady_clock::now() >= give_up_at.load(); });
  }
  void flush_() override {}
};

struct Log::Parts {
  static constexpr std::size_t kQueuedLines = 2048;

  Parts() { logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v"); }
  // The writer's thread is joined first, so that it is plainly done with the logger.
  ~Parts() {
    sink->give_up_at = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    writer.reset();
  }

  // Later lines are indented, so that no text can pass for an entry of its own.
  void Write(spdlog::level::level_enum level, std::string_view text) const {
    std::string safe;
    for (const std::string_view line : Split(text, "\n"))
      safe += (safe.empty() ? "" : "\n  ") + Printable(Trim(line));
    logger->log(level, spdlog::string_view_t(safe));
  }

  std::shared_ptr<StandardErrorSink> sink = std::make_shared<StandardErrorSink>();
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::async_logger>(
      "", sink, writer, spdlog::async_overflow_policy::overrun_oldest);
};

Log::Log() : parts_(std::make_unique<Parts>()) {}
Log::~Log() = default;

void Log::Flush() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  parts_->logger->flush();  // Once that has left the queue, all before it has been written.
  while (parts_->writer->queue_size() > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Log::Info(std::string_view text) const { parts_->Write(spdlog::level::info, text); }
void Log::Warning(std::string_view text) const { parts_->Write(spdlog::level::warn, text); }
void Log::Failure(std::string_view text) const { parts_->Write(spdlog::level::err, text); }

}  // namespace shardkeep::detail
