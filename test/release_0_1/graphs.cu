#include "program.cuh"

#include <unordered_set>
#include <vector>

__device__ int symbol;

namespace {

using capgraph::Graph;
using capgraph::GraphExec;
using capgraph::KernelParams;
using capgraph::Node;

void use_capture(cudaStream_t stream, int* cell) {
  const auto body = [&] {
    const capgraph::CaptureStatus status = capgraph::capture_status(stream);
    EXPECT(status.state == capgraph::CaptureState::active && status.id != 0);
    EXPECT(capgraph::is_capturing(stream));
    add<<<1, 1, 0, stream>>>(cell, 1);
  };
  Graph graph = capgraph::capture(stream, body);
  GraphExec exec = graph.instantiate();
  exec.update(capgraph::capture(stream, body, capgraph::CaptureMode::global));
  EXPECT(capgraph::try_capture(stream, body, capgraph::CaptureMode::relaxed));
  EXPECT(!capgraph::try_capture(
      stream, [](cudaStream_t on) { cudaStreamSynchronize(on); },
      capgraph::CaptureMode::thread_local_));
  EXPECT(capgraph::capture_into(stream, graph, graph.nodes(), body).size() == 1);

  const capgraph::UpdateResult result = exec.try_update(graph);
  EXPECT(!result && result.reason == capgraph::UpdateReason::topology_changed);
  EXPECT(!result.from_node || result.node);

  graph = Graph::adopt(graph.release());
  exec = graph.instantiate(capgraph::InstantiateFlags::upload, stream);
  EXPECT(exec.flags() == capgraph::InstantiateFlags::upload);
  exec = GraphExec::adopt(exec.release(), graph);
  exec.upload(stream);
  exec.launch(stream);
  EXPECT(exec && exec.get() != nullptr && !GraphExec() && !Graph() && take(cell) == 2);
}

void use_kernel_nodes(cudaStream_t stream, int* cell) {
  Graph graph = Graph::create();
  const Node first = graph.add(KernelParams({1, 1}, add, cell, 1));
  const Node second = graph.add(KernelParams({1, 1}, loaded_add(), cell, 2), first);
  KernelParams params = second.kernel();
  EXPECT(params.name().find("add") == 0 && params.config.grid().x == 1);
  EXPECT(params.argument_count() == 2 && params.argument_bytes(1).size() == sizeof(int));
  params.set_argument(1, params.argument<int>(1) + 2);
  second.set(params);

  first.set_attributes(capgraph::KernelAttributes{false, dim3(0, 0, 0), -1, 0});
  second.copy_attributes_from(first);
  const capgraph::KernelAttributes attributes = second.attributes();
  EXPECT(attributes.priority == -1 && !attributes.cooperative);
  EXPECT(attributes.cluster.x == 0 && attributes.carveout == 0);

  GraphExec exec = graph.instantiate();
  exec.patch(second, KernelParams({1, 1}, add, cell, 8));
  exec.set_enabled(first, false);
  exec.launch(stream);
  EXPECT(!exec.is_enabled(first) && take(cell) == 8);

  const Graph clone = graph.clone();
  EXPECT(clone.contains(clone.find_clone_of(first)) && !clone.contains(first));
  EXPECT(clone.to_dot().find("add") != std::string::npos);
  clone.write_dot("/dev/null", capgraph::DotFlags::verbose);
}

void use_edges(int* cell) {
  Graph owner = Graph::create();
  capgraph::GraphView graph = owner;
  const Node a = graph.add(KernelParams({1, 1}, add, cell, 1));
  const Node b = graph.add(KernelParams({1, 1}, add, cell, 1));
  const Node c = graph.add(capgraph::EmptyParams(), {a, b});
  EXPECT(a != b && (a < b || b < a) && a.get() != nullptr && !Node() && graph.get() == owner.get());
  EXPECT(std::unordered_set<Node>{a, b, a}.size() == 2 && c.type() == capgraph::NodeType::empty);
  EXPECT(graph.node_count() == 3 && graph.root_count() == 2 && graph.root_nodes().size() == 2);

  graph.add_dependency(a, b, capgraph::EdgeData::programmatic());
  const capgraph::Link link = b.dependencies().front();
  EXPECT(link.node == a && link.data != capgraph::EdgeData{capgraph::EdgeType::full, 0, 0});
  EXPECT(link.data.type == capgraph::EdgeType::programmatic && link.data.from_port != 0);
  EXPECT(link.data.to_port == 0 && a.dependents().size() == 2);
  graph.remove_dependency(a, b);

  const std::vector<capgraph::Edge> edges = graph.edges();
  EXPECT(edges[0].from == a && edges[0].to == c && edges[0].data == capgraph::EdgeData());
  graph.remove_dependencies(edges);
  graph.add_dependencies({a, b}, {c, c});
  graph.remove_dependencies({a, b}, {c, c});
  graph.add_dependencies(edges);
  graph.remove(a);
  const capgraph::NodeList list = b;
  EXPECT(graph.edge_count() == 1 && list.size() == 1 && list.begin() + 1 == list.end());
}

void use_other_nodes(cudaStream_t stream, int* cell) {
  cudaEvent_t event = nullptr;
  EXPECT(cudaEventCreate(&event) == cudaSuccess);
  int calls = 0;
  const cudaHostFn_t count = [](void* counter) { ++*static_cast<int*>(counter); };

  Graph graph = Graph::create();
  const capgraph::Allocation scratch = graph.add_allocation(capgraph::AllocationParams{64});
  const Node fill = graph.add(capgraph::MemsetParams{scratch.pointer, 5, 1, 1, 0, 4}, scratch.node);
  const Node in = graph.add(capgraph::CopyParams::to_symbol(symbol, scratch.pointer, 4, 0), fill);
  const Node out = graph.add(capgraph::CopyParams::from_symbol(cell, symbol, 4), in);
  const Node raw = graph.add(capgraph::HostParams(count, &calls), out);
  const Node owned = graph.add(capgraph::HostParams([&] { ++calls; }), raw);
  const Node record = graph.add(capgraph::EventRecordParams{event}, owned);
  const Node wait = graph.add(capgraph::EventWaitParams{event}, record);
  const Node release = graph.add(capgraph::FreeParams{scratch.pointer}, wait);

  const capgraph::AllocationParams allocation = scratch.node.allocation();
  EXPECT(allocation.bytes == 64 && allocation.pool && allocation.access.size() <= 1);
  EXPECT(allocation.pointer == release.free().pointer);
  const capgraph::MemsetParams memset = fill.memset();
  EXPECT(memset.destination == scratch.pointer && memset.value == 5 && memset.element_size == 4);
  EXPECT(memset.width == 1 && memset.height == 1 && memset.pitch <= 4);
  EXPECT(capgraph::CopyParams(out.copy().parms).parms.dstPtr.ptr == cell);
  EXPECT(capgraph::CopyParams(cell, cell + 1, 4).parms.extent.width == 4);
  EXPECT(raw.host().function() == count && raw.host().data() == &calls);
  EXPECT(record.event_record().event == event && wait.event_wait().event == event);
  graph.instantiate().launch(stream);
  EXPECT(take(cell) == 5 && calls == 2);
}

void use_inner_graphs(cudaStream_t stream, int* cell) {
  const auto adding = [&](int value) {
    return capgraph::capture(stream, [&] { add<<<1, 1, 0, stream>>>(cell, value); });
  };
  Graph parent = Graph::create();
  const Node child = parent.add_child(adding(1));
  EXPECT(child.child_graph().node_count() == 1);
  GraphExec exec = parent.instantiate();
  exec.patch(child, adding(2));
  exec.launch(stream);

  Graph graph = Graph::create();
  const cudaGraphConditionalHandle condition = graph.add_condition(1);
  const Node choice = graph.add_conditional(capgraph::ConditionalType::if_then, condition, 1);
  choice.bodies().front().add(KernelParams({1, 1}, add, cell, 4));
  graph.instantiate().launch(stream);
  EXPECT(take(cell) == 6);
}

}  // namespace

void use_graphs(cudaStream_t stream, int* cells) {
  use_capture(stream, cells);
  use_kernel_nodes(stream, cells);
  use_edges(cells);
  use_other_nodes(stream, cells);
  use_inner_graphs(stream, cells);
}
