#pragma once

#include <capgraph/detail/torch/capture.hpp>
#include <capgraph/error.hpp>

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <map>
#include <memory>
#include <mutex>

namespace capgraph::detail::libtorch {

/// A stream that only its owner records on. PyTorch keeps a cuBLAS workspace for each stream, and
/// graphs that shared one couldn't run at the same time. It never forgets a stream's workspace or
/// blocks, so these streams are reused instead of destroyed.
class CaptureStream {
 public:
  CaptureStream(c10::DeviceIndex device, unsigned flags) : kind_(device, flags) {
    const std::lock_guard lock(spares().mutex);
    std::vector<cudaStream_t>& free = spares().streams[kind_];
    if (free.empty()) {
      const c10::cuda::CUDAGuard current(device);
      C10_CUDA_CHECK(cudaStreamCreateWithFlags(&handle_, flags));
    } else {
      handle_ = free.back();
      free.pop_back();
    }
  }
  CaptureStream(const CaptureStream&) = delete;
  CaptureStream& operator=(const CaptureStream&) = delete;
  ~CaptureStream() {
    const std::lock_guard lock(spares().mutex);
    spares().streams[kind_].push_back(handle_);
  }

  [[nodiscard]] c10::cuda::CUDAStream get() const {
    return c10::cuda::getStreamFromExternal(handle_, kind_.first);
  }

 private:
  using Kind = std::pair<c10::DeviceIndex, unsigned>;
  struct Spares {
    std::mutex mutex;
    std::map<Kind, std::vector<cudaStream_t>> streams;
  };
  static Spares& spares() {
    static auto& instance = *new Spares;
    return instance;
  }

  Kind kind_;
  cudaStream_t handle_ = nullptr;
};

/// The addresses that a pool had at one moment.
class PoolExtent {
 public:
  PoolExtent() = default;
  explicit PoolExtent(c10::MempoolId_t pool) {
    for (const auto& segment : c10::cuda::CUDACachingAllocator::snapshot(pool).segments) {
      if (segment.owner_private_pool_id == pool) sizes_[segment.address] = segment.total_size;
    }
  }

  [[nodiscard]] bool contains(const void* pointer) const {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    auto segment = sizes_.upper_bound(address);
    if (segment == sizes_.begin()) return false;
    --segment;
    return address - segment->first < segment->second;
  }

 private:
  std::map<std::uintptr_t, std::size_t> sizes_;
};

/// Private memory for the temporaries of some graphs, and the ordering that lets them share it:
/// their launches follow one another, on whichever streams they are made.
class GraphPool {
 public:
  /// @param blocking whether a launch on the legacy stream is to break a recording.
  /// @param multiplies whether this thread has multiplied matrices, and is about to record that.
  GraphPool(c10::DeviceIndex device, bool blocking, bool multiplies, Place place)
      : stream_(device, blocking ? cudaStreamDefault : cudaStreamNonBlocking) {
    const c10::cuda::CUDAGuard current(device);
    cudaEvent_t event = nullptr;
    C10_CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    last_use_.reset(event);
    const std::string failure = capture(anchor_, stream(), {0, 0}, {}, place, [&] {
      // PyTorch keeps cuBLAS's workspaces for good. Taken later, they could be cut from a large
      // temporary's memory, none of which could then be given back.
      if (!multiplies) return;
      const at::Tensor square = at::empty({16, 16}, at::TensorOptions(stream().device()));
      at::addmm(square[0], at::mm(square, square), square);
    });
    if (!failure.empty()) throw Error(cudaErrorStreamCaptureInvalidated, failure, place);
  }

  [[nodiscard]] c10::MempoolId_t id() { return anchor_.pool(); }
  [[nodiscard]] c10::cuda::CUDAStream stream() const { return stream_.get(); }

  /// Says that a callable may have kept some of its memory unseen, which its graphs would
  /// overwrite.
  void retire() noexcept { retired_ = true; }
  [[nodiscard]] bool is_retired() const noexcept { return retired_; }

  /// A stretch of work on a stream that follows all earlier ones. One thread has one at a time.
  class Turn {
   public:
    Turn(GraphPool& pool, cudaStream_t stream) : pool_(pool), stream_(stream) {
      unsigned long long id = 0;
      C10_CUDA_CHECK(cudaStreamGetId(stream, &id));
      if (pool.last_stream_ == id) return;
      C10_CUDA_CHECK(cudaStreamWaitEvent(stream, pool.last_use_.get()));
      pool.last_stream_ = id;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    /// This fails only for a context that has failed, which the next call reports.
    ~Turn() { cudaEventRecord(pool_.last_use_.get(), stream_); }

   private:
    GraphPool& pool_;
    cudaStream_t stream_;
  };

  /// Waits for every turn that has ended.
  /// @returns false if CUDA has failed or shut down.
  [[nodiscard]] bool wait() const noexcept {
    return cudaEventSynchronize(last_use_.get()) == cudaSuccess;
  }

 private:
  struct DestroyEvent {
    void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
  };

  CaptureStream stream_;
  std::unique_ptr<CUevent_st, DestroyEvent> last_use_;
  std::optional<unsigned long long> last_stream_;
  bool retired_ = false;
  /// PyTorch's pools live as long as their graphs, and can't be used again afterwards.
  at::cuda::CUDAGraph anchor_{/*keep_graph=*/true};
};

}  // namespace capgraph::detail::libtorch
