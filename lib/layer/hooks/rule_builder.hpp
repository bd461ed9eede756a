#pragma once

#include "layer/driver/signature.hpp"
#include "layer/hooks/call_facts.hpp"
#include "layer/hooks/capture_checks.hpp"

namespace capgraph::detail {

/// Names a function that takes the call, and then as many of its arguments as it needs.
template <auto Function>
struct By {};
template <auto Function>
inline constexpr By<Function> by;

/// Makes the rule of a function whose arguments matter. It takes their positions from `Function`,
/// a `PFN_cu...` type, and doesn't compile if that lacks one.
template <class Function>
class RuleBuilder {
  using Sends = CallRule::Sends;
  using Arguments = Signature<Function>;

 public:
  constexpr explicit RuleBuilder(Sends sends = Sends::nothing) noexcept {
    rule_.sends = sends;
    rule_.arity = Arguments::arity;
  }

  constexpr explicit RuleBuilder(const CallRule& plain) noexcept : rule_(plain) {
    rule_.arity = Arguments::arity;
  }

  constexpr RuleBuilder& on_stream() noexcept {
    constexpr int position = Arguments::template position<CUstream>();
    static_assert(position != CallRule::no_argument, "the function takes no stream");
    rule_.stream = position;
    return *this;
  }

  constexpr RuleBuilder& on_default_stream() noexcept {
    static_assert(Arguments::template position<CUstream>() == CallRule::no_argument,
                  "the function takes a stream");
    return *this;
  }

  /// The first use of its kernel, module or library may load that.
  constexpr RuleBuilder& may_load() noexcept {
    constexpr int position =
        Arguments::template position<CUfunction, CUkernel, CUmodule, CUlibrary>();
    static_assert(position != CallRule::no_argument, "the function takes nothing to load");
    rule_.loaded = position;
    return *this;
  }

  template <auto Handler>
  constexpr RuleBuilder& handled(By<Handler> /*handler*/) noexcept {
    rule_.handler = Arguments::template unpack<Handler>;
    return *this;
  }

  template <auto Shortcut>
  constexpr RuleBuilder& shortcut(By<Shortcut> /*shortcut*/) noexcept {
    rule_.shortcut = Arguments::template unpack<Shortcut>;
    return with(CallRule::Effect::decided);
  }

  /// @param trait an effect or an exposure.
  template <class Trait>
  constexpr RuleBuilder& with(Trait trait) noexcept {
    rule_ = rule_.with(trait);
    return *this;
  }

  template <auto Check>
  constexpr RuleBuilder& checked(By<Check> /*check*/) noexcept {
    rule_.check = Arguments::template unpack<Check>;
    return *this;
  }

  template <auto Devices>
  constexpr RuleBuilder& on_devices(By<Devices> /*devices*/) noexcept {
    rule_.devices = Arguments::template unpack<Devices>;
    return *this;
  }

  template <auto Facts>
  constexpr RuleBuilder& reported(By<Facts> /*facts*/) noexcept {
    rule_.facts = Arguments::template unpack<Facts>;
    return *this;
  }

  constexpr RuleBuilder& launches() noexcept {
    rule_.launches = true;
    return *this;
  }

  constexpr RuleBuilder& not_in_capture() noexcept { return checked(by<check_forbidden>); }

  constexpr RuleBuilder& essential() noexcept {
    rule_.essential = true;
    return *this;
  }

  constexpr RuleBuilder& looks_up() noexcept {
    rule_.looks_up = true;
    return essential().with(CallRule::Effect::none);
  }

  constexpr operator CallRule() const noexcept {
    return rule_;
  }  // NOLINT(google-explicit-constructor)

 private:
  CallRule rule_;
};

}  // namespace capgraph::detail
