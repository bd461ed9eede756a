#pragma once

#include <capgraph/place.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace capgraph::detail {

struct FailedCall {
  std::string name;  ///< The driver's, such as "cuMemAlloc".
  cudaError_t code = cudaSuccess;
  std::string detail;  ///< The driver's own explanation, where it gave one.
};

/// Listens to the driver's log for this thread's first call that capture forbids, or that should
/// have enqueued work and failed. It hears calls made inside libraries, and errors that the body
/// clears. With a driver older than CUDA 12.9 it hears nothing.
class ErrorWatch {
 public:
  explicit ErrorWatch(Place place);
  ErrorWatch(const ErrorWatch&) = delete;
  ErrorWatch& operator=(const ErrorWatch&) = delete;
  ~ErrorWatch();

  /// The innermost one that is open, or null.
  [[nodiscard]] static const ErrorWatch* of_this_thread() noexcept;
  [[nodiscard]] const ErrorWatch* outer() const noexcept { return outer_; }
  [[nodiscard]] Place place() const noexcept { return place_; }

  [[nodiscard]] const std::optional<FailedCall>& first() const noexcept { return first_; }

  /// Whether recording an event, or waiting for one, failed as it does once a capture is
  /// invalidated.
  [[nodiscard]] bool lost_event() const noexcept { return lost_event_; }

  /// The latest call on another thread that broke a capture while this watch was open.
  [[nodiscard]] std::optional<FailedCall> elsewhere() const;

 private:
  static void on_log(void* data, int level, char* message, size_t length) noexcept;
  static void hear(std::string_view message);

  ErrorWatch* outer_;
  Place place_;
  std::uint64_t conflicts_before_;
  std::optional<FailedCall> first_;
  std::string detail_;
  bool lost_event_ = false;
};

/// Hides the library's own probing calls from the watch.
class ExpectedErrors {
 public:
  ExpectedErrors() noexcept;
  ExpectedErrors(const ExpectedErrors&) = delete;
  ExpectedErrors& operator=(const ExpectedErrors&) = delete;
  ~ExpectedErrors();
};

}  // namespace capgraph::detail
