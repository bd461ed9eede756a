// Each kind of node: added, read back, changed in the graph, and patched in an executable.

#include "gpu/graph_rig.hpp"

#include <numeric>

using capgraph::CopyParams;
using capgraph::Graph;
using capgraph::GraphExec;
using capgraph::InstantiateFlags;
using capgraph::KernelParams;
using capgraph::LaunchConfig;
using capgraph::MemsetParams;
using capgraph::Node;
using test::check;
using test::folded;

GRAPH_TEST("kernel nodes") {
  const Node node = graph.add(KernelParams({2, 32, 16}, test::mix_kernel, cell, 1));
  KernelParams params = node.kernel();
  CHECK(params.name() == "test::mix_kernel(unsigned int*, unsigned int)");
  CHECK(params.config.grid().x == 2);
  CHECK(params.config.shared_bytes() == 16);
  CHECK(params.argument_count() == 2);
  CHECK(params.argument<unsigned*>(0) == cell.get());
  CHECK(params.argument_bytes(1).front() == std::byte{1});
  CHECK_ERROR(params.argument<double>(1), "has 4 bytes, not 8");
  CHECK_ERROR(params.argument<int>(2), "no argument 2");

  GraphExec exec = graph.instantiate();
  params.set_argument(1, 5U);
  node.set(params);
  CHECK(result() == 1005);
  CHECK(result_of(exec) == 1001);
  exec.patch(node, KernelParams({1, 1}, test::product_kernel, cell, 6, 7));
  CHECK(result_of(exec) == 42);
  CHECK_ERROR(exec.patch(graph.add(folding(1)), folding(2)), "added after");
  CHECK_ERROR(exec.patch(graph.clone().nodes().front(), folding(2)), "another graph");
  CHECK_ERROR(exec.patch(node, MemsetParams{cell, 0, 4}), "wrong kind");
}

GRAPH_TEST("kernel attributes") {
  test::skip_without_clusters();
  const auto probe = [&](const LaunchConfig& config) {
    return KernelParams(config, test::launch_probe_kernel, cell, 0);
  };
  const Node node = graph.add(probe(LaunchConfig(8, 1).cluster(4).priority(-1)));
  CHECK(node.attributes().priority == -1);
  GraphExec exec = graph.instantiate();
  CHECK(result_of(exec) == 300000);
  CHECK_ERROR(exec.patch(node, probe({8, 1})), "can't change a kernel's cluster");
  exec.patch(node, probe(LaunchConfig(16, 1, 4).cluster(4)));
  CHECK(result_of(exec) == 300004);

  CHECK_ERROR(graph.add(probe(LaunchConfig(7, 1).cluster(4))), "cluster");
  CHECK_ERROR(node.set(probe(LaunchConfig(7, 1).cluster(4))), "cluster");
  CHECK(graph.node_count() == 1);
  CHECK(result() == 300000);
  node.set(probe(LaunchConfig(6, 1).cluster(2)));
  CHECK(result() == 100000);
  node.set(KernelParams({8, 1}, test::pair_probe_kernel, cell, 1));
  CHECK(result() == 100001);
  node.set(probe({3, 1}));
  CHECK(result() == 0);

  const KernelParams asking({3, 1}, test::launch_probe_kernel, cell, test::ask_grid);
  node.set(asking);
  node.set_attributes({true, dim3(0, 0, 0), -2, 50});
  CHECK(result() == 1000);
  Graph other = Graph::create();
  const Node copy = other.add(asking);
  copy.copy_attributes_from(node);
  CHECK(copy.attributes().priority == -2);
  CHECK(copy.attributes().carveout == 50);
  CHECK(result_of(other.instantiate()) == 1000);
}

GRAPH_TEST("copy nodes, linear, pitched and through an array") {
  std::vector<unsigned> words(64);
  std::iota(words.begin(), words.end(), 0);
  cell.write(words);
  const cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindUnsigned};
  cudaArray_t array = nullptr;
  check(cudaMalloc3DArray(&array, &format, {4, 2, 2}));

  // Words 1 to 2 of each row of a 4 x 2 x 2 block go to columns 2 to 3 of the array, and come back
  // packed.
  const Node in = graph.add(CopyParams(
      {nullptr, {4, 0, 0}, {cell, 16, 4, 2}, array, {2, 0, 0}, {}, {2, 2, 2}, cudaMemcpyDefault}));
  const Node out = graph.add(
      CopyParams(
          {array, {2, 0, 0}, {}, nullptr, {}, {cell + 100, 8, 2, 2}, {2, 2, 2}, cudaMemcpyDefault}),
      in);
  const Node line = graph.add(CopyParams(cell + 200, cell + 106, 8), out);
  CHECK(in.copy().parms.dstArray == array);
  CHECK(in.copy().parms.dstPos.x == 2);
  CHECK(in.copy().parms.extent.width == 2);
  CHECK(line.copy().parms.srcPtr.ptr == cell + 106);
  GraphExec exec = graph.instantiate();
  exec.launch(stream);
  CHECK(cell.read(200) == 13);
  CHECK(cell.read(201) == 14);

  exec.patch(line, CopyParams(cell + 300, cell + 102, 4));
  exec.launch(stream);
  CHECK(cell.read(300) == 5);
  CopyParams shifted = in.copy();
  shifted.parms.srcPos.x = 8;
  in.set(shifted);
  graph.instantiate().launch(stream);
  CHECK(cell.read(200) == 14);
  CHECK_ERROR(graph.add(CopyParams(cell, nullptr, 4)), "pointer or an array");
  check(cudaFreeArray(array));
}

