#include "graph/driver_params.hpp"

#include "base/text.hpp"
#include "cuda/kernel_ref.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "graph/copy_params.hpp"

namespace capgraph {

HostParams::HostParams(cudaHostFn_t callback, void* user_data)
    : function_(callback), data_(user_data) {
  // Parameters that were read back from a node share in owning its callable.
  if (callback == &detail::HostCall::run) {
    owner_ = static_cast<detail::HostCall*>(user_data)->shared_from_this();
  }
}

namespace detail {

DriverParams::DriverParams(const NodeParams& params, const Context& context, Place place,
                           Functions* known)
    : context_(context), place_(place), known_(known) {
  std::visit([this](const auto& kind) { convert(kind); }, params);
}

void DriverParams::require(bool condition, const char* mistake) const {
  if (!condition) misuse(mistake, place_);
}

void DriverParams::require_kind_of(CUgraphNode node) const {
  const CUgraphNodeType type = type_of(node, place_);
  if (type != raw.type) {
    misuse(text("wrong kind of node: {} parameters were given for a {} node.", type_name(raw.type),
                type_name(type)),
           place_);
  }
  require(type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_MEM_FREE,
          "an empty or free node can't be changed.");
}

void DriverParams::convert(const EmptyParams& /*params*/) {
  raw = blank_params(CU_GRAPH_NODE_TYPE_EMPTY);
}

void DriverParams::convert(const KernelParams& params) {
  config = &params.config;
  require(!config->empty(),
          "a kernel node's grid can't be empty. Leave the node out, or disable it.");
  const std::size_t count = params.argument_count();
  if (count > few_arguments_.size()) many_arguments_.resize(count);
  void** const pointers = many_arguments_.empty() ? few_arguments_.data() : many_arguments_.data();
  for (std::size_t i = 0, at = 0; i < count; at += params.sizes_[i++]) {
    pointers[i] = const_cast<std::byte*>(params.bytes_.data() + at);
  }
  CUfunction once = nullptr;
  CUfunction& function = known_ != nullptr && !params.kernel_.loaded_at_run_time()
                             ? (*known_)[params.kernel_.handle]
                             : once;
  if (function == nullptr) function = function_of(params.kernel_, place_);
  if (params.kernel_.loaded_at_run_time()) {
    check_arguments(function, {pointers, params.sizes_.data(), static_cast<std::uint32_t>(count)},
                    place_);
  }
  raw = kernel_params(function, config->grid(), config->block(), config->shared_bytes(), pointers);
}

void DriverParams::convert(const CopyParams& params) {
  raw = copy_params(to_driver(params.parms, place_), context_);
}

void DriverParams::convert(const MemsetParams& params) {
  const unsigned size = params.element_size;
  require(params.destination != nullptr, "a memset's destination is null.");
  require(size == 1 || size == 2 || size == 4, "a memset's element size must be 1, 2 or 4.");
  require(params.width > 0 && params.height > 0, "a memset node can't be empty.");
  require(params.height == 1 || params.pitch >= params.width * size,
          "a 2-D memset's pitch is less than a row.");
  const unsigned value = size == 4 ? params.value : params.value & ((1U << (8 * size)) - 1);
  raw = memset_params(
      {to_address(params.destination), params.pitch, value, size, params.width, params.height},
      context_);
}

void DriverParams::convert(const HostParams& params) {
  require(params.function() != nullptr, "a host node's function is null.");
  raw = blank_params(CU_GRAPH_NODE_TYPE_HOST);
  raw.host.fn = params.function();
  raw.host.userData = params.data();
  if (params.owner_) owner = released_elsewhere(params.owner_, context_);
}

void DriverParams::convert(const EventRecordParams& params) {
  require(params.event != nullptr, "the event is null.");
  raw = blank_params(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  raw.eventRecord.event = params.event;
}

void DriverParams::convert(const EventWaitParams& params) {
  require(params.event != nullptr, "the event is null.");
  raw = blank_params(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
  raw.eventWait.event = params.event;
}

void DriverParams::convert(const FreeParams& params) {
  require(params.pointer != nullptr, "the pointer to free is null.");
  raw = blank_params(CU_GRAPH_NODE_TYPE_MEM_FREE);
  raw.free.dptr = to_address(params.pointer);
}

}  // namespace detail
}  // namespace capgraph
