#pragma once

#include <capgraph/place.hpp>

namespace capgraph {

/// `cudaDeviceSynchronize` for a program whose other threads use regions. The plain call fails
/// while any capture is open, and can crash the driver if it meets one that is beginning or ending.
///
/// This one waits, for up to a second, until the library has no capture open. Regions don't start
/// one until it returns. `capgraph::intercept` gives the plain call the same protection.
void device_synchronize(Place place = Place::here());

}  // namespace capgraph
