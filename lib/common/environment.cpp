#include "common/environment.hpp"

#include "common/cancellation.hpp"

#include <atomic>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>

namespace capgraph::detail::environment {
namespace {

void print(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

std::atomic<void (*)(const std::string&)> warning_route{print};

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

void ignore(const std::string& name, const char* choices) {
  const NoCancellation no_cancellation;
  warning_route.load()("capgraph: " + name + "=" + std::getenv(name.c_str()) +
                       " is not understood, and is ignored. Use " + choices + ".");
}

bool read_switch(const char* name, bool by_default = false) {
  const bool warns = log_level() != LogLevel::off;
  const std::string value = lower_case_variable(name);
  const std::optional<bool> on = parse_switch(value);
  if (!on && !value.empty() && warns) ignore(name, "1, true or on; 0, false or off");
  return on.value_or(by_default);
}

LogLevel read_log_level() {
  const std::string value = lower_case_variable("CAPGRAPH_LOG");
  if (value == "debug") return LogLevel::debug;
  if (value.empty() || value == "warn") return LogLevel::warn;
  if (const auto on = parse_switch(value)) return *on ? LogLevel::warn : LogLevel::off;
  ignore("CAPGRAPH_LOG", "off, warn or debug");
  return LogLevel::warn;
}

unsigned read_number(const char* name, unsigned by_default, unsigned least, const char* choices) {
  const std::string value = lower_case_variable(name);
  unsigned number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error == std::errc() && *end == '\0' && number >= least) return number;
  if (!value.empty() && log_level() != LogLevel::off) ignore(name, choices);
  return by_default;
}

}  // namespace

void redirect_warnings(void (*warn)(const std::string&)) noexcept { warning_route = warn; }

bool disable() {
  static const bool on = read_switch("CAPGRAPH_DISABLE");
  return on;
}

bool verify() {
  static const bool on = read_switch("CAPGRAPH_VERIFY");
  return on;
}

bool report() {
  static const bool on = read_switch("CAPGRAPH_REPORT");
  return on;
}

bool self_timing() {
  static const bool on = read_switch("CAPGRAPH_SELF_TIMING", true);
  return on;
}

LogLevel log_level() {
  static const LogLevel level = read_log_level();
  return level;
}

const char* dump_directory() {
  const char* const directory = std::getenv("CAPGRAPH_DUMP");
  return directory != nullptr && *directory != '\0' ? directory : nullptr;
}

bool defer() {
  static const bool on = read_switch("CAPGRAPH_DEFER", true);
  return on;
}

bool launches_block() { return lower_case_variable("CUDA_LAUNCH_BLOCKING") == "1"; }

std::chrono::microseconds hold_limit() {
  static const std::chrono::microseconds limit(
      read_number("CAPGRAPH_HOLD_US", 1000, 100, "a whole number of microseconds, from 100"));
  return limit;
}

std::size_t memory_limit() {
  static const std::size_t megabytes =
      read_number("CAPGRAPH_MEMORY_LIMIT_MB", 256, 0, "a whole number of megabytes");
  return megabytes * 1'000'000;
}

bool defer_all() {
  static const bool on = read_switch(defer_all_variable);
  return on;
}

const char* run_log_file() { return std::getenv(run_log_variable); }

const char* rank() {
  // torchrun may itself be one of another launcher's ranks.
  for (const char* const name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* const value = std::getenv(name); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return nullptr;
}

}  // namespace capgraph::detail::environment
