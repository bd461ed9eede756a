#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/stream_ref.hpp>

#include <array>
#include <functional>

namespace capgraph {
namespace detail {
void parallel(const StreamRef& stream, int count,
              const std::function<void(cudaStream_t, int)>& branch);
}  // namespace detail

/// Runs independent branches side by side, after the stream's earlier work and before its later
/// work. Each is `void(cudaStream_t)`, and puts its work on the stream that it is given.
///
/// The calls themselves are made in order, on this thread. If one throws, those after it aren't
/// called, and the streams are still joined.
template <class... Branches,
          std::enable_if_t<(std::is_invocable_v<Branches&, cudaStream_t> && ...), int> = 0>
void parallel(StreamRef stream, Branches&&... branches) {
  const std::array<detail::BodyRef, sizeof...(Branches)> bodies = {
      detail::BodyRef::on_stream(branches)...};
  detail::parallel(
      stream, static_cast<int>(bodies.size()),
      [&bodies](cudaStream_t lane, int index) { bodies[static_cast<std::size_t>(index)](lane); });
}

/// The same for `branch(stream, 0)` to `branch(stream, count - 1)`, over at most 32 streams.
template <class Branch, std::enable_if_t<std::is_invocable_v<Branch&, cudaStream_t, int>, int> = 0>
void parallel(StreamRef stream, int count, Branch&& branch) {
  static_assert(std::is_void_v<std::invoke_result_t<Branch&, cudaStream_t, int>>,
                "a body must not return a value");
  detail::parallel(stream, count, std::ref(branch));
}

}  // namespace capgraph
