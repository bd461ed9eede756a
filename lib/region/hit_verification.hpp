#pragma once

#include "region/body_recorder.hpp"

namespace capgraph::detail {

/// Compares a keyed hit with a new recording of its body, which it may record once more.
/// @returns false if it can't tell, so that the new recording must be launched.
/// @throws Error if the work has changed.
[[nodiscard]] bool matches_cached(const Request& request, const Lease& cached,
                                  const RecordedWork& work, BodyRecorder& recorder);

}  // namespace capgraph::detail
