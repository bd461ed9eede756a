#pragma once

#include "layer/hold/sending.hpp"
#include "layer/hooks/call_devices.hpp"
#include "layer/hooks/exposure_hook.hpp"
#include "layer/hooks/launch_hook.hpp"
#include "layer/hooks/lazy_loading.hpp"
#include "layer/hooks/rule_builder.hpp"
#include "layer/hooks/stale_handles.hpp"
#include "layer/hooks/stream_hook.hpp"
#include "layer/hooks/submission_hook.hpp"
#include "layer/hooks/transfer_hook.hpp"
#include "layer/hooks/wait_hook.hpp"

// The rules that driver/functions.inc names. Those of its TYPED lines are templates.
namespace capgraph::detail::rules {

using Effect = CallRule::Effect;
using Sends = CallRule::Sends;

/// It can't observe a launch, and capture doesn't mind it. Held launches remember their context, a
/// stream that is capturing has nothing held, and a program's own graphs are host objects until
/// they are launched or uploaded.
inline constexpr CallRule query = CallRule{}.with(Effect::none);
inline constexpr CallRule event_destroy =
    CallRule{Sends::nothing, handle_event_destroy}.with(Effect::looks);
inline constexpr CallRule host_pool_query = query.with(Exposure::host_memory);
inline constexpr CallRule sharing_query = query.with(Exposure::sharing);

/// It observes no launch, but a capture forbids it or must not be mixed with it. Recording an
/// event sends the launches before it, so asking about one can observe no others.
inline constexpr CallRule unordered =
    CallRule{Sends::nothing, nullptr, check_forbidden}.with(Effect::looks);

/// These observe no launch, but may take long. Capture forbids the first.
inline constexpr CallRule slow = CallRule{Sends::own, nullptr, check_forbidden}.with(Effect::none);
inline constexpr CallRule preparation = CallRule{Sends::own}.with(Effect::none);

/// It makes memory that the host may be able to use too.
inline constexpr CallRule host_allocation = slow.with(Exposure::host_memory);
inline constexpr CallRule sharing = slow.with(Exposure::sharing);
inline constexpr CallRule context_create{Sends::own, handle_context_create, check_forbidden};

/// It loads or maps something for the current device, which may wait for the running kernels.
inline constexpr CallRule load{Sends::loading};
inline constexpr CallRule mapping{Sends::loading, nullptr, check_forbidden};
inline constexpr CallRule host_mapping = mapping.with(Exposure::host_memory);
inline constexpr CallRule shared_mapping = mapping.with(Exposure::sharing);
inline constexpr CallRule library_load{Sends::loading, nullptr, nullptr, every_device};

/// It may observe any launch on the current device, and no other.
inline constexpr CallRule device_call{Sends::devices, nullptr, check_forbidden};

inline constexpr CallRule peer_access =
    CallRule{Sends::loading, handle_peer_access, check_forbidden}.with(Exposure::sharing);
inline constexpr CallRule hidden_work{Sends::all, handle_hidden_work, check_forbidden};
inline constexpr CallRule instantiation{Sends::own, handle_instantiation, check_forbidden};
/// It can upload too, on a stream that is named in a struct.
inline constexpr CallRule uploading_instantiation{Sends::devices, handle_instantiation,
                                                  check_forbidden};

/// It may observe any launch on any device.
inline constexpr CallRule process_call{Sends::all, nullptr, check_forbidden};

/// Safe for any function, and so the rule of one that is newer than the list.
inline constexpr CallRule everything = process_call.with(Exposure::sharing);

inline Outcome stand_aside_for_texture(const DriverCall& call) {
  stand_aside("the program uses texture references, whose bindings a graph would freeze.");
  return call.pass();
}
inline constexpr CallRule texture_reference = [] {
  CallRule rule{Sends::all, stand_aside_for_texture, check_forbidden};
  rule.essential = true;
  return rule;
}();

inline Outcome stand_aside_for_version(const DriverCall& call) {
  stand_aside("the program uses a version of a driver function that is newer than the layer.");
  return call.pass();
}
/// For a version of an essential function that is newer than the list.
inline constexpr CallRule unreadable{Sends::all, stand_aside_for_version, check_forbidden};

template <class F>
using Rule = RuleBuilder<F>;

/// The start of the rule of a call that its handler may hold.
template <class F>
constexpr Rule<F> held() {
  return Rule<F>().with(Effect::decided);
}

/// The start of the rule of a call that only asks about a kernel, or prepares it.
template <class F>
constexpr Rule<F> about_kernel() {
  return Rule<F>().may_load().with(Effect::none);
}

/// The start of the rule of a call that is ordered with the stream that it names.
template <class F>
constexpr Rule<F> ordered() {
  return Rule<F>(Sends::stream).on_stream();
}

/// The start of the rule of a transfer on the default stream.
template <class F>
constexpr Rule<F> blocking() {
  return Rule<F>(Sends::stream).on_default_stream().not_in_capture();
}

/// The start of the rule of a call after which something that the layer remembers may be stale.
template <class F>
constexpr Rule<F> invalidating(Sends sends) {
  return Rule<F>(sends).not_in_capture().essential();
}

template <CallKind Kind, bool Waits = false>
inline constexpr auto as = by<facts_of<Kind, Waits>>;
inline constexpr auto as_wait = as<CallKind::wait, true>;
inline constexpr auto as_release = as<CallKind::release, true>;

// clang-format off
#define CAPGRAPH_RULE(name) template <class F> inline constexpr CallRule name

CAPGRAPH_RULE(look_up) = Rule<F>().looks_up();

// What can be held. The handlers decide what to send.
CAPGRAPH_RULE(launch) = held<F>().on_stream().handled(by<handle_launch>).checked(by<check_work>)
        .launches();
CAPGRAPH_RULE(cooperative_launch) =
    held<F>().on_stream().handled(by<handle_cooperative_launch>).checked(by<check_work>).launches();
CAPGRAPH_RULE(extended_launch) =
    held<F>().handled(by<handle_extended_launch>).checked(by<check_extended_launch>).launches();
CAPGRAPH_RULE(byte_memset) = held<F>().on_stream().handled(by<handle_memset>).checked(by<check_work>)
        .reported(by<facts_of_memset>);
CAPGRAPH_RULE(device_copy) = held<F>().on_stream().handled(by<handle_copy>).checked(by<check_work>)
        .reported(by<facts_of_device_copy>);
CAPGRAPH_RULE(copy) =
    Rule<F>().on_stream().shortcut(by<join_copy>).handled(by<handle_copy>).checked(by<check_copy>)
        .reported(by<facts_of_copy>);
CAPGRAPH_RULE(upload) =
    ordered<F>().shortcut(by<join_upload>).handled(by<handle_transfer>).checked(by<check_upload>)
        .reported(by<facts_of_upload>);
CAPGRAPH_RULE(download) = ordered<F>().shortcut(by<join_download>).handled(by<handle_transfer>)
                              .checked(by<check_download>).reported(by<facts_of_download>);

// Other work on a stream.
CAPGRAPH_RULE(stream_work) = ordered<F>().checked(by<check_work>);
CAPGRAPH_RULE(waiting_work) = ordered<F>().handled(by<handle_submission>).checked(by<check_work>);
CAPGRAPH_RULE(copy_2d) = ordered<F>().checked(by<check_copy_2d>).reported(by<facts_of_copy_2d>);
CAPGRAPH_RULE(copy_3d) = ordered<F>().checked(by<check_copy_3d>).reported(by<facts_of_copy_3d>);
CAPGRAPH_RULE(stream_allocation) =
    ordered<F>().handled(by<handle_stream_allocation>).checked(by<check_work>);
CAPGRAPH_RULE(stream_free) = ordered<F>().checked(by<check_free>);
CAPGRAPH_RULE(event_record) =
    ordered<F>().with(Effect::decided)
        .handled(by<handle_event_record>).checked(by<check_event_record>)
        .reported(as<CallKind::event_record>);
CAPGRAPH_RULE(stream_join) =
    ordered<F>().handled(by<handle_submission>).checked(by<check_stream_join>);
CAPGRAPH_RULE(stream_call) = ordered<F>().not_in_capture();
CAPGRAPH_RULE(stream_query) = ordered<F>().not_in_capture().with(Effect::looks);
CAPGRAPH_RULE(waiting_call) = ordered<F>().not_in_capture().handled(by<handle_submission>);
CAPGRAPH_RULE(graph_launch) =
    ordered<F>().not_in_capture().handled(by<handle_graph_launch>).launches();
CAPGRAPH_RULE(capture_begin) =
    ordered<F>().not_in_capture().essential().handled(by<handle_capture_begin>);
CAPGRAPH_RULE(capture_end) = Rule<F>().on_stream().handled(by<handle_capture_end>);

// Memory, outside the order of a named stream.
CAPGRAPH_RULE(blocking_memset) = blocking<F>().on_devices(by<devices_of_memory>)
        .reported(as<CallKind::clear>);
CAPGRAPH_RULE(blocking_byte_memset) =
    blocking<F>().on_devices(by<devices_of_memory>).shortcut(by<join_blocking_memset>)
        .reported(by<facts_of_memset>);
CAPGRAPH_RULE(blocking_upload) = blocking<F>().on_devices(by<devices_of_upload>)
                                     .shortcut(by<join_upload>).handled(by<handle_blocking_upload>)
        .reported(by<facts_of_upload>);
CAPGRAPH_RULE(blocking_device_copy) =
    blocking<F>().on_devices(by<devices_of_copy>).shortcut(by<join_blocking_device_copy>)
        .reported(by<facts_of_device_copy>);
CAPGRAPH_RULE(blocking_copy_2d) = blocking<F>().on_devices(by<devices_of_copy_2d>)
        .reported(by<facts_of_copy_2d>);
CAPGRAPH_RULE(blocking_copy_3d) = blocking<F>().on_devices(by<devices_of_copy_3d>)
        .reported(by<facts_of_copy_3d>);
CAPGRAPH_RULE(free) =
    Rule<F>(Sends::devices).on_devices(by<devices_of_free>).not_in_capture().with(Effect::frees)
        .reported(as_release);
CAPGRAPH_RULE(allocation) = Rule<F>(slow).reported(as<CallKind::allocation>);
CAPGRAPH_RULE(pinned_allocation) = Rule<F>(host_allocation).reported(as<CallKind::allocation>);
CAPGRAPH_RULE(pinning) = Rule<F>(host_mapping).reported(as<CallKind::allocation>);
CAPGRAPH_RULE(unpinning) = Rule<F>(process_call).reported(as_release);
CAPGRAPH_RULE(access_change) =
    Rule<F>(Sends::devices).on_devices(by<devices_losing_access>).not_in_capture();

// Waits.
CAPGRAPH_RULE(blocking_copy) =
    blocking<F>().on_devices(by<devices_of_copy>).shortcut(by<join_copy>).handled(by<handle_wait>)
        .reported(by<facts_of_copy>);
CAPGRAPH_RULE(blocking_download) = blocking<F>().on_devices(by<devices_of_download>)
                                       .shortcut(by<join_download>).handled(by<handle_wait>)
        .reported(by<facts_of_download>);
CAPGRAPH_RULE(stream_wait) =
    ordered<F>().not_in_capture().shortcut(by<answer_stream_wait>).handled(by<handle_wait>)
        .reported(as_wait);
CAPGRAPH_RULE(event_wait) =
    Rule<F>(Sends::own).not_in_capture().with(Effect::looks).handled(by<handle_wait>)
        .reported(as_wait);
CAPGRAPH_RULE(device_wait) = Rule<F>(Sends::devices).not_in_capture()
                                 .shortcut(by<answer_device_wait>).handled(by<handle_device_wait>)
        .reported(as_wait);
CAPGRAPH_RULE(context_wait) = Rule<F>(Sends::devices).on_devices(by<device_of_context>)
                                  .not_in_capture().shortcut(by<answer_context_wait>)
                                  .handled(by<handle_device_wait>).reported(as_wait);

// Streams.
CAPGRAPH_RULE(stream_create) = Rule<F>().handled(by<handle_stream_create>);
CAPGRAPH_RULE(stream_attribute) = ordered<F>().essential().handled(by<handle_stream_attribute>);
CAPGRAPH_RULE(stream_attributes) = ordered<F>().essential().handled(by<handle_stream_attributes>);
CAPGRAPH_RULE(stream_destroy) =
    ordered<F>().not_in_capture().essential().handled(by<handle_stream_destroy>);

// Kernels.
CAPGRAPH_RULE(first_use) = about_kernel<F>();
CAPGRAPH_RULE(find_variable) = about_kernel<F>().handled(by<handle_find_variable>);
CAPGRAPH_RULE(find_managed) = about_kernel<F>().with(Exposure::host_memory);
CAPGRAPH_RULE(load_by_name) = Rule<F>().handled(by<handle_load_by_name>);
CAPGRAPH_RULE(function_attribute) =
    about_kernel<F>().essential().handled(by<handle_function_attribute>);
CAPGRAPH_RULE(kernel_attribute) =
    about_kernel<F>().essential().handled(by<handle_kernel_attribute>);
CAPGRAPH_RULE(function_cache) = about_kernel<F>().essential().handled(by<handle_function_cache>);
CAPGRAPH_RULE(kernel_cache) = about_kernel<F>().essential().handled(by<handle_kernel_cache>);
CAPGRAPH_RULE(module_unload) = invalidating<F>(Sends::devices).handled(by<handle_module_unload>);
CAPGRAPH_RULE(library_unload) = invalidating<F>(Sends::all).handled(by<handle_library_unload>);

// Contexts. An executable keeps what their settings were when it was made, such as the stack's size.
CAPGRAPH_RULE(context_limit) = invalidating<F>(Sends::devices).handled(by<handle_context_limit>);
CAPGRAPH_RULE(context_cache) = invalidating<F>(Sends::devices).handled(by<handle_context_cache>);
CAPGRAPH_RULE(context_setting) =
    invalidating<F>(Sends::devices).handled(by<handle_context_setting>);
CAPGRAPH_RULE(context_event) =
    Rule<F>(Sends::devices).on_devices(by<device_of_context>).not_in_capture();
CAPGRAPH_RULE(context_retain) = Rule<F>(Sends::own).essential().handled(by<handle_context_retain>);
CAPGRAPH_RULE(context_release) = invalidating<F>(Sends::nothing).handled(by<handle_context_release>);
CAPGRAPH_RULE(context_end) = invalidating<F>(Sends::all).handled(by<handle_context_end>);

#undef CAPGRAPH_RULE
// clang-format on

}  // namespace capgraph::detail::rules
