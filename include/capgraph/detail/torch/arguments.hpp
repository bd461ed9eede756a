#pragma once

#include <capgraph/detail/torch/layout.hpp>

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

// What a call's key is made of, and which arguments rule a graph out.
namespace capgraph::detail::libtorch {

inline constexpr const char* needs_gradients =
    "the call needs gradients. For inference, make it under c10::InferenceMode or "
    "at::NoGradGuard.";

inline bool wants_gradient(const at::Tensor& tensor) {
  if (tensor.unsafeGetTensorImpl()->autograd_meta() == nullptr) return false;
  return (c10::GradMode::is_enabled() && tensor.requires_grad()) || tensor._fw_grad(0).defined();
}

/// Null if a graph can take these arguments.
inline const char* why_not_recordable(const Flattened& arguments) {
  if (arguments.has_opaque_part) {
    return "an argument is an IValue that can't be part of a key. Pass tensors, numbers and "
           "strings, and let the callable capture the rest.";
  }
  if (arguments.has_stream) {
    return "an argument is a stream, and work on it would be missing from a graph. Let the "
           "callable ask c10::cuda::getCurrentCUDAStream.";
  }
  const c10::DispatchKeySet modes = c10::impl::tls_local_dispatch_key_set().included_;
  if (!c10::default_included_set.isSupersetOf(modes)) {
    return "a tracer, a function transform or a dispatch mode is active, and must see each "
           "operation.";
  }
  static const bool has_pools = c10::cuda::CUDACachingAllocator::name() == "native";
  if (!has_pools) {
    return "PyTorch's allocator isn't its native one. Take the backend out of "
           "PYTORCH_CUDA_ALLOC_CONF.";
  }
  if (arguments.tensors.empty() && c10::cuda::device_count() == 0) return "there is no GPU.";
  for (const at::Tensor* tensor : arguments.tensors) {
    if (!tensor->is_cuda()) {
      return "an argument isn't on the GPU. Move it there before the call, or pass a number.";
    }
    if (tensor->device() != arguments.tensors[0]->device()) {
      return "the arguments are on several GPUs. Use a function for each.";
    }
    if (!is_plain(*tensor)) {
      return "an argument is sparse, nested, quantised or lazily conjugated. Pass a dense tensor.";
    }
    if (wants_gradient(*tensor)) return needs_gradients;
  }
  return nullptr;
}

/// Adds the switches by which PyTorch chooses kernels.
inline void add_modes(Flattened& key) {
  // Autocast and inference mode are among the excluded keys.
  const c10::impl::LocalDispatchKeySet dispatch = c10::impl::tls_local_dispatch_key_set();
  key.add_bits(dispatch.included_.raw_repr());
  key.add_bits(dispatch.excluded_.raw_repr());
  key.add_bits(c10::cuda::current_device());

  at::Context& context = at::globalContext();
  const auto precision = [&](at::Float32Op op) {
    return context.float32Precision(at::Float32Backend::CUDA, op);
  };
  const auto add = [&](auto... switches) {
    key.add_bits(std::array<char, sizeof...(switches)>{static_cast<char>(switches)...});
  };
  add(c10::GradMode::is_enabled(), c10::InferenceMode::is_enabled(),
      at::autocast::get_autocast_dtype(at::kCUDA), c10::get_default_dtype_as_scalartype(),
      context.deterministicAlgorithms(), context.userEnabledCuDNN(), context.benchmarkCuDNN(),
      context.deterministicCuDNN(), precision(at::Float32Op::MATMUL),
      precision(at::Float32Op::CONV), precision(at::Float32Op::RNN),
      context.allowFP16ReductionCuBLAS(), context.allowBF16ReductionCuBLAS(),
      context.allowFP16AccumulationCuBLAS(), context.blasPreferredBackend(),
      context.linalgPreferredBackend(), context.userEnabledFlashSDP(),
      context.userEnabledMemEfficientSDP(), context.userEnabledMathSDP(),
      context.userEnabledCuDNNSDP(), context.allowFP16BF16ReductionMathSDP());
  key.add_bits(context.sDPPriorityOrder());
}

/// Adds everything about each tensor but its values and its address.
inline void add_tensor_properties(Flattened& key) {
  for (const at::Tensor* tensor : key.tensors) {
    key.add_range(tensor->sizes().data(), tensor->sizes().size());
    key.rest.append(tensor->strides().data(), tensor->strides().size() * sizeof(std::int64_t));
    key.add_bits(tensor->scalar_type());
    key.add_bits(tensor->device().index());
    key.add_bits(tensor->requires_grad());
  }
}

inline void add_addresses(Flattened& key) {
  for (const at::Tensor* tensor : key.tensors) key.add_bits(tensor->const_data_ptr());
}

/// Some operations choose their kernels by `requires_grad`, even where no gradient is wanted.
inline Tensors allocate_arguments(const TensorPointers& arguments, const Placements& placements) {
  Tensors copies = allocate_like(arguments, placements);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (!arguments[i]->requires_grad()) continue;
    // The views of an inference tensor wouldn't have the flag, as those of a parameter do.
    const c10::InferenceMode same_kind(arguments[i]->is_inference());
    const auto first = static_cast<std::size_t>(placements[i].same_as);
    copies[i] = first < i ? copies[first] : view_of(copies[i]).set_requires_grad(true);
  }
  return copies;
}

/// Notices if a callable changes its arguments in any way but their tensors' values.
class ArgumentSnapshot {
 public:
  explicit ArgumentSnapshot(Flattened arguments) {
    add_tensor_properties(arguments);
    add_addresses(arguments);
    for (const at::Tensor* tensor : arguments.tensors) {
      arguments.add_bits(tensor->unsafeGetTensorImpl());
    }
    bytes_ = arguments.bytes();
  }

  [[nodiscard]] bool matches(const Flattened& arguments) const {
    const auto plain = [](const at::Tensor* tensor) { return is_plain(*tensor); };
    return std::all_of(arguments.tensors.begin(), arguments.tensors.end(), plain) &&
           ArgumentSnapshot(arguments).bytes_ == bytes_;
  }

 private:
  std::string bytes_;
};

}  // namespace capgraph::detail::libtorch
