#include "gpu/graph_rig.hpp"

#include <sstream>
#include <unordered_set>

using capgraph::Graph;
using capgraph::Node;
using Nodes = std::vector<Node>;
using test::folded;

GRAPH_TEST("a graph lists its nodes, roots and edges") {
  const Node a = graph.add(folding(1));
  const Node b = graph.add(capgraph::EmptyParams(), a);
  const Node c = graph.add(folding(2), {a, b});
  CHECK(graph.nodes() == Nodes{a, b, c});
  CHECK(graph.root_nodes() == Nodes{a});
  CHECK(graph.node_count() == 3);
  CHECK(graph.root_count() == 1);
  CHECK(graph.edge_count() == 3);
  CHECK(graph.edges().back().from == b);
  CHECK(c.dependencies().size() == 2);
  CHECK(b.dependents().front().node == c);
  CHECK(std::unordered_set<Node>{a, b, graph.nodes().front()}.size() == 2);
  CHECK(graph.contains(a));
  CHECK_FALSE(Graph::create().contains(a));
  CHECK(result() == folded({1, 2}));
}

TEST_CASE("every node type and update reason prints") {
  std::unordered_set<std::string> names;
  for (int i = 0; i < 14; ++i) names.insert(to_string(static_cast<capgraph::NodeType>(i)));
  for (int i = 0; i < 9; ++i) names.insert(to_string(static_cast<capgraph::UpdateReason>(i)));
  CHECK(names.size() == 23);
  std::ostringstream out;
  out << capgraph::NodeType::conditional << ", " << capgraph::UpdateReason::topology_changed;
  CHECK(out.str() == "conditional, the topology changed");
}

GRAPH_TEST("dependencies are added and removed, singly and in batches") {
  const Node a = graph.add(folding(1));
  const Node b = graph.add(folding(2));
  const Node c = graph.add(folding(3));
  graph.add_dependencies({c, b}, {b, a});
  CHECK(result() == folded({3, 2, 1}));
  graph.remove_dependencies({c, b}, {b, a});
  graph.add_dependency(b, c);
  graph.add_dependencies({{a, b}});
  CHECK(result() == folded({1, 2, 3}));
  graph.remove_dependency(a, b);
  graph.add_dependency(c, a);
  CHECK(result() == folded({2, 3, 1}));
  graph.remove(b);
  CHECK(result() == folded({3, 1}));
}

GRAPH_TEST("edges keep their data") {
  test::skip_without_clusters();
  const auto step = [&](unsigned value, bool early) {
    return capgraph::KernelParams(capgraph::LaunchConfig(1, 1).programmatic(early),
                                  test::programmatic_kernel, cell, value);
  };
  const Node a = graph.add(step(1, false));
  const Node b = graph.add(step(2, true), a);
  const Node c = graph.add(step(3, false));
  graph.add_dependency(b, c, capgraph::EdgeData::programmatic());
  for (const capgraph::Edge& edge : graph.edges()) {
    CHECK(edge.data == capgraph::EdgeData::programmatic());
  }
  CHECK(c.kernel().config.is_programmatic());
  CHECK(result() == folded({1, 2, 3}));
  graph.remove_dependency(b, c);
  CHECK(graph.edge_count() == 1);
}

GRAPH_TEST("misuse is named, and leaves the graph as it was") {
  const Node a = graph.add(folding(1));
  const Node b = graph.add(folding(2), a);
  const Node empty = graph.add(capgraph::EmptyParams());
  const Node removed = graph.add(folding(9));
  graph.remove(removed);
  const Node last = graph.add(folding(3), b);  // May well reuse the removed node's handle.
  Graph other = Graph::create();
  const Node foreign = other.add(folding(9));

  CHECK_ERROR(graph.add(folding(9), foreign), "another graph");
  CHECK_ERROR(graph.remove(foreign), "another graph");
  CHECK_ERROR(graph.add(folding(9), removed), "was removed");
  CHECK_ERROR(removed.type(), "was removed");
  CHECK_ERROR(graph.add(folding(9), Node()), "null");
  CHECK_ERROR(graph.add(folding(9), {a, a}), "duplicate dependency");
  CHECK_ERROR(graph.add_dependency(a, b), "duplicate dependency");
  CHECK_ERROR(graph.add_dependencies({a, a}, {last, b}), "duplicate dependency");
  CHECK_ERROR(graph.add_dependencies({a, a}, {last, last}), "duplicate dependency");
  CHECK_ERROR(graph.add_dependencies({a, b}, last), "unequal length");
  CHECK_ERROR(graph.remove_dependencies({a, a}, {b, last}), "no such dependency");
  CHECK_ERROR(graph.add_dependency(a, a), "cycle");
  CHECK_ERROR(graph.add_dependency(a, empty, capgraph::EdgeData::programmatic()),
              "two kernel nodes");
  CHECK_ERROR(a.memset(), "this is a kernel node, not a memset node");
  CHECK_ERROR(a.set(capgraph::MemsetParams{cell, 0, 4}),
              "memset parameters were given for a kernel node");
  CHECK_ERROR(graph.add(capgraph::KernelParams({1, 4096}, test::mix_kernel, cell, 1)),
              "cudaGraphAddNode");
  CHECK_ERROR(graph.add(capgraph::KernelParams({0, 1}, test::mix_kernel, cell, 1)), "grid");
  CHECK_ERROR(graph.add_child(graph), "its own child");
  CHECK_ERROR(graph.write_dot("/no/such/folder/graph.dot"),
              "/no/such/folder/graph.dot\": No such file");
  CHECK(graph.node_count() == 4);
  CHECK(graph.edge_count() == 2);
  CHECK(result() == folded({1, 2, 3}));

  other = {};
  CHECK_ERROR(foreign.type(), "outlived its graph");
  graph.add_dependency(last, a);
  CHECK_ERROR(graph.instantiate(), "has a cycle, through the node: kernel test::mix_kernel");
}

