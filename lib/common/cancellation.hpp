#pragma once

#include <pthread.h>

namespace capgraph::detail {

/// Puts off `pthread_cancel` of this thread while it lives. Acting on one unwinds the stack, which
/// ends the process if a `noexcept` function is on it.
class NoCancellation {
 public:
  NoCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace capgraph::detail
