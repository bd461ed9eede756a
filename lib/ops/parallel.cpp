#include <capgraph/parallel.hpp>

#include "base/text.hpp"
#include "ops/side_streams.hpp"
#include "ops/taping.hpp"

#include <algorithm>

namespace capgraph::detail {

void parallel(const StreamRef& stream, int count, int& index, BodyRef branch) {
  if (count < 0) misuse(text("parallel's count is {}.", count), stream.place());
  if (count == 0) return;
  if (count == 1) return branch(stream.get());

  close_tape();
  std::array<CUstream, 32> lanes = {stream.get()};
  const std::size_t used = std::min(static_cast<std::size_t>(count), lanes.size());
  SideStreams sides(stream.get(), stream.place());
  for (std::size_t lane = 1; lane < used; ++lane) lanes[lane] = sides.fork();
  for (index = 0; index < count; ++index) branch(lanes[static_cast<std::size_t>(index) % used]);
  sides.join();
}

}  // namespace capgraph::detail
