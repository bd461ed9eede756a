// This is a file of its own so that only a program which calls `report` links it, and pays for
// noting its places.

#include <capgraph/region.hpp>

#include "region/registry.hpp"
#include "region/report/scope_places.hpp"

namespace capgraph {
namespace {

[[gnu::constructor]] void note_that_report_is_linked() { detail::want_places(); }

}  // namespace

std::string report() { return detail::describe_all_regions(); }

}  // namespace capgraph
