#pragma once

#include "layer/driver/call_rule.hpp"
#include "layer/driver/this_thread.hpp"

#include <cuda.h>

#include <cstdint>
#include <cstring>

namespace capgraph::detail {

/// One function of the driver, as one of the layer's stubs stands for it.
struct EntryPoint {
  void* real = nullptr;
  const CallRule* rule = nullptr;
  const char* runtime_name = nullptr;
  bool per_thread = false;  ///< Stream 0 means the per-thread stream.
  /// It was found with `cuGetProcAddress`, as the runtime finds all. Set only under
  /// compute-sanitizer, since otherwise a function has one stub however it is found.
  bool resolved = false;
  const char* driver_name = nullptr;
};

/// A call of the driver that has reached the layer.
class DriverCall {
 public:
  using Word = std::uintptr_t;

  static constexpr int most_arguments = 11;

  DriverCall(const EntryPoint& entry, const Word* registers, const Word* stack,
             const void* caller) noexcept
      : entry_(entry), registers_(registers), stack_(stack), caller_(caller) {}

  [[nodiscard]] const EntryPoint& entry() const noexcept { return entry_; }
  [[nodiscard]] const CallRule& rule() const noexcept { return *entry_.rule; }
  [[nodiscard]] const char* name() const noexcept { return entry_.runtime_name; }
  [[nodiscard]] const void* caller() const noexcept { return caller_; }
  /// The caller's stack pointer.
  [[nodiscard]] const Word* top_of_stack() const noexcept { return stack_; }

  [[nodiscard]] bool was_resolved() const noexcept { return entry_.resolved; }

  /// For code that has the index from the function's type.
  template <class T>
  [[nodiscard]] T argument(int index) const noexcept {
    T value;
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(&value), address_of(index), sizeof(T));
    return value;
  }

  /// Gives stream 0 its meaning.
  [[nodiscard]] CUstream resolve(CUstream stream) const noexcept {
    if (stream != nullptr) return stream;
    return entry_.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  [[nodiscard]] CUstream stream() const noexcept {
    const int index = rule().stream;
    return resolve(index != CallRule::no_argument ? argument<CUstream>(index) : nullptr);
  }

  [[nodiscard]] CUstream stream_of(const CUlaunchConfig* config) const noexcept {
    return resolve(config != nullptr ? config->hStream : nullptr);
  }

  /// Leaves the call to the driver, with nothing more to do afterwards.
  [[nodiscard]] Outcome pass() const noexcept { return {entry_.real, CUDA_SUCCESS}; }

  /// Makes the call now. Its rule must be a typed one. The thread may be cancelled in it, so no
  /// caller may be `noexcept`.
  ///
  /// The driver's calls go deeper than the processor remembers, so each frame that they return
  /// through costs about 20 ns.
  [[nodiscard, gnu::always_inline]] CUresult forward() const {
    prepare_for_cancellation();
    const auto a = [this, arity = rule().arity](int i) { return i < arity ? *address_of(i) : 0; };
    // In both calling conventions, a function ignores the words that it doesn't take.
    using Function = CUresult(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
    const InsideLayer inside;
    return reinterpret_cast<Function*>(entry_.real)(a(0), a(1), a(2), a(3), a(4), a(5), a(6), a(7),
                                                    a(8), a(9), a(10));
  }

  [[nodiscard]] static Outcome answer(CUresult status) noexcept { return {nullptr, status}; }

 private:
  static void prepare_for_cancellation() noexcept;

  [[nodiscard]] const Word* address_of(int index) const noexcept {
#if defined(__x86_64__)
    constexpr int in_registers = 6;
#else
    constexpr int in_registers = 8;
#endif
    return index < in_registers ? registers_ + index : stack_ + (index - in_registers);
  }

  const EntryPoint& entry_;
  const Word* registers_;
  const Word* stack_;
  const void* caller_;
};

}  // namespace capgraph::detail
