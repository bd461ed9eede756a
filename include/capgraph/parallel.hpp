#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/stream_ref.hpp>

#include <array>

namespace capgraph {
namespace detail {
/// Sets `index` before each call of `branch`.
void parallel(const StreamRef& stream, int count, int& index, BodyRef branch);
}  // namespace detail

/// Runs `branch(lane, 0)` to `branch(lane, count - 1)` side by side, after the stream's earlier
/// work and before its later work. Each puts its work on the lane that it is given, of at most 32.
///
/// The calls themselves are made in order, on this thread. If one throws, those after it aren't
/// called, and the streams are still joined.
template <class Branch, std::enable_if_t<std::is_invocable_v<Branch&, cudaStream_t, int>, int> = 0>
void parallel(StreamRef stream, int count, Branch&& branch) {
  int index = 0;
  const auto next = [&](cudaStream_t lane) { return branch(lane, +index); };
  detail::parallel(stream, count, index, detail::BodyRef::on_stream(next));
}

/// The same for a list of `void(cudaStream_t)` branches.
template <class... Branches,
          std::enable_if_t<(std::is_invocable_v<Branches&, cudaStream_t> && ...), int> = 0>
void parallel(StreamRef stream, Branches&&... branches) {
  const std::array<detail::BodyRef, sizeof...(Branches)> bodies = {
      detail::BodyRef::on_stream(branches)...};
  capgraph::parallel(
      stream, static_cast<int>(bodies.size()),
      [&bodies](cudaStream_t lane, int index) { bodies[static_cast<std::size_t>(index)](lane); });
}

}  // namespace capgraph
