#include "analysis/graph_analysis.hpp"

#include "analysis/ambiguous_leaves.hpp"
#include "analysis/positions.hpp"
#include "common/hash.hpp"
#include "cuda/memory.hpp"

#include <algorithm>
#include <map>

namespace capgraph::detail {
namespace {

class Analyzer {
 public:
  Analyzer(const Bodies& bodies, bool captured, Place place)
      : bodies_(bodies), captured_(captured), place_(place) {}

  GraphAnalysis run(CUgraph graph, std::size_t late_prefix) {
    walk(graph, late_prefix, true);
    for (const auto& allocation : live_) result_.unfreed.push_back(allocation.first);
    if (!live_.empty()) result_.frees_match_allocations = false;
    return std::move(result_);
  }

 private:
  void walk(CUgraph graph, std::size_t late_prefix, bool outermost) {
    std::vector<CUgraphNode> nodes = nodes_of(graph, place_);
    std::rotate(nodes.begin(), nodes.end() - static_cast<std::ptrdiff_t>(late_prefix), nodes.end());
    Positions positions(nodes);
    std::vector<std::uint32_t>& words = result_.shape.topology;
    if (outermost) {
      words.reserve((nodes.size() * 4) + 1);
      result_.nodes.reserve(nodes.size());
    }
    words.push_back(static_cast<std::uint32_t>(nodes.size()));
    const IgnoredSettings& attributes = result_.shape.attributes;
    Marks marks;
    bool chain = true;
    for (std::uint32_t i = 0; i < nodes.size(); ++i) {
      const CUgraphNodeType type = type_of(nodes[i], place_);
      // In the driver's order: an update pairs nodes by it.
      read_dependencies(nodes[i], links_, place_);
      chain = chain && (i == 0 || (!links_.nodes.empty() && links_.nodes.back() == nodes[i - 1]));
      words.push_back(type);
      words.push_back(static_cast<std::uint32_t>(links_.nodes.size()));
      for (std::size_t edge = 0; edge < links_.nodes.size(); ++edge) {
        const CUgraphEdgeData& data = links_.data[edge];
        words.push_back(positions.of(links_.nodes[edge], i));
        words.push_back(data.from_port | data.to_port << 8U | data.type << 16U);
      }
      const std::size_t first_attribute = attributes.size();
      result_.nodes.push_back(nodes[i]);
      visit(nodes[i], type, outermost);
      if (attributes.size() > first_attribute) {
        marks.emplace_back(nodes[i], mark_from(first_attribute));
      }
    }
    if (!chain && !marks.empty()) check_leaves(nodes, marks, outermost);
  }

  /// A hash of the latest node's attributes, with those of its inner graphs.
  [[nodiscard]] std::size_t mark_from(std::size_t first) const {
    const IgnoredSettings& attributes = result_.shape.attributes;
    std::size_t mark = 0;
    for (std::size_t i = first; i < attributes.size(); ++i) {
      IgnoredSetting relative = attributes[i];
      relative.node -= attributes[first].node;
      mark = mix_bytes(mark, &relative, sizeof relative);
    }
    return mark;
  }

  void check_leaves(const std::vector<CUgraphNode>& nodes, const Marks& marks, bool outermost) {
    std::vector<CUgraphNode> leaves = ambiguous_leaves(nodes, marks, place_);
    result_.shape.opaque |= !outermost && !leaves.empty();
    if (outermost) result_.ambiguous_leaves = std::move(leaves);
  }

