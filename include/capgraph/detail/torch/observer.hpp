#pragma once

#include <capgraph/detail/torch/arguments.hpp>
#include <capgraph/detail/torch/foreign_work.hpp>
#include <capgraph/detail/torch/generators.hpp>
#include <capgraph/detail/torch/obstacles.hpp>
#include <capgraph/detail/torch/tensor_log.hpp>

#include <c10/util/hash.h>

#include <unordered_set>

namespace capgraph::detail::libtorch {

inline constexpr const char* keeps_tensors =
    "the callable keeps tensors between calls by replacing them, as with a cache that grows by "
    "cat, and a replay runs no host code. Allocate such state once, and change it in place.";

/// Watches one run of a callable, to learn whether a graph can stand for it, and what that graph
/// depends on. A recording accepts much that it can't repeat, such as arithmetic on the CPU.
class Observer final : OperationListener {
 public:
  enum class Run { warm_up, rehearsal, recording };

  Observer(Run run, c10::Device device, const TensorPointers& arguments)
      : run_(run), device_(device), log_(arguments, run == Run::recording) {}

  template <class Body>
  void watch(Body&& body) {
    stream_ = current_stream();
    const WithoutAutocastCache uncached(run_ == Run::recording);
    if (run_ == Run::recording) foreign_.emplace(c10::cuda::CUDAStream(current_stream()).stream());
    const OperationHook hook(*this);
    body();
    if (foreign_) foreign_->look();
    if (hook.thrown()) std::rethrow_exception(hook.thrown());
    if (draws_.was_set_back()) {
      object("the callable sets a generator's seed or state. Do that before the call.");
    }
    if (hook.used_other_threads()) {
      object("the callable hands operations to other threads, as torch.jit.fork and backward do.");
    }
  }

  /// Takes back a rehearsal's writes to outside tensors, and its draws.
  void undo() {
    for (; !saved_.empty(); saved_.pop_back()) {
      copy_elements(saved_.back().first, saved_.back().second);
    }
    draws_.rewind();
  }

  /// Call it once, with what the callable returned.
  void finish(const Flattened& result) {
    if (result.has_opaque_part) object("the result is an IValue that can't be copied.");
    mix(result.bytes());
    for (const at::Tensor* tensor : result.tensors) {
      read(*tensor, false);
      if (tensor->device() != device_ || !is_plain(*tensor)) {
        object("a result isn't a dense tensor on the GPU. Convert it after the call.");
      }
    }
    log_.settle(result.tensors);
    for (const at::Tensor* tensor : result.shared_tensors) {
      TensorLog::Memory* const memory =
          tensor->has_storage() ? log_.find(storage_of(*tensor)) : nullptr;
      if (memory != nullptr) memory->tensor_is_kept = true;
    }
    for (const OutsideTensor& tensor : log_.outside()) {
      if (!is_lasting(tensor)) continue;
      mix(reinterpret_cast<std::uintptr_t>(tensor.memory()));
      mix(tensor.offset());
    }
  }

  /// Whether the callable has kept a tensor that it made.
  [[nodiscard]] bool kept_a_new_tensor() const {
    bool kept = false;
    log_.for_each_memory([&](const TensorLog::Memory& memory) {
      kept = kept || (memory.origin == TensorLog::Origin::made && memory.is_kept());
    });
    return kept;
  }

  [[nodiscard]] OutsideTensors outside_tensors() {
    OutsideTensors tensors;
    for (OutsideTensor tensor : log_.outside()) {
      if (!is_lasting(tensor) || !log_.find(tensor.storage())->is_kept()) continue;
      if (tensor.is_gone()) tensor.follow_storage_only();
      const bool written = log_.find(tensor.storage())->written;
      tensors.add(std::move(tensor), written);
    }
    return tensors;
  }

  void object(std::string_view obstacle) {
    if (obstacle_.empty()) obstacle_ = obstacle;
  }

  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] std::vector<WeakGenerator> generators() const { return draws_.generators(); }
  [[nodiscard]] bool ran_script() const { return ran_script_; }
  [[nodiscard]] bool saw_foreign_work() const { return foreign_ && foreign_->was_found(); }
  [[nodiscard]] bool multiplies() const { return multiplies_; }
  [[nodiscard]] TensorLog& log() { return log_; }

