#pragma once

#include <capgraph/place.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace capgraph::detail {

/// Owns a callable that the driver will run.
class HostCall : public std::enable_shared_from_this<HostCall> {
 public:
  template <class Callable>
  static std::shared_ptr<HostCall> make(Callable&& callable, Place place);

  HostCall(const HostCall&) = delete;
  HostCall& operator=(const HostCall&) = delete;
  virtual ~HostCall() = default;

  /// The driver's callback. An exception ends here, as a warning.
  static void run(void* self) noexcept;

  /// The host memory that it writes, where that is known; verification compares it.
  const void* target = nullptr;

 protected:
  explicit HostCall(Place place) : place_(place) {}

 private:
  virtual void call() = 0;
  Place place_;
};

template <class Callable>
std::shared_ptr<HostCall> HostCall::make(Callable&& callable, Place place) {
  using Stored = std::decay_t<Callable>;
  static_assert(std::is_invocable_v<Stored&>, "a host callback takes no argument");
  class Holder final : public HostCall {
   public:
    Holder(Callable&& given, Place where)
        : HostCall(where), stored_(std::forward<Callable>(given)) {}

   private:
    void call() override { stored_(); }
    Stored stored_;
  };
  return std::make_shared<Holder>(std::forward<Callable>(callable), place);
}

}  // namespace capgraph::detail
