// Each header by its own name, with the short macro switched off.

#define CAPGRAPH_NO_SHORT_MACROS
#include <capgraph/buckets.hpp>
#include <capgraph/capture.hpp>
#include <capgraph/captured.hpp>
#include <capgraph/control_flow.hpp>
#include <capgraph/error.hpp>
#include <capgraph/graph.hpp>
#include <capgraph/graph_exec.hpp>
#include <capgraph/graph_view.hpp>
#include <capgraph/host.hpp>
#include <capgraph/kernel_params.hpp>
#include <capgraph/key.hpp>
#include <capgraph/launch.hpp>
#include <capgraph/launch_config.hpp>
#include <capgraph/log.hpp>
#include <capgraph/node.hpp>
#include <capgraph/node_params.hpp>
#include <capgraph/options.hpp>
#include <capgraph/parallel.hpp>
#include <capgraph/place.hpp>
#include <capgraph/region.hpp>
#include <capgraph/stats.hpp>
#include <capgraph/stream_ref.hpp>
#include <capgraph/synchronize.hpp>
#include <capgraph/value.hpp>
#include <capgraph/version.hpp>

#ifdef CAPTURED
#error "CAPGRAPH_NO_SHORT_MACROS must leave the name CAPTURED free"
#endif

static_assert(CAPGRAPH_VERSION >= 100);
static_assert(CAPGRAPH_VERSION == (CAPGRAPH_VERSION_MAJOR * 10000) +
                                      (CAPGRAPH_VERSION_MINOR * 100) + CAPGRAPH_VERSION_PATCH);

void use_long_macro(cudaStream_t stream, int* cell) {
  CAPGRAPH_CAPTURED(stream) { capgraph::memset_async(stream, cell, 7, 1); };
}
