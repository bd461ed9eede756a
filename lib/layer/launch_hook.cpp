#include "layer/launch_hook.hpp"

#include "common/loaded_libraries.hpp"
#include "common/pointers.hpp"
#include "layer/availability.hpp"
#include "layer/holding.hpp"
#include "layer/lazy_loading.hpp"
#include "layer/loaded_objects.hpp"
#include "layer/threads.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

using Hook = CallRule::Hook;

/// A launch, as the program asked for it.
struct LaunchCall {
  CUstream stream = nullptr;
  KernelLaunch launch;
  void** arguments = nullptr;
  std::uint32_t packed_bytes = LaunchKind::unpacked;
  bool fits_tape = true;
  int words = 0;  ///< How many arguments the driver's function takes.
};

CUstream stream_of(const DriverCall& call) {
  if (call.rule().hook != Hook::extended_launch) return call.stream();
  const auto* const config = call.argument<const CUlaunchConfig*>(0);
  return call.resolve(config != nullptr ? config->hStream : nullptr);
}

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

void read_extended(const DriverCall& call, LaunchCall& asked) {
  asked.words = 4;
  const auto* const c = call.argument<const CUlaunchConfig*>(0);
  asked.fits_tape = c != nullptr && (c->numAttrs == 0 || c->attrs != nullptr);
  if (c == nullptr) return;
  asked.launch = {{call.argument<const void*>(1)},
                  {c->gridDimX, c->gridDimY, c->gridDimZ},
                  {c->blockDimX, c->blockDimY, c->blockDimZ},
                  c->sharedMemBytes};
  for (unsigned i = 0; i < c->numAttrs && asked.fits_tape; ++i) {
    asked.fits_tape = asked.launch.attributes.add(c->attrs[i]);
  }
  asked.arguments = call.argument<void**>(2);
  read_extra(call.argument<void**>(3), asked);
}

void read_plain(const DriverCall& call, LaunchCall& asked) {
  const auto number = [&](int index) { return call.argument<unsigned>(index); };
  asked.launch = {{call.argument<const void*>(0)},
                  {number(1), number(2), number(3)},
                  {number(4), number(5), number(6)},
                  number(7)};
  asked.arguments = call.argument<void**>(9);
  if (call.rule().hook == Hook::launch) {
    asked.words = 11;
    read_extra(call.argument<void**>(10), asked);
  } else {
    asked.words = 10;
    asked.launch.attributes = LaunchAttributes(LaunchConfig(1, 1).cooperative());
  }
}

bool has_all_arguments(const LaunchCall& asked, const KnownLaunch& known) {
  if (asked.packed_bytes != LaunchKind::unpacked || known.count == 0) return true;
  return asked.arguments != nullptr && std::all_of(asked.arguments, asked.arguments + known.count,
                                                   [](void* value) { return value != nullptr; });
}

/// Learning a kernel's parameters takes driver calls that fail. So under compute-sanitizer, only
/// the runtime's launches are learnt, and any other kernel is never held.
bool may_learn(const DriverCall& call) {
  if (!under_compute_sanitizer()) return true;
  bool from_runtime = false;
  find_loaded_object([&](const LoadedObject& object) {
    const bool has_runtime =
        *object.path() == '\0' || starts_with(object.file_name(), "libcudart.so");
    return from_runtime = has_runtime && object.contains(call.caller());
  });
  // The library finds its functions through the runtime, and launches with the extended call.
  return from_runtime && call.was_resolved() && call.rule().hook != Hook::extended_launch;
}

Outcome defer(const DriverCall& call, const LaunchCall& asked, ThreadTape& tape) {
  const KernelLaunch& launch = asked.launch;
  LaunchKind kind{launch.kernel.handle,
                  nullptr,
                  {launch.block.x, launch.block.y, launch.block.z},
                  asked.packed_bytes,
                  launch.attributes};
  const bool fits = asked.fits_tape &&
                    real_driver().ctx_get_current(&kind.context) == CUDA_SUCCESS &&
                    kind.context != nullptr;
  const KnownLaunch* known = fits ? tape.known.find(kind, launch) : nullptr;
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
  if (known != nullptr && tape.append(held())) return DriverCall::answer(CUDA_SUCCESS);

  if (fits && tape.was_on_other_stream(asked.stream, kind.context)) {
    tape.send_own("a launch on another stream");
  }
  if (known == nullptr) send_before_first_use(kind.handle);
  if (!runs_work(asked.stream)) {
    tape.send_own(nullptr);
    return DriverCall::answer(call.forward(asked.words));
  }
  if (known != nullptr && may_hold(tape) && tape.begin_segment(held())) {
    return DriverCall::answer(CUDA_SUCCESS);
  }

  tape.send_own(not_held);
  tape.scopes().count_launch();
  const CUresult status = call.forward(asked.words);
  if (status == CUDA_SUCCESS && is_new && may_learn(call)) {
    learn_launch(kind, launch);
  }
  return DriverCall::answer(status);
}

}  // namespace

Outcome handle_launch(const DriverCall& call) {
  CUstream stream = stream_of(call);
  const bool others_hold = send_others_before(stream);
  if (this_thread.tape != nullptr) {
    if (const CUresult error = this_thread.tape->take_error()) return DriverCall::answer(error);
  }
  ThreadTape* const tape = deferring_tape();
  if (tape == nullptr) {
    const int handle = call.rule().hook == Hook::extended_launch ? 1 : 0;
    if (others_hold) send_before_first_use(call.argument<const void*>(handle));
    return call.pass();
  }
  if (!driver_is_usable()) {
    stand_aside("the driver is older than CUDA 12.4.");
    may_hold(*tape);
    return call.pass();
  }
  if (tape->check) tape->check->see(call, stream);
  LaunchCall asked;
  asked.stream = stream;
  call.rule().hook == Hook::extended_launch ? read_extended(call, asked) : read_plain(call, asked);
  return defer(call, asked, *tape);
}

}  // namespace capgraph::detail
