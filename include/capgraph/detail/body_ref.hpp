#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace capgraph::detail {

/// Borrows a `void()` or `void(cudaStream_t)` callable.
class BodyRef {
 public:
  template <class Body, std::enable_if_t<!std::is_same_v<std::remove_cv_t<Body>, BodyRef>, int> = 0>
  explicit BodyRef(Body& body) noexcept
      : BodyRef(body, std::bool_constant<!std::is_invocable_v<Body&>>()) {}

  /// For a body that runs on a stream which it can't know beforehand.
  template <class Body>
  static BodyRef on_stream(Body& body) noexcept {
    static_assert(std::is_invocable_v<Body&, cudaStream_t>, "this body must take a cudaStream_t");
    return BodyRef(body, std::true_type());
  }

  void operator()(cudaStream_t stream) const { call_(object_, stream); }
  [[nodiscard]] bool takes_stream() const noexcept { return takes_stream_; }

 private:
  template <class Body, bool TakesStream>
  BodyRef(Body& body, std::bool_constant<TakesStream> /*form*/) noexcept
      : object_(erase(body)), call_(&call<Body, TakesStream>), takes_stream_(TakesStream) {}

  /// A function can't be converted to `void*` implicitly.
  template <class Body>
  static void* erase(Body& body) noexcept {
    if constexpr (std::is_function_v<Body>) {
      return reinterpret_cast<void*>(&body);
    } else {
      return const_cast<std::remove_cv_t<Body>*>(std::addressof(body));
    }
  }

  template <class Body, bool TakesStream>
  static void call(void* object, [[maybe_unused]] cudaStream_t stream) {
    Body& body = *reinterpret_cast<Body*>(object);
    if constexpr (!TakesStream) {
      static_assert(std::is_void_v<std::invoke_result_t<Body&>>, "a body must not return a value");
      body();
    } else {
      static_assert(std::is_invocable_v<Body&, cudaStream_t>,
                    "a body takes no argument, or a cudaStream_t");
      static_assert(std::is_void_v<std::invoke_result_t<Body&, cudaStream_t>>,
                    "a body must not return a value");
      body(stream);
    }
  }

  void* object_;
  void (*call_)(void*, cudaStream_t);
  bool takes_stream_;
};

}  // namespace capgraph::detail
