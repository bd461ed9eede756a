#include "gpu/fuzz_body.hpp"
#include "support/driver_function.hpp"

#include <cooperative_groups.h>
#include <cuda.h>

#include <algorithm>
#include <numeric>

namespace test::fuzz {
namespace {

using Byte = unsigned char;
constexpr unsigned most_shared_bytes = 70000;

/// Changes each byte in a way that depends on its old value, and on how the kernel was launched.
__device__ void stir(Byte* bytes, unsigned count, unsigned salt) {
  unsigned shared_bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  salt += shared_bytes + (gridDim.x * 17) + (blockDim.x * 19);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  salt += 23 * cooperative_groups::this_cluster().num_blocks();
#endif
  const unsigned threads = gridDim.x * blockDim.x;
  for (unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x; i < count; i += threads) {
    bytes[i] = static_cast<Byte>((bytes[i] * 29) + (salt % 251) + i);
  }
}

template <unsigned Number>
__global__ void stir_kernel(Byte* bytes, unsigned count, unsigned salt) {
  stir(bytes, count, salt + Number);
}

__global__ void early_kernel(Byte* bytes, unsigned count, unsigned salt) {
  capgraph::wait_for_previous();
  stir(bytes, count, salt);
}

__global__ void indirect_kernel(Byte* bytes, unsigned count, const unsigned* salt) {
  stir(bytes, count, *salt);
}

struct Table {
  unsigned words[900];  // NOLINT(modernize-avoid-c-arrays): device code indexes it.
};

__global__ void table_kernel(Byte* bytes, unsigned count, Table table) {
  stir(bytes, count, table.words[0] + table.words[899]);
}

__global__ void set_flag_kernel(int* flag, const Byte* from) { *flag = *from % 4; }
__global__ void count_down_kernel(int* flag) { *flag = *flag > 0 ? *flag - 1 : 0; }

__global__ void checksum_kernel(const unsigned* words, unsigned count, unsigned* sum) {
  unsigned part = 0;
  for (unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x) {
    const unsigned mixed = (words[i] + i) * 0x85ebca6bU;
    part += (mixed ^ (mixed >> 15U)) * ((2 * i) + 1);
  }
  atomicAdd(sum, part);
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
void check_driver(CUresult status) { check(static_cast<cudaError_t>(status)); }

const auto& from_driver() {
  static const struct {
    decltype(&cuMemsetD16Async) memset_16 = DRIVER_FUNCTION(cuMemsetD16Async);
    decltype(&cuMemsetD32Async) memset_32 = DRIVER_FUNCTION(cuMemsetD32Async);
    decltype(&cuStreamWriteValue32_v2) write_value = DRIVER_FUNCTION(cuStreamWriteValue32_v2);
  } functions;
  return functions;
}

/// A stream, and the part of memory that only it may touch.
struct Lane {
  cudaStream_t stream;
  unsigned first;
  unsigned size;
  unsigned depth = 0;
  bool in_conditional = false;

  [[nodiscard]] Lane part(cudaStream_t on, unsigned index, unsigned count) const {
    const unsigned each = size / count / 16 * 16;
    return {on, first + (index * each), each, depth + 1, in_conditional};
  }
};

/// The choices for one run of one step.
struct Operands {
  Random form;    ///< For what is the same in most variants.
  Random values;  ///< For what isn't.
  cudaStream_t stream;
  unsigned count;
  unsigned to;  ///< Offsets of two ranges of `count` bytes that don't overlap.
  unsigned from;
  unsigned salt;
  unsigned blocks;
  unsigned threads;

  Operands(const Step& step, std::uint64_t variant, const Lane& lane)
      : form(step.seed + (step.seed % 4 == 0 ? variant % 2 : 0)),
        values(step.seed ^ (step.seed % 3 == 0 ? 1 : (variant + 2) * 0x1234567)),
        stream(lane.stream) {
    const unsigned half = lane.size / 2;
    count = 1 + values.below(values.one_in(2) ? 40 : half - 8);
    to = lane.first + values.below(half - 7 - count);
    from = lane.first + half + values.below(half - 7 - count);
    if (values.one_in(2)) std::swap(to, from);
    salt = static_cast<unsigned>(values.next());
    blocks = 4 * (1 + values.below(3));
    threads = 32 * (1 + values.below(6));
  }
};

}  // namespace

/// One run of a program. Every call is checked, as a careful user's would be.
class Machine::Run {
 public:
  Run(Machine& machine, std::uint64_t variant, bool nest)
      : machine_(machine), variant_(variant), nest_(nest) {}

