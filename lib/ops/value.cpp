#include <capgraph/value.hpp>

#include "capture/open_capture.hpp"
#include "cuda/kernels.hpp"
#include "cuda/layer_link.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "cuda/owned.hpp"
#include "cuda/recording_stream.hpp"
#include "ops/taping.hpp"

#include <capgraph/host.hpp>

#include <atomic>
#include <cstring>
#include <mutex>

namespace capgraph::detail {
namespace {

using OwnedDeviceMemory = Owned<CUdeviceptr, &Driver::mem_free>;
using OwnedPinnedMemory = Owned<void*, &Driver::mem_free_host>;

OwnedDeviceMemory allocate_device(std::size_t bytes, const Context& context, Place place) {
  CUdeviceptr address = 0;
  check(driver().mem_alloc(&address, bytes), "cudaMalloc", place);
  OwnedDeviceMemory memory(address, context);
  // On a stream of its own: the caller's may be capturing, or not known yet.
  const RecordingStream stream(context, RecordingStream::Kind::non_blocking, place);
  check(driver().memset_async(address, 0, bytes, stream.get()), "cudaMemsetAsync", place);
  check(driver().stream_synchronize(stream.get()), "cudaStreamSynchronize", place);
  return memory;
}

OwnedPinnedMemory allocate_pinned(std::size_t bytes, const Context& context, Place place) {
  void* address = nullptr;
  check(driver().mem_host_alloc(&address, bytes,
                                CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        "cudaMallocHost", place);
  std::memset(address, 0, bytes);
  return {address, context};
}

/// The work that this thread has recorded hasn't run yet, and may use the memory.
template <class Memory>
void outlive_recording(Memory& memory, AddressRange range) noexcept {
  try {
    const std::vector<CUgraph> graphs = OpenCapture::graphs();
    if (graphs.empty()) return;
    const Context context = memory.context();
    keep_recorded_graph();
    if (OpenCapture* const region = OpenCapture::of_region()) region->held_memory.push_back(range);
    const auto holder = released_elsewhere(std::make_shared<Memory>(std::move(memory)), context);
    for (CUgraph graph : graphs) hold_in_graph(graph, holder, {});
  } catch (const std::exception& error) {
    OpenCapture::object({cudaErrorUnknown, error.what()});
  }
}

/// Only for another device. A stream of this one may be of a green context, which a value must be
/// able to outlive.
void enter_device_of(const StreamRef& stream, std::optional<ContextScope>& scope) {
  const Context owner = Context::of(stream.get(), stream.place());
  if (owner.handle == Context::current(stream.place()).handle) return;
  const CUdevice before = current_device(stream.place());
  scope.emplace(owner);
  if (current_device(stream.place()) == before) scope.reset();
}

template <class Store>
void launch_store(const StreamRef& stream, const void* kernel, void* to, const void* value,
                  std::size_t bytes) {
  Store store{static_cast<unsigned char*>(to), bytes, {}};
  std::memcpy(store.bytes, value, bytes);
  launch_kernel(stream, {1, 32}, {kernel, KernelRef::Kind::symbol}, ArgumentList<Store>(store));
}

}  // namespace

struct ValueStorage::State {
  State(Kind its_kind, std::size_t its_bytes) : kind(its_kind), bytes(its_bytes) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (device) outlive_recording(device, {device.get(), bytes});
    if (pinned) outlive_recording(pinned, {to_address(pinned.get()), bytes});
  }

  const Kind kind;
  const std::size_t bytes;
  std::atomic<bool> allocated{false};
  std::mutex mutex;
  Context context;
  OwnedDeviceMemory device;
  OwnedPinnedMemory pinned;
};

ValueStorage::ValueStorage(Kind kind, std::size_t bytes)
    : state_(std::make_unique<State>(kind, bytes)) {}
ValueStorage::ValueStorage(ValueStorage&& other) noexcept = default;
ValueStorage& ValueStorage::operator=(ValueStorage&& other) noexcept = default;
ValueStorage::~ValueStorage() = default;

void* ValueStorage::get(Place place) const {
  if (!state_) misuse("the value is empty: it was moved from.", place);
  State& state = *state_;
  const std::lock_guard lock(state.mutex);
  if (!state.allocated) {
    state.context = Context::current(place);
    const RelaxedScope relaxed;
    const EagerOnlyCalls own;
    if (state.kind == Kind::device) {
      state.device = allocate_device(state.bytes, state.context, place);
    } else {
      state.pinned = allocate_pinned(state.bytes, state.context, place);
    }
    state.allocated = true;
  }
  if (!state.context.alive()) {
    throw Error(cudaErrorContextIsDestroyed, "the value's device was reset. Make a new one.",
                place);
  }
  return state.device ? to_pointer(state.device.get()) : state.pinned.get();
}

void ValueStorage::store(const StreamRef& stream, const void* value) const {
  std::optional<ContextScope> scope;
  if (state_ && !state_->allocated) enter_device_of(stream, scope);
  void* const address = get(stream.place());
  const std::size_t bytes = state_->bytes;
  if (bytes <= sizeof SmallStore::bytes) {
    launch_store<SmallStore>(stream, small_store_kernel(), address, value, bytes);
  } else if (bytes <= sizeof LargeStore::bytes) {
    launch_store<LargeStore>(stream, large_store_kernel(), address, value, bytes);
  } else {
    upload(stream, address, value, bytes);
  }
}

}  // namespace capgraph::detail
