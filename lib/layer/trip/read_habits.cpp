#include "layer/trip/read_habits.hpp"

#include "common/hash.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {

ReadHabits::Habit& ReadHabits::place_of(std::size_t wait) noexcept {
  return habits_[(wait >> 32U) % habits_.size()];
}

void ReadHabits::end_wait() noexcept {
  Habit& habit = place_of(wait_);
  const Reads reads = std::exchange(following_, {});
  if (reads.count == 0 && habit.wait != wait_) return;
  const auto same = [](AddressRange a, AddressRange b) {
    return a.begin == b.begin && a.bytes == b.bytes;
  };
  habit = {wait_, reads,
           habit.wait == wait_ && std::equal(reads.begin(), reads.end(), habit.reads.begin(),
                                             habit.reads.end(), same)};
}

Reads ReadHabits::begin_wait(const void* kernel, bool reads) noexcept {
  end_wait();
  wait_ = mix(mix(reads ? 1 : 0, to_address(kernel)), waits_since_read_);
  waits_since_read_ = reads ? 0 : waits_since_read_ + 1;
  const Habit& habit = place_of(wait_);
  return habit.wait == wait_ && habit.has_recurred ? habit.reads : Reads{};
}

void ReadHabits::note_read(AddressRange range) noexcept {
  waits_since_read_ = 0;
  if (range.bytes <= FetchArguments::most_bytes) following_.add(range);
}

}  // namespace capgraph::detail
