#pragma once

#include "stand_in/stand_in.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace stand_in {

struct Work;

struct Kernel {
  const void* symbol;
  const char* name;
  std::vector<std::size_t> sizes;
  void (*run)(const Work& work);
};
const Kernel* find_kernel(const void* symbol);
const std::vector<Kernel>& layer_kernels();
void empty_kernel();

struct Work {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  const Kernel* kernel = nullptr;
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned cluster = 0;
  unsigned stale_cluster_count = 0;  ///< What the kernel sees in place of the true one, if not 0.
  unsigned shared_bytes = 0;
  std::vector<std::vector<std::byte>> arguments;
  void* to = nullptr;
  const void* from = nullptr;
  int value = 0;
  std::size_t bytes = 0;

  static Work launch(CUfunction function, unsigned blocks, unsigned threads, void** arguments,
                     void** extra = nullptr, unsigned shared_bytes = 0);
  static Work copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes);
  static Work fill(CUdeviceptr to, int value, std::size_t bytes);
  [[nodiscard]] unsigned cluster_count() const;
  [[nodiscard]] CUresult validate() const;
  [[nodiscard]] bool touches_pageable_memory() const;
  /// The host watches for its result without a call, so it runs at once.
  [[nodiscard]] bool is_polled_for() const;
  void run() const;
};

/// Work that has been launched, and runs only once something waits for it.
struct Operation {
  Work work;
  std::vector<std::shared_ptr<Operation>> after;
  bool done = false;
};

struct Capture {
  unsigned long long id;
  CUgraph graph;
  CUstream origin;
  bool relaxed;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::set<CUstream> members{};
};

constexpr unsigned long long legacy_id = 1;

struct Allocation {
  std::size_t bytes;
  unsigned long long id;
  std::size_t device;
  bool is_pinned = false;
};

struct World {
  std::recursive_mutex mutex;
  unsigned long long last_id = legacy_id;
  std::set<std::shared_ptr<Capture>> captures;
  std::map<const std::byte*, Allocation> allocations;
  // As in the driver, what is still alive at exit isn't a leak.
  std::set<CUgraph> graphs;
  std::set<CUgraphExec> executables;
  /// The last unfinished operation of each stream, by its id and by whether it is blocking.
  std::map<std::pair<bool, unsigned long long>, std::shared_ptr<Operation>> tails;
  std::map<const Kernel*, int> shared_limits;
  std::map<CUlimit, std::size_t> limits;
  std::size_t kernels_launched = 0;
  std::atomic<void (*)()> before_graph_launch{nullptr};
  std::atomic<void (*)(std::string_view)> before_call{nullptr};
  std::atomic<void (*)(const void*)> after_pointer_query{nullptr};
  std::set<CUevent> destroyed_events;
  std::size_t uses_after_free = 0;
  std::size_t moves_from_copy_of_buffer = 0;
  std::atomic<std::size_t> early_starts{0};
  bool busy = false;
  Traits traits;
  /// Streams whose last kernel has delivered its result, and isn't yet known to have ended.
  std::set<unsigned long long> lingering;
  std::size_t pool_size = 32;  ///< In executables.
  std::size_t blocked_instantiations = 0;
  std::map<std::pair<unsigned long long, int>, CUstreamAttrValue>
      stream_attributes;  ///< By stream's id.
  std::map<int, CUresult> refused_attributes;
  std::map<int, int> node_attributes;
  bool refuses_launches = false;
  std::size_t most_executables = SIZE_MAX;
  long calls_until_fault = 0;
  CUresult fault = CUDA_SUCCESS;
  void (*log)(void*, int, char*, std::size_t) = nullptr;
};
World& world();

std::size_t own_device();
CUcontext context_of(std::size_t device);

/// Runs one API call under the lock: counts it towards a fault, and logs a failure as the driver
/// does.
CUresult call(const char* name, const std::function<CUresult()>& body, bool can_fail = true);

/// For a call that no capture of this thread allows: invalidates them, and fails if there are any.
CUresult unsafe_call();

/// Queues the work behind what the stream is ordered after.
std::shared_ptr<Operation> submit(const CUstream_st& stream, const Work& work);

/// Runs the operation and all that it comes after, and nothing else.
void finish(const std::shared_ptr<Operation>& operation);
void finish_all();

/// Submits the work, or adds it to the stream's capture.
CUresult enqueue(CUstream stream, const Work& work);
CUresult synchronize(CUstream stream);
CUresult create_stream(CUstream* stream, unsigned flags);
CUresult record_event(CUevent event, CUstream stream, unsigned flags);
CUresult wait_event(CUstream stream, CUevent event, unsigned flags);
CUresult is_capturing(CUstream stream, CUstreamCaptureStatus* status);
CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode);
CUresult end_capture(CUstream stream, CUgraph* graph);
CUresult destroy_graph(CUgraph graph);

using Functions = std::map<std::string, void*>;
void list_stream_functions(Functions& functions);
void list_graph_functions(Functions& functions);
void list_kernel_functions(Functions& functions);
void list_memory_functions(Functions& functions);
void list_module_functions(Functions& functions);

/// `cuGetProcAddress`.
CUresult find_function(const char* name, void** function, int version, cuuint64_t flags,
                       CUdriverProcAddressQueryResult* found);

template <class Function>
void* erased(Function function) {
  return reinterpret_cast<void*>(+function);
}

}  // namespace stand_in

// The handles are pointers to these, which CUDA's headers only declare.
// NOLINTBEGIN(readability-identifier-naming)
struct CUgraphNode_st {
  stand_in::Work work;
  std::vector<CUgraphNode> dependencies;
  std::vector<void*> argument_pointers{};
};

struct CUgraph_st {
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
};

struct CUstream_st {
  unsigned long long id;
  bool blocking;
  std::shared_ptr<stand_in::Capture> capture{};
  std::vector<CUgraphNode> tail{};
};

struct CUevent_st {
  std::shared_ptr<stand_in::Capture> capture;
  std::vector<CUgraphNode> tail;
  std::shared_ptr<stand_in::Operation> recorded{};
  bool follows_endless_kernel = false;
};
// NOLINTEND(readability-identifier-naming)
