#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <utility>
#include <vector>

namespace example {

/// The defaults are GPT-2 small's, with the vocabulary padded to a multiple of 64.
struct Config {
  int layers = 12;
  int width = 768;
  int vocabulary = 50304;
  int context = 128;
  int max_batch = 32;

  static constexpr int head_size = 64;
  [[nodiscard]] int heads() const { return width / head_size; }
};

/// Where each tensor starts in one long array of weights. A matrix has a row for each output.
struct Layout {
  struct Linear {
    std::size_t matrix, bias;
    int outputs, inputs;
  };
  struct Layer {
    std::size_t attention_norm, feed_norm;  ///< A gain less one, then a bias.
    Linear qkv, attention_out, up, down;
  };

  explicit Layout(const Config& c)
      : tokens(take(c.vocabulary, c.width)),
        positions(take(c.context, c.width)),
        final_norm(take(2, c.width)) {
    for (int i = 0; i < c.layers; ++i) {
      layers.push_back({take(2, c.width), take(2, c.width), linear(3 * c.width, c.width),
                        linear(c.width, c.width), linear(4 * c.width, c.width),
                        linear(c.width, 4 * c.width)});
    }
  }

  std::size_t size = 0;
  std::size_t tokens, positions, final_norm;
  std::vector<Layer> layers;

 private:
  std::size_t take(int rows, int columns) {
    return std::exchange(
        size, size + (static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns)));
  }
  Linear linear(int outputs, int inputs) {
    return {take(outputs, inputs), take(1, outputs), outputs, inputs};
  }
};

/// Weight number `index`: seeded, within 1/16 of zero, and exact in half precision.
__host__ __device__ inline float weight(std::size_t index) {
  std::size_t bits = (index + 1) * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ (bits >> 31U)) * 0xbf58476d1ce4e5b9ULL;
  return static_cast<float>(static_cast<int>(bits >> 54U) - 512) / 8192;
}

}  // namespace example
