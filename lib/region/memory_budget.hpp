#pragma once

// What a call does about the limit of `set_memory_limit`.

#include "region/request.hpp"

namespace capgraph::detail {

/// Evicts for a new executable, but none that was used since the subject's previous turn. Regions
/// that take turns and don't all fit would otherwise evict each other on every call.
void make_room_for(const Entry& entry, const Request& request);

/// Sends the call's subject to eager runs for a while, and says why.
void stand_aside_for_memory(const Request& request, const char* reason);

/// For a call that has run eagerly. It stands aside if a recording couldn't have kept its uploads.
/// @param unstaged_before `bytes_uploaded_unstaged` before the body.
void check_uploads_would_fit(const Request& request, std::size_t unstaged_before);

/// Keeps an executable that was launched once until `unfreed` is freed, and counts it meanwhile.
void retire(const Request& request, const Lease& entry, std::vector<CUdeviceptr> unfreed);

/// Whether such executables hold so much that the call must not record. If so, it stands aside.
[[nodiscard]] bool retired_executables_leave_no_room(const Request& request);

}  // namespace capgraph::detail
