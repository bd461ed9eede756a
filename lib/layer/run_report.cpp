#include "layer/run_report.hpp"

#include "common/environment.hpp"
#include "common/hash.hpp"
#include "layer/run_counts.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string_view>

namespace capgraph::detail {
namespace {

RunCounts* map_counts() noexcept {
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

}  // namespace

void report_driver_call() noexcept {
  if (RunCounts* const all = counts()) ++all->processes;
}

void report_launch() noexcept {
  if (RunCounts* const all = counts()) ++all->launches;
}

void report_graph(std::size_t launches) noexcept {
  RunCounts* const all = counts();
  if (all == nullptr) return;
  ++all->graphs;
  all->launches_in_graphs += launches;
}

void report_cut(const char* cause) noexcept {
  RunCounts* const all = counts();
  if (all == nullptr) return;
  const std::size_t first = hash_of(cause) / 2;
  for (std::size_t i = 0; i < all->cuts.size(); ++i) {
    RunCounts::Cut& cut = all->cuts[(first + i) % all->cuts.size()];
    if (!claim(cut.cause, cause)) continue;
    ++cut.count;
    return;
  }
}

void report_pause() noexcept {
  if (RunCounts* const all = counts()) all->paused = true;
}

void report_inactive(const char* reason) noexcept {
  if (RunCounts* const all = counts()) {
    claim(all->inactive,
          *reason != '\0'
              ? reason
              : "the layer defers nothing, because CAPGRAPH_DEFER=0 or CAPGRAPH_DISABLE=1 is set.");
  }
}

}  // namespace capgraph::detail
