#include "layer/hooks/launch_hook.hpp"

#include "common/loaded_libraries.hpp"
#include "common/pointers.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/hold/holding.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/lazy_loading.hpp"
#include "layer/hooks/submission_hook.hpp"
#include "layer/process/availability.hpp"
#include "layer/trip/skipping.hpp"
#include "layer/trip/unwaited.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace capgraph::detail {
namespace {

/// A launch, as the program asked for it.
struct LaunchCall {
  CUstream stream;
  KernelLaunch launch;
  void** arguments;
  std::uint32_t packed_bytes = LaunchKind::unpacked;
  bool fits_tape = true;
  bool extended = false;
};

/// Reads the list that passes a kernel's arguments as one buffer.
void read_extra(void** extra, LaunchCall& asked) {
  if (extra == nullptr || *extra == nullptr) return;
  void* buffer = nullptr;
  const std::size_t* bytes = nullptr;
  for (; *extra != nullptr && asked.fits_tape; extra += 2) {
    if (to_address(*extra) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      buffer = extra[1];
    } else {
      asked.fits_tape = to_address(*extra) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT;
      if (asked.fits_tape) bytes = static_cast<const std::size_t*>(extra[1]);
    }
  }
  asked.fits_tape = asked.fits_tape && asked.arguments == nullptr && buffer != nullptr &&
                    bytes != nullptr && *bytes < LaunchKind::unpacked;
  if (!asked.fits_tape) return;
  asked.arguments = static_cast<void**>(buffer);
  asked.packed_bytes = static_cast<std::uint32_t>(*bytes);
}

bool has_all_arguments(const LaunchCall& asked, const KnownLaunch& known) {
  if (asked.packed_bytes != LaunchKind::unpacked || known.count == 0) return true;
  return asked.arguments != nullptr && std::all_of(asked.arguments, asked.arguments + known.count,
                                                   [](void* value) { return value != nullptr; });
}

/// Learning a kernel's parameters takes driver calls that fail. So under compute-sanitizer, only
/// the runtime's launches are learnt, and any other kernel is never held.
bool may_learn(const DriverCall& call, const LaunchCall& asked) {
  const NoFork no_fork;
  if (!under_compute_sanitizer()) return true;
  bool from_runtime = false;
  find_loaded_object([&](const LoadedObject& object) {
    const bool has_runtime =
        *object.path() == '\0' || starts_with(object.file_name(), "libcudart.so");
    return from_runtime = has_runtime && object.contains(call.caller());
  });
  // The library finds its functions through the runtime, and launches with the extended call.
  return from_runtime && call.was_resolved() && !asked.extended;
}

/// An autotuner times a few launches of each kernel between two events. What a graph's first uses
/// cost would decide for it.
bool may_be_timed(const LaunchCall& asked, ThreadState& state) {
  return state.known.count_and_tell_if_rare(asked.launch) && state.follows_event() &&
         !state.is_known_loop() && !state.gatherer.needs_own_send();
}

/// @param not_held null if that isn't worth saying.
void record_unheld_launch(ThreadState& state, const char* not_held, bool is_new) {
  Record record;
  record.launches = 1;
  record.is_new = is_new;
  record.not_held = why_stood_aside() != nullptr ? why_stood_aside() : not_held;
  record.ended = read_clock();
  state.add(record);
}

/// It learns nothing, since the events would time that too, and keeps its record for afterwards.
Outcome launch_timed(const DriverCall& call, const LaunchCall& asked, ThreadState& state) {
  end_sole_use(nullptr);
  const CUresult status = complete(call, handle_submission(call));
  if (runs_work(asked.stream)) {
    record_unheld_launch(state, "a new kernel that events may be timing", false);
  }
  return DriverCall::answer(status);
}

Outcome defer(const DriverCall& call, const LaunchCall& asked, ThreadState& state) {
  Gatherer& gatherer = state.gatherer;
  const KernelLaunch& launch = asked.launch;
  LaunchKind kind{launch.kernel.handle,
                  nullptr,
                  {launch.block.x, launch.block.y, launch.block.z},
                  asked.packed_bytes,
                  launch.attributes};
  const bool fits = asked.fits_tape &&
                    real_driver().ctx_get_current(&kind.context) == CUDA_SUCCESS &&
                    kind.context != nullptr;
  if (fits) state.note_context(kind.context);
  const KnownLaunch* known = fits ? state.known.find(kind, launch) : nullptr;
  if (known != nullptr && !has_all_arguments(asked, *known)) known = nullptr;
  const bool is_new = fits && known == nullptr;
  const char* const not_held = !fits    ? "a launch with an attribute that graphs lack"
                               : is_new ? first_use_of_kernel
                                        : known->never_held;
  if (not_held != nullptr) known = nullptr;
  const auto held = [&] {
    return HeldLaunch{asked.stream, kind.context,    launch,
                      *known,       asked.arguments, asked.packed_bytes};
  };
  if (known != nullptr && must_check_arguments()) check_arguments(held());
  if (known != nullptr && gatherer.append(held())) return DriverCall::answer(CUDA_SUCCESS);

  if (fits && gatherer.was_on_other_stream(asked.stream, kind.context)) {
    end_sole_use(launch_on_other_stream);
    gatherer.send_own(launch_on_other_stream);
  }
  if (known == nullptr) send_before_first_use(call, kind.handle);
  if (!runs_work(asked.stream)) {
    end_sole_use(nullptr);
    gatherer.send_own(nullptr);
    return handle_submission(call);
  }
  if (known != nullptr && may_hold(state) && gatherer.begin_segment(held())) {
    return DriverCall::answer(CUDA_SUCCESS);
  }

  end_sole_use(not_held);
  gatherer.send_own(not_held);
  record_unheld_launch(state, is_new ? nullptr : not_held, is_new);
  const CUresult status = submit(call);
  if (status == CUDA_SUCCESS && is_new && may_learn(call, asked)) {
    learn_launch(kind, launch);
  }
  return DriverCall::answer(status);
}

/// @param read_launch makes the `LaunchCall`, which only a launch that may be held needs.
template <class ReadLaunch>
Outcome handle_any_launch(const DriverCall& call, CUstream stream, CUfunction function,
                          ReadLaunch read_launch) {
  await_unwaited_transfers(stream);
  const bool others_hold = send_others_before(call, stream);
  if (this_thread.state != nullptr) {
    this_thread.state->gatherer.note_launch(stream);
    if (const CUresult error = this_thread.state->gatherer.take_error()) {
      return DriverCall::answer(error);
    }
  }
  const bool is_first = this_thread.state == nullptr && first_state() == nullptr;
  ThreadState* const state = deferring_state();
  // The first launch takes long in any case, so it bears the cost of getting ready.
  if (is_first && state != nullptr && driver_is_usable()) may_hold(*state);
  if (state == nullptr || !state->holds()) {
    end_sole_use(nullptr);
    if (state != nullptr) state->add_plain_launch();
    if (others_hold) send_before_first_use(call, function);
    return handle_submission(call);
  }
  if (!driver_is_usable()) {
    stand_aside("the driver is older than CUDA 12.4.");
    may_hold(*state);
    return call.pass();
  }
  note_holder();
  const LaunchCall asked = read_launch(stream);
  if (!may_be_timed(asked, *state)) return defer(call, asked, *state);
  if (others_hold) send_before_first_use(call, function);
  return launch_timed(call, asked, *state);
}

bool may_start_early(const CUlaunchAttribute& attribute) {
  return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
         attribute.value.programmaticStreamSerializationAllowed != 0;
}

/// A programmatic launch may overlap the kernel before it, but not a wait or a transfer.
bool would_overlap_barrier(const DriverCall& call, const CUlaunchConfig* config) {
  return this_thread.state != nullptr && config != nullptr && config->attrs != nullptr &&
         this_thread.state->gatherer.follows_barrier(call.stream_of(config)) &&
         std::any_of(config->attrs, config->attrs + config->numAttrs, may_start_early);
}

Outcome launch_in_order(const DriverCall& call, CUlaunchConfig config, CUfunction function,
                        void** arguments, void** extra) {
  std::vector<CUlaunchAttribute> attributes(config.attrs, config.attrs + config.numAttrs);
  attributes.erase(std::remove_if(attributes.begin(), attributes.end(), may_start_early),
                   attributes.end());
  config.attrs = attributes.data();
  config.numAttrs = static_cast<unsigned>(attributes.size());
  const std::array<DriverCall::Word, 4> words = {to_address(&config), to_address(function),
                                                 to_address(static_cast<void*>(arguments)),
                                                 to_address(static_cast<void*>(extra))};
  const DriverCall changed(call.entry(), words.data(), call.top_of_stack(), call.caller());
  const Outcome outcome = handle_extended_launch(changed, &config, function, arguments, extra);
  return DriverCall::answer(complete(changed, outcome));
}

}  // namespace