  void all(const Program& program, const Lane& lane) {
    for (const Step& step : program) {
      Operands o(step, variant_ + lane.first, lane);
      step.inner.empty() ? simple(step.op, o, lane) : compound(step, o, lane);
      check(cudaGetLastError());
    }
  }

 private:
  void simple(Op op, Operands& o, const Lane& lane) {
    Byte* const to = device_ + o.to;
    switch (op) {
      case Op::attributes: return launch_with_attribute(o);
      case Op::large_arguments: return launch_with_table(o);
      case Op::memset:
        if (o.form.one_in(2)) return capgraph::memset_async(o.stream, to, o.salt % 256, o.count);
        return check(cudaMemsetAsync(to, o.salt % 256, o.count, o.stream));
      case Op::wide_memset: return wide_memset(o);
      case Op::copy: return copy(o, to, device_ + o.from);
      case Op::pinned_copy:
        return o.form.one_in(2) ? copy(o, to, pinned_ + o.from) : copy(o, pinned_ + o.from, to);
      case Op::pitched: return pitched(o, lane);
      case Op::upload:
        return capgraph::upload(o.stream, to, std::vector<Byte>(o.count, o.salt % 256).data(),
                                o.count);
      case Op::keep_alive:
        launch(o, to);
        return capgraph::keep_alive(o.stream, std::make_shared<int>());
      case Op::scratch: return use_scratch(o);
      case Op::download: return download(o);
      case Op::on_host:
        return capgraph::on_host(o.stream, [byte = pinned_ + o.to, salt = o.salt] {
          *byte = static_cast<Byte>((*byte * 3) + salt);
        });
      case Op::write_value:
        return check_driver(from_driver().write_value(o.stream, address_of(to) / 4 * 4, o.salt, 0));
      case Op::value: return use_values(o);
      case Op::pageable_copy:
        if (o.values.one_in(3)) copy(o, to, machine_.pageable_.data() + o.from);
        return launch(o, to);
      case Op::wait:
        if (o.values.one_in(4)) check(cudaStreamSynchronize(o.stream));
        return launch(o, to);
      case Op::exception:
        launch(o, to);
        if (o.values.one_in(4)) throw BodyError();
        return;
      default: return launch(o, to);
    }
  }

  void compound(const Step& step, Operands& o, const Lane& lane) {
    Lane inside = lane;
    ++inside.depth;
    if (step.op == Op::fork) return fork(step, o, lane);
    if (step.op == Op::parallel) {
      const auto count = static_cast<unsigned>(step.inner.size());
      return capgraph::parallel(o.stream, static_cast<int>(count), [&](cudaStream_t on, int i) {
        all(step.inner[i], lane.part(on, i, count));
      });
    }
    if (step.op == Op::nested_region) {
      const auto body = [&](cudaStream_t on) {
        inside.stream = on;
        all(step.inner[0], inside);
      };
      static auto& region = *new capgraph::CapturedRegion;
      return nest_ ? region.run(o.stream, body) : body(o.stream);
    }
    inside.in_conditional = true;
    conditional(step, o, inside);
  }

  void conditional(const Step& step, Operands& o, const Lane& inside) {
    int* const flag = machine_.flags_.as_int() + (inside.first / 4) + inside.depth;
    capgraph::launch(o.stream, {1, 1}, set_flag_kernel, flag, device_ + o.from);
    const auto body = [&](std::size_t index) {
      return [&, index](cudaStream_t on) {
        Lane lane = inside;
        lane.stream = on;
        all(step.inner[index], lane);
        if (step.op == Op::loop) capgraph::launch(on, {1, 1}, count_down_kernel, flag);
      };
    };
    if (step.op == Op::loop) {
      const auto cap = o.form.one_in(2) ? std::optional<std::int64_t>(o.salt % 3) : std::nullopt;
      if (o.form.one_in(2)) return capgraph::do_while(o.stream, flag, body(0), cap);
      return capgraph::while_loop(o.stream, flag, body(0), cap);
    }
    if (step.inner.size() == 1) return capgraph::if_then(o.stream, flag, body(0));
    if (step.inner.size() == 2) return capgraph::if_then(o.stream, flag, body(0), body(1));
    capgraph::switch_on(o.stream, flag, body(0), body(1), body(2));
  }

