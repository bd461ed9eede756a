#include "verify/snapshot.hpp"

#include "analysis/describe.hpp"
#include "analysis/kernel_arguments.hpp"
#include "base/text.hpp"
#include "cuda/block_pool.hpp"
#include "cuda/error_watch.hpp"
#include "cuda/function.hpp"
#include "cuda/kernels.hpp"
#include "cuda/memory.hpp"

#include <capgraph/detail/host_call.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace capgraph::detail {
namespace {

using Kind = Snapshot::Field::Kind;

/// Whether the program's own runtime knows the kernel.
bool belongs_to_program(CUgraphNode node) {
  const ExpectedErrors expected;
  cudaKernelNodeParams params{};
  if (cudaGraphKernelNodeGetParams(node, &params) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

bool is_scalar(std::string_view type) {
  static constexpr std::array<std::string_view, 7> builtins = {"bool", "char",  "short", "int",
                                                               "long", "float", "double"};
  const std::string_view last_word = type.substr(type.rfind(' ') + 1);
  return (!type.empty() && type.back() == '*') ||
         std::find(builtins.begin(), builtins.end(), last_word) != builtins.end();
}

class SnapshotBuilder {
 public:
  SnapshotBuilder(const GraphAnalysis& found, const Context& context, Place place)
      : found_(found), context_(context), place_(place) {}

  Snapshot::Item item(CUgraphNode node) {
    item_ = {describe(node, place_), {}};
    const Driver& cuda = driver();
    switch (type_of(node, place_)) {
      case CU_GRAPH_NODE_TYPE_KERNEL: add_kernel(node); break;
      case CU_GRAPH_NODE_TYPE_MEMCPY:
        add_copy(read_node(cuda.memcpy_node_get_params, node, place_));
        break;
      case CU_GRAPH_NODE_TYPE_MEMSET: {
        const auto fill = read_node(cuda.memset_node_get_params, node, place_);
        add("destination", fill.dst);
        add("value", fill.value);
        add("size",
            std::array<std::size_t, 4>{fill.elementSize, fill.width, fill.height, fill.pitch});
        break;
      }
      case CU_GRAPH_NODE_TYPE_HOST: {
        const auto host = read_node(cuda.host_node_get_params, node, place_);
        add("function", host.fn);
        add("data", host.fn == &HostCall::run ? static_cast<HostCall*>(host.userData)->target
                                              : host.userData);
        break;
      }
      case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        add("event", read_node(cuda.record_node_get_event, node, place_));
        break;
      case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        add("event", read_node(cuda.wait_node_get_event, node, place_));
        break;
      case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        add("size", read_node(cuda.alloc_node_get_params, node, place_).bytesize);
        break;
      default: break;
    }
    return std::move(item_);
  }

 private:
  void add_kernel(CUgraphNode node) {
    const auto kernel = read_node(driver().kernel_node_get_params, node, place_);
    add("kernel", kernel.func);
    add("grid", std::array{kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ});
    add("block", std::array{kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ});
    add("shared memory size", kernel.sharedMemBytes);
    add("cooperative attribute",
        attribute_of(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, place_).cooperative);
    add("priority", attribute_of(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, place_).priority);

    std::vector<std::vector<std::byte>> arguments = arguments_of(kernel, place_);
    const std::string name = name_of(kernel.func);
    if (short_name(name) == condition_kernel_name) {
      ConditionArguments condition{};
      std::memcpy(&condition, arguments.front().data(), sizeof condition);
      add("flag", condition.value);
      add("cap on passes", condition.max_passes);
      add("test", condition.test);
      return;
    }
    const std::vector<std::string> types = parameter_types(name);
    const Kind of_structs = belongs_to_program(node) ? Kind::user_struct : Kind::library_struct;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool scalar = types.size() == arguments.size() ? is_scalar(types[i])
                                                           : arguments[i].size() <= sizeof(void*);
      add_bytes(text("argument {}", i), scalar ? Kind::exact : of_structs, std::move(arguments[i]));
    }
  }

  void add_copy(const CUDA_MEMCPY3D& c) {
    const BlockPool& staging = BlockPool::of(context_, BlockPool::Kind::pinned);
    const auto operand = [](CUdeviceptr base, CUarray array) -> const void* {
      return base != 0 ? to_pointer(base) : array;
    };
    const void* const to = operand(destination_of(c), c.dstArray);
    const void* const from = operand(source_of(c), c.srcArray);
    add("size",
        std::array{c.WidthInBytes, c.Height, c.Depth, c.srcXInBytes, c.srcY, c.srcZ, c.dstXInBytes,
                   c.dstY, c.dstZ, c.srcPitch, c.dstPitch, c.srcHeight, c.dstHeight});
    add("destination", staging.contains(to) ? nullptr : to);
    if (staging.contains(from)) {
      const auto* const bytes = static_cast<const std::byte*>(from);
      item_.fields.push_back({"uploaded data", Kind::exact, {bytes, bytes + c.WidthInBytes}});
    } else {
      add("source", from);
    }
  }

  template <class T>
  void add(const char* name, const T& value) {
    std::vector<std::byte> bytes(sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(bytes.data(), static_cast<const void*>(&value), bytes.size());
    add_bytes(name, Kind::exact, std::move(bytes));
  }

  /// An address in one of the graph's own allocations becomes that allocation's number and an
  /// offset.
  void add_bytes(std::string name, Kind kind, std::vector<std::byte> bytes) {
    const std::vector<AddressRange>& ranges = found_.allocations;
    for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= bytes.size(); at += sizeof(CUdeviceptr)) {
      CUdeviceptr word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      const auto range = std::find_if(ranges.begin(), ranges.end(), [&](const AddressRange& r) {
        return r.contains(word) || word == r.begin + r.bytes;
      });
      if (range == ranges.end()) continue;
      word = (static_cast<CUdeviceptr>(range - ranges.begin() + 1) << 48U) | (word - range->begin);
      std::memcpy(&bytes[at], &word, sizeof word);
    }
    item_.fields.push_back({std::move(name), kind, std::move(bytes)});
  }

  const GraphAnalysis& found_;
  Context context_;
  Place place_;
  Snapshot::Item item_;
};

}  // namespace

Snapshot take_snapshot(const GraphAnalysis& found, const Context& context, Place place) {
  Snapshot snapshot{found.shape, {}};
  SnapshotBuilder builder(found, context, place);
  for (CUgraphNode node : found.nodes) snapshot.items.push_back(builder.item(node));
  return snapshot;
}

}  // namespace capgraph::detail
