#include "layer/hold/sole_use.hpp"

#include "layer/driver/thread_count.hpp"
#include "layer/hold/thread_state.hpp"

namespace capgraph::detail {
namespace {

// Each side writes its own before it reads the other's, so they can't both go ahead. Likewise a
// sole user says that it owes a wait before it checks that it still is one.
ThreadCount working_threads;
alignas(64) std::atomic<const ThisThread*> sole_user{nullptr};

[[gnu::tls_model("initial-exec")]] __thread ThreadCount::Entry own_entry;

}  // namespace

bool note_working() noexcept {
  if (this_thread.working) return false;
  this_thread.working = true;
  own_entry = working_threads.enter();
  return true;
}

void note_resting() noexcept {
  if (!this_thread.working) return;
  this_thread.working = false;
  working_threads.leave(own_entry);
}

bool is_only_working_thread() noexcept {
  return this_thread.working && !working_threads.exceeds(1);
}

bool begin_sole_use() noexcept {
  sole_user = &this_thread;
  if (!is_only_working_thread()) sole_user = nullptr;
  return has_sole_use();
}

bool has_sole_use() noexcept { return sole_user == &this_thread; }

void end_sole_use(const char* cause) noexcept {
  if (sole_user != nullptr) sole_user = nullptr;
  pay_owed_wait(cause);
}

void pay_owed_wait(const char* cause) noexcept {
  Gatherer* const debtor = Gatherer::debtor();
  if (debtor == nullptr) return;
  debtor->pay(cause, this_thread.state != nullptr && debtor == &this_thread.state->gatherer);
}

}  // namespace capgraph::detail