GRAPH_TEST("a pitched copy can be patched only if it has one row") {
  cell.write({1, 2, 3, 4, 5, 6});
  const std::size_t rows = GENERATE(1U, 3U);
  const auto column = [&](unsigned* from) {
    return CopyParams({nullptr,
                       {},
                       {from, 8, 4, 3},
                       nullptr,
                       {},
                       {cell + 10, 4, 4, 3},
                       {4, rows, 1},
                       cudaMemcpyDefault});
  };
  const Node node = graph.add(column(cell));
  GraphExec exec = graph.instantiate();
  exec.launch(stream);
  CHECK(cell.read(9 + rows) == (2 * rows) - 1);
  if (rows == 1) {
    exec.patch(node, column(cell + 1));
  } else {
    CHECK_ERROR(exec.patch(node, column(cell + 1)), "more than one row");
    node.set(column(cell + 1));
    exec = graph.instantiate();
  }
  exec.launch(stream);
  CHECK(cell.read(9 + rows) == 2 * rows);
}

GRAPH_TEST("memset nodes") {
  const Node line = graph.add(MemsetParams{cell, 0x101, 2});
  const Node rows = graph.add(MemsetParams{cell + 4, 0xdeadbeef, 1, 3, 16, 4});
  CHECK(rows.memset().height == 3);
  GraphExec exec = graph.instantiate();
  CHECK(result_of(exec) == 0x0101);
  CHECK(cell.read(12) == 0xdeadbeef);
  CHECK(cell.read(11) == 0);
  exec.patch(line, MemsetParams{cell, 2, 3});
  CHECK(result_of(exec) == 0x020202);
  line.set(MemsetParams{cell, 3, 1});
  CHECK(result() == 3);
  CHECK_ERROR(graph.add(MemsetParams{cell, 0, 4, 1, 0, 3}), "element size");
}

GRAPH_TEST("host nodes own their callables") {
  std::vector<int> calls;
  const auto token = std::make_shared<int>();
  const auto noting = [&](int value) {
    return capgraph::HostParams(
        [&calls, token, own = std::make_unique<int>(value)] { calls.push_back(*own); });
  };
  const Node node = graph.add(noting(1), graph.add(KernelParams({1, 1}, test::spin_kernel, 2000)));
  GraphExec exec = graph.instantiate();
  exec.launch(stream);
  for (const int value : {2, 3}) {
    exec.patch(node, noting(value));
    exec.launch(stream);
  }
  node.set(noting(4));
  Graph other = Graph::create();
  other.add(node.host());
  exec = other.instantiate();
  other = {};
  graph = {};
  exec.launch(stream);
  exec = {};
  check(cudaStreamSynchronize(stream));
  CHECK(calls == std::vector{1, 2, 3, 4});
  CHECK(test::eventually([&] { return token.use_count() == 1; }));
}

GRAPH_TEST("event nodes order one graph after another") {
  const std::array<test::Event, 2> events;
  const test::Stream other;
  const Node record =
      graph.add(capgraph::EventRecordParams{events[0]},
                graph.add(folding(1), graph.add(KernelParams({1, 1}, test::spin_kernel, 5000))));
  Graph consumer = Graph::create();
  const Node wait = consumer.add(capgraph::EventWaitParams{events[0]});
  consumer.add(folding(2), wait);
  CHECK(record.event_record().event == events[0]);
  GraphExec first = graph.instantiate();
  GraphExec second = consumer.instantiate();
  const auto run = [&] {
    cell.write({0});
    first.launch(stream);
    second.launch(other);
    return cell.read();
  };
  CHECK(run() == folded({1, 2}));
  first.patch(record, capgraph::EventRecordParams{events[1]});
  second.patch(wait, capgraph::EventWaitParams{events[1]});
  CHECK(run() == folded({1, 2}));
  wait.set(capgraph::EventWaitParams{events[1]});
  CHECK(wait.event_wait().event == events[1]);
  second = consumer.instantiate();
  CHECK(run() == folded({1, 2}));
}

