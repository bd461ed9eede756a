#pragma once

#include "common/call_facts.hpp"
#include "layer/driver/device_set.hpp"

#include <cuda.h>

#include <optional>

namespace capgraph::detail {

class DriverCall;

/// What a stub does next: jumps to `target`, or if that is null, returns `status`.
struct Outcome {
  void* target;
  CUresult status;
  bool is_submission = false;  ///< The call of `target` must be made by `submit`.
};

/// How a call lets the GPU's work be seen, or its memory be changed, without any later call.
enum class Exposure : unsigned char {
  none,
  host_memory,  ///< The host and the GPU can both use some memory.
  sharing,      ///< Another process, context, device or API may use the GPU's memory or events.
};

/// What the layer must do about one function of the driver.
struct CallRule {
  /// Which held launches must reach the driver before the handler runs.
  enum class Sends : unsigned char {
    nothing,
    own,     ///< The calling thread's: the call may take long, and can't observe any.
    stream,  ///< Those too that are ordered with the call's stream, on any thread.
    /// Those for the call's devices too, as far as their queues have room. The call can't observe
    /// them, but stops all sending until the running kernels end, which may be waiting for them.
    loading,
    devices,  ///< All that are for the call's devices.
    all,
  };

  /// What it means for a thread that has sole use of the GPU; see hold/sole_use.hpp. On any other
  /// thread, all but the first end that.
  enum class Effect : unsigned char {
    none,   ///< It gives the GPU no work, and can't tell whether any has finished.
    looks,  ///< It can tell.
    frees,
    works,    ///< It ends sole use.
    decided,  ///< By its shortcut or its handler.
  };

  static constexpr int no_argument = -1;

  Sends sends = Sends::nothing;

  /// Makes or passes on the call. Without one, it goes to the driver as it is.
  Outcome (*handler)(const DriverCall&) = nullptr;

  /// Judges the call while a keyed body is being checked. Null if capture doesn't mind it.
  void (*check)(const DriverCall&) = nullptr;

  /// The devices that it concerns, if they may be others than the current one.
  DeviceSet (*devices)(const DriverCall&) = nullptr;

  /// Runs before anything is sent. If it gives a status, that is the call's answer.
  std::optional<CUresult> (*shortcut)(const DriverCall&) = nullptr;

  /// What it does, if reports give its time. Its rule must then be a typed one.
  CallFacts (*facts)(const DriverCall&) = nullptr;
  bool launches = false;  ///< A kernel or a graph.

  Effect effect = Effect::works;
  Exposure exposure = Exposure::none;

  // These come from the function's type.
  int arity = 0;
  int stream = no_argument;  ///< Which argument it is. With none, the call uses the default stream.
  int loaded = no_argument;  ///< Which argument is a kernel or module that the call may load.

  /// Sending everything would not make up for the handler, if it couldn't read the arguments.
  bool essential = false;

  /// Its answer is a function, for which the program must be given a stub.
  bool looks_up = false;

  /// The layer needn't see it at all.
  [[nodiscard]] constexpr bool is_query() const noexcept {
    return sends == Sends::nothing && handler == nullptr && check == nullptr &&
           loaded == no_argument && !looks_up && effect == Effect::none;
  }

  [[nodiscard]] constexpr CallRule with(Effect its_effect) const noexcept {
    CallRule rule = *this;
    rule.effect = its_effect;
    return rule;
  }

  /// Sole use then ends, so that the next begins knowing of it.
  [[nodiscard]] constexpr CallRule with(Exposure its_exposure) const noexcept {
    CallRule rule = with(Effect::works);
    rule.exposure = its_exposure;
    return rule;
  }
};

}  // namespace capgraph::detail
