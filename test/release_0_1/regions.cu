#include "program.cuh"

#include <atomic>
#include <memory>

namespace {

void use_macro(cudaStream_t stream, int* cell) {
  capgraph::Options options;
  options.warmup_calls = 0;
  for (int i = 1; i <= 3; ++i) {
    CAPTURED(stream) { add<<<1, 1, 0, stream>>>(cell, i); };
    CAPTURED(stream, options) { add<<<1, 1, 0, stream>>>(cell, i); };
    CAPTURED(stream, capgraph::key(i)) { add<<<1, 1, 0, stream>>>(cell, i); };
    CAPTURED(stream, capgraph::key(i), options) { add<<<1, 1, 0, stream>>>(cell, i); };
  }
  EXPECT(take(cell) == 24);
}

void use_region(cudaStream_t stream, int* cell, bool intercepted) {
  capgraph::CapturedRegion region;
  for (int i = 1; i <= 4; ++i) {
    region.run(stream, [&](cudaStream_t on) { add<<<1, 1, 0, on>>>(cell, i); });
  }
  EXPECT(take(cell) == 10);
  const capgraph::Stats stats = region.stats();
  EXPECT(stats.calls == 4 && stats.eager_runs == 1 && stats.launches == 3 && stats.captures == 3);
  EXPECT(stats.updates == 2 && stats.instantiations == 1 && stats.cached_graphs == 1);
  EXPECT(stats.failed_captures + stats.refused_updates + stats.replays + stats.evictions == 0);
  EXPECT(stats.taped_runs == (intercepted ? 3 : 0) && stats.patched_nodes == (intercepted ? 2 : 0));
  EXPECT(stats.cached_bytes > 0 && stats.last_reason.empty());
  EXPECT(stats.tape_reason.empty() == intercepted);

  const auto one = [&] { capgraph::launch(stream, {1, 1}, add, cell, 1); };
  region.prepare(stream, capgraph::key(1), one);
  region.freeze();
  region.run(stream, capgraph::key(1), one);
  region.thaw();
  EXPECT(region.stats().replays == 1);
  region.repeat(stream, 20, capgraph::key(2), one);
  EXPECT(take(cell) == 21 && region.invalidate(capgraph::key(1)));
  region.reset();
  EXPECT(region.stats().cached_graphs == 0);
}

void use_control_flow(cudaStream_t stream, int* cell) {
  capgraph::DeviceValue<int> flag;
  const auto plus = [cell](int value) {
    return [=](cudaStream_t on) { capgraph::launch(on, {1, 1}, loaded_add(), cell, value); };
  };
  for (int call = 0; call < 3; ++call) {
    flag.set(stream, 1);
    CAPTURED(stream) {
      capgraph::if_then(stream, flag.get(), plus(1));
      capgraph::if_then(stream, flag.get(), plus(2), plus(1000));
      capgraph::switch_on(stream, flag.get(), plus(1000), plus(4));
      capgraph::while_loop(stream, flag.get(), plus(4), 2);
      capgraph::do_while(stream, flag.get(), plus(8), 2);
      capgraph::while_loop(stream, flag.get(), [&](cudaStream_t on) { flag.set(on, 0); });
      capgraph::do_while(stream, flag.get(), plus(32));
      capgraph::parallel(stream, plus(64), [](cudaStream_t) {});
      capgraph::parallel(stream, 2, [&](cudaStream_t on, int index) {
        if (index == 1) plus(128)(on);
      });
    };
    EXPECT(take(cell) == 255);
  }
}

void use_host(cudaStream_t stream, int* cells) {
  cudaEvent_t event = nullptr;
  EXPECT(cudaEventCreate(&event) == cudaSuccess);
  capgraph::HostValue<int> fetched;
  std::atomic<int> callbacks{0};
  int downloaded = 0;
  for (int call = 1; call <= 3; ++call) {
    CAPTURED(stream) {
      capgraph::upload(stream, cells + 1, &call, sizeof call);
      capgraph::memcpy_async(stream, cells, cells + 1, sizeof call);
      capgraph::download(stream, &downloaded, cells, sizeof call);
      fetched.fetch(stream, cells);
      capgraph::memset_async(stream, cells, 0, 2 * sizeof call);
      capgraph::on_host(stream, [&] { ++callbacks; });
      capgraph::keep_alive(stream, std::make_shared<int>(call));
      capgraph::record_event(stream, event);
    };
    EXPECT(cudaEventSynchronize(event) == cudaSuccess);
    EXPECT(downloaded == call && callbacks == call);
    EXPECT(fetched.value() == call && *fetched.get() == call);
  }
}

}  // namespace

void use_regions_without_gpu() {
  const capgraph::Options positional{2, capgraph::Options::unlimited, true, true, false, 8, 16};
  EXPECT(positional.warmup_calls == 2 && positional.max_retries == capgraph::Options::unlimited);
  EXPECT(positional.trust_host_memory && positional.verify && !positional.tape);
  EXPECT(positional.max_graphs == 8 && positional.max_backoff == 16);

  capgraph::CapturedRegion first(positional, capgraph::Place::here());
  capgraph::CapturedRegion second = std::move(first);
  first = capgraph::CapturedRegion(capgraph::Place::here());
  EXPECT(second.stats().calls == 0 && capgraph::report().find("regions.cu") != std::string::npos);
  EXPECT(capgraph::set_memory_limit(capgraph::set_memory_limit(1000)) == 1000);
  capgraph::reset_all();
}

void use_regions(cudaStream_t stream, int* cells, bool intercepted) {
  use_macro(stream, cells);
  use_region(stream, cells, intercepted);
  use_control_flow(stream, cells);
  use_host(stream, cells);
}
