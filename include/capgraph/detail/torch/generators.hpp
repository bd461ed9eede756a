#pragma once

#include <ATen/core/Generator.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

// PyTorch gives all the graphs of a generator one seed and one offset on the device, so graphs on
// two streams would draw each other's numbers. It also makes other threads' draws throw during any
// capture. So each graph records with generator states of its own.
namespace capgraph::detail::libtorch {

inline constexpr const char* generator_is_gone =
    "a generator that the callable drew from has been destroyed. Keep one generator, and seed it "
    "again between calls.";

/// Keeps functions that may draw away from a recording that has borrowed their generators.
class GeneratorAccess {
 public:
  enum class Kind { shared, exclusive };

  /// Neither kind waits for ever, since its thread may be what the other is waiting for.
  explicit GeneratorAccess(Kind kind) : kind_(kind) {
    State& state = shared_state();
    const bool nested = depth()++ > 0;
    if (kind == Kind::shared && nested) return;
    std::unique_lock lock(state.mutex);
    if (kind == Kind::shared) {
      state.changed.wait_for(lock, std::chrono::seconds(10), [&] { return !state.borrowed; });
      ++state.users;
      return;
    }
    state.borrowed = true;  // One thread records at a time, so no other has set this.
    granted_ = state.changed.wait_for(lock, std::chrono::seconds(1),
                                      [&] { return state.users == (nested ? 1 : 0); });
  }

  GeneratorAccess(const GeneratorAccess&) = delete;
  GeneratorAccess& operator=(const GeneratorAccess&) = delete;

  ~GeneratorAccess() {
    if (--depth() > 0 && kind_ == Kind::shared) return;
    State& state = shared_state();
    const std::lock_guard lock(state.mutex);
    if (kind_ == Kind::shared) {
      --state.users;
    } else {
      state.borrowed = false;
    }
    state.changed.notify_all();
  }

  [[nodiscard]] bool granted() const noexcept { return granted_; }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    int users = 0;
    bool borrowed = false;
  };

  static State& shared_state() {
    static auto& state = *new State;
    return state;
  }
  static int& depth() {
    thread_local int accesses = 0;
    return accesses;
  }

  Kind kind_;
  bool granted_ = true;
};

/// While it lives, a generator has another's state.
class BorrowedGenerator {
 public:
  /// Holding the generator's lock throughout hides the exchange from other threads. The borrower
  /// must then not draw.
  enum class Lock { briefly, throughout };

  BorrowedGenerator(at::Generator generator, const at::Generator& substitute, Lock how)
      : generator_(std::move(generator)), lock_(generator_.mutex()) {
    own_state_ = generator_.graphsafe_get_state();
    generator_.graphsafe_set_state(substitute);
    if (how == Lock::briefly) lock_.unlock();
  }
  BorrowedGenerator(const BorrowedGenerator&) = delete;
  BorrowedGenerator& operator=(const BorrowedGenerator&) = delete;
  ~BorrowedGenerator() {
    if (!lock_) lock_.lock();
    generator_.graphsafe_set_state(own_state_);
  }

 private:
  at::Generator generator_;
  std::unique_lock<std::mutex> lock_;
  at::Generator own_state_;
};

/// A generator that its program may destroy, as when each request has one of its own.
class WeakGenerator {
 public:
  explicit WeakGenerator(const at::Generator& generator) : impl_(generator.getIntrusivePtr()) {}

  [[nodiscard]] bool is_gone() const { return impl_.expired(); }
  /// @throws c10::Error if it is gone.
  [[nodiscard]] at::Generator get() const {
    c10::intrusive_ptr<c10::GeneratorImpl> impl = impl_.lock();
    TORCH_CHECK(impl, generator_is_gone);
    return at::Generator(std::move(impl));
  }

 private:
  c10::weak_intrusive_ptr<c10::GeneratorImpl> impl_;
};

/// `Generator::set_offset` would also make cuDNN seed its dropout again, which a draw doesn't.
inline void move_to_offset(const at::Generator& generator, std::uint64_t offset) {
  generator.get<at::CUDAGeneratorImpl>()->set_philox_offset_per_thread(offset);
}

