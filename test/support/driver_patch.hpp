#pragma once

#include "cuda/driver.hpp"

#include <functional>
#include <utility>

namespace test {

/// For a scope, puts a function of the test's in the place of one of the driver's, in the library's
/// own table. It stands in for a card, a system or a driver that isn't at hand.
template <auto Member>
class DriverPatch;

template <class... Params, CUresult (*capgraph::detail::Driver::*Member)(Params...)>
class DriverPatch<Member> {
 public:
  explicit DriverPatch(std::function<CUresult(Params...)> function) {
    replacement() = std::move(function);
    real = std::exchange(entry(), [](Params... arguments) { return replacement()(arguments...); });
  }
  DriverPatch(const DriverPatch&) = delete;
  DriverPatch& operator=(const DriverPatch&) = delete;
  ~DriverPatch() { entry() = real; }

  CUresult (*real)(Params...);

 private:
  static auto& entry() {
    return const_cast<capgraph::detail::Driver&>(capgraph::detail::load_driver({})).*Member;
  }
  static auto& replacement() {
    static std::function<CUresult(Params...)> function;
    return function;
  }
};

}  // namespace test

/// Declares `name`, which replaces the table's `member` with the lambda that follows. The lambda
/// may call `name.real`.
#define PATCH_DRIVER(name, member, ...) \
  const test::DriverPatch<&capgraph::detail::Driver::member> name(__VA_ARGS__)
