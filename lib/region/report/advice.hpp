#pragma once

#include <capgraph/options.hpp>

#include <string>

// The ways out that depend on what the program has linked and asked for already.
namespace capgraph::detail {

[[nodiscard]] std::string advice_on_running_twice(const Options& options);

[[nodiscard]] const char* advice_on_slow_recording(const Options& options);

/// The whole reason, for a body that doesn't take its stream and was given the legacy one.
[[nodiscard]] const char* why_not_the_legacy_stream(bool keyed);

/// The whole reason, for a recording whose tape stayed empty.
[[nodiscard]] const char* why_the_tape_is_empty();

}  // namespace capgraph::detail
