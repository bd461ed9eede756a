// usage: host PLUGIN main-thread|worker-thread|callback
// Without a GPU the plugin's region only throws, and the rest is checked all the same.

#ifdef HOST_HAS_LIBRARY
#include <capgraph/capgraph.hpp>
#endif

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", claim);
  std::_Exit(1);
}

struct Host {
  const char* plugin_path;
  bool with_callback;
  cudaStream_t stream = nullptr;
  void* counter = nullptr;
  bool has_gpu = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess &&
                 cudaMalloc(&counter, sizeof(unsigned)) == cudaSuccess;

  void use_plugin() const {
    void* const plugin = dlopen(plugin_path, RTLD_NOW);
    expect(plugin != nullptr, "the plugin loads");
    const auto step = reinterpret_cast<int (*)(cudaStream_t, void*, bool)>(dlsym(plugin, "step"));
    cudaMemsetAsync(counter, 0, sizeof(unsigned), stream);
    int recorded = 0;
    for (int call = 0; call < 4; ++call) recorded = step(stream, counter, with_callback);
    unsigned count = 0;
    cudaMemcpyAsync(&count, counter, sizeof count, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    expect(has_gpu ? recorded == 1 && count == 4 : recorded == -1, "the plugin's region records");
    dlclose(plugin);
  }
};

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 3, "a plugin and a scenario are given");
  const std::string scenario = argv[2];
  const Host host{argv[1], scenario == "callback"};
  if (host.with_callback && !host.has_gpu) {
    std::puts("no GPU");
    return 77;
  }
  for (int round = 0; round < 3; ++round) {
    scenario == "worker-thread" ? std::thread([&] { host.use_plugin(); }).join()
                                : host.use_plugin();
    void* too_much = nullptr;
    expect(cudaMalloc(&too_much, std::size_t{1} << 50U) != cudaSuccess, "a CUDA call can fail");
    cudaGetLastError();
#ifdef HOST_HAS_LIBRARY
    expect(capgraph::report().find("plugin.cu:") != std::string::npos, "the site is reported");
    capgraph::reset_all();
#endif
    const bool loaded = dlopen(host.plugin_path, RTLD_NOW | RTLD_NOLOAD) != nullptr;
    expect(loaded == host.with_callback, "the plugin stays only if CUDA has a callback into it");
  }
  if (host.has_gpu) expect(cudaDeviceReset() == cudaSuccess, "the device can be reset");
}
