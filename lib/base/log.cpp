#include "base/log.hpp"

#include "base/text.hpp"

#include <atomic>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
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

std::string lower_case_variable(const char* name) {
  const char* const raw = std::getenv(name);
  std::string value = raw != nullptr ? raw : "";
  for (char& letter : value) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return value;
}

std::optional<bool> parse_switch(const std::string& value) {
  if (value == "1" || value == "true" || value == "on" || value == "yes") return true;
  if (value == "0" || value == "false" || value == "off" || value == "no") return false;
  return std::nullopt;
}

void warn_ignored(const char* name, const char* choices) {
  emit(LogLevel::warn, detail::text("capgraph: {}={} is not understood, and is ignored. Use {}.",
                                    name, std::getenv(name), choices));
}

LogLevel level_from_environment() {
  const std::string value = lower_case_variable("CAPGRAPH_LOG");
  if (value == "debug") return LogLevel::debug;
  if (value.empty() || value == "warn") return LogLevel::warn;
  if (const auto on = parse_switch(value)) return *on ? LogLevel::warn : LogLevel::off;
  warn_ignored("CAPGRAPH_LOG", "off, warn or debug");
  return LogLevel::warn;
}

std::atomic<LogLevel>& current_level() {
  static std::atomic<LogLevel> instance{level_from_environment()};
  return instance;
}

}  // namespace

LogSink set_log_sink(LogSink new_sink) {
  const std::lock_guard lock(sink().mutex);
  return std::exchange(sink().function, std::move(new_sink));
}

LogLevel set_log_level(LogLevel level) { return current_level().exchange(level); }

namespace detail {

bool logs(LogLevel level) { return level <= current_level().load(std::memory_order_relaxed); }

void log(LogLevel level, Place place, std::string_view message) noexcept {
  try {
    if (logs(level)) emit(level, text("capgraph: {}: {}", to_text(place), message));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a broken sink must not cost the user's work.
  }
}

bool read_switch(const char* name) {
  const bool warns = logs(LogLevel::warn);
  const std::string value = lower_case_variable(name);
  const std::optional<bool> on = parse_switch(value);
  if (!on && !value.empty() && warns) warn_ignored(name, "1, true or on; 0, false or off");
  return on.value_or(false);
}

}  // namespace detail
}  // namespace capgraph
