#pragma once

#include "layer/driver/driver_call.hpp"

#include <cudaTypedefs.h>

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>

// The types that the layer reads, and that some toolkits lack or keep internal. Where a toolkit
// declares one too, any difference is an error.
// NOLINTBEGIN(readability-identifier-naming)
using PFN_cuCtxDestroy_v2000 = CUresult (*)(CUcontext);
using PFN_cuDevicePrimaryCtxRelease_v7000 = CUresult (*)(CUdevice);
using PFN_cuDevicePrimaryCtxReset_v7000 = CUresult (*)(CUdevice);
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
using PFN_cuStreamDestroy_v2000 = CUresult (*)(CUstream);
using PFN_cuCtxRecordEvent_v12050 = CUresult (*)(CUcontext, CUevent);
using PFN_cuMemcpyBatchAsync_v12080 = CUresult (*)(CUdeviceptr*, CUdeviceptr*, size_t*, size_t,
                                                   struct CUmemcpyAttributes_st*, size_t*, size_t,
                                                   size_t*, CUstream);
using PFN_cuMemcpyBatchAsync_v13000 = CUresult (*)(CUdeviceptr*, CUdeviceptr*, size_t*, size_t,
                                                   struct CUmemcpyAttributes_st*, size_t*, size_t,
                                                   CUstream);
using PFN_cuCtxSynchronize_v13000 = CUresult (*)(CUcontext);
using PFN_cuLaunchHostFunc_v13010 = CUresult (*)(CUstream, CUhostFn, void*, unsigned);
// NOLINTEND(readability-identifier-naming)

namespace capgraph::detail {

template <class T>
inline constexpr bool is_one_word =
    (std::is_scalar_v<T> && !std::is_floating_point_v<T>) || std::is_same_v<T, CUmemLocation>;
static_assert(sizeof(CUmemLocation) <= sizeof(DriverCall::Word));

/// What a `PFN_cu...` type says of a function's arguments.
template <class Function>
struct Signature;

template <class... Arguments>
struct Signature<CUresult (*)(Arguments...)> {
  static constexpr int arity = sizeof...(Arguments);

  static_assert(arity <= DriverCall::most_arguments);
  static_assert((... && is_one_word<Arguments>),
                "DriverCall finds only what is passed as an integer");

  /// Of the first argument that has one of these types, or `CallRule::no_argument`.
  template <class... Wanted>
  static constexpr int position() noexcept {
    constexpr std::array<bool, arity> matches = {is_one_of<Arguments, Wanted...>...};
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i]) return static_cast<int>(i);
    }
    return CallRule::no_argument;
  }

  /// Calls `Handler` with the call, and then with as many of its arguments as it takes. Their types
  /// must be exactly the function's.
  template <auto Handler>
  static auto unpack(const DriverCall& call) {
    return unpack_for(Handler, call);
  }

 private:
  template <class T, class... Wanted>
  static constexpr bool is_one_of = (... || std::is_same_v<T, Wanted>);

  template <class Result, class... Taken>
  static Result unpack_for(Result (*handler)(const DriverCall&, Taken...), const DriverCall& call) {
    return unpack_at(handler, call, std::index_sequence_for<Taken...>());
  }

  template <class Result, class... Taken, std::size_t... Index>
  static Result unpack_at(Result (*handler)(const DriverCall&, Taken...), const DriverCall& call,
                          std::index_sequence<Index...> /*indices*/) {
    static_assert(
        (... && std::is_same_v<Taken, std::tuple_element_t<Index, std::tuple<Arguments...>>>),
        "the handler's parameters aren't the function's");
    return handler(call, call.argument<Taken>(Index)...);
  }
};

}  // namespace capgraph::detail
