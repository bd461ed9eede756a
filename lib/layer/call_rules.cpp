#include "layer/call_rules.hpp"

namespace capgraph::detail {
namespace {

using Sends = CallRule::Sends;
using In = CallRule::InCapture;
using Hook = CallRule::Hook;
constexpr int no_argument = CallRule::default_stream;

constexpr CallRule query(std::string_view name) { return {name}; }

/// It observes no launch, but a capture forbids it or must not be mixed with it.
constexpr CallRule unordered(std::string_view name, Hook hook = Hook::none) {
  return {name, Sends::nothing, In::forbidden, no_argument, hook};
}

constexpr CallRule slow(std::string_view name, In in_capture, Hook hook = Hook::none) {
  return {name, Sends::own, in_capture, no_argument, hook};
}

constexpr CallRule on_stream(std::string_view name, int stream, In in_capture,
                             Hook hook = Hook::none) {
  return {name, Sends::stream, in_capture, stream, hook};
}

constexpr CallRule global(std::string_view name, Hook hook = Hook::none) {
  return {name, Sends::all, In::forbidden, no_argument, hook};
}

/// The hook decides what to send.
constexpr CallRule hooked(std::string_view name, Hook hook) {
  return {name, Sends::nothing, In::harmless, no_argument, hook};
}

/// A query, but for loading one of its arguments the first time.
constexpr CallRule loading(std::string_view name, int argument, Hook hook = Hook::load) {
  return {name, Sends::nothing, In::harmless, no_argument, hook, argument};
}

/// It loads something, which waits for the kernels that are running.
constexpr CallRule loads(std::string_view name) { return {name, Sends::all}; }

// The first match counts. A function that matches none sends everything.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr CallRule rules[] = {
    hooked("cuGetProcAddress", Hook::look_up),

    on_stream("cuLaunchKernel", 8, In::work, Hook::launch),
    on_stream("cuLaunchCooperativeKernel", 8, In::work, Hook::cooperative_launch),
    on_stream("cuLaunchKernelEx", no_argument, In::work, Hook::extended_launch),
    on_stream("cuLaunchHostFunc", 0, In::work),
    on_stream("cuGraphLaunch", 1, In::forbidden),
    on_stream("cuGraphUpload", 1, In::forbidden),

    on_stream("cuMemcpyAsync", 3, In::copy, Hook::copy),
    on_stream("cuMemcpyHtoDAsync", 3, In::copy),
    on_stream("cuMemcpyDtoHAsync", 3, In::copy),
    on_stream("cuMemcpyDtoDAsync", 3, In::work, Hook::copy),
    on_stream("cuMemcpy2DAsync", 1, In::copy_2d),
    on_stream("cuMemcpy3DAsync", 1, In::copy_3d),
    on_stream("cuMemcpyPeerAsync", 5, In::work),
    on_stream("cuMemsetD8Async", 3, In::work, Hook::memset),
    on_stream("cuMemsetD16Async", 3, In::work),
    on_stream("cuMemsetD32Async", 3, In::work),
    on_stream("cuMemsetD2D8Async", 5, In::work),
    on_stream("cuMemsetD2D16Async", 5, In::work),
    on_stream("cuMemsetD2D32Async", 5, In::work),
    on_stream("cuMemcpy", no_argument, In::forbidden, Hook::wait),
    on_stream("cuMemcpyHtoD", no_argument, In::forbidden),
    on_stream("cuMemcpyDtoH", no_argument, In::forbidden, Hook::wait),
    on_stream("cuMemcpyDtoD", no_argument, In::forbidden),
    on_stream("cuMemcpy2D", no_argument, In::forbidden),
    on_stream("cuMemcpy2DUnaligned", no_argument, In::forbidden),
    on_stream("cuMemcpy3D", no_argument, In::forbidden),
    on_stream("cuMemsetD8", no_argument, In::forbidden),
    on_stream("cuMemsetD16", no_argument, In::forbidden),
    on_stream("cuMemsetD32", no_argument, In::forbidden),

    on_stream("cuMemAllocAsync", 2, In::allocation, Hook::allocate),
    on_stream("cuMemAllocFromPoolAsync", 3, In::allocation, Hook::allocate),
    on_stream("cuMemFreeAsync", 1, In::release),
    slow("cuMemAlloc", In::forbidden),
    slow("cuMemAllocPitch", In::forbidden),
    slow("cuMemAllocManaged", In::forbidden),
    slow("cuMemCreate", In::forbidden),
    slow("cuMemAllocHost", In::forbidden),
    slow("cuMemHostAlloc", In::forbidden),

    on_stream("cuEventRecord", 1, In::event_record),
    on_stream("cuEventRecordWithFlags", 1, In::event_record),
    // Recording an event sends the launches before it, so these can observe no others.
    slow("cuEventSynchronize", In::forbidden, Hook::wait),
    unordered("cuEventQuery"),
    unordered("cuEventElapsedTime"),
    query("cuEventCreate"),
    query("cuEventDestroy"),

