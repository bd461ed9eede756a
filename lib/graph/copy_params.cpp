#include "graph/copy_params.hpp"

#include "base/text.hpp"
#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "cuda/memory.hpp"

#include <capgraph/node_params.hpp>

#include <algorithm>

namespace capgraph {
namespace detail {
namespace {

std::size_t unit_of(cudaArray_t array, Place place) {
  if (array == nullptr) return 1;
  cudaChannelFormatDesc format{};
  check(cudaArrayGetInfo(&format, nullptr, nullptr, array), "cudaArrayGetInfo", place);
  return std::max(static_cast<std::size_t>(format.x + format.y + format.z + format.w) / 8,
                  std::size_t{1});
}

CUmemorytype type_of(cudaArray_t array, const void* pointer, Place place) {
  if ((array == nullptr) == (pointer == nullptr)) {
    misuse("each side of a copy needs either a pointer or an array.", place);
  }
  return array != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
}

cudaArray_t array_of(CUmemorytype type, CUarray array) {
  return type == CU_MEMORYTYPE_ARRAY ? reinterpret_cast<cudaArray_t>(array) : nullptr;
}

}  // namespace

CUDA_MEMCPY3D to_driver(const cudaMemcpy3DParms& copy, Place place) {
  if (copy.extent.width == 0 || copy.extent.height == 0 || copy.extent.depth == 0) {
    misuse("a copy node can't be empty.", place);
  }
  const std::size_t from_unit = unit_of(copy.srcArray, place);
  const std::size_t to_unit = unit_of(copy.dstArray, place);
  CUDA_MEMCPY3D out{};
  out.srcMemoryType = type_of(copy.srcArray, copy.srcPtr.ptr, place);
  out.srcArray = reinterpret_cast<CUarray>(copy.srcArray);
  out.srcDevice = to_address(copy.srcPtr.ptr);
  out.srcPitch = copy.srcPtr.pitch;
  out.srcHeight = copy.srcPtr.ysize;
  out.srcXInBytes = copy.srcPos.x * from_unit;
  out.srcY = copy.srcPos.y;
  out.srcZ = copy.srcPos.z;
  out.dstMemoryType = type_of(copy.dstArray, copy.dstPtr.ptr, place);
  out.dstArray = reinterpret_cast<CUarray>(copy.dstArray);
  out.dstDevice = to_address(copy.dstPtr.ptr);
  out.dstPitch = copy.dstPtr.pitch;
  out.dstHeight = copy.dstPtr.ysize;
  out.dstXInBytes = copy.dstPos.x * to_unit;
  out.dstY = copy.dstPos.y;
  out.dstZ = copy.dstPos.z;
  out.WidthInBytes = copy.extent.width * std::max(from_unit, to_unit);
  out.Height = copy.extent.height;
  out.Depth = copy.extent.depth;
  return out;
}

cudaMemcpy3DParms from_driver(const CUDA_MEMCPY3D& copy, Place place) {
  cudaMemcpy3DParms out{};
  out.srcArray = array_of(copy.srcMemoryType, copy.srcArray);
  out.dstArray = array_of(copy.dstMemoryType, copy.dstArray);
  const std::size_t from_unit = unit_of(out.srcArray, place);
  const std::size_t to_unit = unit_of(out.dstArray, place);
  out.srcPtr = {to_pointer(source_of(copy)), copy.srcPitch, copy.WidthInBytes, copy.srcHeight};
  out.dstPtr = {to_pointer(destination_of(copy)), copy.dstPitch, copy.WidthInBytes, copy.dstHeight};
  out.srcPos = {copy.srcXInBytes / from_unit, copy.srcY, copy.srcZ};
  out.dstPos = {copy.dstXInBytes / to_unit, copy.dstY, copy.dstZ};
  out.extent = {copy.WidthInBytes / std::max(from_unit, to_unit), copy.Height, copy.Depth};
  out.kind = cudaMemcpyDefault;
  return out;
}

}  // namespace detail

CopyParams::CopyParams(void* to, const void* from, std::size_t bytes) {
  parms.dstPtr.ptr = to;
  parms.srcPtr.ptr = const_cast<void*>(from);
  parms.extent = {bytes, 1, 1};
  parms.kind = cudaMemcpyDefault;
}

void* CopyParams::symbol_address(const void* symbol, std::size_t bytes, std::size_t offset,
                                 Place place) {
  detail::load_driver(place);
  const detail::RelaxedScope relaxed;
  void* address = nullptr;
  std::size_t size = 0;
  detail::check(cudaGetSymbolAddress(&address, symbol), "cudaGetSymbolAddress", place);
  detail::check(cudaGetSymbolSize(&size, symbol), "cudaGetSymbolSize", place);
  if (offset > size || bytes > size - offset) {
    detail::misuse(
        detail::text("a copy of {} bytes at offset {} runs past the end of a symbol of {} "
                     "bytes.",
                     bytes, offset, size),
        place);
  }
  return static_cast<std::byte*>(address) + offset;
}

}  // namespace capgraph
