#pragma once

#include <capgraph/detail/adapter.hpp>
#include <capgraph/detail/torch/generators.hpp>
#include <capgraph/detail/torch/layout.hpp>

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <exception>
#include <list>

namespace capgraph::detail::libtorch {

/// The first line of an exception's message.
inline std::string summary_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    return std::string(message.substr(0, message.find('\n')));
  } catch (...) {
    return "an exception of unknown type";
  }
}

/// Ends a capture that has failed. `capture_end` throws on a broken one before it has taken the
/// allocators and generators out of capture mode, so it is given a sound one to end.
inline void abandon_capture(at::cuda::CUDAGraph& graph, const c10::cuda::CUDAStream& stream,
                            Place place) {
  c10::cuda::setCurrentCUDAStream(stream);
  replace_capture(stream.stream(), place);
  try {
    graph.capture_end();
  } catch (const c10::Error&) {
    // PyTorch had left capture mode already, or never entered it.
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t empty = nullptr;
    cudaStreamIsCapturing(stream.stream(), &status);
    if (status != cudaStreamCaptureStatusNone) cudaStreamEndCapture(stream.stream(), &empty);
    if (empty != nullptr) cudaGraphDestroy(empty);
    cudaGetLastError();
  }
}

/// Records `body` on `stream`, with temporaries in `pool` and draws from the `generators`'
/// substitutes. Whatever happens, nothing is left in capture mode.
/// @returns why the graph doesn't hold the body's work; empty if it does.
template <class Body>
std::string capture(at::cuda::CUDAGraph& graph, const c10::cuda::CUDAStream& stream,
                    c10::MempoolId_t pool, const std::vector<GraphGenerator>& generators,
                    Place place, Body&& body) {
  const c10::cuda::CUDAStreamGuard current(stream);
  // PyTorch allocates a few bytes for each generator, and if that throws, the graph can't be
  // destroyed. This finds out first, and leaves the room in the stream's cache.
  at::empty({1 << 16}, at::TensorOptions(stream.device()).dtype(at::kByte));
  const at::Generator& standard = at::cuda::detail::getDefaultCUDAGenerator(stream.device_index());
  const auto is_standard = [&](const GraphGenerator& one) { return one.real.get() == standard; };
  const auto drawn = std::find_if(generators.begin(), generators.end(), is_standard);
  const at::Generator substitute =
      drawn != generators.end() ? drawn->substitute : GraphGenerator(standard).substitute;
  for (const GraphGenerator& generator : generators) {
    if (!is_standard(generator)) register_generator(graph, generator.substitute);
  }

  std::string failure;
  try {
    {
      // This registers the default generator's state, whether or not the body draws.
      const BorrowedGenerator unseen(standard, substitute, BorrowedGenerator::Lock::throughout);
      graph.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    }
    {
      std::list<BorrowedGenerator> borrowed;
      for (const GraphGenerator& generator : generators) {
        borrowed.emplace_back(generator.real.get(), generator.substitute,
                              BorrowedGenerator::Lock::briefly);
      }
      body();
    }
    if (pad_capture(stream.stream(), place)) {
      graph.capture_end();
      return {};
    }
    failure = "the callable made a call that can't be recorded, such as a synchronisation.";
  } catch (...) {
    const std::exception_ptr thrown = std::current_exception();
    if (!thrown) throw;  // Thread cancellation isn't a C++ exception, and must go on.
    failure = "recording the callable threw \"" + summary_of(thrown) + "\".";
  }
  abandon_capture(graph, stream, place);
  return failure + " Move that step out of the callable.";
}

}  // namespace capgraph::detail::libtorch
