#pragma once

#include <capgraph/detail/adapter.hpp>
#include <capgraph/detail/torch/graph.hpp>
#include <capgraph/torch_options.hpp>

namespace capgraph::detail::libtorch {

inline Options region_options(const TorchOptions& given) {
  Options options;
  options.warmup_calls = given.warmup_calls;
  options.max_graphs = given.max_graphs;
  options.max_backoff = given.max_backoff;
  options.verify = given.verify;
  options.defer = given.defer;
  return options;
}

/// What a `TorchFunction` keeps besides its callable.
struct FunctionState {
  FunctionState(const TorchOptions& its_options, Place its_place)
      : options(its_options), place(its_place), region(region_options(its_options), its_place) {}

  /// Keys share a pool only if results are copied out of it. Otherwise one key's temporaries could
  /// overwrite another's results.
  std::shared_ptr<GraphPool> pool_for(c10::DeviceIndex device, bool verifying, bool multiplies) {
    std::shared_ptr<GraphPool> pool = pools[device].lock();
    if (!pool || pool->is_retired()) {
      pool = std::make_shared<GraphPool>(device, verifying, multiplies, place);
    }
    if (options.copy_outputs) pools[device] = pool;
    return pool;
  }

  const TorchOptions options;
  const Place place;
  std::map<c10::DeviceIndex, std::weak_ptr<GraphPool>> pools;  ///< Used only while recording.
  AdapterRegion region;
};

/// The steps of a call that don't depend on the callable's or the arguments' types.
class Call : public AdapterCall {
 public:
  void run() final {
    on_device_.reset();
    const GeneratorAccess access(GeneratorAccess::Kind::shared);
    invoke();
  }

  Observation run_observed() final {
    on_device_.reset();
    const GeneratorAccess access(GeneratorAccess::Kind::shared);
    Observer observer(Observer::Run::warm_up, device_, arguments_.tensors);
    observe(observer);
    return conclude(observer);
  }

  Observation rehearse() final {
    // The last rehearsal may have changed a switch, as PyTorch's first attention does.
    arguments_ = flatten_arguments();
    identify(types_);
    const GeneratorAccess access(GeneratorAccess::Kind::shared);
    const Placements placements = place(arguments_.tensors);
    const Tensors copies = allocate_arguments(arguments_.tensors, placements);
    copy_all(copies, arguments_.tensors, placements);
    const OwnArguments own(*this, copies);
    Observer observer(Observer::Run::rehearsal, device_, pointers_to(copies));
    try {
      on_device_.reset();
      observe(observer);
      on_device_.set_device(device_);
    } catch (...) {
      observer.undo();
      throw;
    }
    observer.undo();
    return conclude(observer);
  }

  AdapterRecording record(const Observation& warm_up, bool verifying) final {
    const auto& notes = *static_cast<const Notes*>(warm_up.notes.get());
    const std::vector<WeakGenerator>& generators = notes.generators;
    if (std::any_of(generators.begin(), generators.end(), std::mem_fn(&WeakGenerator::is_gone))) {
      return failed(generator_is_gone);
    }
    std::optional<GeneratorAccess> access;
    if (!generators.empty() && !access.emplace(GeneratorAccess::Kind::exclusive).granted()) {
      return failed("another thread is in a long eager call, and may draw random numbers.");
    }
    AdapterRecording recording;
    try {
      record_into(recording, notes, verifying);
    } catch (...) {
      const std::exception_ptr thrown = std::current_exception();
      if (!thrown) throw;  // Thread cancellation isn't a C++ exception, and must go on.
      recording.graph = nullptr;
      recording.seen.obstacle = "making the graph threw \"" + summary_of(thrown) + "\".";
    }
    drop_result();
    recording.seen.notes = warm_up.notes;
    return recording;
  }

  void launch(AdapterGraph& cached) final {
    auto& graph = static_cast<TorchGraph&>(cached);
    const Tensors results = graph.launch(arguments_.tensors, stream, state_.options.copy_outputs);
    fill_result(graph.result_outline.get(), results);
  }

  void upload(AdapterGraph& graph) final { static_cast<TorchGraph&>(graph).upload(stream); }

  [[nodiscard]] Fit check(const AdapterGraph& graph) const final {
    return static_cast<const TorchGraph&>(graph).check(arguments_.tensors);
  }

 protected:
  explicit Call(FunctionState& state) : state_(state) {}
  ~Call() = default;

