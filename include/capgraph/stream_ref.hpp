#pragma once

#include <capgraph/place.hpp>

#include <cuda_runtime_api.h>

#include <type_traits>

namespace capgraph {
namespace detail {

// The namespace is part of the name of StreamRef's constructors, so the linker never merges the
// two meanings of stream 0 in a program that is built with both.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline namespace per_thread_default {
struct DefaultStream {
  static cudaStream_t get() noexcept { return cudaStreamPerThread; }
};
}  // namespace per_thread_default
#else
inline namespace legacy_default {
struct DefaultStream {
  static cudaStream_t get() noexcept { return cudaStreamLegacy; }
};
}  // namespace legacy_default
#endif

}  // namespace detail

/// The type of every stream parameter. Pass a `cudaStream_t`, or anything that converts to one.
///
/// The conversion happens in the caller's code. There it settles what stream 0 means, and notes
/// the line for error messages.
class StreamRef {
 public:
  template <class Default = detail::DefaultStream>
  StreamRef(cudaStream_t stream, Place place = Place::here()) noexcept
      : stream_(stream != nullptr ? stream : Default::get()), place_(place) {}

  template <
      class Stream, class Default = detail::DefaultStream,
      std::enable_if_t<
          std::is_class_v<Stream> && std::is_convertible_v<const Stream&, cudaStream_t>, int> = 0>
  StreamRef(const Stream& stream, Place place = Place::here()) : stream_(stream), place_(place) {
    if (stream_ == nullptr) stream_ = Default::get();
  }

  /// Never 0: the default stream is `cudaStreamLegacy` or `cudaStreamPerThread`.
  [[nodiscard]] cudaStream_t get() const noexcept { return stream_; }
  [[nodiscard]] Place place() const noexcept { return place_; }

 private:
  cudaStream_t stream_;
  Place place_;
};

}  // namespace capgraph
