#include "analysis/non_updatable_nodes.hpp"

#include "cuda/function.hpp"
#include "cuda/kernels.hpp"
#include "cuda/memory.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

// A longer transfer over the bus is better left to a copy engine, and gains nothing from a graph.
constexpr std::size_t most_pinned_bytes = std::size_t{1} << 20U;

BoxArguments box_of(const CUDA_MEMSET_NODE_PARAMS& memset) {
  unsigned pattern = memset.value;
  if (memset.elementSize == 1) pattern = (pattern & 0xffU) * 0x01010101U;
  if (memset.elementSize == 2) pattern = (pattern & 0xffffU) * 0x00010001U;
  return {{static_cast<unsigned char*>(to_pointer(memset.dst)), memset.pitch, 0},
          {},
          memset.width * memset.elementSize,
          memset.height,
          1,
          pattern};
}

BoxArguments::Side side_of(CUdeviceptr base, std::size_t pitch, std::size_t height, std::size_t x,
                           std::size_t y, std::size_t z) {
  return {static_cast<unsigned char*>(to_pointer(base + x + ((y + (z * height)) * pitch))), pitch,
          pitch * height};
}

BoxArguments box_of(const CUDA_MEMCPY3D& c) {
  return {side_of(destination_of(c), c.dstPitch, c.dstHeight, c.dstXInBytes, c.dstY, c.dstZ),
          side_of(source_of(c), c.srcPitch, c.srcHeight, c.srcXInBytes, c.srcY, c.srcZ),
          c.WidthInBytes,
          c.Height,
          c.Depth,
          0};
}

bool suits_kernel(const BoxArguments& box, const GraphAnalysis& found, Place place) {
  const auto reachable = [&](const void* pointer) {
    const CUdeviceptr address = to_address(pointer);
    if (const GraphAllocation* const own = found.allocation_at(address)) {
      return own->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
             own->location.id == current_device(place);
    }
    return kernels_reach(address, place) &&
           (memory_at(address).kind == MemoryKind::device ||
            box.row_bytes * box.rows * box.slices <= most_pinned_bytes);
  };
  return reachable(box.to.first) && (box.from.first == nullptr || reachable(box.from.first));
}

CUgraphNode add_box_kernel(CUgraph graph, const Links& after, BoxArguments box, Place place) {
  constexpr unsigned threads = 256;
  constexpr std::size_t most_blocks = 4096;
  const std::size_t chunks = (box.row_bytes / sizeof(uint4)) + 1;
  dim3 block(1, threads);
  for (; block.x < std::min<std::size_t>(chunks, threads); block.x *= 2) block.y /= 2;
  const std::size_t across = std::min(((chunks - 1) / block.x) + 1, most_blocks);
  const std::size_t down = std::min((box.rows * box.slices / block.y) + 1, most_blocks / across);
  void* argument = &box;
  CUgraphNodeParams params = kernel_params(
      function_of_symbol(box_kernel(), place),
      dim3(static_cast<unsigned>(across), static_cast<unsigned>(down)), block, 0, &argument);
  return add_node(graph, after, params, place);
}

/// Points a copy or memset at bytes that nothing else uses.
void make_harmless(CUgraphNode node, bool is_copy, const Context& context, Place place) {
  void* word = nullptr;
  check(cudaGetSymbolAddress(&word, unread_word()), "cudaGetSymbolAddress", place);
  const CUdeviceptr spare = to_address(word);
  CUgraphNodeParams params = is_copy ? copy_params(linear_copy(spare, spare + 1, 1), context)
                                     : memset_params({spare, 0, 0, 1, 1, 1}, context);
  check(driver().node_set_params(node, &params), "cudaGraphNodeSetParams", place);
}

}  // namespace

void replace_non_updatable_nodes(CUgraph graph, const GraphAnalysis& found, const Context& context,
                                 int priority, Place place) {
  const ContextScope scope(context);
  const RelaxedScope relaxed;
  // No node of a graph with allocations can be removed.
  const bool removable = found.allocations.empty();
  for (CUgraphNode node : found.non_updatable_nodes) {
    const bool is_copy = type_of(node, place) == CU_GRAPH_NODE_TYPE_MEMCPY;
    const BoxArguments box = is_copy
                                 ? box_of(read_node(driver().memcpy_node_get_params, node, place))
                                 : box_of(read_node(driver().memset_node_get_params, node, place));
    if (!suits_kernel(box, found, place)) continue;

    const Links dependents = dependents_of(node, place);
    Links after = Links::to(node);
    if (removable) {
      read_dependencies(node, after, place);
      check(driver().node_destroy(node), "cudaGraphDestroyNode", place);
    } else {
      make_harmless(node, is_copy, context, place);
    }
    CUgraphNode kernel = add_box_kernel(graph, after, box, place);
    set_priority(kernel, priority, place);
    for (CUgraphNode dependent : dependents.nodes) add_edge(graph, kernel, dependent, place);
  }
}

}  // namespace capgraph::detail
