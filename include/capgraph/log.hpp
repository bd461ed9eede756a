#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

namespace capgraph {

enum class LogLevel { off, warn, debug };

/// Any `void(LogLevel, std::string_view)` callable, shared by the sink's copies. It receives one
/// message, without a newline. It may be called from any thread and from inside a CUDA call, so it
/// must not call CUDA. What it throws is dropped.
class LogSink {
  // Not std::function, whose header is slow to compile.
 public:
  LogSink(std::nullptr_t = nullptr) noexcept {}

  template <class Callable,
            std::enable_if_t<std::is_invocable_v<Callable&, LogLevel, std::string_view>, int> = 0>
  LogSink(Callable callable) : call_(&call<Callable>) {
    // A null pointer or an empty std::function makes an empty sink.
    if constexpr (std::is_constructible_v<Callable, std::nullptr_t>) {
      if (!callable) return;
    }
    callable_ = std::make_shared<Callable>(std::move(callable));
  }

  explicit operator bool() const noexcept { return callable_ != nullptr; }

  /// An empty sink does nothing.
  void operator()(LogLevel level, std::string_view message) const {
    if (callable_) call_(callable_.get(), level, message);
  }

 private:
  template <class Callable>
  static void call(void* callable, LogLevel level, std::string_view message) {
    (*static_cast<Callable*>(callable))(level, message);
  }

  std::shared_ptr<void> callable_;
  void (*call_)(void*, LogLevel, std::string_view) = nullptr;
};

/// Sends messages to `sink` instead of stderr; an empty sink restores stderr.
/// @returns the previous sink.
LogSink set_log_sink(LogSink sink);

/// Overrides `CAPGRAPH_LOG`.
/// @returns the previous level.
LogLevel set_log_level(LogLevel level);

}  // namespace capgraph
