#include "graph/scratch_memsets.hpp"

#include "cuda/function.hpp"
#include "cuda/kernels.hpp"
#include "cuda/memory.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

FillArguments to_fill(const CUDA_MEMSET_NODE_PARAMS& memset) {
  unsigned pattern = memset.value;
  if (memset.elementSize == 1) pattern = (pattern & 0xffU) * 0x01010101U;
  if (memset.elementSize == 2) pattern = (pattern & 0xffffU) * 0x00010001U;
  return {static_cast<unsigned char*>(to_pointer(memset.dst)), memset.pitch,
          memset.width * memset.elementSize, memset.height, pattern};
}

}  // namespace

void replace_scratch_memsets(CUgraph graph, const Survey& found, const Context& context,
                             Place place) {
  if (found.memsets_of_allocations.empty()) return;
  const ContextScope scope(context);
  const RelaxedScope relaxed;
  CUfunction kernel = function_of_symbol(fill_kernel(), place);
  void* word = nullptr;
  check(cudaGetSymbolAddress(&word, unread_word()), "cudaGetSymbolAddress", place);

  for (CUgraphNode memset : found.memsets_of_allocations) {
    FillArguments fill = to_fill(read_node(driver().memset_node_get_params, memset, place));
    CUgraphNodeParams harmless = memset_params({to_address(word), 0, 0, 1, 1, 1}, context);
    check(driver().node_set_params(memset, &harmless), "cudaGraphNodeSetParams", place);

    constexpr unsigned threads = 256;
    constexpr std::size_t most_blocks = 4096;
    const std::size_t across =
        std::min((fill.row_bytes / (threads * sizeof(uint4))) + 1, most_blocks);
    const std::size_t down = std::min(fill.rows, most_blocks / across);
    void* argument = &fill;
    CUgraphNodeParams params =
        kernel_params(kernel, dim3(static_cast<unsigned>(across), static_cast<unsigned>(down)),
                      threads, 0, &argument);
    const Links dependents = dependents_of(memset, place);
    CUgraphNode stand_in = add_node(graph, Links::to(memset), params, place);
    for (CUgraphNode dependent : dependents.nodes) add_edge(graph, stand_in, dependent, place);
  }
}

}  // namespace capgraph::detail
