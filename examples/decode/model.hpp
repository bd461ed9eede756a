#pragma once

#include "blas.hpp"
#include "decode/weights.hpp"

#include <capgraph/value.hpp>

#include <cuda_fp16.h>

#include <array>

namespace example {

/// A transformer that decodes a token for each of `batch` sequences at a time. It is plain CUDA,
/// but for reading its position from a `DeviceValue`, so that one graph serves every step.
class Model {
 public:
  using Tokens = std::array<int, 32>;

  Model(const Config& config, cudaStream_t stream);

  /// Sequence `i` starts from token `i + 1`.
  void restart();
  void set_position(int position) { position_.set(stream_, position); }

  /// A step is these three in turn.
  void embed(int batch) const;
  void layer(int batch, int index) const;
  void sample(int batch) const;
  void forward(int batch) const;

  /// After the stream has been synchronised.
  [[nodiscard]] Tokens sampled() const { return sampled_.value(); }
  [[nodiscard]] const Array<float>& logits() const { return logits_; }
  [[nodiscard]] const Config& config() const { return config_; }

  /// Lets each kernel start while the one before it is finishing, in place of plain `<<<>>>`.
  bool programmatic = false;

 private:
  template <class Kernel, class... Args>
  void run(Kernel kernel, dim3 grid, int block, const Args&... arguments) const;
  void multiply(int batch, const Layout::Linear& linear, float* output, float keep) const;
  [[nodiscard]] std::size_t rows(int columns) const {
    return static_cast<std::size_t>(config_.max_batch) * static_cast<std::size_t>(columns);
  }

  Config config_;
  Layout layout_{config_};
  cudaStream_t stream_;
  Blas blas_{stream_};
  Array<__half> weights_{layout_.size};
  Array<float> cache_{rows(config_.layers * config_.context * 2 * config_.width)};
  Array<float> state_{rows(config_.width)};
  Array<__half> input_{rows(4 * config_.width)};
  Array<float> output_{rows(4 * config_.width)};
  Array<float> logits_{rows(config_.vocabulary)};
  capgraph::DeviceValue<int> position_;
  capgraph::DeviceValue<Tokens> tokens_;
  capgraph::HostValue<Tokens> sampled_;
};

}  // namespace example