    hooked("cuStreamCreate", Hook::stream_create),
    hooked("cuStreamCreateWithPriority", Hook::stream_create),
    on_stream("cuStreamDestroy", 0, In::forbidden, Hook::stream_destroy),
    on_stream("cuStreamSynchronize", 0, In::forbidden, Hook::wait),
    on_stream("cuStreamQuery", 0, In::forbidden),
    on_stream("cuStreamWaitEvent", 0, In::event_wait),
    on_stream("cuStreamWaitValue*", 0, In::work),
    on_stream("cuStreamWriteValue*", 0, In::work),
    on_stream("cuStreamBatchMemOp", 0, In::work),
    on_stream("cuStreamAddCallback", 0, In::forbidden),
    on_stream("cuStreamSetAttribute", 0, In::harmless),
    on_stream("cuStreamCopyAttributes", 0, In::harmless),
    on_stream("cuStreamBeginCapture*", 0, In::forbidden),
    // A stream that is capturing has nothing held.
    query("cuStreamEndCapture"),
    query("cuStreamUpdateCaptureDependencies"),
    query("cuStreamIsCapturing"),
    unordered("cuStreamGetFlags"),
    unordered("cuStreamGetId"),
    unordered("cuStreamGetDevice"),
    query("cuStreamGet*"),

    loading("cuFuncSetAttribute", 0, Hook::function_attribute),
    loading("cuKernelSetAttribute", 2, Hook::kernel_attribute),
    loading("cuFuncSetCacheConfig", 0, Hook::cache_config),
    loading("cuKernelSetCacheConfig", 0, Hook::cache_config),
    global("cuModuleUnload", Hook::module_unload),
    global("cuLibraryUnload", Hook::library_unload),
    global("cuModuleGetTexRef", Hook::texture_reference),
    global("cuModuleGetSurfRef", Hook::texture_reference),
    slow("cuLink*", In::harmless),
    loads("cuModuleLoad*"),
    loads("cuLibraryLoad*"),
    loads("cuFuncLoad"),
    loading("cuModuleGetFunction", 1, Hook::load_by_name),
    loading("cuModuleGetGlobal", 2),
    loading("cuLibraryGetGlobal", 2),
    loading("cuLibraryGetManaged", 2),
    loading("cuLibraryGetModule", 1),
    loading("cuKernelGetFunction", 1),
    loading("cuKernelGetAttribute", 2),
    loading("cuFuncGetAttribute", 2),
    loading("cuOccupancyMaxPotentialBlockSize*", 2),
    loading("cuOccupancy*", 1),

    global("cuCtxSynchronize", Hook::device_wait),
    // An executable keeps what these were when it was made, such as the size of the stack.
    global("cuCtxSetLimit", Hook::context_setting),
    global("cuCtxSetCacheConfig", Hook::context_setting),
    global("cuCtxSetSharedMemConfig", Hook::context_setting),
    global("cuFuncSetSharedMemConfig", Hook::context_setting),
    global("cuCtxDestroy", Hook::context_end),
    global("cuCtxDetach", Hook::context_end),
    global("cuGreenCtxDestroy", Hook::context_end),
    global("cuDevicePrimaryCtxReset", Hook::context_end),
    unordered("cuDevicePrimaryCtxRelease", Hook::context_release),
    slow("cuInit", In::harmless),
    slow("cuDevicePrimaryCtxRetain", In::harmless, Hook::context_retain),
    // Held launches remember their context.
    query("cuCtxSetCurrent"),
    query("cuCtxPushCurrent"),
    query("cuCtxPopCurrent"),

    // A program's own graphs are host objects until they are launched or uploaded.
    global("cuGraphics*"),
    global("cuGraphInstantiateWithParams"),  // It can upload, on a stream named in a struct.
    slow("cuGraphInstantiate*", In::forbidden),
    unordered("cuGraphExecDestroy"),
    query("cuGraph*"),
    query("cuUserObject*"),

    query("cuCtxGet*"),
    query("cuDeviceGet*"),
    query("cuDeviceCanAccessPeer"),
    query("cuDeviceTotalMem"),
    query("cuDevicePrimaryCtxGetState"),
    query("cuDriverGetVersion"),
    query("cuFuncGet*"),
    query("cuFuncIsLoaded"),
    query("cuGetError*"),
    query("cuGetExportTable"),
    query("cuKernelGet*"),
    query("cuLibraryGet*"),
    query("cuLibraryEnumerateKernels"),
    query("cuLogs*"),
    query("cuMemGet*"),
    query("cuMemHostGet*"),
    unordered("cuMemPoolGet*"),
    query("cuModuleGet*"),
    query("cuModuleEnumerateFunctions"),
    query("cuPointerGet*"),
    query("cuTensorMap*"),
    query("cuArrayGet*"),
    query("cuArray3DGetDescriptor"),
    query("cuTexObjectGet*"),
    query("cuThreadExchangeStreamCaptureMode"),
};

constexpr CallRule unknown = global("*");

bool matches(std::string_view pattern, std::string_view name) {
  if (pattern.back() != '*') return pattern == name;
  pattern.remove_suffix(1);
  return name.substr(0, pattern.size()) == pattern;
}

}  // namespace

const CallRule& rule_for(std::string_view name) noexcept {
  for (const CallRule& rule : rules) {
    if (matches(rule.name, name)) return rule;
  }
  return unknown;
}

const CallRule& rule_for_unknown(std::string_view name) noexcept {
  // Sending everything doesn't make up for a hook that can't read the call's arguments.
  static constexpr CallRule unreadable = global("*", Hook::unreadable);
  switch (rule_for(name).hook) {
    case Hook::none:
    case Hook::launch:
    case Hook::cooperative_launch:
    case Hook::extended_launch:
    case Hook::memset:
    case Hook::copy:
    case Hook::wait:
    case Hook::device_wait:
    case Hook::allocate:
    case Hook::load:
    case Hook::load_by_name:
    case Hook::stream_create: return unknown;
    default: return unreadable;
  }
}

}  // namespace capgraph::detail
