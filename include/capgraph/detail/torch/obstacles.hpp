#pragma once

#include <capgraph/detail/torch/operations.hpp>

#include <string>

namespace capgraph::detail::libtorch {

/// Why a graph can't stand for this operation, whatever the rest of the callable does; empty if it
/// can.
inline std::string why_not_replayable(const Operation& operation, c10::Device device) {
  int on_device = 0;
  int on_host = 0;
  for (const c10::IValue& value : operation.values) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      ++(tensor.device() == device ? on_device : on_host);
    });
  }
  if (on_device == 0) return {};
  const std::string& name = operation.name();
  if (name == "aten::copy_" && on_host > 0) {
    return "the callable copies between the CPU and the GPU. Do that outside it.";
  }
  if (name == "aten::record_stream") {
    return "the callable calls record_stream, which a replay wouldn't. Call it outside.";
  }
  if (name == "aten::_cudnn_rnn" && operation.may_draw()) {
    return "the callable uses a recurrent layer with dropout, whose random state cuDNN keeps to "
           "itself. Put the module in evaluation mode.";
  }
  // These wait only for some arguments, and then through another operation.
  if (name == "aten::equal" || name == "aten::index" || name == "aten::one_hot" ||
      name == "aten::repeat_interleave") {
    return {};
  }
  if (operation.handle.hasTag(at::Tag::data_dependent_output) ||
      operation.handle.hasTag(at::Tag::dynamic_output_shape)) {
    return "the callable calls " + name +
           ", which waits for the GPU to get a value. Return the tensor, and read it after the "
           "call.";
  }
  return {};
}

}  // namespace capgraph::detail::libtorch
