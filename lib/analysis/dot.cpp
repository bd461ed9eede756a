#include "analysis/dot.hpp"

#include "analysis/describe.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace capgraph::detail {
namespace {

std::string escaped(std::string_view name) {
  constexpr std::size_t longest = 80;
  std::string result;
  for (const char letter : name.substr(0, longest)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return name.size() > longest ? result + "..." : result;
}

class Drawing {
 public:
  Drawing(const Bodies& bodies, Place place) : bodies_(bodies), place_(place) {}

  std::string finish(CUgraph graph) {
    draw(graph);
    return "digraph {\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=10];\n" +
           lines_ + "}\n";
  }

 private:
  void draw(CUgraph graph) {
    const std::vector<CUgraphNode> nodes = nodes_of(graph, place_);
    for (CUgraphNode node : nodes) draw_node(node);
    Links links;
    for (CUgraphNode node : nodes) {
      read_dependencies(node, links, place_);
      for (std::size_t i = 0; i < links.nodes.size(); ++i) {
        lines_ += text("  n{} -> n{}{};\n", ids_[links.nodes[i]], ids_[node],
                       links.data[i].type != 0 ? " [style=dashed]" : "");
      }
    }
  }

  void draw_node(CUgraphNode node) {
    const std::size_t id = ids_.size();
    ids_[node] = id;
    const CUgraphNodeType type = type_of(node, place_);
    std::string label = escaped(describe(node, place_));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const auto k = read_node(driver().kernel_node_get_params, node, place_);
      label += text("\\n{} x {}", to_text(dim3(k.gridDimX, k.gridDimY, k.gridDimZ)),
                    to_text(dim3(k.blockDimX, k.blockDimY, k.blockDimZ)));
    }
    lines_ += text("  n{} [label=\"{}\"];\n", id, label);

    int index = 0;
    for (CUgraph inner : graphs_inside(node, type, bodies_, place_)) {
      lines_ += text("  subgraph cluster_{}_{} {{\n  color=gray;\n", id, index++);
      draw(inner);
      lines_ += "  }\n";
      for (CUgraphNode root : roots_of(inner, place_)) {
        lines_ += text("  n{} -> n{} [style=dotted, arrowhead=none];\n", id, ids_[root]);
      }
    }
  }

  const Bodies& bodies_;
  Place place_;
  std::unordered_map<CUgraphNode, std::size_t> ids_;
  std::string lines_;
};

}  // namespace

std::string to_dot(CUgraph graph, const Bodies& bodies, Place place) {
  return Drawing(bodies, place).finish(graph);
}

void write_file(const std::string& path, const std::string& contents, Place place) {
  std::FILE* const file = std::fopen(path.c_str(), "w");
  bool written = file != nullptr;
  if (written) {
    written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
    written = std::fclose(file) == 0 && written;
  }
  if (!written) cannot_write(path, place);
}

void cannot_write(const std::string& path, Place place) {
  throw Error(cudaErrorOperatingSystem,
              text("can't write \"{}\": {}.", path, std::generic_category().message(errno)), place);
}

}  // namespace capgraph::detail
