#include "layer/trip/read_habits.hpp"

#include "common/hash.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {

void ReadHabits::end_wait() noexcept {
  const Reads reads = std::exchange(following_, {});
  if (reads.count == 0 && habits_.find(wait_) == nullptr) return;
  Habit& habit = habits_[wait_];
  const auto same = [](AddressRange a, AddressRange b) {
    return a.begin == b.begin && a.bytes == b.bytes;
  };
  habit = {reads,
           std::equal(reads.begin(), reads.end(), habit.reads.begin(), habit.reads.end(), same)};
}

Reads ReadHabits::begin_wait(const void* kernel, bool reads) noexcept {
  end_wait();
  wait_ = mix(mix(reads ? 2 : 1, to_address(kernel)), waits_since_read_);
  waits_since_read_ = reads ? 0 : waits_since_read_ + 1;
  const Habit* const habit = habits_.find(wait_);
  return habit != nullptr && habit->has_recurred ? habit->reads : Reads{};
}

void ReadHabits::note_read(AddressRange range) noexcept {
  waits_since_read_ = 0;
  if (range.bytes <= FetchArguments::most_bytes) following_.add(range);
}

}  // namespace capgraph::detail
