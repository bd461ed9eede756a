#pragma once

#include <capgraph/place.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>

// The runtime counts an array's width and offsets in elements, and the driver in bytes.
namespace capgraph::detail {

CUDA_MEMCPY3D to_driver(const cudaMemcpy3DParms& copy, Place place);
cudaMemcpy3DParms from_driver(const CUDA_MEMCPY3D& copy, Place place);

}  // namespace capgraph::detail
