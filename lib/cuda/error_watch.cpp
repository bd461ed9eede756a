#include "cuda/error_watch.hpp"

#include "base/log.hpp"
#include "base/module.hpp"
#include "base/text.hpp"
#include "cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <mutex>
#include <utility>

namespace capgraph::detail {
namespace {

thread_local ErrorWatch* innermost = nullptr;
thread_local int expecting = 0;

/// Calls that have broken a capture, so that a message can name one that another thread made.
struct Conflicts {
  std::atomic<std::uint64_t> count{0};
  std::mutex mutex;
  FailedCall latest;
};

Conflicts& conflicts() {
  static auto& instance = *new Conflicts;
  return instance;
}

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

/// Reads "Returning 900 (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) from cuMemAlloc_v2".
std::optional<FailedCall> parse(std::string_view message) {
  constexpr std::string_view lead = "Returning ";
  if (!starts_with(message, lead)) return std::nullopt;
  int code = 0;
  std::from_chars(message.data() + lead.size(), message.data() + message.size(), code);
  const std::string_view name = message.substr(message.rfind(' ') + 1);
  return FailedCall{
      std::string(name.substr(0, name.find_first_of("_\n"))), static_cast<cudaError_t>(code), {}};
}

bool forbidden_by_capture(cudaError_t code) {
  return code >= cudaErrorStreamCaptureUnsupported && code <= cudaErrorStreamCaptureWrongThread &&
         code != cudaErrorStreamCaptureInvalidated && code != cudaErrorStreamCaptureUnjoined;
}

// Libraries make queries that fail harmlessly. Only these failures can leave work out of a graph.
bool enqueues_work(std::string_view name) {
  static constexpr std::array<std::string_view, 13> prefixes = {
      "cuStreamBeginCapture", "cuLaunch",       "cuMemcpy",      "cuMemset",     "cuMemAllocAsync",
      "cuMemAllocFromPool",   "cuMemFreeAsync", "cuMemPrefetch", "cuStreamWait", "cuStreamWrite",
      "cuStreamBatch",        "cuEventRecord",  "cuGraphLaunch"};
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return starts_with(name, prefix); });
}

}  // namespace

ErrorWatch::ErrorWatch(Place place)
    : outer_(std::exchange(innermost, this)), place_(place), conflicts_before_(conflicts().count) {
  [[maybe_unused]] static const bool registered = [] {
    static void* handle = nullptr;
    if (driver().register_log_callback == nullptr ||
        driver().register_log_callback(on_log, nullptr, &handle) != CUDA_SUCCESS) {
      return false;
    }
    on_unload([] { driver().unregister_log_callback(handle); });
    return true;
  }();
}

ErrorWatch::~ErrorWatch() { innermost = outer_; }

const ErrorWatch* ErrorWatch::of_this_thread() noexcept { return innermost; }

std::optional<FailedCall> ErrorWatch::elsewhere() const {
  const std::lock_guard lock(conflicts().mutex);
  if (conflicts().count == conflicts_before_) return std::nullopt;
  return conflicts().latest;
}

void ErrorWatch::on_log(void* /*data*/, int level, char* message, size_t length) noexcept {
  constexpr int error_level = 0;
  if (level != error_level || expecting > 0) return;
  try {
    const std::string_view line(message, length);
    hear(line.substr(0, line.find('\0')));
  } catch (...) {  // NOLINT(bugprone-empty-catch): nothing may unwind through the driver.
  }
}

void ErrorWatch::hear(std::string_view message) {
  std::optional<FailedCall> call = parse(message);
  if (call && forbidden_by_capture(call->code)) {
    const std::lock_guard lock(conflicts().mutex);
    conflicts().latest = *call;
    ++conflicts().count;
  }
  ErrorWatch* const watch = innermost;
  if (watch == nullptr) return;
  if (call && starts_with(call->name, "cuEventRecord")) {
    watch->lost_event_ |= call->code == cudaErrorStreamCaptureInvalidated;
  }
  if (call && starts_with(call->name, "cuStreamWaitEvent")) {
    watch->lost_event_ |= call->code == cudaErrorInvalidValue;
  }
  if (watch->first_) return;
  if (!call) {
    watch->detail_ = message;
    return;
  }
  call->detail = std::exchange(watch->detail_, {});
  if (call->code == cudaErrorStreamCaptureInvalidated) return;
  if (!forbidden_by_capture(call->code) && !enqueues_work(call->name)) return;
  if (logs(LogLevel::debug)) {
    log(LogLevel::debug, watch->place_, text("while recording: {}. {}", message, call->detail));
  }
  watch->first_ = std::move(call);
}

ExpectedErrors::ExpectedErrors() noexcept { ++expecting; }
ExpectedErrors::~ExpectedErrors() { --expecting; }

}  // namespace capgraph::detail
