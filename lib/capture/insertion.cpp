#include "capture/insertion.hpp"

#include "analysis/node_reader.hpp"
#include "cuda/block_pool.hpp"
#include "cuda/function.hpp"
#include "cuda/kernels.hpp"
#include "cuda/lifetime.hpp"
#include "graph/conditional_node.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

using Test = ConditionArguments::Test;

bool has_else_and_switch() { return CUDA_VERSION >= 12080 && driver().version >= 12080; }

class BranchingBuilder {
 public:
  BranchingBuilder(const Branching& branching, const Destination& to, Links after, LateBodies* late)
      : branching_(branching), to_(to), tail_(std::move(after)), late_(late) {}

  CUgraphNode build() {
    const bool is_if = branching_.kind == Flow::if_then;
    if (!is_if && branching_.kind != Flow::switch_on) {
      add_loop();
    } else if (has_else_and_switch()) {
      add_choice(is_if);
    } else {
      add_chain_of_ifs(is_if);
    }
    return tail_.nodes.front();
  }

 private:
  void add_choice(bool is_if) {
    const ConditionArguments test = add_test(is_if ? Test::nonzero : Test::index);
    const std::vector<CUgraph> graphs =
        add_conditional(is_if ? ConditionalType::if_then : ConditionalType::switch_on, test.handle,
                        branching_.bodies.size());
    for (std::size_t i = 0; i < graphs.size(); ++i) fill(graphs[i], i);
  }

  /// Every test comes before any body, since a body may change the value.
  void add_chain_of_ifs(bool is_if) {
    std::vector<CUgraphConditionalHandle> handles;
    for (std::size_t i = 0; i < branching_.bodies.size(); ++i) {
      const Test for_if = i == 0 ? Test::nonzero : Test::zero;
      handles.push_back(add_test(is_if ? for_if : Test::equals, static_cast<int>(i)).handle);
    }
    for (std::size_t i = 0; i < handles.size(); ++i) {
      fill(add_conditional(ConditionalType::if_then, handles[i], 1).front(), i);
    }
  }

  void add_loop() {
    if (branching_.max_passes) {
      const BlockPool::Block counter =
          BlockPool::of(to_.context, BlockPool::Kind::device).take(sizeof(long long), to_.place);
      hold_in_graph(to_.outermost, counter, to_.place);
      passes_ = static_cast<long long*>(counter.get());
    }
    ConditionArguments test =
        add_test(branching_.kind == Flow::do_while ? Test::enter_do_while : Test::enter_while);
    CUgraph body = add_conditional(ConditionalType::while_loop, test.handle, 1).front();
    test.test = Test::next_pass;
    add_kernel(body, fill(body, 0), test);
  }

  ConditionArguments add_test(Test test, int match = 0) {
    const ConditionArguments arguments{
        create_condition(to_.graph, std::nullopt, to_.context, to_.place),
        branching_.value,
        passes_,
        branching_.max_passes.value_or(-1),
        test,
        match};
    tail_ = Links::to(add_kernel(to_.graph, tail_, arguments));
    return arguments;
  }

  CUgraphNode add_kernel(CUgraph graph, const Links& after, ConditionArguments arguments) const {
    void* argument = &arguments;
    CUgraphNodeParams params =
        kernel_params(function_of_symbol(condition_kernel(), to_.place), 1, 1, 0, &argument);
    CUgraphNode node = add_node(graph, after, params, to_.place);
    set_priority(node, branching_.priority, to_.place);
    return node;
  }

  std::vector<CUgraph> add_conditional(ConditionalType type, CUgraphConditionalHandle handle,
                                       std::size_t count) {
    LateBodies* const late = std::exchange(late_, nullptr);
    if (late != nullptr) late->record();
    CUgraphNode node =
        add_conditional_node(to_.graph, tail_, type, handle, static_cast<unsigned>(count),
                             to_.bodies, to_.context, to_.place);
    if (late != nullptr) late->around = {tail_.nodes.front(), node};
    tail_ = Links::to(node);
    return to_.bodies[node];
  }

  Links fill(CUgraph body, std::size_t index) const {
    Destination inside = to_;
    inside.graph = body;
    return copy_into(branching_.bodies[index], inside, {});
  }

  const Branching& branching_;
  const Destination& to_;
  Links tail_;
  LateBodies* late_;
  long long* passes_ = nullptr;
};

CUgraphNode copy_node(CUgraphNode node, const Destination& to, const Links& after) {
  CUgraphNodeParams params = read_contents(node, to.context, to.place).params;
  CUgraphNode copy = add_node(to.graph, after, params, to.place);
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    check(driver().kernel_node_copy_attributes(copy, node), "cudaGraphKernelNodeCopyAttributes",
          to.place);
  }
  return copy;
}

void also_follow(CUgraphNode node, Links& links) {
  if (std::find(links.nodes.begin(), links.nodes.end(), node) != links.nodes.end()) return;
  links.nodes.push_back(node);
  if (!links.data.empty()) links.data.push_back({});
}

}  // namespace

CUgraphNode add_branching(const Branching& branching, const Destination& to, const Links& after,
                          LateBodies* late) {
  return BranchingBuilder(branching, to, after, late).build();
}

Links copy_into(const std::shared_ptr<const DetachedCapture>& detached, const Destination& to,
                const Links& after) {
  const std::vector<CUgraphNode> nodes = nodes_of(detached->graph.get(), to.place);
  if (nodes.empty()) return after;
  // The detached capture holds the user objects of whoever recorded into it, and they can't be
  // moved.
  hold_in_graph(to.outermost, released_elsewhere(detached, to.context), to.place);

  // A capture adds each node after those that it follows.
  std::unordered_map<CUgraphNode, CUgraphNode> copies;
  CUgraphNode latest_branching = nullptr;
  Links links;
  for (CUgraphNode node : nodes) {
    read_dependencies(node, links, to.place);
    for (CUgraphNode& earlier : links.nodes) earlier = copies.at(earlier);
    if (links.nodes.empty()) links = after;
    const auto placeholder = detached->placeholders.find(node);
    if (placeholder == detached->placeholders.end()) {
      copies[node] = copy_node(node, to, links);
      continue;
    }
    // Conditional nodes that run side by side inside a conditional body can hang the GPU.
    if (latest_branching != nullptr && to.graph != to.outermost) {
      also_follow(latest_branching, links);
    }
    copies[node] = latest_branching = add_branching(placeholder->second, to, links);
  }

  Links tail;
  for (CUgraphNode node : nodes) {
    if (dependents_of(copies[node], to.place).nodes.empty()) tail.nodes.push_back(copies[node]);
  }
  return tail;
}

}  // namespace capgraph::detail
