// Launched work runs as late as it may, so that a test fails if an ordering or a wait is missing.

#include "stand_in/model.hpp"

namespace stand_in {

std::shared_ptr<Operation> submit(const CUstream_st& stream, const Work& work) {
  auto operation = std::make_shared<Operation>(Operation{work, {}});
  auto& tails = world().tails;
  for (auto it = tails.begin(); it != tails.end();) {
    const auto [blocking, id] = it->first;
    if (id == stream.id || (stream.id == legacy_id && blocking) ||
        (stream.blocking && id == legacy_id)) {
      operation->after.push_back(it->second);
      world().lingering.erase(id);
    }
    it = it->second->done ? tails.erase(it) : std::next(it);
  }
  world().lingering.erase(stream.id);
  if (work.type == CU_GRAPH_NODE_TYPE_KERNEL) ++world().kernels_launched;
  return tails[{stream.blocking, stream.id}] = operation;
}

void finish(const std::shared_ptr<Operation>& operation) {
  // Without recursion, since a chain may be very long.
  for (std::vector<std::shared_ptr<Operation>> path = {operation}; !path.empty();) {
    Operation* const last = path.back().get();
    if (last != nullptr && !last->after.empty()) {
      path.push_back(std::move(last->after.back()));
      last->after.pop_back();
      continue;
    }
    if (last != nullptr && !last->done) {
      if (!world().traits.has_faulted) last->work.run();
      last->done = true;
    }
    path.pop_back();
  }
}

void finish_all() {
  for (const auto& tail : world().tails) finish(tail.second);
  world().tails.clear();
  world().lingering.clear();
}

}  // namespace stand_in
