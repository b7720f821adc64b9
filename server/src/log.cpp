#include "log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/words.h"

namespace shardkeep::detail {

struct Log::Parts {
  static constexpr std::size_t kQueuedLines = 2048;

  Parts() { logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v"); }
  // The writer's thread is joined first, so that it is plainly done with the logger.
  ~Parts() { writer.reset(); }

  // Later lines are indented, so that no text can pass for an entry of its own.
  void Write(spdlog::level::level_enum level, std::string_view text) const {
    std::string safe;
    for (const std::string_view line : Split(text, "\n"))
      safe += (safe.empty() ? "" : "\n  ") + Printable(Trim(line));
    logger->log(level, spdlog::string_view_t(safe));
  }

  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
  std::shared_ptr<spdlog::logger> logger =
      std::make_shared<spdlog::async_logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>(),
                                             writer, spdlog::async_overflow_policy::overrun_oldest);
};

Log::Log() : parts_(std::make_unique<Parts>()) {}
Log::~Log() = default;

void Log::Info(std::string_view text) const { parts_->Write(spdlog::level::info, text); }
void Log::Warning(std::string_view text) const { parts_->Write(spdlog::level::warn, text); }
void Log::Failure(std::string_view text) const { parts_->Write(spdlog::level::err, text); }

}  // namespace shardkeep::detail
