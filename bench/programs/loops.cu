// Runs loops of given shapes, and knows nothing of capgraph. Prints each one's name, its
// microseconds and its result.
//
// usage: loops row INDEX...  |  loops random SEED...  |  loops tuning

#include "loop_rows.hpp"

#include <cuda_runtime.h>
#include <pthread.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <thread>
#include <utility>

namespace {

using bench::LoopShape;
using Clock = std::chrono::steady_clock;
using Word = unsigned long long;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "status %d\n", status);
  std::_Exit(1);
}

__device__ Word gpu_nanoseconds() {
  Word now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

template <unsigned Number>
__global__ void step(Word* sum, unsigned value, unsigned nanoseconds) {
  for (const Word start = gpu_nanoseconds();
       nanoseconds > 0 && gpu_nanoseconds() - start < nanoseconds;) {
  }
  if (threadIdx.x == 0) *sum = (*sum * 31) + value + Number;
}

__global__ void announce(volatile unsigned* flag, unsigned value) { *flag = value; }

template <unsigned... Numbers>
constexpr auto list_steps(std::integer_sequence<unsigned, Numbers...> /*numbers*/) {
  return std::array{step<Numbers>...};
}
const auto steps = list_steps(std::make_integer_sequence<unsigned, 40>());

void work_on_host(unsigned microseconds) {
  if (microseconds == 0) return;
  for (const auto end = Clock::now() + std::chrono::microseconds(microseconds);
       Clock::now() < end;) {
  }
}

constexpr unsigned most_lanes = 16 * 64;

struct Memory {
  Word* sums = nullptr;  ///< One for each stream of each thread.
  char* scratch = nullptr;
  unsigned* flags = nullptr;  ///< A cache line for each thread.

  Memory() {
    check(cudaMalloc(&sums, most_lanes * sizeof(Word)));
    check(cudaMalloc(&scratch, 256));
    check(cudaMallocHost(&flags, 16 * 64));
  }
};

/// One thread's part of a loop.
class Worker {
 public:
  Worker(const LoopShape& shape, const Memory& memory, unsigned index)
      : shape_(shape),
        memory_(memory),
        index_(index),
        streams_(std::max(shape.streams, 1U), cudaStreamPerThread),
        random_(index + 1) {
    for (unsigned i = 0; i < shape.streams; ++i) {
      check(cudaStreamCreateWithFlags(&streams_[i], cudaStreamNonBlocking));
    }
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    for (unsigned i = 0; i < shape_.streams; ++i) check(cudaStreamDestroy(streams_[i]));
  }

  void run(unsigned passes) {
    for (unsigned pass = 0; pass < passes; ++pass) {
      shape_.thread_for_each_pass ? std::thread([&] { run_pass(pass); }).join() : run_pass(pass);
    }
    for (cudaStream_t stream : streams_) check(cudaStreamSynchronize(stream));
  }

 private:
  /// Returns the dynamic shared memory of the burst's first launch.
  [[nodiscard]] unsigned change_setting(unsigned pass) const {
    const auto set = [](cudaFuncAttribute attribute, unsigned value) {
      check(cudaFuncSetAttribute(steps[0], attribute, static_cast<int>(value)));
    };
    const unsigned bytes = 50'000 + (1024 * (pass % 5));
    switch (shape_.setting) {
      case LoopShape::Setting::shared_limit:
        set(cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
        return bytes;
      case LoopShape::Setting::same_cache:
        check(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
        break;
      case LoopShape::Setting::carveout:
        set(cudaFuncAttributePreferredSharedMemoryCarveout, pass % 2 == 0 ? 25 : 50);
        break;
      case LoopShape::Setting::none: break;
    }
    return 0;
  }

  void run_pass(unsigned pass) {
    const std::size_t lane = pass % streams_.size();
    cudaStream_t stream = streams_[lane];
    const auto count = static_cast<unsigned>(
        shape_.least_launches + (random_() % (shape_.most_launches - shape_.least_launches + 1)));
    const unsigned nanoseconds = 1000 * shape_.kernel_us / (shape_.kernels_share_time ? count : 1);
    const std::size_t first = count == 1 ? pass / streams_.size() : 0;
    unsigned shared_bytes = change_setting(pass);
    for (unsigned i = 0; i < count; ++i) {
      work_on_host(shape_.gap_us);
      steps.at((shape_.irregular ? random_() : first + i) %
               shape_.kernels)<<<1, 32, std::exchange(shared_bytes, 0), stream>>>(
          memory_.sums + (index_ * streams_.size()) + lane, pass, nanoseconds);
      check(cudaGetLastError());
      if (shape_.irregular && random_() % 8 == 0) {
        check(cudaMemsetAsync(memory_.scratch, 0, 256, stream));
      }
    }
    volatile unsigned* const flag = memory_.flags + (std::size_t{16} * index_);
    if (shape_.wait == LoopShape::Wait::poll) announce<<<1, 1, 0, stream>>>(flag, pass + 1);
    work_on_host(shape_.tail_us);
    if (shape_.wait == LoopShape::Wait::stream) check(cudaStreamSynchronize(stream));
    while (shape_.wait == LoopShape::Wait::poll && *flag != pass + 1) {
    }
  }

  const LoopShape& shape_;
  const Memory& memory_;
  unsigned index_;
  std::vector<cudaStream_t> streams_;
  std::mt19937 random_;
};

/// Runs `body` on this many threads, which are all alive before any of them begins or ends.
/// @returns when they began.
template <class Body>
Clock::time_point run_together(unsigned count, Body body) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, count + 1);
  std::vector<std::thread> threads(count);
  for (unsigned i = 0; i < count; ++i) threads[i] = std::thread([&, i] { body(i, barrier); });
  pthread_barrier_wait(&barrier);
  const Clock::time_point start = Clock::now();
  for (std::thread& thread : threads) thread.join();
  return start;
}

/// What the process has done before the loop. Loading its kernels isn't part of the loop's time.
void prepare(const LoopShape& shape, const Memory& memory) {
  for (unsigned i = 0; i < shape.kernels; ++i) steps.at(i)<<<1, 32>>>(memory.sums, 0, 0);
  announce<<<1, 1>>>(memory.flags, 0);
  for (unsigned i = 0; i < shape.earlier_kinds; ++i) {
    steps.at(1 + (i % 39))<<<1, 1 + (i / 39)>>>(memory.sums, 0, 0);
  }
  run_together(shape.ended_threads, [&](unsigned, pthread_barrier_t& barrier) {
    steps[0]<<<1, 32>>>(memory.sums, 0, 0);
    pthread_barrier_wait(&barrier);
  });
  check(cudaMemset(memory.sums, 0, most_lanes * sizeof(Word)));
  check(cudaDeviceSynchronize());
  std::fill_n(memory.flags, 16 * 16, 0);
}

void time_loop(const std::string& name, const LoopShape& shape, const Memory& memory) {
  prepare(shape, memory);
  std::list<Worker> workers;
  for (unsigned i = 0; i < shape.threads; ++i) workers.emplace_back(shape, memory, i);
  const unsigned passes = shape.passes_in(100);
  Clock::time_point start = Clock::now();
  if (shape.threads == 1) {
    workers.front().run(passes);
  } else {
    start = run_together(shape.threads, [&](unsigned i, pthread_barrier_t& barrier) {
      pthread_barrier_wait(&barrier);
      std::next(workers.begin(), i)->run(passes);
    });
  }
  const std::chrono::duration<double, std::micro> spent = Clock::now() - start;
  std::vector<Word> sums(most_lanes);
  check(cudaMemcpy(sums.data(), memory.sums, most_lanes * sizeof(Word), cudaMemcpyDeviceToHost));
  Word result = 0;
  for (const Word sum : sums) result = (result * 31) + sum;
  std::printf("%s %f %llx\n", name.c_str(), spent.count(), result);
}

/// What two events report for one launch of 10 us, after one warm-up: the median of 40 kernels.
void time_tuning(const Memory& memory) {
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  std::vector<float> times(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps.at(i)<<<1, 32>>>(memory.sums, 0, 10'000);
    check(cudaDeviceSynchronize());
    check(cudaEventRecord(events[0]));
    steps.at(i)<<<1, 32>>>(memory.sums, 0, 10'000);
    check(cudaEventRecord(events[1]));
    check(cudaEventSynchronize(events[1]));
    check(cudaEventElapsedTime(&times[i], events[0], events[1]));
  }
  std::sort(times.begin(), times.end());
  std::printf("tuning %f 0\n", 1000.0 * times[times.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const Memory memory;
  if (words.at(0) == "tuning") {
    time_tuning(memory);
    return 0;
  }
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto number = static_cast<std::uint32_t>(std::stoul(words[i]));
    time_loop(
        words[i],
        words[0] == "random" ? bench::random_loop(number) : bench::loop_rows().at(number).shape,
        memory);
  }
}
