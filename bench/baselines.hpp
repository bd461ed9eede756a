#pragma once

#include "workload.hpp"

// What one would write with the runtime alone.
namespace bench {

using Body = std::function<void(unsigned iteration)>;
using RawExec = std::shared_ptr<CUgraphExec_st>;

RawExec record_and_instantiate(cudaStream_t stream, const std::function<void()>& body);

/// "bare launch": `cudaGraphLaunch` of iteration 0, as PyTorch's replay does.
Way bare_launch(cudaStream_t stream, const Body& body);

/// "hand-written": records every time, and updates one executable or else instantiates, as
/// CUDA.jl's `@captured` does.
Way record_and_update(cudaStream_t stream, const Body& body);

}  // namespace bench