  /// Whether the memory belongs to someone other than PyTorch, as after `from_blob`.
  [[nodiscard]] bool is_borrowed(const c10::StorageImpl* storage) const {
    return borrowed_.count(storage) != 0;
  }

 private:
  /// A cached cast would be freed under the graph. Casting again gives the same bits, except in
  /// gradients, so the cache stays on in a run that may have any.
  struct WithoutAutocastCache {
    explicit WithoutAutocastCache(bool recording) {
      if (recording || !c10::GradMode::is_enabled()) {
        at::autocast::set_autocast_cache_enabled(false);
      }
    }
    WithoutAutocastCache(const WithoutAutocastCache&) = delete;
    WithoutAutocastCache& operator=(const WithoutAutocastCache&) = delete;
    ~WithoutAutocastCache() { at::autocast::set_autocast_cache_enabled(was_enabled); }
    bool was_enabled = at::autocast::is_autocast_cache_enabled();
  };

  void before(const Operation& operation) override {
    if (foreign_) {
      foreign_->enter();
      foreign_->see(operation);
    }
    if (operation.depth == 0) check_stream();
    if (operation.depth == 0 && obstacle_.empty()) read_arguments(operation);
    if (obstacle_.empty()) obstacle_ = why_not_replayable(operation, device_);
    note_writes(operation);
    multiplies_ = multiplies_ || operation.is_matrix_product();
    if (run_ != Run::recording && !draw_depth_ && operation.may_draw()) {
      draw_depth_ = operation.depth;
      if (const at::Generator generator = generator_of(operation); generator.defined()) {
        draws_.before_operation(generator);
      }
    }
  }

