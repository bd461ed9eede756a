#pragma once

#include <capgraph/launch.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>

namespace capgraph {
namespace detail {

/// Zeroed memory, allocated on first use in the context that is current then. Safe in mid-capture.
class ValueStorage {
 public:
  enum class Kind { device, pinned };

  ValueStorage(Kind kind, std::size_t bytes);
  ValueStorage(ValueStorage&& other) noexcept;
  ValueStorage& operator=(ValueStorage&& other) noexcept;
  ~ValueStorage();

  [[nodiscard]] void* get(Place place) const;
  void store(const StreamRef& stream, const void* value) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// A value in device memory that changes from step to step, while the graph that reads it doesn't.
///
/// It starts as zero bytes, and must outlive the graphs that use it. It lives on the device of the
/// stream that first sets it, or on the current device if `get` comes first.
template <class T>
class DeviceValue {
  static_assert(std::is_trivially_copyable_v<T>, "a DeviceValue must be trivially copyable");

 public:
  /// Work enqueued after this sees `value`, and work before it the old one. It doesn't block.
  /// Call it outside a keyed body: a hit would set the value that was recorded.
  void set(StreamRef stream, const T& value) { storage_.store(stream, std::addressof(value)); }

  /// The same device address for the object's whole life, moves included.
  [[nodiscard]] T* get(Place place = Place::here()) const {
    return static_cast<T*>(storage_.get(place));
  }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  detail::ValueStorage storage_{detail::ValueStorage::Kind::device, sizeof(T)};
};

/// A value in pinned memory that a body writes, and the host reads after synchronising.
///
/// It starts as zero bytes, and must outlive the graphs that use it.
template <class T>
class HostValue {
  static_assert(std::is_trivially_copyable_v<T>, "a HostValue must be trivially copyable");

 public:
  /// A stable address that kernels can write to.
  [[nodiscard]] T* get(Place place = Place::here()) const {
    return static_cast<T*>(storage_.get(place));
  }

  /// Enqueues a copy of `*device` into it.
  void fetch(StreamRef stream, const T* device) {
    memcpy_async(stream, get(stream.place()), device, bytes);
  }

  [[nodiscard]] T value(Place place = Place::here()) const { return *get(place); }

 private:
  static constexpr std::size_t bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  detail::ValueStorage storage_{detail::ValueStorage::Kind::pinned, bytes};
};

}  // namespace capgraph
