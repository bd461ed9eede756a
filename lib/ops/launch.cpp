#include <capgraph/launch.hpp>

#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "cuda/function.hpp"
#include "cuda/kernel_ref.hpp"
#include "cuda/memory.hpp"
#include "ops/issue.hpp"
#include "ops/taping.hpp"

namespace capgraph {
namespace detail {
namespace {

/// The check costs as much as a launch, so each thread remembers the pairs that passed it lately.
void check_arguments_once(KernelRef kernel, const Arguments& arguments, Place place) {
  struct Passed {
    const void* kernel;
    const std::uint32_t* sizes;
  };
  static thread_local std::array<Passed, 251> recent{};
  Passed& slot = recent[reinterpret_cast<std::uintptr_t>(kernel.handle) % recent.size()];
  if (slot.kernel == kernel.handle && slot.sizes == arguments.sizes) return;
  Context::current(place);
  check_arguments(function_of(kernel, place), arguments, place);
  slot = {kernel.handle, arguments.sizes};
}

/// The answer depends on the card, so each thread remembers it with the context.
bool may_start_early(KernelRef kernel, Place place) {
  struct Answer {
    const void* kernel;
    unsigned long long context;
    bool may;
  };
  static thread_local std::array<Answer, 61> recent{};
  const unsigned long long context = Context::current(place).id;
  Answer& slot = recent[reinterpret_cast<std::uintptr_t>(kernel.handle) % recent.size()];
  if (slot.kernel != kernel.handle || slot.context != context || kernel.loaded_at_run_time()) {
    slot = {kernel.handle, context, can_wait_for_previous(function_of(kernel, place), place)};
  }
  return slot.may;
}

}  // namespace

void launch_kernel(const StreamRef& stream, const LaunchConfig& config, KernelRef kernel,
                   const Arguments& arguments) {
  if (kernel.handle == nullptr) misuse("the kernel is null.", stream.place());
  if (config.empty()) return;
  if (config.is_programmatic() && !may_start_early(kernel, stream.place())) {
    return launch_kernel(stream, LaunchConfig(config).programmatic(false), kernel, arguments);
  }
  if (kernel.loaded_at_run_time()) check_arguments_once(kernel, arguments, stream.place());
  if (Tape* const tape = tape_for(stream.get())) {
    tape->add_kernel(KernelLaunch::of(kernel, config), arguments);
  } else {
    issue_kernel(stream.get(), config, kernel, arguments.values, stream.place());
  }
}

}  // namespace detail

void memcpy_async(StreamRef stream, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (to == nullptr || from == nullptr) {
    detail::misuse("memcpy_async was given a null pointer.", stream.place());
  }
  if (detail::tape_copy(stream.get(), to, from, bytes)) return;
  detail::issue_copy(stream.get(), detail::to_address(to), detail::to_address(from), bytes,
                     stream.place());
}

void memset_async(StreamRef stream, void* to, int value, std::size_t bytes) {
  if (bytes == 0) return;
  if (to == nullptr) detail::misuse("memset_async was given a null pointer.", stream.place());
  if (detail::tape_memset(stream.get(), to, value, bytes)) return;
  detail::issue_memset(stream.get(), detail::to_address(to), static_cast<unsigned char>(value),
                       bytes, stream.place());
}

}  // namespace capgraph
