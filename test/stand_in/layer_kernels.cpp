// The layer's own kernels, which it loads as a module.

#include "layer/send/transfer_kernels.hpp"
#include "stand_in/model.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace stand_in {
namespace {

using capgraph::detail::FetchArguments;
using capgraph::detail::MoveArguments;

std::array<char, capgraph::detail::staging_buffer_bytes> copy_of_buffer;

template <class Arguments>
Arguments arguments_of(const Work& work) {
  Arguments arguments{};
  std::memcpy(&arguments, work.arguments[0].data(), sizeof arguments);
  return arguments;
}

template <class T>
T* at(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void fetch(const Work& work) {
  const auto arguments = arguments_of<FetchArguments>(work);
  for (unsigned read = 0; read < work.blocks; ++read) {
    const std::uint32_t bytes = std::min(arguments.bytes[read], 4 * work.threads);
    const auto& allocations = world().allocations;
    if (std::none_of(allocations.begin(), allocations.end(), [&](const auto& allocation) {
          return arguments.from[read] - reinterpret_cast<CUdeviceptr>(allocation.first) <
                 allocation.second.bytes;
        })) {
      ++world().uses_after_free;
    }
    auto* const words = at<std::atomic<std::uint64_t>>(arguments.mailbox) +
                        (std::size_t{read} * FetchArguments::words_per_read);
    for (std::uint32_t offset = 0; offset < bytes; offset += 4) {
      std::uint32_t word = 0;
      std::memcpy(&word, at<char>(arguments.from[read] + offset), std::min(4U, bytes - offset));
      words[offset / 4] = FetchArguments::arrived | word;
    }
  }
}

void move(const Work& work) {
  const auto arguments = arguments_of<MoveArguments>(work);
  const auto* const payload = reinterpret_cast<const char*>(arguments.payload);
  for (std::uint32_t i = 0; i < std::min(arguments.bytes, 4 * work.threads * work.blocks); ++i) {
    at<char>(arguments.to)[i] = arguments.from != 0 ? at<char>(arguments.from)[i]
                                                    : payload[i % MoveArguments::payload_bytes];
  }
  if (arguments.from - reinterpret_cast<CUdeviceptr>(copy_of_buffer.data()) <
      copy_of_buffer.size()) {
    ++world().moves_from_copy_of_buffer;
  }
  if (arguments.also_bytes > 0) {
    std::memcpy(at<char>(arguments.also_to), at<char>(arguments.from),
                std::min(arguments.also_bytes, 4 * work.threads * work.blocks));
  }
  if (arguments.signal != 0) *at<std::atomic<std::uint32_t>>(arguments.signal) = arguments.number;
}

}  // namespace

const std::vector<Kernel>& layer_kernels() {
  static const auto& kernels =
      *new std::vector<Kernel>{{erased(fetch), "capgraph_fetch", {sizeof(FetchArguments)}, fetch},
                               {erased(move), "capgraph_move", {sizeof(MoveArguments)}, move}};
  return kernels;
}

bool Work::is_polled_for() const {
  if (kernel == nullptr || kernel->run != move) return kernel != nullptr && kernel->run == fetch;
  const auto moved = arguments_of<MoveArguments>(*this);
  return moved.signal != 0 && moved.fences != 0;
}

void list_module_functions(Functions& functions) {
  functions["cuModuleLoadData"] = erased([](CUmodule* module, const void* image) {
    *module = static_cast<CUmodule>(const_cast<void*>(image));
    return call("cuModuleLoadData", [] { return CUDA_SUCCESS; });
  });
  functions["cuModuleGetGlobal"] =
      erased([](CUdeviceptr* address, std::size_t*, CUmodule, const char* name) {
        if (std::strcmp(name, "capgraph_copy_of_buffer") != 0) return CUDA_ERROR_NOT_FOUND;
        *address = reinterpret_cast<CUdeviceptr>(copy_of_buffer.data());
        return CUDA_SUCCESS;
      });
  functions["cuModuleGetFunction"] = erased([](CUfunction* function, CUmodule, const char* name) {
    for (const Kernel& kernel : layer_kernels()) {
      if (std::strcmp(kernel.name, name) != 0) continue;
      *function = static_cast<CUfunction>(const_cast<void*>(kernel.symbol));
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
  });
}

}  // namespace stand_in
