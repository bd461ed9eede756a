#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/detail/flow.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>

// Branches and loops on an int in device memory, read in stream order.
//
// Recorded, they are conditional nodes, and each body is called once, on a stream of its own.
// Eagerly, they wait for the stream to read the int back, and call the bodies that it picks. A body
// is `void(cudaStream_t)`, and may launch, copy, memset, fork and nest.
namespace capgraph {
namespace detail {

void control_flow(const StreamRef& stream, Flow flow, const int* value,
                  std::initializer_list<BodyRef> bodies,
                  std::optional<std::int64_t> max_passes = {});

}  // namespace detail

/// Runs `then` if `*flag` isn't zero.
template <class Then>
void if_then(StreamRef stream, const int* flag, Then&& then) {
  detail::control_flow(stream, detail::Flow::if_then, flag, {detail::BodyRef::on_stream(then)});
}

template <class Then, class Else>
void if_then(StreamRef stream, const int* flag, Then&& then, Else&& otherwise) {
  detail::control_flow(stream, detail::Flow::if_then, flag,
                       {detail::BodyRef::on_stream(then), detail::BodyRef::on_stream(otherwise)});
}

/// Runs case number `*index`, or none if that is out of range.
template <class... Cases>
void switch_on(StreamRef stream, const int* index, Cases&&... cases) {
  static_assert(sizeof...(Cases) > 0, "switch_on needs a case");
  detail::control_flow(stream, detail::Flow::switch_on, index,
                       {detail::BodyRef::on_stream(cases)...});
}

/// Runs `body` while `*flag` isn't zero, testing before each pass, and at most `max_passes` times.
template <class Body>
void while_loop(StreamRef stream, const int* flag, Body&& body,
                std::optional<std::int64_t> max_passes = {}) {
  detail::control_flow(stream, detail::Flow::while_loop, flag, {detail::BodyRef::on_stream(body)},
                       max_passes);
}

/// The same, without the test before the first pass.
template <class Body>
void do_while(StreamRef stream, const int* flag, Body&& body,
              std::optional<std::int64_t> max_passes = {}) {
  detail::control_flow(stream, detail::Flow::do_while, flag, {detail::BodyRef::on_stream(body)},
                       max_passes);
}

}  // namespace capgraph
