#include "layer/hooks/profiler_hook.hpp"

#include "layer/driver/loaded_objects.hpp"
#include "layer/hold/sending.hpp"
#include "layer/process/pauses.hpp"

namespace capgraph::detail {
namespace {

// CUPTI_ACTIVITY_KIND_KERNEL and CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL.
constexpr unsigned kernel_kind = 3;
constexpr unsigned concurrent_kernel_kind = 10;

std::atomic<unsigned> traced_kinds{0};

/// The bit of the kind that the call names, or zero if that isn't one of kernels.
unsigned kind_of(const DriverCall& call, std::string_view name) {
  // A context or a subscriber comes first.
  const bool is_second = name.find("Context") != name.npos || name.find("_v2") != name.npos;
  const auto kind = call.argument<unsigned>(is_second ? 1 : 0);
  return kind == kernel_kind || kind == concurrent_kernel_kind ? 1U << kind : 0;
}

}  // namespace

Outcome handle_profiler_switch(const DriverCall& call) {
  const std::string_view name = call.entry().driver_name;
  const bool starts = starts_with(name, "cuptiActivityEnable");
  const unsigned kinds = name == "cuptiFinalize" ? ~0U : kind_of(call, name);
  if (kinds == 0) return call.pass();
  if (starts) send_before_pause();
  using Word = DriverCall::Word;
  const CUresult status = reinterpret_cast<CUresult (*)(Word, Word, Word)>(call.pass().target)(
      call.argument<Word>(0), call.argument<Word>(1), call.argument<Word>(2));
  if (status == CUDA_SUCCESS) {
    note_profiler((starts ? traced_kinds |= kinds : traced_kinds &= ~kinds) != 0);
  }
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
