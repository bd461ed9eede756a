#include <capgraph/detail/host_call.hpp>

#include "base/log.hpp"
#include "base/text.hpp"

#include <exception>

namespace capgraph::detail {

void HostCall::run(void* self) noexcept {
  auto& host_call = *static_cast<HostCall*>(self);
  const auto warn = [&](const char* what) {
    log(LogLevel::warn, host_call.place_,
        text("a host callback threw, and the stream went on: {}. Catch it in the callback.", what));
  };
  try {
    host_call.call();
  } catch (const std::exception& error) {
    warn(error.what());
  } catch (...) {
    warn("an exception of unknown type");
  }
}

}  // namespace capgraph::detail
