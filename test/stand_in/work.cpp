// Kernels, copies and memsets, and the memory that they touch.

#include "stand_in/model.hpp"
#include "support/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace test {

void mix_kernel(unsigned* cell, unsigned value) { *cell = fold(*cell, value); }
void product_kernel(unsigned* cell, unsigned a, unsigned b) { *cell = fold(*cell, a * b); }
void absorb_kernel(unsigned* cell, const unsigned* source) { *cell = fold(*cell, *source); }
void count_kernel(unsigned* cell) { *cell = fold(*cell, 1); }

}  // namespace test

namespace stand_in {
namespace {

template <class T>
T argument(const Work& work, std::size_t index) {
  T value;
  std::memcpy(static_cast<void*>(&value), work.arguments[index].data(),
              work.arguments[index].size());
  return value;
}

void* pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

int& shared_limit(const Kernel* kernel) {
  return world().shared_limits.try_emplace(kernel, 48 * 1024).first->second;
}

bool is_allocated(const void* address, std::size_t bytes = 1) {
  const auto& all = world().allocations;
  const auto next = all.upper_bound(static_cast<const std::byte*>(address));
  if (next == all.begin()) return false;
  const auto& [begin, allocation] = *std::prev(next);
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin);
  return offset < allocation.bytes && bytes <= allocation.bytes - offset;
}

CUresult launch(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return call("cuLaunchKernel", [&] {
    Work work = Work::launch(function, config->gridDimX, config->blockDimX, arguments, extra,
                             config->sharedMemBytes);
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
        work.cluster = config->attrs[i].value.clusterDim.x;
      } else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
        ++world().early_starts;
      }
    }
    return enqueue(config->hStream, work);
  });
}

CUresult launch_plainly(CUfunction function, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                        unsigned threads, unsigned /*y*/, unsigned /*z*/, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{blocks, 1, 1, threads, 1, 1, shared_bytes, stream, nullptr, 0};
  return launch(&config, function, arguments, extra);
}

CUresult pointer_attributes(unsigned count, CUpointer_attribute* names, void** values,
                            CUdeviceptr address) {
  const CUresult status = call("cuPointerGetAttributes", [&] {
    for (const auto& [begin, allocation] : world().allocations) {
      if (address - reinterpret_cast<CUdeviceptr>(begin) >= allocation.bytes) continue;
      const std::map<CUpointer_attribute, std::pair<std::uint64_t, std::size_t>> known = {
          {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
           {allocation.is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, 4}},
          {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, {!allocation.is_pinned, 4}},
          {CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, {CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE, 4}},
          {CU_POINTER_ATTRIBUTE_DEVICE_POINTER, {address, 8}},
          {CU_POINTER_ATTRIBUTE_BUFFER_ID, {allocation.id, 8}},
          {CU_POINTER_ATTRIBUTE_CONTEXT,
           {reinterpret_cast<std::uintptr_t>(context_of(allocation.device)), 8}},
          {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, {allocation.device, 4}},
          {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, {reinterpret_cast<std::uintptr_t>(begin), 8}},
          {CU_POINTER_ATTRIBUTE_RANGE_SIZE, {allocation.bytes, 8}}};
      for (unsigned i = 0; i < count; ++i) {
        const auto found = known.find(names[i]);
        if (found != known.end()) {
          std::memcpy(values[i], &found->second.first, found->second.second);
        }
      }
    }
    return CUDA_SUCCESS;
  });
  if (const auto hook = world().after_pointer_query.load()) {
    hook(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr)
  }
  return status;
}

CUresult parameter_info(CUfunction function, std::size_t index, std::size_t* offset,
                        std::size_t* size) {
  return call("cuFuncGetParamInfo", [&] {
    const std::vector<std::size_t>& sizes = find_kernel(function)->sizes;
    if (index >= sizes.size()) return CUDA_ERROR_INVALID_VALUE;
    *offset = 8 * index;
    *size = sizes[index];
    return CUDA_SUCCESS;
  });
}

}  // namespace

void empty_kernel() {}

const Kernel* find_kernel(const void* symbol) {
  static const auto& kernels = *new std::vector<Kernel>{
      {erased(test::mix_kernel),
       "_ZN4test10mix_kernelEPjj",
       {8, 4},
       [](const Work& work) {
         test::mix_kernel(argument<unsigned*>(work, 0),
                          argument<unsigned>(work, 1) + (1000 * (work.blocks - 1)) +
                              (100000 * (std::max(work.cluster, 1U) - 1)));
       }},
      {erased(test::count_kernel),
       "_ZN4test12count_kernelEPj",
       {8},
       [](const Work& work) {
         auto* const cell = argument<unsigned*>(work, 0);
         *cell = test::fold(*cell, work.cluster_count());
       }},
      {erased(empty_kernel), "empty_kernel", {}, [](const Work& /*work*/) {}},
      {erased(test::product_kernel),
       "_ZN4test14product_kernelEPjjj",
       {8, 4, 4},
       [](const Work& work) {
         test::product_kernel(argument<unsigned*>(work, 0), argument<unsigned>(work, 1),
                              argument<unsigned>(work, 2));
       }},
      {erased(test::absorb_kernel), "_ZN4test13absorb_kernelEPjPKj", {8, 8}, [](const Work& work) {
         test::absorb_kernel(argument<unsigned*>(work, 0), argument<unsigned*>(work, 1));
       }}};
  for (const std::vector<Kernel>* list : {&kernels, &layer_kernels()}) {
    for (const Kernel& kernel : *list) {
      if (kernel.symbol == symbol) return &kernel;
    }
  }
  std::abort();
}

