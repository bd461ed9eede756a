#include "layer/process/records.hpp"

#include "common/cancellation.hpp"
#include "common/environment.hpp"
#include "common/hash.hpp"
#include "layer/process/run_counts.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string_view>

namespace capgraph::detail {
namespace {

RunCounts* map_counts() noexcept {
  const NoCancellation no_cancellation;
  const char* const path = environment::run_counts_file();
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return nullptr;
  struct stat status{};
  void* const memory =
      fstat(file, &status) == 0 && status.st_size == sizeof(RunCounts)
          ? mmap(nullptr, sizeof(RunCounts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
          : MAP_FAILED;
  close(file);
  return memory != MAP_FAILED ? static_cast<RunCounts*>(memory) : nullptr;
}

RunCounts* counts() noexcept {
  static RunCounts* const mapped = map_counts();
  return mapped;
}

std::uint64_t hash_of(std::string_view words) {
  return mix_bytes(0, words.data(), words.size()) | 1U;
}

/// Returns whether `text` now holds these words.
template <std::size_t Capacity>
bool claim(RunCounts::Text<Capacity>& text, std::string_view words) {
  std::uint64_t owner = 0;
  if (!text.hash.compare_exchange_strong(owner, hash_of(words))) return owner == hash_of(words);
  words.copy(text.letters.data(), Capacity - 1);
  return true;
}

void count_cut(RunCounts& all, const char* cause) {
  const std::size_t first = hash_of(cause) / 2;
  for (std::size_t i = 0; i < all.cuts.size(); ++i) {
    RunCounts::Cut& cut = all.cuts[(first + i) % all.cuts.size()];
    if (!claim(cut.cause, cause)) continue;
    ++cut.count;
    return;
  }
}

void keep_reason(RunCounts& all, const char* reason) {
  // Every launch may give the same one, and hashing it takes longer than a launch should.
  static std::atomic<const char*> latest{nullptr};
  if (latest.load(std::memory_order_relaxed) == reason) return;
  latest = reason;
  for (auto& text : all.reasons) {
    if (claim(text, reason)) return;
  }
}

}  // namespace

void publish_process() noexcept {
  if (RunCounts* const all = counts()) ++all->processes;
}

void publish(const Record& record) noexcept {
  RunCounts* const all = counts();
  if (all == nullptr) return;
  all->tally.add(record);
  if (record.cause != nullptr) count_cut(*all, record.cause);
  if (record.reason != nullptr) keep_reason(*all, record.reason);
}

}  // namespace capgraph::detail
