#include "base/log.hpp"

#include "base/text.hpp"
#include "common/cancellation.hpp"
#include "common/environment.hpp"

#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

namespace capgraph {
namespace {

struct Sink {
  std::mutex mutex;
  LogSink function;
};

Sink& sink() {
  static auto& instance = *new Sink;
  return instance;
}

void emit(LogLevel level, const std::string& line) {
  std::unique_lock lock(sink().mutex);
  const LogSink function = sink().function;
  lock.unlock();
  if (function) {
    function(level, line);
  } else {
    std::fprintf(stderr, "%s\n", line.c_str());
  }
}

constexpr int not_chosen = -1;
std::atomic<int> chosen_level{not_chosen};

LogLevel level_of(int chosen) {
  return chosen != not_chosen ? static_cast<LogLevel>(chosen) : detail::environment::log_level();
}

void warn_of_variable(const std::string& line) {
  if (chosen_level != static_cast<int>(LogLevel::off)) emit(LogLevel::warn, line);
}

}  // namespace

LogSink set_log_sink(LogSink new_sink) {
  detail::environment::redirect_warnings(warn_of_variable);
  const std::lock_guard lock(sink().mutex);
  return std::exchange(sink().function, std::move(new_sink));
}

LogLevel set_log_level(LogLevel level) {
  detail::environment::redirect_warnings(warn_of_variable);
  return level_of(chosen_level.exchange(static_cast<int>(level)));
}

namespace detail {

bool logs(LogLevel level) {
  return level <= level_of(chosen_level.load(std::memory_order_relaxed));
}

void log(LogLevel level, Place place, std::string_view message) noexcept {
  const NoCancellation no_cancellation;
  try {
    if (logs(level)) emit(level, text("capgraph: {}: {}", to_text(place), message));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a broken sink must not cost the user's work.
  }
}

}  // namespace detail
}  // namespace capgraph
