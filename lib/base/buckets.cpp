#include <capgraph/buckets.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <limits>

namespace capgraph {

Buckets::Buckets(std::vector<std::size_t> sizes, Place place) : sizes_(std::move(sizes)) {
  std::sort(sizes_.begin(), sizes_.end());
  sizes_.erase(std::unique(sizes_.begin(), sizes_.end()), sizes_.end());
  if (sizes_.empty() || sizes_.front() == 0) {
    detail::misuse("buckets need at least one size, and none of 0.", place);
  }
}

Buckets Buckets::powers_of_two(std::size_t largest, Place place) {
  if (largest == 0 || largest > std::numeric_limits<std::size_t>::max() / 2) {
    detail::misuse(detail::text("the largest bucket can't be {}.", largest), place);
  }
  std::vector<std::size_t> sizes = {1};
  while (sizes.back() < largest) sizes.push_back(2 * sizes.back());
  return Buckets(std::move(sizes), place);
}

std::optional<std::size_t> Buckets::find(std::size_t size) const noexcept {
  const auto bucket = std::lower_bound(sizes_.begin(), sizes_.end(), size);
  if (bucket == sizes_.end()) return std::nullopt;
  return *bucket;
}

std::size_t Buckets::round_up(std::size_t size, Place place) const {
  if (const auto bucket = find(size)) return *bucket;
  detail::misuse(
      detail::text("size {} is past the last bucket, {}. Add a bucket, or split the work.", size,
                   sizes_.empty() ? 0 : sizes_.back()),
      place);
}

}  // namespace capgraph