Work Work::launch(CUfunction function, unsigned blocks, unsigned threads, void** arguments,
                  void** extra, unsigned shared_bytes) {
  Work work;
  work.shared_bytes = shared_bytes;
  work.type = CU_GRAPH_NODE_TYPE_KERNEL;
  work.kernel = find_kernel(function);
  work.blocks = blocks;
  work.threads = threads;
  for (const std::size_t size : work.kernel->sizes) {
    const std::size_t index = work.arguments.size();
    const auto* const first = extra != nullptr
                                  ? static_cast<const std::byte*>(extra[1]) + (8 * index)
                                  : static_cast<const std::byte*>(arguments[index]);
    work.arguments.emplace_back(first, first + size);
  }
  return work;
}

Work Work::copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  Work work = fill(to, 0, bytes);
  work.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  work.from = pointer(from);
  return work;
}

Work Work::fill(CUdeviceptr to, int value, std::size_t bytes) {
  Work work;
  work.type = CU_GRAPH_NODE_TYPE_MEMSET;
  work.to = pointer(to);
  work.value = value;
  work.bytes = bytes;
  return work;
}

unsigned Work::cluster_count() const {
  return stale_cluster_count != 0 ? stale_cluster_count : blocks / std::max(cluster, 1U);
}

CUresult Work::validate() const {
  if (kernel != nullptr && world().refuses_launches) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (type == CU_GRAPH_NODE_TYPE_MEMSET && bytes > 0 && !is_allocated(to, bytes)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const auto is_bad = [&](const void* operand) {
    return operand == nullptr || (is_allocated(operand) && !is_allocated(operand, bytes));
  };
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY && bytes > 0 && (is_bad(to) || is_bad(from))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 ||
      static_cast<int>(shared_bytes) > shared_limit(kernel)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return cluster != 0 && blocks % cluster != 0 ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_SUCCESS;
}

bool Work::touches_pageable_memory() const {
  return type == CU_GRAPH_NODE_TYPE_MEMCPY && !(is_allocated(to) && is_allocated(from));
}

void Work::run() const {
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) kernel->run(*this);
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY) std::memmove(to, from, bytes);
  if (type == CU_GRAPH_NODE_TYPE_MEMSET) std::memset(to, value, bytes);
}

void list_kernel_functions(Functions& functions) {
  functions["cuLaunchKernelEx"] = erased(launch);
  functions["cuPointerGetAttributes"] = erased(pointer_attributes);
  functions["cuFuncGetParamInfo"] = erased(parameter_info);
  functions["cuFuncGetName"] = erased([](const char** name, CUfunction function) {
    *name = find_kernel(function)->name;
    return CUDA_SUCCESS;
  });
  functions["cuLaunchKernel"] = erased(launch_plainly);
  functions["cuKernelGetFunction"] =
      erased([](CUfunction*, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; });
  functions["cuFuncGetModule"] = erased([](CUmodule* module, CUfunction function) {
    *module = reinterpret_cast<CUmodule>(function);  // Each kernel is a module of its own.
    return call("cuFuncGetModule", [] { return CUDA_SUCCESS; });
  });
  functions["cuModuleUnload"] = erased([](CUmodule) { return CUDA_SUCCESS; });
  functions["cuFuncGetAttribute"] =
      erased([](int* value, CUfunction_attribute which, CUfunction function) {
        return call("cuFuncGetAttribute", [&] {
          *value = which == CU_FUNC_ATTRIBUTE_BINARY_VERSION ? 90 : 0;
          if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
            *value = shared_limit(find_kernel(function));
          }
          return CUDA_SUCCESS;
        });
      });
  functions["cuFuncSetAttribute"] =
      erased([](CUfunction function, CUfunction_attribute which, int value) {
        return call("cuFuncSetAttribute", [&] {
          if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
            shared_limit(find_kernel(function)) = value;
          }
          return CUDA_SUCCESS;
        });
      });
  functions["cuMemcpyAsync"] = functions["cuMemcpyHtoDAsync"] = functions["cuMemcpyDtoHAsync"] =
      erased([](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
        return call("cuMemcpyAsync", [&] { return enqueue(stream, Work::copy(to, from, bytes)); });
      });
  functions["cuMemsetD8Async"] = erased([](CUdeviceptr to, unsigned char value, std::size_t bytes,
                                           CUstream stream) {
    return call("cuMemsetD8Async", [&] { return enqueue(stream, Work::fill(to, value, bytes)); });
  });
}

}  // namespace stand_in
