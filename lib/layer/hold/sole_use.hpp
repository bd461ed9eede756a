#pragma once

#include "layer/hold/gatherer.hpp"

// A thread has *sole use* of the GPU if its context was idle at some moment, and since then only
// that thread has given it work, on one stream. It then knows without asking the driver when the
// GPU is idle, and that nothing else has written the GPU's memory.
//
// A thread is *working* from its first call that could give or observe work, until a wait of its
// has returned. Sole use begins only while no other thread is working, and any other thread's call
// ends it. So whatever belongs to sole use needs no lock.
namespace capgraph::detail {

/// @returns whether this thread was resting.
bool note_working() noexcept;

/// This thread holds nothing, and none of its calls has yet to reach the driver.
void note_resting() noexcept;

[[nodiscard]] bool is_only_working_thread() noexcept;

/// For a working thread, which must then find the context idle, or else end it.
[[nodiscard]] bool begin_sole_use() noexcept;

[[nodiscard]] bool has_sole_use() noexcept;

/// Ends any thread's, and pays the wait that it owes.
/// @param cause for the user, if launches have to be sent for that.
void end_sole_use(const char* cause) noexcept;

/// Only pays.
void pay_owed_wait(const char* cause) noexcept;

}  // namespace capgraph::detail