/// A generator that a graph draws from, and the one that it was recorded with instead.
struct GraphGenerator {
  explicit GraphGenerator(const at::Generator& generator)
      : real(generator),
        substitute(at::cuda::detail::createCUDAGenerator(generator.device().index())) {
    // In capture, PyTorch ignores a callable's setting the seed that a generator has already, and
    // throws for any other. A graph can't set a seed, so make it throw.
    substitute.seed();
  }

  WeakGenerator real;
  at::Generator substitute;
};

template <class Graph, class = void>
inline constexpr bool registers_generators = false;
template <class Graph>
inline constexpr bool registers_generators<
    Graph, decltype(std::declval<Graph&>().register_generator_state(at::Generator()))> = true;

/// Later releases of PyTorch lack this call, and register a generator at its first draw.
template <class Graph>
void register_generator([[maybe_unused]] Graph& graph,
                        [[maybe_unused]] const at::Generator& generator) {
  if constexpr (registers_generators<Graph>) graph.register_generator_state(generator);
}

/// Replays with the numbers that eager code would draw now, and moves the generators on as it
/// would.
inline void replay_drawing(at::cuda::CUDAGraph& graph, std::vector<GraphGenerator>& generators) {
  if (generators.empty()) return graph.replay();
  const GeneratorAccess access(GeneratorAccess::Kind::shared);
  c10::SmallVector<at::Generator, 2> reals;
  // They are in order of address, so two threads can't each hold a lock that the other needs.
  c10::SmallVector<std::unique_lock<std::mutex>, 2> locks;
  for (GraphGenerator& generator : generators) {
    at::Generator& real = reals.emplace_back(generator.real.get());
    locks.emplace_back(real.mutex());
    generator.substitute.set_current_seed(real.current_seed());
    generator.substitute.set_offset(real.get_offset());
  }
  graph.replay();
  for (std::size_t i = 0; i < reals.size(); ++i) {
    move_to_offset(reals[i], generators[i].substitute.get_offset());
  }
}

/// Finds out which generators a run draws from. Many operations that can draw don't, such as
/// attention without dropout, so it compares offsets.
class DrawLog {
 public:
  void before_operation(at::Generator generator) {
    pending_offset_ = offset_of(generator);
    pending_ = std::move(generator);
  }

  void after_operation() {
    at::Generator generator = std::exchange(pending_, at::Generator());
    if (!generator.defined()) return;
    const std::uint64_t offset = offset_of(generator);
    if (offset == pending_offset_) return;
    const auto known = std::lower_bound(
        drawn_.begin(), drawn_.end(), generator, [](const Drawn& a, const at::Generator& b) {
          return std::less<>()(a.generator.unsafeGetGeneratorImpl(), b.unsafeGetGeneratorImpl());
        });
    if (known != drawn_.end() && known->generator == generator) {
      known->count += offset - pending_offset_;
    } else {
      drawn_.insert(known, {std::move(generator), pending_offset_, offset - pending_offset_});
    }
  }

  /// Takes the draws back, unless another thread has drawn too: it would get its numbers again.
  void rewind() {
    for (Drawn& drawn : drawn_) {
      const std::lock_guard lock(drawn.generator.mutex());
      if (drawn.generator.get_offset() == drawn.first_offset + drawn.count) {
        move_to_offset(drawn.generator, drawn.first_offset);
      }
    }
  }

  /// Whether a generator was set back after a draw, which a graph can't do.
  [[nodiscard]] bool was_set_back() {
    return std::any_of(drawn_.begin(), drawn_.end(), [](Drawn& drawn) {
      return offset_of(drawn.generator) < drawn.first_offset + drawn.count;
    });
  }

  /// In order of address.
  [[nodiscard]] std::vector<WeakGenerator> generators() const {
    std::vector<WeakGenerator> all;
    all.reserve(drawn_.size());
    for (const Drawn& drawn : drawn_) all.emplace_back(drawn.generator);
    return all;
  }

 private:
  struct Drawn {
    at::Generator generator;
    std::uint64_t first_offset;
    std::uint64_t count;
  };

  static std::uint64_t offset_of(at::Generator& generator) {
    const std::lock_guard lock(generator.mutex());
    return generator.get_offset();
  }

  std::vector<Drawn> drawn_;
  at::Generator pending_;
  std::uint64_t pending_offset_ = 0;
};

}  // namespace capgraph::detail::libtorch