  // A stream stays in a capture until that ends, so each fork of a run has its own.
  void fork(const Step& step, Operands& o, const Lane& lane) {
    const std::size_t index = forks_used_++;
    cudaStream_t side = index < most_forks ? machine_.sides_[index] : o.stream;
    if (side != o.stream) {
      cudaEvent_t event = machine_.forks_[index];
      o.form.one_in(2) && !lane.in_conditional ? capgraph::record_event(o.stream, event)
                                               : check(cudaEventRecord(event, o.stream));
      check(cudaStreamWaitEvent(side, event, 0));
    }
    const unsigned first = o.form.below(2);
    for (const unsigned i : {first, 1 - first}) {
      all(step.inner[i], lane.part(i == 0 ? o.stream : side, i, 2));
    }
    if (side != o.stream) order(side, o.stream, machine_.joins_[index]);
  }

  static void launch(Operands& o, Byte* bytes) {
    const bool plain = o.form.one_in(2);
    const auto kernel = o.form.one_in(2) ? stir_kernel<0> : stir_kernel<1>;
    const unsigned shared = kernel == stir_kernel<1> ? o.values.below(most_shared_bytes) : 0;
    if (plain) {
      kernel<<<o.blocks, o.threads, shared, o.stream>>>(bytes, o.count, o.salt);
    } else {
      capgraph::launch(o.stream, {o.blocks, o.threads, shared}, kernel, bytes, o.count, o.salt);
    }
  }

  void launch_with_attribute(Operands& o) const {
    const unsigned choice = o.form.below(machine_.has_clusters_ ? 5 : 2);
    const unsigned level = o.form.below(3);
    capgraph::LaunchConfig config(o.blocks, o.threads);
    cudaLaunchAttribute attribute{};
    cudaLaunchAttributeValue& value = attribute.val;
    if (choice == 0) {
      attribute.id = cudaLaunchAttributePriority;
      config.priority(value.priority = -static_cast<int>(level));
    } else if (choice == 1) {
      attribute.id = cudaLaunchAttributeCooperative;
      value.cooperative = 1;
      config.cooperative();
    } else if (choice == 2) {
      attribute.id = cudaLaunchAttributeClusterDimension;
      value.clusterDim = {1U << level, 1, 1};
      config.cluster(1U << level);
    } else if (choice == 3) {
      attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      value.programmaticStreamSerializationAllowed = 1;
      config.programmatic();
    } else {
      attribute.id = cudaLaunchAttributeMemSyncDomain;
      value.memSyncDomain = static_cast<cudaLaunchMemSyncDomain>(level % 2);
    }
    if (choice < 4 && o.form.one_in(2)) {
      return capgraph::launch(o.stream, config, early_kernel, device_ + o.to, o.count, o.salt);
    }
    const cudaLaunchConfig_t plain{o.blocks, o.threads, 0, o.stream, &attribute, 1};
    check(cudaLaunchKernelEx(&plain, early_kernel, device_ + o.to, o.count, o.salt));
  }

  void launch_with_table(Operands& o) const {
    Table table{};
    table.words[o.values.one_in(2) ? 0 : 899] = o.salt;
    if (o.form.one_in(2)) {
      table_kernel<<<o.blocks, o.threads, 0, o.stream>>>(device_ + o.to, o.count, table);
    } else {
      capgraph::launch(o.stream, {o.blocks, o.threads}, table_kernel, device_ + o.to, o.count,
                       table);
    }
  }