GRAPH_TEST("allocation and free nodes, and auto-free on launch", "[no-sanitizer]") {
  const cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  const capgraph::Allocation scratch =
      graph.add_allocation({64, std::nullopt, {{device, cudaMemAccessFlagsProtReadWrite}}});
  const Node used =
      graph.add(CopyParams(cell, scratch.pointer, 4),
                graph.add(MemsetParams{scratch.pointer, 7, 1, 1, 0, 4}, scratch.node));
  const capgraph::AllocationParams params = scratch.node.allocation();
  CHECK(params.bytes == 64);
  CHECK(params.pointer == scratch.pointer);
  CHECK(params.pool.value_or(cudaMemPoolProps{}).location.type == cudaMemLocationTypeDevice);

  const bool frees = GENERATE(false, true);
  if (frees) {
    CHECK(graph.add(capgraph::FreeParams{scratch.pointer}, used).free().pointer == scratch.pointer);
  }
  const GraphExec exec =
      graph.instantiate(frees ? InstantiateFlags::none : InstantiateFlags::auto_free_on_launch);
  CHECK(result_of(exec) == 7);
  CHECK(result_of(exec) == 7);
  if (!frees) check(cudaFree(scratch.pointer));
}

GRAPH_TEST("a child graph is patched whole, if its shape is the same") {
  const auto inner = [&](unsigned length, unsigned value) {
    return capgraph::capture(stream, [&] { chain(cell, length, value); });
  };
  const Node child = graph.add_child(inner(2, 1));
  GraphExec exec = graph.instantiate();
  CHECK(result_of(exec) == folded({1, 2}));
  exec.patch(child, inner(2, 5));
  CHECK_ERROR(exec.patch(child, inner(3, 1)), "must have the old one's nodes");
  CHECK(result_of(exec) == folded({5, 6}));
  CHECK_ERROR(exec.set_enabled(child, false), "can't be disabled");
}

GRAPH_TEST("a disabled node does nothing") {
  const Node middle = graph.add(folding(2), graph.add(folding(1)));
  graph.add(folding(3), middle);
  GraphExec exec = graph.instantiate();
  exec.set_enabled(middle, false);
  CHECK_FALSE(exec.is_enabled(middle));
  CHECK(result_of(exec) == folded({1, 3}));
  exec.set_enabled(middle, true);
  CHECK(exec.is_enabled(middle));
  CHECK(result_of(exec) == folded({1, 2, 3}));
}

GRAPH_TEST("instantiation flags read back, and a refusal names its node") {
  graph.add(folding(1));
  const InstantiateFlags flags =
      GENERATE(InstantiateFlags::none, InstantiateFlags::upload | InstantiateFlags::node_priority,
               InstantiateFlags::device_launch);
  const GraphExec exec = graph.instantiate(flags, stream);
  CHECK(exec.flags() == flags);
  CHECK(result_of(exec) == 1);

  graph.add(capgraph::HostParams([] {}));
  CHECK_ERROR(graph.instantiate(InstantiateFlags::device_launch), "See the node: host");
  CHECK_ERROR(graph.instantiate(static_cast<InstantiateFlags>(1024)), "flags");
}

GRAPH_TEST("a refused update names what the driver names, and an adopted source is kept") {
  const bool detour_first = GENERATE(false, true);
  const auto build = [&](bool skips_a_node) {
    Graph built = Graph::create();
    const Node a = built.add(folding(1));
    const Node b = built.add(folding(2), a);
    const Node detour = built.add(capgraph::EmptyParams(), b);
    const Node direct = skips_a_node ? a : b;
    built.add(folding(3), detour_first ? std::vector{detour, direct} : std::vector{direct, detour});
    return built;
  };
  graph = build(false);
  GraphExec exec = GraphExec::adopt(graph.instantiate().release(), graph);
  const Graph next = build(true);
  const capgraph::UpdateResult refusal = exec.try_update(next);
  cudaGraphExecUpdateResultInfo raw{};
  cudaGraphExecUpdate(exec.get(), next.get(), &raw);
  CHECK(cudaGetLastError() == cudaErrorGraphExecUpdateFailure);
  CHECK(refusal.reason == capgraph::UpdateReason::topology_changed);
  CHECK(next.contains(refusal.node));
  CHECK(refusal.node.get() == raw.errorNode);
  CHECK(refusal.from_node.get() == raw.errorFromNode);
  exec.patch(graph.nodes().back(), folding(4));
  CHECK(result_of(exec) == folded({1, 2, 4}));
}
