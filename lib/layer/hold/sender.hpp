#pragma once

// Threads that send for others: full segments for threads that have work of their own between
// launches, as a framework's have, and whatever is overdue. There is one, unless it has been busy
// when something was overdue. They sleep between jobs.
namespace capgraph::detail {

/// Something for a sender to send. It is never destroyed.
class SenderJob {
 public:
  SenderJob() = default;
  SenderJob(const SenderJob&) = delete;
  SenderJob& operator=(const SenderJob&) = delete;

  virtual void send() noexcept = 0;

 protected:
  ~SenderJob() = default;

 private:
  friend class JobQueue;

  SenderJob* next_ = nullptr;
  bool queued_ = false;
};

/// Whether there is a sender. The first call that may use two processors starts one.
[[nodiscard]] bool has_sender() noexcept;

/// Has a sender call the job's `send` in its turn.
void post_to_sender(SenderJob& job) noexcept;

/// The same, but starts another sender rather than wait for one, since that may be stuck on a full
/// queue. If there can be none at all, the caller does the job.
void post_to_free_sender(SenderJob& job) noexcept;

/// Keeps the senders out of the driver from now on, after waiting a second at most for sends that
/// they have begun. It takes no lock, so a signal handler may call it.
void stop_senders() noexcept;

}  // namespace capgraph::detail