  void after(const Operation& operation) override {
    if (foreign_) foreign_->leave();
    if (draw_depth_ == operation.depth) {
      draw_depth_.reset();
      draws_.after_operation();
    }
    if (operation.depth != 0) return;
    int on_device = 0;
    int elsewhere = 0;
    for (const c10::IValue& value : operation.values) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        if (!is_traceable(tensor)) return;
        log_.made(tensor);
        check_device(tensor);
        ++(tensor.device() == device_ ? on_device : elsewhere);
      });
    }
    if (elsewhere > 0 && on_device == 0 &&
        operation.handle.hasTag(at::Tag::nondeterministic_seeded)) {
      object("the callable draws random numbers on the CPU. Draw them on the GPU.");
    }
  }

  /// A fused kernel may read any tensor that the function can reach.
  void before_script(c10::ArrayRef<const c10::IValue> arguments) override {
    ran_script_ = true;
    if (foreign_) foreign_->enter();
    std::unordered_set<const void*> seen;
    for (const c10::IValue& argument : arguments) {
      for_each_reachable_tensor(argument, seen, [&](const at::Tensor& tensor) {
        if (tensor.device() == device_ && is_plain(tensor)) use(tensor);
      });
    }
  }

  void after_script() override {
    if (foreign_) foreign_->leave();
  }

  std::size_t use(const at::Tensor& tensor) {
    if (tensor.device() == device_ && tensor.storage().allocator() == nullptr) {
      borrowed_.insert(storage_of(tensor));
    }
    return log_.used(tensor);
  }

  void check_stream() {
    if (current_stream() == stream_) return;
    object("the callable changes the current stream. Choose the stream before the call.");
    // A warm-up can't see it choose the caller's own. There the work would run, on empty buffers.
    if (run_ == Run::recording) {
      c10::impl::VirtualGuardImpl(device_.type()).exchangeStream(stream_);
    }
  }

  void read_arguments(const Operation& operation) {
    mix(operation.name());
    mix(operation.handle.schema().overload_name());
    for (std::size_t i = 0; i < operation.values.size(); ++i) {
      Flattened argument;
      flatten(operation.values[i], argument);
      mix(argument.bytes());
      for (const at::Tensor* tensor : argument.tensors) read(*tensor, operation.writes(i));
    }
  }

  void read(const at::Tensor& tensor, bool overwritten) {
    if (!is_traceable(tensor)) return;
    if (wants_gradient(tensor)) object(needs_gradients);
    mix(use(tensor));
    mix(tensor.scalar_type());
    for (const std::int64_t size : tensor.sizes()) mix(size);
    for (const std::int64_t stride : tensor.strides()) mix(stride);
    const TensorLog::Memory* const memory = log_.find(storage_of(tensor));
    if (memory == nullptr) return object(keeps_tensors);  // It was given other memory.
    if (tensor.device() == device_) return;
    if (tensor.is_cpu() && tensor.dim() == 0) {
      // It is passed to kernels by value. A new one may still be uninitialised.
      if (overwritten && memory->origin == TensorLog::Origin::made) return;
      mix(std::string_view(static_cast<const char*>(tensor.const_data_ptr()), tensor.itemsize()));
    } else {
      check_device(tensor);
    }
  }

  void check_device(const at::Tensor& tensor) {
    if (tensor.device() == device_ || tensor.numel() == 0) return;
    if (tensor.is_cpu() && tensor.dim() == 0) return;
    object(tensor.is_cuda() ? "the callable uses several GPUs. Use a function for each."
                            : "the callable uses a CPU tensor, whose values a graph can't "
                              "follow. Move it to the GPU before the call.");
  }

  void note_writes(const Operation& operation) {
    for (std::size_t i = 0; i < operation.values.size(); ++i) {
      if (!operation.writes(i)) continue;
      for_each_tensor(operation.values[i], [&](const at::Tensor& tensor) {
        if (!is_traceable(tensor)) return;
        if (operation.depth == 0) log_.used(tensor);
        TensorLog::Memory* const memory = log_.find(storage_of(tensor));
        if (memory == nullptr) return;
        memory->written = true;
        if (run_ == Run::rehearsal && memory->origin == TensorLog::Origin::outside) save(tensor);
      });
    }
  }

  void save(const at::Tensor& tensor) {
    at::Tensor target = view_of(tensor);
    for (const auto& [known, values] : saved_) {
      if (known.is_set_to(target) && known.dtype() == target.dtype()) return;
    }
    at::Tensor values = allocate_like({&target}, place({&target})).front();
    copy_elements(values, target);
    saved_.emplace_back(std::move(target), std::move(values));
  }

  bool is_traceable(const at::Tensor& tensor) {
    if (tensor.has_storage() && tensor.layout() == at::kStrided && !tensor.is_nested()) return true;
    object("the callable uses a sparse or nested tensor, whose memory can't be followed.");
    return false;
  }

  /// Whether an outside tensor's memory is there for later calls too.
  bool is_lasting(const OutsideTensor& tensor) {
    const TensorLog::Memory& memory = *log_.find(tensor.storage());
    if (memory.origin == TensorLog::Origin::argument) return !tensor.is_gone();
    return memory.is_kept() || is_borrowed(tensor.storage());
  }

  /// Undefined unless it is a GPU's.
  [[nodiscard]] at::Generator generator_of(const Operation& operation) const {
    for (const c10::IValue& value : operation.values) {
      if (!value.isGenerator()) continue;
      const at::Generator given = value.toGenerator();
      if (given.defined()) return given.device().is_cuda() ? given : at::Generator();
    }
    if (!device_.is_cuda()) return {};
    return at::cuda::detail::getDefaultCUDAGenerator(device_.index());
  }

  [[nodiscard]] c10::Stream current_stream() const {
    return c10::impl::VirtualGuardImpl(device_.type()).getStream(device_);
  }

  template <class T>
  void mix(const T& value) {
    digest_ = c10::twang_mix64(digest_ ^ std::hash<T>()(value));
  }

  Run run_;
  c10::Device device_;
  c10::Stream stream_{c10::Stream::DEFAULT, device_};
  TensorLog log_;
  std::unordered_set<const c10::StorageImpl*> borrowed_;
  std::optional<ForeignWork> foreign_;  ///< Only in a recording.
  DrawLog draws_;
  std::optional<int> draw_depth_;
  std::vector<std::pair<at::Tensor, at::Tensor>> saved_;  ///< Tensors, and their earlier values.
  bool ran_script_ = false;
  bool multiplies_ = false;
  std::string obstacle_;
  std::uint64_t digest_ = 0;
};

}  // namespace capgraph::detail::libtorch