Outcome handle_launch(const DriverCall& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                      unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                      unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
  return handle_any_launch(call, call.resolve(stream), function, [&](CUstream resolved) {
    LaunchCall asked{
        resolved,
        {{function}, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
        arguments};
    read_extra(extra, asked);
    return asked;
  });
}

Outcome handle_cooperative_launch(const DriverCall& call, CUfunction function, unsigned grid_x,
                                  unsigned grid_y, unsigned grid_z, unsigned block_x,
                                  unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                  CUstream stream, void** arguments) {
  return handle_any_launch(call, call.resolve(stream), function, [&](CUstream resolved) {
    LaunchCall asked{
        resolved,
        {{function}, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
        arguments};
    asked.launch.attributes = LaunchAttributes(LaunchConfig(1, 1).cooperative());
    return asked;
  });
}

Outcome handle_extended_launch(const DriverCall& call, const CUlaunchConfig* config,
                               CUfunction function, void** arguments, void** extra) {
  if (would_overlap_barrier(call, config)) {
    return launch_in_order(call, *config, function, arguments, extra);
  }
  return handle_any_launch(call, call.stream_of(config), function, [&](CUstream resolved) {
    const CUlaunchConfig c = config != nullptr ? *config : CUlaunchConfig{};
    LaunchCall asked{resolved,
                     {{function},
                      {c.gridDimX, c.gridDimY, c.gridDimZ},
                      {c.blockDimX, c.blockDimY, c.blockDimZ},
                      c.sharedMemBytes},
                     arguments};
    asked.extended = true;
    asked.fits_tape = config != nullptr && (c.numAttrs == 0 || c.attrs != nullptr);
    for (unsigned i = 0; i < c.numAttrs && asked.fits_tape; ++i) {
      asked.fits_tape = asked.launch.attributes.add(c.attrs[i]);
    }
    read_extra(extra, asked);
    return asked;
  });
}

}  // namespace capgraph::detail
