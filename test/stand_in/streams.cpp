// Streams, events and capture.

#include "stand_in/model.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace stand_in {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

CUstream_st& resolve(CUstream stream) {
  static CUstream_st legacy{legacy_id, true};
  if (is_legacy(stream)) return legacy;
  if (stream != CU_STREAM_PER_THREAD) return *stream;
  static thread_local CUstream_st per_thread{++world().last_id, true};
  return per_thread;
}

/// Using the legacy stream would make it wait for every blocking stream.
CUresult touch_legacy(CUstream stream, bool invalidate) {
  CUresult status = CUDA_SUCCESS;
  for (const auto& capture : world().captures) {
    if (!is_legacy(stream) || !capture->origin->blocking) continue;
    capture->invalidated |= invalidate;
    status = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  return status;
}

CUresult refuse(Capture& capture, CUresult status) {
  capture.invalidated = true;
  return status;
}

CUresult outside_capture(CUstream handle) {
  const CUstream_st& stream = resolve(handle);
  return stream.capture ? refuse(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                        : touch_legacy(handle, true);
}

CUstreamCaptureStatus state_of(const CUstream_st& stream) {
  if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult begin_into(CUstream handle, CUgraph graph, CUstreamCaptureMode mode) {
  return call("cuStreamBeginCapture", [&] {
    CUstream_st& stream = resolve(handle);
    if (is_legacy(handle)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream.capture) return CUDA_ERROR_ILLEGAL_STATE;
    if (graph == nullptr) {
      graph = new CUgraph_st;
      world().graphs.insert(graph);
    }
    stream.capture = std::make_shared<Capture>(
        Capture{++world().last_id, graph, &stream, mode == CU_STREAM_CAPTURE_MODE_RELAXED});
    stream.capture->members.insert(&stream);
    world().captures.insert(stream.capture);
    return CUDA_SUCCESS;
  });
}

bool all_joined(const Capture& capture) {
  std::set<CUgraphNode> reached;
  for (std::vector<CUgraphNode> todo = capture.origin->tail; !todo.empty();) {
    CUgraphNode node = todo.back();
    todo.pop_back();
    if (reached.insert(node).second) {
      todo.insert(todo.end(), node->dependencies.begin(), node->dependencies.end());
    }
  }
  return std::all_of(capture.members.begin(), capture.members.end(), [&](CUstream member) {
    return std::all_of(member->tail.begin(), member->tail.end(),
                       [&](CUgraphNode node) { return reached.count(node) != 0; });
  });
}

CUresult capture_info(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                      CUgraph* graph, const CUgraphNode** tail, const CUgraphEdgeData** /*data*/,
                      std::size_t* count) {
  return call("cuStreamGetCaptureInfo", [&] {
    const CUstream_st& stream = resolve(handle);
    *status = state_of(stream);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
    if (id != nullptr) *id = stream.capture->id;
    if (graph != nullptr) *graph = stream.capture->graph;
    if (tail != nullptr) *tail = stream.tail.data();
    if (count != nullptr) *count = stream.tail.size();
    return CUDA_SUCCESS;
  });
}

template <class Handle>
CUresult destroy(Handle handle) {
  const std::lock_guard lock(world().mutex);
  delete handle;
  return CUDA_SUCCESS;
}

CUresult look_at(CUevent event, bool waits) {
  return call("cuEventQuery", [&] {
    if (world().destroyed_events.count(event) != 0) {
      ++world().uses_after_free;
      return CUDA_ERROR_INVALID_HANDLE;
    }
    const CUresult status = unsafe_call();
    if (world().traits.has_faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
    const bool may_run = waits || world().traits.queries_run_work;
    if ((event->follows_endless_kernel && world().busy) ||
        (!may_run && event->recorded && !event->recorded->done)) {
      return CUDA_ERROR_NOT_READY;
    }
    if (status == CUDA_SUCCESS) finish(event->recorded);
    return status;
  });
}

CUresult query(CUstream stream) {
  std::unique_lock lock(world().mutex);
  if (world().lingering.erase(resolve(stream).id) != 0) return CUDA_ERROR_NOT_READY;
  lock.unlock();
  return synchronize(stream);
}

/// Only the endless kernel keeps it from being done.
CUresult record_context_event(CUcontext /*context*/, CUevent event) {
  return call("cuCtxRecordEvent", [&] {
    CUresult status = CUDA_SUCCESS;
    for (const auto& capture : world().captures) {
      status = refuse(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    *event = {nullptr, {}, std::make_shared<Operation>(), world().busy};
    for (const auto& tail : world().tails) event->recorded->after.push_back(tail.second);
    return status;
  });
}

CUstreamAttrValue& attribute_of(CUstream stream, CUstreamAttrID id) {
  CUstreamAttrValue initial;
  std::memset(&initial, 0, sizeof initial);
  if (id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP) initial.memSyncDomainMap.remote = 1;
  return world().stream_attributes.try_emplace({resolve(stream).id, id}, initial).first->second;
}

void list_attribute_functions(Functions& functions) {
  functions["cuStreamGetAttribute"] =
      erased([](CUstream stream, CUstreamAttrID id, CUstreamAttrValue* value) {
        return call("cuStreamGetAttribute", [&] {
          *value = attribute_of(stream, id);
          return world().refused_attributes[id];
        });
      });
  functions["cuStreamSetAttribute"] =
      erased([](CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
        return call("cuStreamSetAttribute", [&] {
          attribute_of(stream, id) = *value;
          return CUDA_SUCCESS;
        });
      });
  functions["cuStreamCopyAttributes"] = erased([](CUstream to, CUstream from) {
    return call("cuStreamCopyAttributes", [&] {
      for (const auto& [key, value] : world().stream_attributes) {
        if (key.first == resolve(from).id) {
          world().stream_attributes[{resolve(to).id, key.second}] = value;
        }
      }
      return CUDA_SUCCESS;
    });
  });
}

}  // namespace

CUresult unsafe_call() {
  CUresult status = CUDA_SUCCESS;
  for (const auto& capture : world().captures) {
    if (thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED && !capture->relaxed &&
        capture->thread == std::this_thread::get_id()) {
      status = refuse(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
  }
  return status;
}

CUresult enqueue(CUstream handle, const Work& work) {
  CUstream_st& stream = resolve(handle);
  if (!stream.capture) {
    CUresult status = touch_legacy(handle, true);
    if (status == CUDA_SUCCESS) status = work.validate();
    if (status != CUDA_SUCCESS) return status;
    const std::shared_ptr<Operation> operation = submit(stream, work);
    if (work.touches_pageable_memory() || work.is_polled_for()) finish(operation);
    if (work.is_polled_for()) world().lingering.insert(stream.id);
    return status;
  }
  if (stream.capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (const CUresult status = work.validate()) return refuse(*stream.capture, status);
  auto& nodes = stream.capture->graph->nodes;
  nodes.push_back(std::make_unique<CUgraphNode_st>(CUgraphNode_st{work, stream.tail}));
  stream.tail = {nodes.back().get()};
  return CUDA_SUCCESS;
}

CUresult synchronize(CUstream stream) {
  return call("cuStreamSynchronize", [&] {
    CUresult status = outside_capture(stream);
    if (status == CUDA_SUCCESS) status = unsafe_call();
    if (status == CUDA_SUCCESS) finish(submit(resolve(stream), {}));
    return status == CUDA_SUCCESS && world().traits.has_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS
                                                                : status;
  });
}

CUresult create_stream(CUstream* stream, unsigned flags) {
  return call("cuStreamCreate", [&] {
    *stream = new CUstream_st{++world().last_id, flags == CU_STREAM_DEFAULT};
    return CUDA_SUCCESS;
  });
}

CUresult record_event(CUevent event, CUstream handle, unsigned /*flags*/) {
  return call("cuEventRecord", [&] {
    const CUstream_st& stream = resolve(handle);
    if (state_of(stream) == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
      return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    *event = {stream.capture, stream.tail, stream.capture ? nullptr : submit(stream, {})};
    return CUDA_SUCCESS;
  });
}

CUresult wait_event(CUstream handle, CUevent event, unsigned /*flags*/) {
  return call("cuStreamWaitEvent", [&] {
    CUstream_st& stream = resolve(handle);
    if (stream.capture && stream.capture != event->capture) {
      return refuse(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
    if (!event->capture) {
      submit(stream, {})->after.push_back(event->recorded);
      return CUDA_SUCCESS;
    }
    if (world().captures.count(event->capture) == 0) return CUDA_ERROR_INVALID_VALUE;
    stream.capture = event->capture;
    stream.capture->members.insert(&stream);
    for (CUgraphNode node : event->tail) {
      if (std::count(stream.tail.begin(), stream.tail.end(), node) == 0) {
        stream.tail.push_back(node);
      }
    }
    return CUDA_SUCCESS;
  });
}

CUresult is_capturing(CUstream stream, CUstreamCaptureStatus* status) {
  return call("cuStreamIsCapturing", [&] {
    *status = state_of(resolve(stream));
    return touch_legacy(stream, false);
  });
}

CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode) {
  return begin_into(stream, nullptr, mode);
}

CUresult end_capture(CUstream handle, CUgraph* graph) {
  // A fault here loses the graph, but the capture ends all the same.
  const CUresult fault = call("cuStreamEndCapture", [] { return CUDA_SUCCESS; });
  return call(
      "cuStreamEndCapture",
      [&] {
        const std::shared_ptr<Capture> capture = resolve(handle).capture;
        if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
        CUresult status = all_joined(*capture) ? fault : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
        if (capture->invalidated) status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
        for (CUstream member : capture->members) *member = {member->id, member->blocking};
        world().captures.erase(capture);
        *graph = status == CUDA_SUCCESS ? capture->graph : nullptr;
        if (status != CUDA_SUCCESS) destroy_graph(capture->graph);
        return status;
      },
      false);
}

void list_stream_functions(Functions& functions) {
  functions["cuStreamCreate"] = erased(create_stream);
  functions["cuStreamQuery"] = erased(query);
  functions["cuStreamGetFlags"] = erased([](CUstream stream, unsigned* flags) {
    return call("cuStreamGetFlags", [&] {
      *flags = resolve(stream).blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
      return CUDA_SUCCESS;
    });
  });
  functions["cuStreamWaitEvent"] = erased(wait_event);
  functions["cuStreamIsCapturing"] = erased(is_capturing);
  functions["cuStreamGetCaptureInfo"] = erased(capture_info);
  functions["cuStreamBeginCapture"] = erased(begin_capture);
  functions["cuStreamEndCapture"] = erased(end_capture);
  functions["cuEventRecordWithFlags"] = erased(record_event);
  functions["cuEventRecord"] =
      erased([](CUevent event, CUstream stream) { return record_event(event, stream, 0); });
  functions["cuStreamSynchronize"] = erased(synchronize);
  functions["cuEventSynchronize"] = erased([](CUevent event) { return look_at(event, true); });
  functions["cuEventQuery"] = erased([](CUevent event) { return look_at(event, false); });
  functions["cuEventDestroy"] = erased([](CUevent event) {
    const std::lock_guard lock(world().mutex);
    world().destroyed_events.insert(event);
    return destroy(event);
  });
  functions["cuStreamDestroy"] = erased(destroy<CUstream>);
  functions["cuEventCreate"] = erased([](CUevent* event, unsigned) {
    return call("cuEventCreate", [&] {
      *event = new CUevent_st;
      world().destroyed_events.erase(*event);
      return CUDA_SUCCESS;
    });
  });
  functions["cuStreamBeginCaptureToGraph"] =
      erased([](CUstream stream, CUgraph graph, const CUgraphNode*, const CUgraphEdgeData*,
                std::size_t, CUstreamCaptureMode mode) { return begin_into(stream, graph, mode); });
  functions["cuStreamUpdateCaptureDependencies"] = erased(
      [](CUstream stream, CUgraphNode* nodes, const CUgraphEdgeData*, std::size_t count, unsigned) {
        return call("cuStreamUpdateCaptureDependencies", [&] {
          resolve(stream).tail.assign(nodes, nodes + count);
          return CUDA_SUCCESS;
        });
      });
  functions["cuCtxRecordEvent"] = erased(record_context_event);
  list_attribute_functions(functions);
  functions["cuStreamGetId"] = erased([](CUstream stream, unsigned long long* id) {
    return call("cuStreamGetId", [&] {
      *id = resolve(stream).id;
      return outside_capture(stream);
    });
  });
  functions["cuThreadExchangeStreamCaptureMode"] = erased([](CUstreamCaptureMode* mode) {
    std::swap(*mode, thread_mode);
    return CUDA_SUCCESS;
  });
}

}  // namespace stand_in
