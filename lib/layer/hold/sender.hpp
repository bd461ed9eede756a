#pragma once

// A thread that sends full segments for threads that have work of their own between launches, as
// a framework's have. It sleeps until one is handed over.
namespace capgraph::detail {

/// Something for the sender to send. It is never destroyed.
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

/// Whether there is such a thread. The first call that may use two processors starts it.
[[nodiscard]] bool has_sender() noexcept;

/// Has the sender call the job's `send`, soon.
void post_to_sender(SenderJob& job) noexcept;

/// Keeps the sender out of the driver from now on, after waiting a second at most for a send that
/// it has begun. It takes no lock, so a signal handler may call it.
void stop_sender() noexcept;

}  // namespace capgraph::detail
