#pragma once

#include <capgraph/detail/torch/values.hpp>

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/InferenceMode.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include <algorithm>
#include <cstdint>

// Copies of tensors that a kernel can't tell from the originals. PyTorch chooses kernels, and so
// the order of sums, by strides, by alignment, and by whether two arguments are the same tensor.
namespace capgraph::detail::libtorch {

/// LibTorch's null stream is the legacy one, however the including file is compiled.
inline cudaStream_t handle_of(const c10::cuda::CUDAStream& stream) {
  cudaStream_t handle = stream.stream();
  return handle != nullptr ? handle : cudaStreamLegacy;
}

/// Whether the tensor's values are just its memory, read with its strides.
inline bool is_plain(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && tensor.has_storage() && !tensor.is_nested() &&
         !tensor.is_quantized() && !tensor.is_conj() && !tensor.is_neg() &&
         !tensor._is_zerotensor() && !tensor.unsafeGetTensorImpl()->is_python_dispatch();
}

inline c10::StorageImpl* storage_of(const at::TensorBase& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

/// The bytes from a tensor's first element to the end of its last.
struct Span {
  explicit Span(const at::Tensor& tensor)
      : begin(reinterpret_cast<std::intptr_t>(tensor.const_data_ptr())), end(begin) {
    if (tensor.numel() == 0) return;
    std::int64_t elements = 1;
    for (std::int64_t d = 0; d < tensor.dim(); ++d) {
      elements += (tensor.size(d) - 1) * tensor.stride(d);
    }
    end += elements * tensor.element_size();
  }

  std::int64_t begin;
  std::int64_t end;
};

/// Where a tensor's copy lies. Tensors whose spans overlap share a block of memory.
struct Placement {
  std::int64_t same_as;      ///< The first position in the list that holds this very tensor.
  std::int64_t block;        ///< The position of the tensor that starts its block.
  std::int64_t offset;       ///< In bytes.
  std::int64_t block_bytes;  ///< Set for the tensor that starts a block.
};
using Placements = c10::SmallVector<Placement, 8>;

/// The widest access that a kernel may choose by a tensor's address. Integer results are exact, so
/// for those the choice doesn't matter.
inline std::int64_t significant_alignment(const at::Tensor& tensor) {
  if (!tensor.is_floating_point() && !tensor.is_complex()) return 1;
  return std::max<std::int64_t>(16, 4 * tensor.element_size());
}

inline Placements place(const TensorPointers& tensors) {
  c10::SmallVector<std::pair<Span, std::size_t>, 8> order;
  for (std::size_t i = 0; i < tensors.size(); ++i) order.emplace_back(Span(*tensors[i]), i);
  std::sort(order.begin(), order.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first.begin, a.second) < std::tie(b.first.begin, b.second);
  });

  Placements placements(tensors.size());
  for (std::size_t first = 0, last = 0; first < order.size(); first = last) {
    const auto [start, leader] = order[first];
    std::int64_t end = start.end;
    for (last = first + 1; last < order.size() && order[last].first.begin < end; ++last) {
      end = std::max(end, order[last].first.end);
    }
    std::int64_t alignment = 1;
    for (std::size_t i = first; i < last; ++i) {
      const at::Tensor& tensor = *tensors[order[i].second];
      const bool mixed = tensor.dtype() != tensors[leader]->dtype();
      alignment = std::max(alignment, mixed ? 64 : significant_alignment(tensor));
    }
    const std::int64_t base = start.begin - start.begin % alignment;
    for (std::size_t i = first; i < last; ++i) {
      const std::size_t index = order[i].second;
      std::size_t same = first;
      while (!tensors[order[same].second]->is_same(*tensors[index])) ++same;
      placements[index] = {static_cast<std::int64_t>(order[same].second),
                           static_cast<std::int64_t>(leader), order[i].first.begin - base, 0};
    }
    placements[leader].block_bytes = end - base;
  }
  return placements;
}

/// A tensor with the type, sizes and strides of `model`, `offset` bytes into `storage`. Autograd
/// knows of no tie between it and any other.
inline at::Tensor view_into(const c10::Storage& storage, std::int64_t offset,
                            const at::Tensor& model) {
  at::Tensor view = at::empty({0}, model.options());
  view.set_(storage, offset / model.element_size(), model.sizes(), model.strides());
  return view;
}

inline at::Tensor view_of(const at::Tensor& tensor) {
  return view_into(tensor.storage(), tensor.storage_offset() * tensor.element_size(), tensor);
}

/// Uninitialised tensors, laid out as `models` are.
inline Tensors allocate_like(const TensorPointers& models, const Placements& placements) {
  Tensors copies(models.size());
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (placements[i].block != static_cast<std::int64_t>(i)) continue;
    const at::Tensor& model = *models[i];
    const Span span(model);
    if (placements[i].block_bytes == span.end - span.begin) {
      copies[i] = at::empty_strided(model.sizes(), model.strides(), model.options());
    } else {
      const at::Tensor block =
          at::empty({placements[i].block_bytes}, model.options().dtype(at::kByte));
      copies[i] = view_into(block.storage(), placements[i].offset, model);
    }
  }
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (copies[i].defined()) continue;
    const at::Tensor& same = copies[static_cast<std::size_t>(placements[i].same_as)];
    const at::Tensor& leader = copies[static_cast<std::size_t>(placements[i].block)];
    copies[i] =
        same.defined() ? same : view_into(leader.storage(), placements[i].offset, *models[i]);
  }
  return copies;
}

/// Copies between tensors of one type, size and stride, on the current stream. Unlike `copy_`, it
/// takes expanded tensors, and leaves autograd out of it.
inline void copy_elements(const at::Tensor& to, const at::Tensor& from) {
  if (to.numel() == 0) return;
  if (to.is_cuda() && to.is_non_overlapping_and_dense()) {
    C10_CUDA_CHECK(cudaMemcpyAsync(
        to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes(), cudaMemcpyDeviceToDevice,
        handle_of(c10::cuda::getCurrentCUDAStream(to.device().index()))));
    return;
  }
  at::DimVector sizes(to.sizes());
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (to.strides()[d] == 0) sizes[d] = 1;
  }
  const c10::InferenceMode inference;
  const c10::impl::ExcludeDispatchKeyGuard no_views(c10::DispatchKey::ADInplaceOrView);
  to.as_strided(sizes, to.strides()).copy_(from.as_strided(sizes, from.strides()));
}

inline void copy_all(const Tensors& to, const TensorPointers& from, const Placements& placements) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (placements[i].same_as == static_cast<std::int64_t>(i)) copy_elements(to[i], *from[i]);
  }
}

/// A tensor's `Span`, as a tensor of bytes.
inline at::Tensor bytes_of(const at::Tensor& tensor) {
  const Span span(tensor);
  return at::empty({0}, tensor.options().dtype(at::kByte))
      .set_(tensor.storage(), tensor.storage_offset() * tensor.element_size(),
            {span.end - span.begin}, {1});
}

}  // namespace capgraph::detail::libtorch
