#pragma once

#include "cuda/owned.hpp"
#include "tape/tape.hpp"

// While a region records, this thread's launches on its stream go on a tape instead.
//
// The first foreign work closes the tape for good. So the tape is always the start of the body,
// and all that the capture holds may run after it.
namespace capgraph::detail {

/// The tape for the stream's next operation, or null if that must go to the driver.
[[nodiscard]] Tape* tape_for(CUstream stream) noexcept;

/// The shim announces itself, so that no message advises linking it.
void note_shim() noexcept;
[[nodiscard]] bool shim_is_linked() noexcept;

/// Closes the tape ahead of work that its stream wouldn't show at once, such as a fork.
void close_tape() noexcept;

/// Asks for the capture's graph to be launched, even if all the work is on the tape.
void keep_recorded_graph() noexcept;

/// These return false if the operation must go to the driver. A copy that touches the host at once
/// does, as does an unknown address, so that the recording shows the trouble.
[[nodiscard]] bool tape_copy(CUstream stream, void* to, const void* from, std::size_t bytes,
                             cudaMemcpyKind kind = cudaMemcpyDefault);
[[nodiscard]] bool tape_memset(CUstream stream, void* to, int value, std::size_t bytes);

/// Adds the tape's steps to a finished recording, ahead of every root: an event may have been
/// recorded between any two of them. They are captured on `stream`, so that their nodes are just
/// those of a recording without the tape, and either can update the other's executable.
OwnedGraph prepend(Tape& tape, OwnedGraph graph, CUstream stream, Place place);

}  // namespace capgraph::detail
