#pragma once

#include "region/region_state.hpp"

#include <capgraph/detail/body_ref.hpp>

namespace capgraph::detail {

/// What one call of a region is about.
struct Request {
  RegionState& region;
  const Options& options;
  CUstream stream;
  Place place;
  BodyRef body;
  const Key* key;  ///< Null for an unkeyed call.
  int passes = 1;  ///< How many runs of the body make up the call.

  // Filled in as the call goes.
  unsigned long long stream_id = 0;
  Context context{};
  const GraphCache::PendingKey* pending_key = nullptr;

  [[nodiscard]] Subject subject() const { return {context.id, key}; }

  void run_body(CUstream on) const {
    for (int pass = 0; pass < passes; ++pass) body(on);
  }
};

}  // namespace capgraph::detail
