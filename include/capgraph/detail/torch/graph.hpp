#pragma once

#include <capgraph/detail/torch/buffers.hpp>
#include <capgraph/detail/torch/observer.hpp>
#include <capgraph/detail/torch/pool.hpp>
#include <capgraph/detail/torch/replayed_graph.hpp>
#include <capgraph/detail/torch/results.hpp>

namespace capgraph::detail::libtorch {

/// One key's `CUDAGraph`, with its buffers, and the copies that surround a replay.
class TorchGraph final : public AdapterGraph {
 public:
  /// Its last owner waits for its launches, since PyTorch would reuse its memory at once.
  static std::shared_ptr<TorchGraph> make(std::shared_ptr<GraphPool> pool,
                                          const std::vector<WeakGenerator>& generators) {
    return {new TorchGraph(std::move(pool), generators), [](TorchGraph* graph) {
              // Otherwise destroying it would break a capture that this thread has open.
              cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
              cudaThreadExchangeStreamCaptureMode(&mode);
              // At exit, CUDA and PyTorch's allocator may be gone already.
              if (graph->pool_->wait()) delete graph;
              cudaThreadExchangeStreamCaptureMode(&mode);
            }};
  }

  /// Makes the fixed buffers that the callable is to be recorded with.
  const Tensors& allocate_buffers(const TensorPointers& arguments, const Placements& placements) {
    return buffers_.allocate(arguments, placements);
  }

  /// @returns why the graph doesn't hold the body's work; empty if it does.
  template <class Body>
  std::string record(cudaStream_t caller, Place place, Body&& body) {
    std::string failure = capture(graph_, pool_->stream(), pool_->id(), generators_, place, body);
    // Whichever stream launches first must follow PyTorch's set-up on the capture stream, and the
    // earlier uses of the buffers' memory on the caller's.
    for (cudaStream_t stream : {pool_->stream().stream(), caller}) {
      const GraphPool::Turn turn(*pool_, stream);
    }
    return failure;
  }

  /// Finds memory that changed hands in the recording: the callable kept some of the pool's, or
  /// used up some that was there before. The graph is then right for one launch only.
  /// @returns whether there is any.
  bool find_kept_memory(Observer& observer) {
    const PoolExtent pool(pool_->id());
    observer.log().for_each_memory([&](const TensorLog::Memory& memory) {
      if (memory.origin == TensorLog::Origin::argument || memory.storage.expired()) return;
      const c10::StorageImpl* const storage = memory.storage._unsafe_get_target();
      if (storage->nbytes() == 0 || !storage->device().is_cuda()) return;
      if (pool.contains(storage->data())) {
        if (memory.is_kept()) kept_.push_back(memory.storage);
      } else if (!memory.is_kept() && !observer.is_borrowed(storage)) {
        held_.push_back(memory.held);
      }
    });
    // What replaced it may be a fused kernel's result, which can't be moved out of the pool.
    if (!held_.empty() && observer.ran_script()) pool_->retire();
    return observer.log().kept_an_argument() || !kept_.empty() || !held_.empty();
  }

  [[nodiscard]] bool has_retired_pool() const noexcept { return pool_->is_retired(); }

  /// Takes over what was learnt in the recording, and instantiates.
  void complete(Observer& observer, const TensorPointers& arguments,
                const TensorPointers& results) {
    TensorLog& log = observer.log();
    outside_ = observer.outside_tensors();
    for (const at::Tensor* argument : arguments) {
      written_.push_back(log.find(storage_of(*argument))->written);
    }
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (written_[i] || observer.saw_foreign_work()) buffers_.expect_write(i);
    }
    results_ = ResultPlan(results, arguments, log);
    if (!results_.is_sound()) {
      observer.object("a result is a view that reaches beyond its argument. Return a copy.");
    }
    graph_.instantiate_for_any_priority();
  }

  [[nodiscard]] AdapterCall::Fit check(const TensorPointers& arguments) const {
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (outside_.conflict_with(*arguments[i], buffers_.may_be_written(i))) {
        return {
            "an argument shares memory with another tensor that the callable uses, and one of "
            "them is written. Pass a clone, or set TorchOptions::copy_inputs to false."};
      }
      if ((buffers_.may_be_written(i) || results_.alias_arguments()) &&
          results_.overwrite(*arguments[i])) {
        return {
            "an argument is an earlier result, which this call overwrites and still needs. "
            "Pass a clone, or set TorchOptions::copy_outputs to true."};
      }
    }
    if (pool_->is_retired()) return {keeps_tensors, true};
    for (const GraphGenerator& generator : generators_) {
      if (generator.real.is_gone()) return {generator_is_gone, true};
    }
    if (outside_.are_unchanged()) return {};
    return {
        "a tensor that the callable uses, other than an argument, was replaced, moved or "
        "reshaped. Pass it as an argument, or change its values in place.",
        true};
  }

  void upload(cudaStream_t stream) {
    const GraphPool::Turn turn(*pool_, stream);
    C10_CUDA_CHECK(cudaGraphUpload(graph_.raw_cuda_graph_exec(), stream));
  }

  [[nodiscard]] Tensors launch(const TensorPointers& arguments, cudaStream_t stream,
                               bool copy_results) {
    const GraphPool::Turn turn(*pool_, stream);
    buffers_.copy_in(arguments);
    replay_drawing(graph_, generators_);
    move_kept_memory(stream);
    buffers_.copy_back(arguments, stream);
    for (std::size_t i = 0; i < written_.size(); ++i) {
      if (written_[i] && !arguments[i]->is_inference()) {
        arguments[i]->unsafeGetTensorImpl()->bump_version();
      }
    }
    return results_.produce(arguments, copy_results);
  }

  [[nodiscard]] cudaGraph_t nodes() { return graph_.raw_cuda_graph(); }

  /// The callable's result, with placeholders for its tensors.
  std::shared_ptr<const void> result_outline;

 private:
  TorchGraph(std::shared_ptr<GraphPool> pool, const std::vector<WeakGenerator>& generators)
      : pool_(std::move(pool)) {
    for (const WeakGenerator& generator : generators) generators_.emplace_back(generator.get());
  }

  /// The pool's other graphs would overwrite what the callable has kept.
  void move_kept_memory(cudaStream_t stream) {
    for (const WeakStorage& weak : std::exchange(kept_, {})) {
      const c10::intrusive_ptr<c10::StorageImpl> storage = weak.lock();
      if (!storage) continue;
      const c10::cuda::CUDAGuard current(storage->device());
      c10::DataPtr moved = c10::cuda::CUDACachingAllocator::get()->allocate(storage->nbytes());
      C10_CUDA_CHECK(cudaMemcpyAsync(moved.get(), storage->data(), storage->nbytes(),
                                     cudaMemcpyDeviceToDevice, stream));
      storage->set_data_ptr_noswap(std::move(moved));
    }
  }

  std::shared_ptr<GraphPool> pool_;
  std::vector<GraphGenerator> generators_;
  ReplayedGraph graph_;
  ArgumentBuffers buffers_;
  std::vector<bool> written_;  ///< For each argument, whether an operation declares a write.
  OutsideTensors outside_;
  ResultPlan results_;
  std::vector<WeakStorage> kept_;   ///< The pool's memory that the callable has kept.
  std::vector<c10::Storage> held_;  ///< Memory that the graph reads and the callable has dropped.
};

}  // namespace capgraph::detail::libtorch
