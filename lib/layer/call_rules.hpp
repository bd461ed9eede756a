#pragma once

#include <string_view>

namespace capgraph::detail {

/// What the layer must do about one function of the driver.
struct CallRule {
  /// Which held launches must reach the driver before the call does.
  enum class Sends : unsigned char {
    nothing,
    own,     ///< The calling thread's: the call may take long, and can't observe any.
    stream,  ///< Those too that are ordered with the call's stream, on any thread.
    all,
  };

  /// What stream capture would make of the call.
  enum class InCapture : unsigned char {
    harmless,
    forbidden,
    work,  ///< It becomes a node. So do the rest, under conditions of their own.
    copy,
    copy_2d,
    copy_3d,
    event_record,
    event_wait,
    allocation,
    release,
  };

  /// What else the layer does about it.
  enum class Hook : unsigned char {
    none,
    look_up,
    launch,
    cooperative_launch,
    extended_launch,
    memset,
    copy,
    wait,
    device_wait,
    allocate,
    stream_create,
    stream_destroy,
    load,
    load_by_name,  ///< The name follows the module.
    function_attribute,
    kernel_attribute,
    cache_config,
    context_setting,
    module_unload,
    library_unload,
    context_retain,
    context_release,
    context_end,
    texture_reference,
    unreadable,  ///< A newer version of a function whose arguments the layer needs to read.
  };

  static constexpr int default_stream = -1;

  std::string_view name;  ///< Without a version suffix. A final * matches any ending.
  Sends sends = Sends::nothing;
  InCapture in_capture = InCapture::harmless;
  int stream = default_stream;  ///< Which argument it is.
  Hook hook = Hook::none;
  int loaded = -1;  ///< Which argument is a kernel or module that the call may load, if any.

  /// The layer needn't see it at all.
  [[nodiscard]] bool is_query() const noexcept {
    return sends == Sends::nothing && in_capture == InCapture::harmless && hook == Hook::none;
  }
};

/// The rules hold for functions as drivers up to this version define them.
inline constexpr int newest_known_driver = 13000;

/// @param name without a version suffix, as `cuGetProcAddress` takes it.
[[nodiscard]] const CallRule& rule_for(std::string_view name) noexcept;

/// For a function, or a version of one, that is newer than the rules. It sends everything.
[[nodiscard]] const CallRule& rule_for_unknown(std::string_view name) noexcept;

}  // namespace capgraph::detail
