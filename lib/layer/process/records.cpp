#include "layer/process/records.hpp"

#include "common/cancellation.hpp"
#include "common/environment.hpp"
#include "common/hash.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

namespace capgraph::detail {
namespace {

std::uint64_t hash_of(std::string_view words) {
  return mix_bytes(0, words.data(), words.size()) | 1U;
}

/// Returns whether `text` now holds these words.
template <std::size_t Capacity>
bool claim(ProcessCounts::Text<Capacity>& text, std::string_view words) {
  const std::uint64_t hash = hash_of(words);
  std::uint64_t owner = text.hash.load(std::memory_order_relaxed);
  if (owner != 0 || !text.hash.compare_exchange_strong(owner, hash)) return owner == hash;
  words.copy(text.letters.data(), Capacity - 1);
  return true;
}

/// This process's part of `capgraph-run`'s file.
struct Part {
  RunLog* run = nullptr;
  ProcessLog* process = nullptr;  ///< Null if there was no room.
  ProcessCounts* counts = nullptr;
  pid_t pid = 0;
};

void claim_process(Part& part, int file) {
  RunLog& run = *part.run;
  part.counts = &run.others;
  const std::uint32_t index = run.process_count++;
  if (index >= run.processes.size()) return;
  const std::size_t offset = offsetof(RunLog, processes) + (index * sizeof(ProcessLog));
  const std::size_t bytes = run.wants_sites ? sizeof(ProcessLog) : offsetof(ProcessLog, sites);
  if (posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(bytes)) != 0) return;
  part.process = &run.processes[index];
  part.counts = &part.process->counts;
  claim(part.process->name, program_invocation_short_name);
  if (const char* const rank = environment::rank()) claim(part.process->rank, rank);
  part.process->pid = part.pid;
}

Part claim_part() noexcept {
  const NoCancellation no_cancellation;
  const char* const path = environment::run_log_file();
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return {};
  struct stat status{};
  void* const memory =
      fstat(file, &status) == 0 && status.st_size == sizeof(RunLog)
          ? mmap(nullptr, sizeof(RunLog), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
          : MAP_FAILED;
  Part part;
  if (memory != MAP_FAILED) {
    part.run = static_cast<RunLog*>(memory);
    part.pid = getpid();
    claim_process(part, file);
  }
  close(file);
  return part;
}

Part& own_part() noexcept {
  static Part part = claim_part();
  return part;
}

std::atomic<CallSites*> sites{nullptr};
std::atomic<bool> launched{false};

void count_cut(ProcessCounts& counts, const char* cause) {
  const std::size_t first = hash_of(cause) / 2;
  for (std::size_t i = 0; i < counts.cuts.size(); ++i) {
    ProcessCounts::Cut& cut = counts.cuts[(first + i) % counts.cuts.size()];
    if (!claim(cut.cause, cause)) continue;
    ++cut.count;
    return;
  }
}

void keep_reason(ProcessCounts& counts, const char* reason) {
  // Every launch may give the same one, and hashing it takes longer than a launch should.
  static std::atomic<const char*> latest{nullptr};
  if (latest.load(std::memory_order_relaxed) == reason) return;
  latest = reason;
  for (auto& text : counts.reasons) {
    if (claim(text, reason)) return;
  }
}

}  // namespace

void publish_process() noexcept {
  Part& part = own_part();
  if (part.run == nullptr) return;
  // It has been forked from a process that had given a reason, and had yet to call the driver.
  if (part.pid != getpid()) part = claim_part();
  if (part.run == nullptr) return;
  part.run->saw_driver = true;
  CallSites* none = nullptr;
  if (part.run->wants_sites && part.process != nullptr) {
    sites.compare_exchange_strong(none, &part.process->sites);
  }
  is_watching() = true;
}

void publish(const Record& record) noexcept {
  ProcessCounts* const counts = own_part().counts;
  if (counts == nullptr) return;
  if (record.reason != nullptr) keep_reason(*counts, record.reason);
  // A comparison needs only the reasons, and mustn't be slowed.
  if (!own_part().run->wants_sites) return;
  counts->tally.add(record);
  // A call has a site, which says more.
  if (record.cause != nullptr && std::string_view(record.cause).substr(0, 2) != "cu") {
    count_cut(*counts, record.cause);
  }
}

bool publishes() noexcept { return own_part().counts != nullptr; }

void publish_launch() noexcept {
  if (has_launched() || launched.exchange(true) || !publishes()) return;
  std::int64_t none = 0;
  own_part().counts->first_launch.compare_exchange_strong(none, read_clock().count());
}

bool has_launched() noexcept { return launched.load(std::memory_order_relaxed); }

void publish_wait(Record::Duration start, Record::Duration end) noexcept {
  ProcessCounts* const counts = own_part().counts;
  if (counts == nullptr) return;
  counts->waiting.fetch_add((end - start).count(), std::memory_order_relaxed);
  counts->last_wait.store(end.count(), std::memory_order_relaxed);
}

CallSites* kept_sites() noexcept { return sites.load(std::memory_order_acquire); }

const CallSites* keep_sites() noexcept {
  if (kept_sites() != nullptr) return kept_sites();
  const Part& part = own_part();
  // The shared ones are taken up at the first driver call, by the process that makes it.
  if (part.process != nullptr && part.run->wants_sites) return nullptr;
  auto* const made = static_cast<CallSites*>(std::calloc(1, sizeof(CallSites)));
  CallSites* none = nullptr;
  if (!sites.compare_exchange_strong(none, made)) std::free(made);
  is_watching() = true;
  return kept_sites();
}

TimelineEvent* claim_event() noexcept {
  const Part& part = own_part();
  if (part.process == nullptr || !part.run->wants_timeline) return nullptr;
  RunLog& run = *part.run;
  // It stops one beyond the end, which tells that some were left out.
  if (run.event_count.load(std::memory_order_relaxed) > run.events.size()) return nullptr;
  const std::uint64_t index = run.event_count++;
  if (index >= run.events.size()) return nullptr;
  run.events[index].process = static_cast<std::uint16_t>(part.process - run.processes.data());
  return &run.events[index];
}

}  // namespace capgraph::detail
