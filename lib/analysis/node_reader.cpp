#include "analysis/node_reader.hpp"

#include "cuda/memory.hpp"

#include <array>

namespace capgraph::detail {
namespace {

class Reader {
 public:
  Reader(CUgraphNode node, const Context& context, Place place, const FieldSink& sink)
      : node_(node), context_(context), place_(place), sink_(sink) {}

  NodeContents run() {
    const Driver& cuda = driver();
    CUgraphNodeParams& params = contents_.params;
    switch (params.type) {
      case CU_GRAPH_NODE_TYPE_KERNEL: kernel(read(cuda.kernel_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_MEMCPY: copy(read(cuda.memcpy_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_MEMSET: memset(read(cuda.memset_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_HOST: host(read(cuda.host_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_GRAPH: params.graph.graph = read(cuda.child_node_get_graph); break;
      case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        field("event", params.eventRecord.event = read(cuda.record_node_get_event));
        break;
      case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        field("event", params.eventWait.event = read(cuda.wait_node_get_event));
        break;
      case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        signals(read(cuda.semaphore_signal_node_get_params));
        break;
      case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        waits(read(cuda.semaphore_wait_node_get_params));
        break;
      case CU_GRAPH_NODE_TYPE_MEM_ALLOC: allocation(read(cuda.alloc_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_MEM_FREE: field("address", read(cuda.free_node_get_params)); break;
      case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: batch(read(cuda.batch_node_get_params)); break;
      default: contents_.understood = info_of(params.type).is(NodeTypeInfo::known); break;
    }
    return contents_;
  }

 private:
  template <class Params>
  Params read(CUresult (*getter)(CUgraphNode, Params*)) const {
    return read_node(getter, node_, place_);
  }

  template <class T>
  void field(const char* name, const T& value) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    if (sink_) sink_(name, static_cast<const void*>(&value), sizeof(T));
  }

  void kernel(const CUDA_KERNEL_NODE_PARAMS& k) {
    const dim3 grid(k.gridDimX, k.gridDimY, k.gridDimZ);
    const dim3 block(k.blockDimX, k.blockDimY, k.blockDimZ);
    contents_.params = kernel_params(k.func, grid, block, k.sharedMemBytes, k.kernelParams);
    contents_.params.kernel.extra = k.extra;
    if (!sink_) return;
    field("kernel", k.func);
    field("grid", grid);
    field("block", block);
    field("shared memory size", k.sharedMemBytes);
    field("cooperative attribute",
          attribute_of(node_, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, place_).cooperative);
    field("priority", attribute_of(node_, CU_LAUNCH_ATTRIBUTE_PRIORITY, place_).priority);
  }

  void copy(const CUDA_MEMCPY3D& c) {
    contents_.params = copy_params(c, context_);
    contents_.bytes = c.WidthInBytes * c.Height * c.Depth;
    const auto operand = [](CUdeviceptr base, CUarray array) {
      return base != 0 ? base : to_address(array);
    };
    field("size", std::array{c.WidthInBytes, c.Height, c.Depth, c.srcXInBytes, c.srcY, c.srcZ,
                             c.dstXInBytes, c.dstY, c.dstZ, c.srcPitch, c.dstPitch, c.srcHeight,
                             c.dstHeight});
    field("destination", operand(destination_of(c), c.dstArray));
    field("source", operand(source_of(c), c.srcArray));
  }

  void memset(const CUDA_MEMSET_NODE_PARAMS& fill) {
    contents_.params = memset_params(fill, context_);
    contents_.bytes = fill.width * fill.elementSize * fill.height;
    field("destination", fill.dst);
    field("value", fill.value);
    field("size",
          std::array<std::size_t, 4>{fill.elementSize, fill.width, fill.height, fill.pitch});
  }

  void host(const CUDA_HOST_NODE_PARAMS& call) {
    contents_.params.host.fn = call.fn;
    contents_.params.host.userData = call.userData;
    field("function", call.fn);
    field("data", call.userData);
  }

  void allocation(const CUDA_MEM_ALLOC_NODE_PARAMS& memory) {
    contents_.bytes = memory.bytesize;
    field("size", memory.bytesize);
    field("device", memory.poolProps.location.id);
  }

  template <class Operation>
  void semaphore(CUexternalSemaphore handle, const Operation& operation) const {
    field("semaphore", handle);
    field("value", operation.params.fence.value);
    field("fence", operation.params.nvSciSync.fence);
    field("mutex key", operation.params.keyedMutex.key);
    field("flags", operation.flags);
  }

  void signals(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS& all) const {
    for (unsigned i = 0; i < all.numExtSems; ++i) semaphore(all.extSemArray[i], all.paramsArray[i]);
  }

  void waits(const CUDA_EXT_SEM_WAIT_NODE_PARAMS& all) const {
    for (unsigned i = 0; i < all.numExtSems; ++i) {
      semaphore(all.extSemArray[i], all.paramsArray[i]);
      field("timeout", all.paramsArray[i].params.keyedMutex.timeoutMs);
    }
  }

  template <class Operation>
  void word(const Operation& operation, bool wide) const {
    field("address", operation.address);
    field("value", wide ? operation.value64 : cuuint64_t{operation.value});
    field("flags", operation.flags);
  }

  void batch(const CUDA_BATCH_MEM_OP_NODE_PARAMS& all) {
    for (unsigned i = 0; i < all.count; ++i) {
      const CUstreamBatchMemOpParams& one = all.paramArray[i];
      field("operation", one.operation);
      switch (one.operation) {
        case CU_STREAM_MEM_OP_WAIT_VALUE_32: word(one.waitValue, false); break;
        case CU_STREAM_MEM_OP_WAIT_VALUE_64: word(one.waitValue, true); break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_32: word(one.writeValue, false); break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_64: word(one.writeValue, true); break;
        case CU_STREAM_MEM_OP_BARRIER: field("flags", one.memoryBarrier.flags); break;
        case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
          field("flags", one.flushRemoteWrites.flags);
          break;
        default: contents_.understood = false; break;
      }
    }
  }

  CUgraphNode node_;
  const Context& context_;
  Place place_;
  const FieldSink& sink_;
  NodeContents contents_{blank_params(type_of(node_, place_))};
};

}  // namespace

NodeContents read_contents(CUgraphNode node, const Context& context, Place place,
                           const FieldSink& sink) {
  return Reader(node, context, place, sink).run();
}

}  // namespace capgraph::detail
