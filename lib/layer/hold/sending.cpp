#include "layer/hold/sending.hpp"

#include "layer/hold/sole_use.hpp"
#include "layer/hold/threads.hpp"
#include "layer/process/availability.hpp"

#include <optional>

namespace capgraph::detail {
namespace {

constexpr const char* by_other_thread = "a call on another thread";

/// Asks the driver only once some other thread is found to hold launches.
class CallDevices {
 public:
  explicit CallDevices(const DriverCall& call) noexcept : call_(call) {}

  [[nodiscard]] bool has(CUdevice device) noexcept {
    if (!set_) {
      set_ = call_.rule().devices != nullptr ? call_.rule().devices(call_) : current_device();
    }
    return set_->has(device);
  }

 private:
  const DriverCall& call_;
  std::optional<DeviceSet> set_;
};

template <class Visit>
void for_each_other_holder(Visit visit) {
  const Gatherer* const own = this_thread.state != nullptr ? &this_thread.state->gatherer : nullptr;
  for_each_holder([&](Gatherer& gatherer) {
    if (&gatherer != own && gatherer.status().is_holding()) visit(gatherer);
  });
}

template <class Devices>
void send_for(const char* cause, Devices devices) {
  send_own(cause);
  for_each_other_holder([&](Gatherer& gatherer) {
    if (!devices.has(gatherer.status().device())) return;
    gatherer.send_from_elsewhere(cause != nullptr ? by_other_thread : nullptr);
  });
}

template <class Devices>
void hurry_others_on(Devices devices) {
  for_each_other_holder([&](Gatherer& gatherer) {
    if (devices.has(gatherer.status().device())) gatherer.hurry(by_other_thread);
  });
}

}  // namespace

void send_own(const char* cause) noexcept {
  if (this_thread.state != nullptr) this_thread.state->gatherer.send_own(cause);
}

bool send_others_before(const DriverCall& call, CUstream stream) noexcept {
  bool some_held = false;
  CallDevices devices(call);
  for_each_other_holder([&](Gatherer& gatherer) {
    const HoldStatus& status = gatherer.status();
    if (status.precedes(stream) && (!is_default(stream) || devices.has(status.device()))) {
      gatherer.send_from_elsewhere(by_other_thread);
    } else {
      some_held = true;
    }
  });
  return some_held;
}

void send_for_devices(const DriverCall& call) noexcept { send_for(call.name(), CallDevices(call)); }

void send_for_devices(const char* cause, DeviceSet devices) noexcept { send_for(cause, devices); }

void send_before_loading(const DriverCall& call, const char* cause) noexcept {
  send_own(cause);
  hurry_others_on(CallDevices(call));
}

void hurry_others(DeviceSet devices) noexcept { hurry_others_on(devices); }

void send_before_pause() noexcept {
  // A profiler may start in a callback inside the layer's own call of the driver.
  if (this_thread.handling || this_thread.inside_layer || is_abandoned()) return;
  const Handling handling;
  end_sole_use(nullptr);
  send_for_devices(nullptr, DeviceSet::all());
}

void stand_aside(const char* cause) noexcept {
  if (why_stood_aside() != nullptr) return;
  note_stood_aside(cause);
  if (this_thread.inside_layer) return;
  end_sole_use(nullptr);
  send_for_devices(nullptr, DeviceSet::all());
}

}  // namespace capgraph::detail
