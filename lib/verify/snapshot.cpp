#include "verify/snapshot.hpp"

#include "analysis/describe.hpp"
#include "analysis/kernel_arguments.hpp"
#include "analysis/node_reader.hpp"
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

std::vector<std::byte> bytes_at(const void* first, std::size_t size) {
  const auto* const bytes = static_cast<const std::byte*>(first);
  return {bytes, bytes + size};
}

bool holds(const std::vector<CUgraphNode>& nodes, CUgraphNode node) {
  return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
}

class SnapshotBuilder {
 public:
  SnapshotBuilder(const GraphAnalysis& found, const Context& context, Place place)
      : found_(found), own_memory_(found.held_memory), context_(context), place_(place) {}

  Snapshot::Item item(CUgraphNode node) {
    item_ = {describe(node, place_), {}};
    if (type_of(node, place_) == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
      own_memory_.push_back(found_.allocations.at(allocations_seen_++));
    }
    const NodeContents contents = read_contents(
        node, context_, place_, [this](const char* name, const void* value, std::size_t size) {
          add_bytes(name, Kind::exact, bytes_at(value, size));
        });
    const CUgraphNodeParams& params = contents.params;
    item_.understood = contents.understood && !holds(found_.unreadable_conditionals, node);
    if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) add_arguments(node);
    if (params.type == CU_GRAPH_NODE_TYPE_MEMCPY) look_through_staging(params.memcpy.copyParams);
    if (params.type == CU_GRAPH_NODE_TYPE_HOST && params.host.fn == &HostCall::run) {
      forget("data");
      add("data", static_cast<HostCall*>(params.host.userData)->target);
    }
    return std::move(item_);
  }

 private:
  void add_arguments(CUgraphNode node) {
    const auto kernel = read_node(driver().kernel_node_get_params, node, place_);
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

  /// Each recording has staging buffers of its own, so their contents count, not their addresses.
  void look_through_staging(const CUDA_MEMCPY3D& copy) {
    const BlockPool& staging = BlockPool::of(context_, BlockPool::Kind::pinned);
    if (staging.contains(to_pointer(destination_of(copy)))) forget("destination");
    if (const void* const from = to_pointer(source_of(copy)); staging.contains(from)) {
      forget("source");
      item_.fields.push_back({"uploaded data", Kind::exact, bytes_at(from, copy.WidthInBytes)});
    }
  }

  void forget(std::string_view name) {
    std::vector<Snapshot::Field>& fields = item_.fields;
    fields.erase(std::find_if(fields.begin(), fields.end(),
                              [&](const Snapshot::Field& field) { return field.name == name; }));
  }

  template <class T>
  void add(const char* name, const T& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    add_bytes(name, Kind::exact, bytes_at(static_cast<const void*>(&value), sizeof(T)));
  }

  /// An address in memory that is the graph's own becomes that memory's number and an offset.
  void add_bytes(std::string name, Kind kind, std::vector<std::byte> bytes) {
    const std::vector<AddressRange>& ranges = own_memory_;
    for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= bytes.size(); at += sizeof(CUdeviceptr)) {
      CUdeviceptr word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      // The latest first: an allocation may or may not get the address of one that was freed.
      const auto find = [&](CUdeviceptr address) {
        return std::find_if(ranges.rbegin(), ranges.rend(),
                            [&](const AddressRange& r) { return r.contains(address); });
      };
      // It may point just past the end, unless the next one happens to begin there.
      auto range = find(word);
      if (range == ranges.rend()) range = find(word - 1);
      if (range == ranges.rend()) continue;
      word = (static_cast<CUdeviceptr>(ranges.rend() - range) << 48U) | (word - range->begin);
      std::memcpy(&bytes[at], &word, sizeof word);
    }
    item_.fields.push_back({std::move(name), kind, std::move(bytes)});
  }

  const GraphAnalysis& found_;
  std::vector<AddressRange> own_memory_;  ///< As far as the nodes so far have allocated it.
  std::size_t allocations_seen_ = 0;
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