  void wide_memset(Operands& o) const {
    const CUdeviceptr to = address_of(device_ + o.to);
    check_driver(o.form.one_in(3)
                     ? from_driver().memset_32(to / 4 * 4, o.salt, (o.count / 4) + 1, o.stream)
                     : from_driver().memset_16(to / 2 * 2, static_cast<unsigned short>(o.salt),
                                               (o.count / 2) + 1, o.stream));
  }

  static void copy(Operands& o, void* to, const void* from) {
    if (o.form.one_in(2)) return capgraph::memcpy_async(o.stream, to, from, o.count);
    check(cudaMemcpyAsync(to, from, o.count, cudaMemcpyDefault, o.stream));
  }

  void pitched(Operands& o, const Lane& lane) const {
    const unsigned width = 1 + o.values.below(50);
    const unsigned pitch = width + o.values.below(14);
    const unsigned rows = 1 + o.values.below(std::min(lane.size / 2 / 80, 30U));
    const unsigned first = lane.first + o.values.below(16);
    const Byte* const from = device_ + lane.first + (lane.size / 2);
    const unsigned choice = o.form.below(3);
    check(choice == 0
              ? cudaMemset2DAsync(device_ + first, pitch, o.salt % 256, width, rows, o.stream)
              : cudaMemcpy2DAsync((choice == 1 ? device_ : pinned_) + first, pitch, from, 64, width,
                                  rows, cudaMemcpyDefault, o.stream));
  }

  /// Into pinned memory, since the checksum reads that; half of the time by way of pageable memory.
  void download(Operands& o) const {
    Byte* const to = pinned_ + o.from;
    if (o.form.one_in(2)) return capgraph::download(o.stream, to, device_ + o.to, o.count);
    Byte* const between = machine_.downloaded_.data() + o.from;
    capgraph::download(o.stream, between, device_ + o.to, o.count);
    capgraph::on_host(o.stream, [=, count = o.count] { std::copy_n(between, count, to); });
  }

  void use_scratch(Operands& o) const {
    Byte* scratch = nullptr;
    check(cudaMallocAsync(&scratch, o.count, o.stream));
    check(cudaMemsetAsync(scratch, o.salt % 256, o.count, o.stream));
    launch(o, scratch);
    copy(o, device_ + o.to, scratch);
    check(cudaFreeAsync(scratch, o.stream));
  }

  void use_values(Operands& o) const {
    machine_.device_value_.set(o.stream, o.salt);
    const unsigned* salt = machine_.device_value_.get();
    if (o.form.one_in(2)) {
      machine_.host_value_.fetch(o.stream, salt);
      salt = machine_.host_value_.get();
    }
    capgraph::launch(o.stream, {1, o.threads}, indirect_kernel, device_ + o.to, o.count, salt);
  }

  Machine& machine_;
  Byte* const device_ = reinterpret_cast<Byte*>(machine_.device_.get());
  Byte* const pinned_ = machine_.pinned_;
  const std::uint64_t variant_;
  const bool nest_;
  std::size_t forks_used_ = 0;
};

Machine::Machine() : pageable_(size), downloaded_(size) {
  std::iota(pageable_.begin(), pageable_.end(), Byte{0});
  check(cudaMallocHost(&pinned_, size));
  check(cudaFuncSetAttribute(stir_kernel<1>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             most_shared_bytes));
}

Machine::~Machine() { cudaFreeHost(pinned_); }

void Machine::clear(cudaStream_t stream) {
  for (Byte* const memory : {reinterpret_cast<Byte*>(device_.get()), pinned_}) {
    check(cudaMemsetAsync(memory, 1, size, stream));
    stir_kernel<0><<<64, 256, 0, stream>>>(memory, size, memory == pinned_ ? 1 : 2);
  }
}

void Machine::run(const Program& program, std::uint64_t variant, cudaStream_t stream, bool nest) {
  Run(*this, variant, nest).all(program, {stream, 0, size});
}

void Machine::checksum(cudaStream_t stream, unsigned* cell) const {
  for (const unsigned* const words : {device_.get(), reinterpret_cast<unsigned*>(pinned_)}) {
    checksum_kernel<<<32, 256, 0, stream>>>(words, size / sizeof(unsigned), cell);
  }
}

}  // namespace test::fuzz
