#pragma once

#include "cuda/context.hpp"

namespace capgraph::detail {

/// Borrows a stream of the library's own, to record on.
///
/// It is a blocking stream, or not, as asked. It is never destroyed, so a library handle that a
/// body pointed at it stays valid.
class RecordingStream {
 public:
  enum class Kind { blocking, non_blocking };

  RecordingStream(const Context& context, Kind kind, Place place);
  RecordingStream(const RecordingStream&) = delete;
  RecordingStream& operator=(const RecordingStream&) = delete;
  ~RecordingStream();

  [[nodiscard]] CUstream get() const noexcept;

 private:
  struct Slot;
  struct Pool;
  Slot* slot_ = nullptr;
};

}  // namespace capgraph::detail
