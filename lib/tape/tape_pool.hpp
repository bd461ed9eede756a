#pragma once

#include "tape/tape.hpp"

#include <list>
#include <mutex>

namespace capgraph::detail {

/// Tapes that keep their memory from call to call. Thread-safe.
class TapePool {
 public:
  /// An empty tape, for a scope.
  class Loan {
   public:
    explicit Loan(TapePool& pool) : pool_(pool) {
      const std::lock_guard lock(pool_.mutex_);
      if (pool_.spare_.empty()) pool_.spare_.emplace_back();
      tape_.splice(tape_.end(), pool_.spare_, pool_.spare_.begin());
      get().clear();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(pool_.mutex_);
      pool_.spare_.splice(pool_.spare_.begin(), tape_);
    }

    [[nodiscard]] Tape& get() noexcept { return tape_.front(); }

   private:
    TapePool& pool_;
    std::list<Tape> tape_;
  };

  void clear() {
    const std::lock_guard lock(mutex_);
    spare_.clear();
  }

 private:
  std::mutex mutex_;
  std::list<Tape> spare_;
};

}  // namespace capgraph::detail