GRAPH_TEST("a clone is independent, and finds its nodes") {
  const Node a = graph.add(folding(1));
  Graph copy = graph.clone();
  const Node later = graph.add(folding(2), a);
  copy.find_clone_of(a).set(folding(5));
  CHECK(result_of(copy.instantiate()) == 5);
  CHECK(result() == folded({1, 2}));
  CHECK_ERROR(copy.find_clone_of(later), "no clone");

  graph.add_allocation({4});
  CHECK_ERROR(graph.clone(), "can't be cloned");
  CHECK_ERROR(copy.add_child(graph), "can't be a child");
  CHECK_ERROR(graph.remove(later), "removes nothing");
  CHECK_ERROR(graph.remove_dependency(a, later), "removes nothing");
}

GRAPH_TEST("a child graph is a copy, and its view edits it") {
  Graph inner = Graph::create();
  inner.add(folding(2));
  const Node child = graph.add_child(inner, graph.add(folding(1)));
  inner = {};
  capgraph::GraphView view = child.child_graph();
  const Node added = view.add(folding(3), view.nodes());
  CHECK_FALSE(graph.contains(added));
  CHECK(result() == folded({1, 2, 3}));
  graph.remove(child);
  CHECK_FALSE(view);
  CHECK_ERROR(view.nodes(), "outlived");
  CHECK_ERROR(added.type(), "was removed");
}

GRAPH_TEST("a capture goes into an existing graph, which a failed one leaves whole") {
  const Node first = graph.add(folding(1));
  CHECK_ERROR(capgraph::capture_into(stream, graph, first,
                                     [&] {
                                       test::mix(stream, cell, 9);
                                       cudaStreamSynchronize(stream);
                                     }),
              "can't be recorded");
  CHECK(capgraph::capture_into(stream, graph, first, [] {}) == Nodes{first});

  const test::Event event;
  unsigned seen = 0;
  const Nodes tail = capgraph::capture_into(stream, graph, first, [&] {
    capgraph::if_then(stream, cell.as_int(),
                      [&](cudaStream_t inner) { test::mix(inner, cell, 2); });
    capgraph::record_event(stream, event);
    capgraph::parallel(
        stream, [&](cudaStream_t s) { capgraph::download(s, &seen, cell, 4); },
        [&](cudaStream_t s) { capgraph::memset_async(s, cell + 1, 1, 1); });
  });
  CHECK(tail.size() == 2);
  graph.add(capgraph::KernelParams({1, 1}, test::absorb_kernel, cell, cell + 1), tail);
  CHECK(result() == folded({1, 2, 1}));
  CHECK(seen == folded({1, 2}));
}

GRAPH_TEST("conditional nodes are built by hand") {
  using capgraph::ConditionalType;
  int* const counter = cell.as_int() + 1;
  const auto test_of = [&](cudaGraphConditionalHandle condition) {
    return capgraph::KernelParams({1, 1}, test::set_condition_kernel, condition, counter);
  };
  const auto again = graph.add_condition(1);
  const Node loop = graph.add_conditional(ConditionalType::while_loop, again);
  capgraph::GraphView body = loop.bodies().at(0);
  const Node work =
      body.add(capgraph::KernelParams({1, 1}, test::add_kernel, counter, -1), body.add(folding(1)));
  body.add(test_of(again), work);

  const auto taken = graph.add_condition();
  const Node choice =
      graph.add_conditional(ConditionalType::if_then, taken, 1, graph.add(test_of(taken), loop));
  choice.bodies().at(0).add(folding(9));
  cell.write({0, 3});
  CHECK(result() == folded({1, 1, 1}));
  CHECK(loop.type() == capgraph::NodeType::conditional);
  CHECK_ERROR(graph.add_conditional(ConditionalType::while_loop, again, 2), "2 bodies");
  CHECK_CONTAINS(graph.to_dot(), "subgraph");
}

GRAPH_TEST("drawings name kernels") {
  graph.add(capgraph::MemsetParams{cell, 0, 4}, graph.add(folding(1)));
  CHECK_CONTAINS(graph.to_dot(), "kernel test::mix_kernel\\n(1, 1, 1) x (1, 1, 1)");
  CHECK_CONTAINS(graph.to_dot(), "n0 -> n1;");

  const test::TemporaryFolder folder;
  graph.write_dot(folder.path() + "/plain.dot");
  graph.write_dot(folder.path() + "/full.dot",
                  capgraph::DotFlags::kernel_params | capgraph::DotFlags::handles);
  const auto files = folder.files();
  CHECK_CONTAINS(files.at("plain.dot"), "mix_kernel");
  CHECK(files.at("full.dot").size() > files.at("plain.dot").size());
}
