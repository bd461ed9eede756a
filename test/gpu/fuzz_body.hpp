#pragma once

#include "support/rig.hpp"

#include <array>
#include <cstdint>

// Random bodies made of everything that a body may do. See fuzz_test.cpp.
namespace test::fuzz {

/// The same numbers with every standard library, so that a seed can be passed on.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { next(); }

  std::uint64_t next() {
    state_ = (state_ * 6364136223846793005ULL) + 1442695040888963407ULL;
    const std::uint64_t mixed = (state_ ^ (state_ >> 29U)) * 0xd6e8feb86659fd93ULL;
    return mixed ^ (mixed >> 32U);
  }
  unsigned below(unsigned bound) { return static_cast<unsigned>(next() % bound); }
  bool one_in(unsigned count) { return below(count) == 0; }

 private:
  std::uint64_t state_;
};

/// The last three drop a recording, or end the body.
// clang-format off
enum class Op {
  kernel, attributes, large_arguments, memset, wide_memset, copy, pinned_copy, pitched, upload,
  keep_alive, scratch, download, on_host, write_value, value, fork, parallel, branch, loop,
  nested_region, pageable_copy, wait, exception, count
};
// clang-format on
const char* to_string(Op op);

struct Step {
  Op op;
  std::uint64_t seed;
  std::vector<std::vector<Step>> inner;  ///< Its branches or bodies.
};
using Program = std::vector<Step>;

Program random_program(Random& random, const std::vector<Op>& ops);
std::string to_string(const Program& program);

/// What the `exception` step throws.
struct BodyError {};

/// The memory, streams and events that programs work on.
class Machine {
 public:
  Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  /// Puts all memory in one fixed state.
  void clear(cudaStream_t stream);

  /// Enqueues the program. `variant` picks sizes, addresses and values, and now and then a kernel.
  /// With `nest`, a `nested_region` step has a region of its own.
  void run(const Program& program, std::uint64_t variant, cudaStream_t stream, bool nest);

  /// Enqueues a checksum of all memory, into `*cell`.
  void checksum(cudaStream_t stream, unsigned* cell) const;

 private:
  class Run;
  static constexpr unsigned size = 1U << 17U;
  static constexpr std::size_t most_forks = 16;

  Cells device_{size / sizeof(unsigned)};
  Cells flags_{size / sizeof(unsigned)};
  unsigned char* pinned_ = nullptr;
  std::vector<unsigned char> pageable_;
  std::vector<unsigned char> downloaded_;
  std::array<Stream, most_forks> sides_;
  std::array<Event, most_forks> forks_;
  std::array<Event, most_forks> joins_;
  capgraph::DeviceValue<unsigned> device_value_;
  capgraph::HostValue<unsigned> host_value_;
  bool has_clusters_ = has_clusters();
};

}  // namespace test::fuzz
