// The stand-in's shared state, its faults, and the driver's entry-point lookup.

#include "stand_in/model.hpp"

#include "stand_in/stand_in.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace stand_in {
namespace {

[[noreturn]] void missing() {
  std::fputs("The stand-in for CUDA lacks a function that was called.\n", stderr);
  std::abort();
}

std::array<char, 2> contexts;
thread_local std::size_t current_device = 0;
thread_local std::size_t pushed_device = 0;

CUresult get_context(CUcontext* context) {
  return call("cuCtxGetCurrent", [&] {
    *context = context_of(current_device);
    return CUDA_SUCCESS;
  });
}

CUresult set_context(CUcontext context) {
  current_device = context == context_of(1) ? 1 : 0;
  return CUDA_SUCCESS;
}

void list_context_functions(Functions& functions) {
  functions["cuCtxGetCurrent"] = erased(get_context);
  functions["cuCtxSetCurrent"] = erased(set_context);
  functions["cuCtxPushCurrent"] = erased([](CUcontext context) {
    pushed_device = current_device;
    return set_context(context);
  });
  functions["cuCtxPopCurrent"] = erased([](CUcontext*) {
    current_device = pushed_device;
    return CUDA_SUCCESS;
  });
  functions["cuCtxGetDevice"] = erased([](CUdevice* device) {
    *device = static_cast<CUdevice>(current_device);
    return call("cuCtxGetDevice", [] { return CUDA_SUCCESS; });
  });
  functions["cuDeviceGetAttribute"] =
      erased([](int* value, CUdevice_attribute attribute, CUdevice) {
        const std::lock_guard lock(world().mutex);
        const std::map<CUdevice_attribute, int> values = {
            {CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT, 4},
            {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, world().traits.shares_managed_memory},
            {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, world().traits.reaches_pageable_memory}};
        if (values.count(attribute) == 0) missing();
        *value = values.at(attribute);
        return CUDA_SUCCESS;
      });
  functions["cuCtxGetFlags"] = erased([](unsigned* flags) {
    return call("cuCtxGetFlags", [&] {
      *flags = world().traits.sleeps_in_waits ? CU_CTX_SCHED_BLOCKING_SYNC : CU_CTX_SCHED_AUTO;
      return CUDA_SUCCESS;
    });
  });
  for (const char* name : {"cuFlushGPUDirectRDMAWrites", "cuStreamAttachMemAsync", "cuMemRelease",
                           "cuIpcGetMemHandle"}) {
    functions[name] = erased([] { return CUDA_SUCCESS; });
  }
  functions["cuStreamGetCtx"] =
      erased([](CUstream, CUcontext* context) { return get_context(context); });
  functions["cuCtxGetId"] = erased([](CUcontext, unsigned long long* id) {
    return call("cuCtxGetId", [&] {
      *id = 1;
      return CUDA_SUCCESS;
    });
  });
  functions["cuLogsRegisterCallback"] = erased([](decltype(World::log) callback, void*, void**) {
    const std::lock_guard lock(world().mutex);
    world().log = callback;
    return CUDA_SUCCESS;
  });
  functions["cuCtxSetLimit"] = erased([](CUlimit limit, std::size_t value) {
    return call("cuCtxSetLimit", [&] {
      if (limit == CU_LIMIT_PRINTF_FIFO_SIZE && world().traits.has_printed) {
        return CUDA_ERROR_INVALID_VALUE;
      }
      world().limits[limit] = value;
      return CUDA_SUCCESS;
    });
  });
  functions["cuCtxGetLimit"] = erased([](std::size_t* value, CUlimit limit) {
    return call("cuCtxGetLimit", [&] {
      *value = world().limits[limit];
      return CUDA_SUCCESS;
    });
  });
}

Functions all_functions() {
  Functions functions;
  list_context_functions(functions);
  list_stream_functions(functions);
  list_graph_functions(functions);
  list_kernel_functions(functions);
  list_memory_functions(functions);
  list_module_functions(functions);
  return functions;
}

template <class Read>
auto locked(Read read) {
  const std::lock_guard lock(world().mutex);
  return read(world());
}

}  // namespace

CUresult find_function(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                       CUdriverProcAddressQueryResult* /*found*/) {
  static const auto& functions = *new Functions(all_functions());
  const auto found = functions.find(name);
  *function = found != functions.end() ? found->second : erased(missing);
  return CUDA_SUCCESS;
}

std::size_t own_device() { return current_device; }
CUcontext context_of(std::size_t device) {
  return reinterpret_cast<CUcontext>(&contexts.at(device));
}

World& world() {
  static auto& instance = *new World;
  return instance;
}

CUresult call(const char* name, const std::function<CUresult()>& body, bool can_fail) {
  if (const auto hook = world().before_call.load()) hook(name);
  World& state = world();
  std::unique_lock lock(state.mutex);
  const bool faulted = can_fail && state.calls_until_fault == 1;
  if (can_fail && state.calls_until_fault > 0) --state.calls_until_fault;
  const CUresult status = faulted ? state.fault : body();
  const auto log = state.log;
  lock.unlock();
  if (status != CUDA_SUCCESS && log != nullptr) {
    std::string line = "Returning " + std::to_string(status) + " (CUDA_ERROR) from " + name;
    log(nullptr, 0, line.data(), line.size());
  }
  return status;
}

void fail_call(long n, cudaError_t code) {
  locked([&](World& state) {
    state.calls_until_fault = n;
    state.fault = static_cast<CUresult>(code);
  });
}

void refuse_launches(bool refuse) {
  locked([&](World& state) { state.refuses_launches = refuse; });
}
void limit_executables(std::size_t count) {
  locked([&](World& state) { state.most_executables = count; });
}
void before_graph_launch(void (*hook)()) { world().before_graph_launch = hook; }
void before_call(void (*hook)(std::string_view)) { world().before_call = hook; }
void after_pointer_query(void (*hook)(const void*)) { world().after_pointer_query = hook; }
std::size_t early_starts() { return world().early_starts; }
std::size_t uses_after_free() {
  const std::lock_guard lock(world().mutex);
  return world().uses_after_free;
}
void use_device(int device) { current_device = static_cast<std::size_t>(device); }
void keep_busy(bool busy) {
  locked([&](World& state) { state.busy = busy; });
}
void set_traits(const Traits& traits) {
  locked([&](World& state) { state.traits = traits; });
}
std::size_t blocked_instantiations() {
  return locked([](World& state) { return state.blocked_instantiations; });
}
void refuse_stream_attribute(int attribute, cudaError_t code) {
  locked([&](World& state) { state.refused_attributes[attribute] = static_cast<CUresult>(code); });
}
int take_node_attribute(int attribute) {
  return locked([&](World& state) {
    const auto entry = state.node_attributes.extract(attribute);
    return entry ? entry.mapped() : -1;
  });
}
bool fault_pending() {
  return locked([](World& state) { return state.calls_until_fault > 0; });
}
std::size_t kernels_launched() {
  return locked([](World& state) { return state.kernels_launched; });
}
std::size_t moves_from_copy_of_buffer() {
  return locked([](World& state) { return state.moves_from_copy_of_buffer; });
}
std::size_t live_graphs() {
  return locked([](World& state) { return state.graphs.size(); });
}
std::size_t live_executables() {
  return locked([](World& state) { return state.executables.size(); });
}
std::size_t open_captures() {
  return locked([](World& state) { return state.captures.size(); });
}

}  // namespace stand_in
