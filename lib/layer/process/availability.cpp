#include "layer/process/availability.hpp"

#include "common/environment.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/process/messages.hpp"
#include "layer/process/records.hpp"

#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<const char*> stood_aside{nullptr};
std::atomic<bool> abandoned{false};
std::atomic<bool> exiting{false};

void publish_reason(const char* reason) {
  Record record;
  record.reason =
      *reason != '\0'
          ? reason
          : "the layer defers nothing, because CAPGRAPH_DEFER=0 or CAPGRAPH_DISABLE=1 is set.";
  publish(record);
}

bool stands_behind_driver() {
  bool behind = false;
  find_loaded_object([&](const LoadedObject& object) {
    behind = starts_with(object.file_name(), "libcuda.so");
    return behind || object.contains(&stood_aside);
  });
  return behind;
}

const char* check_start() {
  if (!environment::defer() || environment::disable()) return "";

  if (!answers_dlsym()) {
    return "the layer defers nothing, because it was loaded too late to see every driver call. "
           "Link capgraph::layer to the program itself, or start the program with capgraph-run.";
  }
  if (stands_behind_driver()) {
    return "the layer defers nothing, because it was loaded after libcuda, and can't see every "
           "driver call. Put it before libcuda on the link line, or in LD_PRELOAD.";
  }
  // It still starts, so that regions run their bodies once: a switch for debugging mustn't make
  // them record.
  if (environment::launches_block()) note_stood_aside("CUDA_LAUNCH_BLOCKING is set.");
  return nullptr;
}

}  // namespace

const char* why_not_started() noexcept {
  // No guarded static: the check takes the loader's lock, which a thread that gets here may hold.
  static constexpr char unchecked = 0;
  static std::atomic<const char*> verdict{&unchecked};
  if (verdict == &unchecked) {
    verdict = check_start();
    if (verdict != nullptr) publish_reason(verdict);
  }
  return abandoned ? "" : verdict.load();
}

bool start_or_warn() noexcept {
  const char* const reason = why_not_started();
  if (reason != nullptr && *reason != '\0') warn_inactive(reason);
  return reason == nullptr;
}

const char* why_stood_aside() noexcept { return stood_aside; }

void note_stood_aside(const char* cause) noexcept {
  if (stood_aside != nullptr) return;
  const char* reason = "the layer has stopped deferring, because memory ran out.";
  try {
    static const auto& words =
        *new std::string(std::string("the layer has stopped deferring, because ") + cause);
    reason = words.c_str();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): that is the reason, then.
  }
  stood_aside = reason;
  publish_reason(reason);
}

void note_abandoned() noexcept { abandoned = true; }
bool is_abandoned() noexcept { return abandoned.load(std::memory_order_relaxed); }

void note_exiting() noexcept { exiting = true; }
bool is_exiting() noexcept { return exiting; }

}  // namespace capgraph::detail
