#include "layer/hooks/lazy_loading.hpp"

#include "common/hash.hpp"
#include "common/recent_keys.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"

#include <atomic>

namespace capgraph::detail {
namespace {

/// Hashes of uses. One that is pushed out only causes another cut.
RecentKeys<1U << 14U, std::atomic<std::size_t>> uses;

std::size_t use_by(const DriverCall& call) {
  return mix(0, reinterpret_cast<std::uintptr_t>(&call.rule()));
}

}  // namespace

void send_before_first_use(const DriverCall& call, const void* handle, std::size_t use) noexcept {
  CUcontext context = nullptr;
  if (first_state() == nullptr || !driver_is_usable()) return;
  real_driver().ctx_get_current(&context);
  const std::size_t hash = mix(mix(use, reinterpret_cast<std::uintptr_t>(handle)),
                               reinterpret_cast<std::uintptr_t>(context));
  if (uses.find(hash)) return;
  send_before_loading(call, first_use_of_kernel);
  uses.add(hash);
}

void send_before_first_use(const DriverCall& call) noexcept {
  send_before_first_use(call, call.argument<const void*>(call.rule().loaded), use_by(call));
}

Outcome handle_load_by_name(const DriverCall& call, CUfunction* /*function*/, CUmodule module,
                            const char* name) {
  if (name == nullptr) return call.pass();
  send_before_first_use(call, module, mix_bytes(use_by(call), name, std::strlen(name)));
  return call.pass();
}

void forget_uses() noexcept { uses.clear(); }

}  // namespace capgraph::detail
