// Who destroys a graph, and what a failed edit leaves of it.

#include "gpu/graph_rig.hpp"
#include "support/driver_patch.hpp"

using capgraph::Graph;
using capgraph::GraphView;
using test::folded;

GRAPH_TEST("assigning through a view of an owner leaves each owner its own graph") {
  graph.add(folding(1));
  GraphView first;
  {
    Graph owner = Graph::create();
    first = owner;
    static_cast<GraphView&>(owner) = graph;
    CHECK(owner.node_count() == 1);
    CHECK(first.node_count() == 0);
  }
  CHECK_FALSE(first);
  REQUIRE(graph);
  CHECK(result() == folded({1}));
}

GRAPH_TEST("a view that is made from a temporary owner keeps the graph alive") {
  const GraphView view = Graph::create();  // NOLINT(cppcoreguidelines-slicing)
  CHECK(view.node_count() == 0);
}

GRAPH_TEST("a view borrows a raw graph, edits it, and leaves it to its owner") {
  cudaGraph_t raw = nullptr;
  test::check(cudaGraphCreate(&raw, 0));
  {
    GraphView view = GraphView::borrow(raw);
    CHECK(view.get() == raw);
    const capgraph::Node node = view.add(folding(1));
    capgraph::capture_into(stream, view, node, [&] { test::mix(stream, cell, 2); });
    CHECK(result_of(view.clone().instantiate()) == folded({1, 2}));
  }
  CHECK(result_of(Graph::adopt(raw).instantiate()) == folded({1, 2}));
  CHECK_FALSE(GraphView::borrow(nullptr));
}

GRAPH_TEST("capture_into takes its nodes out again if CUDA fails while they are added") {
  const capgraph::Node first = graph.add(folding(1));
  const bool removable = GENERATE(true, false);
  if (!removable) graph.add_allocation({64});
  int adds = 0;
  PATCH_DRIVER(add, graph_add_node, [&](auto... arguments) {
    return ++adds == 3 ? CUDA_ERROR_OUT_OF_MEMORY : add.real(arguments...);
  });
  const std::string error = test::error_of(
      [&] { capgraph::capture_into(stream, graph, first, [&] { chain(cell, 4); }); });
  CHECK_CONTAINS(error, "cudaErrorMemoryAllocation");
  CHECK((error.find("discard") == std::string::npos) == removable);
  if (removable) CHECK(result() == folded({1}));
}

GRAPH_TEST("capture_into refuses what a conditional body can't hold before it adds anything") {
  const capgraph::Node node =
      graph.add_conditional(capgraph::ConditionalType::if_then, graph.add_condition(1));
  const GraphView body = node.bodies().front();
  CHECK_ERROR(capgraph::capture_into(stream, body, {},
                                     [&] {
                                       test::mix(stream, cell, 1);
                                       capgraph::on_host(stream, [] {});
                                     }),
              "a conditional body can't hold this node: host");
  CHECK(body.node_count() == 0);
}
