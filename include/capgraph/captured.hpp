#pragma once

#include <capgraph/region.hpp>

namespace capgraph::detail {

/// The arguments of one `CAPTURED`, waiting for its body. They live until the closing `};`.
class Site {
 public:
  Site(CapturedRegion& region, StreamRef stream) : region_(region), stream_(stream) {}
  Site(CapturedRegion& region, StreamRef stream, const Key& key)
      : region_(region), stream_(stream), key_(&key) {}
  Site(CapturedRegion& region, StreamRef stream, const Options& options)
      : region_(region), stream_(stream), options_(&options) {}
  Site(CapturedRegion& region, StreamRef stream, const Key& key, const Options& options)
      : region_(region), stream_(stream), key_(&key), options_(&options) {}

  template <class Body>
  void operator->*(Body&& body) const {
    region_.run_body(stream_, key_, BodyRef(body), options_);
  }

 private:
  CapturedRegion& region_;
  StreamRef stream_;
  const Key* key_ = nullptr;
  const Options* options_ = nullptr;
};

}  // namespace capgraph::detail

/// `CAPGRAPH_CAPTURED(stream[, key][, options]) { body };` runs the body in a region that belongs
/// to this call site. The region is never destroyed, so it makes no CUDA call at exit.
///
/// The body is a lambda that captures by reference. So `return` leaves only the body, not your
/// function, and can't carry a value; `break` and `continue` can't reach a loop outside it.
///
/// Its GPU work is done exactly once a call. Its host code isn't:
/// - It runs twice in a call whose recording fails, once recorded and once eagerly. Keep counters,
///   buffer swaps and random draws outside it, or link `capgraph::layer`, under which a body
///   without a key always runs once.
/// - With a key, it doesn't run at all once that key's graph is cached.
#define CAPGRAPH_CAPTURED(...)                                                      \
  ::capgraph::detail::Site(                                                         \
      []() -> ::capgraph::CapturedRegion& {                                         \
        static auto& capgraph_region =                                              \
            *new ::capgraph::CapturedRegion(::capgraph::Place{__FILE__, __LINE__}); \
        return capgraph_region;                                                     \
      }(),                                                                          \
      __VA_ARGS__)                                                                  \
          ->*[&]()                                                                  \
          ->void

#ifndef CAPGRAPH_NO_SHORT_MACROS
#define CAPTURED(...) CAPGRAPH_CAPTURED(__VA_ARGS__)
#endif
