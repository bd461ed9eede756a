#include "layer/driver/driver_call.hpp"

#include "layer/driver/this_thread.hpp"

#include <unwind.h>

#include <array>

namespace capgraph::detail {

CUresult DriverCall::forward() const {
  // The C library unwinds a cancelled thread with another copy of the unwinder. The layer's frames
  // use the layer's copy, which aborts unless it has walked a stack before.
  [[maybe_unused]] static const auto started =
      _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  std::array<Word, most_arguments> a{};
  for (int i = 0; i < rule().arity; ++i) a[static_cast<std::size_t>(i)] = *address_of(i);
  // In both calling conventions, a function ignores the words that it doesn't take.
  using Function = CUresult(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  const InsideLayer inside;
  return reinterpret_cast<Function*>(pass().target)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
                                                    a[8], a[9], a[10]);
}

}  // namespace capgraph::detail