  /// Makes the key, once `arguments_` has the caller's.
  /// @param types stands for the arguments' types.
  void identify(const void* types) {
    types_ = types;
    obstacle = why_not_recordable(arguments_);
    if (obstacle != nullptr) return;
    device_ = arguments_.tensors.empty() ? c10::Device(at::kCUDA, c10::cuda::current_device())
                                         : arguments_.tensors[0]->device();
    on_device_.set_device(device_);
    stream = handle_of(c10::cuda::getCurrentCUDAStream(device_.index()));
    arguments_.add_bits(types);
    add_modes(arguments_);
    add_tensor_properties(arguments_);
    placements_ = place(arguments_.tensors);
    arguments_.add_range(placements_.data(), placements_.size());
    if (!state_.options.copy_inputs) add_addresses(arguments_);
    key = arguments_.bytes();
  }

  Flattened arguments_;

 private:
  /// What a recording must know beforehand.
  struct Notes {
    std::vector<WeakGenerator> generators;
    bool multiplies;
  };

  /// Calls the callable with the present arguments, and keeps the result.
  virtual void invoke() = 0;
  /// From now on the callable gets a copy of the caller's arguments, with these tensors in it; or,
  /// for null, the caller's own again.
  virtual void substitute_arguments(const Tensors* tensors) = 0;
  [[nodiscard]] virtual Flattened flatten_arguments() const = 0;
  [[nodiscard]] virtual Flattened flatten_result() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const void> outline_result(const Tensors& blanks) const = 0;
  virtual void fill_result(const void* outline, const Tensors& tensors) = 0;
  virtual void drop_result() = 0;

  class OwnArguments {
   public:
    OwnArguments(Call& call, const Tensors& tensors) : call_(call) {
      call.substitute_arguments(&tensors);
    }
    OwnArguments(const OwnArguments&) = delete;
    OwnArguments& operator=(const OwnArguments&) = delete;
    ~OwnArguments() { call_.substitute_arguments(nullptr); }

   private:
    Call& call_;
  };

  static AdapterRecording failed(const char* reason) { return {nullptr, nullptr, {reason}}; }

  void observe(Observer& observer) {
    drop_result();
    const ArgumentSnapshot before(flatten_arguments());
    observer.watch([&] { invoke(); });
    if (!before.matches(flatten_arguments())) {
      observer.object(
          "the callable assigns to an argument, or changes its shape. Return the new value.");
    }
  }

  Observation conclude(Observer& observer) const {
    observer.finish(flatten_result());
    if (observer.kept_a_new_tensor()) observer.object(keeps_tensors);
    return {observer.obstacle(), observer.digest(),
            std::make_shared<const Notes>(Notes{observer.generators(), observer.multiplies()})};
  }

  void record_into(AdapterRecording& recording, const Notes& notes, bool verifying) {
    const std::shared_ptr<TorchGraph> graph = TorchGraph::make(
        state_.pool_for(device_.index(), verifying, notes.multiplies), notes.generators);
    Tensors tensors;
    if (state_.options.copy_inputs) {
      tensors = graph->allocate_buffers(arguments_.tensors, placements_);
    } else {
      for (const at::Tensor* argument : arguments_.tensors) tensors.push_back(*argument);
    }
    const OwnArguments own(*this, tensors);
    Observer observer(Observer::Run::recording, device_, pointers_to(tensors));
    recording.ran_callable = true;
    const std::string failure = graph->record(stream, state_.place, [&] { observe(observer); });
    observer.object(failure);
    if (!observer.obstacle().empty()) drop_result();
    const Flattened result = flatten_result();
    observer.finish(result);
    const char* single_use = graph->find_kept_memory(observer) ? keeps_tensors : nullptr;
    recording.changed_state = observer.kept_a_new_tensor() || graph->has_retired_pool() ||
                              (state_.options.copy_inputs && observer.log().kept_an_argument());

    if (observer.obstacle().empty()) {
      graph->complete(observer, pointers_to(tensors), result.tensors);
      // A graph that the callable's own changes have made stale is still right this once.
      const Fit fit = graph->check(arguments_.tensors);
      if (fit.stale && single_use == nullptr) single_use = fit.obstacle;
      if (!fit.stale && fit.obstacle != nullptr) observer.object(fit.obstacle);
    }
    recording.seen = {observer.obstacle(), observer.digest()};
    if (!observer.obstacle().empty()) return;

    if (single_use != nullptr) recording.seen.obstacle = single_use;
    graph->result_outline = outline_result(Tensors(result.tensors.size(), at::empty({0})));
    recording.nodes = graph->nodes();
    recording.graph = graph;
  }

  FunctionState& state_;
  const void* types_ = nullptr;
  c10::Device device_ = at::kCUDA;
  /// The library's steps need the tensors' device to be current, since the default stream's handle
  /// means the current device's. A callable that isn't being recorded gets the caller's back.
  c10::cuda::OptionalCUDAGuard on_device_;
  Placements placements_;
};

}  // namespace capgraph::detail::libtorch
