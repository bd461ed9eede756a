#pragma once

#include <functional>
#include <string_view>

namespace capgraph {

enum class LogLevel { off, warn, debug };

/// Receives one message, without a newline. It may be called from any thread and from inside a
/// CUDA call, so it must not call CUDA. What it throws is dropped.
using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Sends messages to `sink` instead of stderr; an empty sink restores stderr.
/// @returns the previous sink.
LogSink set_log_sink(LogSink sink);

/// Overrides `CAPGRAPH_LOG`.
/// @returns the previous level.
LogLevel set_log_level(LogLevel level);

}  // namespace capgraph
