#pragma once

#include "verify/snapshot.hpp"

namespace capgraph::detail {

struct Difference {
  /// In rising order of weight.
  enum class Kind {
    none,
    unreadable,  ///< A node can't be compared.
    possible,    ///< Bytes of a struct differ where it could have padding.
    likely,      ///< Bytes of a struct differ where it can't, though a field may be uninitialised.
    certain,
  };
  Kind kind = Kind::none;
  std::string where;  ///< "argument 1 of node 3 (kernel scale)"
};

/// The first of the weightiest differences.
/// @param control another recording of the same work as `now`, or null. Bytes in which the two
///   differ are uninitialised, and don't count.
Difference compare(const Snapshot& before, const Snapshot& now, const Snapshot* control);

}  // namespace capgraph::detail
