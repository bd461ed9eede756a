#include "cuda/owned_exec.hpp"

#include "cuda/lifetime.hpp"

#include <new>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr std::chrono::milliseconds polling_period{2};

}  // namespace

OwnedExec& OwnedExec::operator=(OwnedExec&& other) noexcept {
  OwnedExec taken(std::move(other));
  std::swap(exec_, taken.exec_);
  std::swap(last_launch_, taken.last_launch_);
  return *this;
}

OwnedExec::~OwnedExec() {
  if (!in_flight()) return;
  // Owned by nothing until it is handed over: a failure then leaks it, which is safe.
  OwnedExec* const later = new (std::nothrow) OwnedExec(std::move(*this));
  exec_.release();
  try {
    // That runs this destructor again, which looks again.
    call_later([later] { delete later; }, context(), polling_period);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

CUresult OwnedExec::launch(CUstream stream) const noexcept {
  const CUresult status = driver().exec_launch(get(), stream);
  // The work is launched whatever comes of this, so the caller must not hear of a failure.
  if (status == CUDA_SUCCESS && last_launch_) driver().event_record(last_launch_.get(), stream, 0);
  return status;
}

bool OwnedExec::in_flight() const noexcept {
  if (!exec_ || !last_launch_ || !context().needs_cleanup()) return false;
  const RelaxedScope relaxed;
  return driver().event_query(last_launch_.get()) == CUDA_ERROR_NOT_READY;
}

}  // namespace capgraph::detail