  void visit(CUgraphNode node, CUgraphNodeType type, bool outermost) {
    switch (type) {
      case CU_GRAPH_NODE_TYPE_KERNEL:
        note_kernel_settings(node, captured_ && outermost, position(), result_.shape.attributes,
                             place_);
        break;
      case CU_GRAPH_NODE_TYPE_MEMCPY: visit_copy(node, outermost); break;
      case CU_GRAPH_NODE_TYPE_MEMSET: visit_memset(node, outermost); break;
      case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
        const auto allocation = read_node(cuda_.alloc_node_get_params, node, place_);
        result_.allocations.push_back(
            {{allocation.dptr, allocation.bytesize}, allocation.poolProps.location});
        live_[allocation.dptr] = allocation.bytesize;
        break;
      }
      case CU_GRAPH_NODE_TYPE_MEM_FREE:
        if (live_.erase(read_node(cuda_.free_node_get_params, node, place_)) == 0) {
          result_.frees_match_allocations = false;
        }
        break;
      case CU_GRAPH_NODE_TYPE_GRAPH:
      case CU_GRAPH_NODE_TYPE_CONDITIONAL: {
        const std::vector<CUgraph> inner = graphs_inside(node, type, bodies_, place_);
        result_.shape.opaque |= inner.empty();
        if (inner.empty()) result_.unreadable_conditionals.push_back(node);
        result_.shape.topology.push_back(static_cast<std::uint32_t>(inner.size()));
        for (CUgraph graph : inner) walk(graph, 0, false);
        break;
      }
      default:
        if (!info_of(type).is(NodeTypeInfo::known)) {
          result_.has_unknown_nodes = result_.shape.opaque = true;
        }
        break;
    }
  }

  /// Of the node that is being visited.
  [[nodiscard]] std::uint32_t position() const {
    return static_cast<std::uint32_t>(result_.nodes.size() - 1);
  }

  void visit_memset(CUgraphNode node, bool outermost) {
    const auto fill = read_node(cuda_.memset_node_get_params, node, place_);
    IgnoredSettings& settings = result_.shape.attributes;
    const std::size_t before = settings.size();
    note_memset_settings(fill, position(), settings);
    if (outermost && (fill.height > 1 || allocated_here(fill.dst) || settings.size() > before)) {
      result_.non_updatable_nodes.push_back(node);
    }
  }

  void visit_copy(CUgraphNode node, bool outermost) {
    const CUDA_MEMCPY3D copy = read_node(cuda_.memcpy_node_get_params, node, place_);
    const CUdeviceptr to = destination_of(copy);
    const CUdeviceptr from = source_of(copy);
    result_.copies_host_memory |=
        touches_host_at_once(kind(to, copy.dstMemoryType), kind(from, copy.srcMemoryType));
    if (outermost && copy.Height * copy.Depth > 1 && to != 0 && from != 0) {
      result_.non_updatable_nodes.push_back(node);
    }
  }

  [[nodiscard]] MemoryKind kind(CUdeviceptr base, CUmemorytype declared) const {
    // Until the launch, the driver doesn't know the graph's own allocations.
    if (base == 0 || allocated_here(base)) return MemoryKind::device;
    // An eager copy treats managed memory as pageable where it is told that it is the host's.
    const Memory memory = memory_at(base);
    return memory.managed && declared == CU_MEMORYTYPE_HOST ? MemoryKind::pageable : memory.kind;
  }

  [[nodiscard]] bool allocated_here(CUdeviceptr address) const {
    auto next = live_.upper_bound(address);
    if (next == live_.begin()) return false;
    --next;
    return AddressRange{next->first, next->second}.contains(address);
  }

  const Driver& cuda_ = driver();
  const Bodies& bodies_;
  bool captured_;
  Place place_;
  GraphAnalysis result_;
  Links links_;
  std::map<CUdeviceptr, std::size_t> live_;
};

}  // namespace

const GraphAllocation* GraphAnalysis::allocation_at(CUdeviceptr address) const {
  const auto found =
      std::find_if(allocations.begin(), allocations.end(),
                   [&](const AddressRange& range) { return range.contains(address); });
  return found != allocations.end() ? &*found : nullptr;
}

GraphAnalysis analyze(CUgraph graph, const Bodies& bodies, Place place) {
  return Analyzer(bodies, /*captured=*/false, place).run(graph, 0);
}

GraphAnalysis analyze_recording(CUgraph graph, const Bodies& bodies, Place place,
                                std::size_t late_prefix) {
  return Analyzer(bodies, /*captured=*/true, place).run(graph, late_prefix);
}

}  // namespace capgraph::detail
