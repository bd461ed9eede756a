#pragma once

#include <ATen/ATen.h>

#include <cmath>
#include <optional>
#include <vector>

namespace example {

/// A transformer with random weights, in plain LibTorch. It knows nothing of graphs.
class Transformer {
 public:
  struct Shape {
    std::int64_t layers, width, heads, vocabulary, positions;
  };

  /// One layer's keys and values, each [batch, heads, positions, head width].
  struct Cache {
    at::Tensor keys, values;
  };
  using Caches = std::vector<Cache>;

  explicit Transformer(const Shape& shape, at::ScalarType type = at::kFloat)
      : shape_(shape),
        options_(at::TensorOptions(at::kCUDA).dtype(type)),
        tokens_(random({shape.vocabulary, shape.width})),
        positions_(random({shape.positions, shape.width})),
        indices_(at::arange(shape.positions, options_.dtype(at::kLong))) {
    const std::int64_t width = shape.width;
    for (std::int64_t i = 0; i < shape.layers; ++i) {
      layers_.push_back({linear(width, 3 * width), linear(width, width), linear(width, 4 * width),
                         linear(4 * width, width)});
    }
  }

  [[nodiscard]] Caches make_caches(std::int64_t batch, std::int64_t positions) const {
    const std::vector<std::int64_t> sizes = {batch, shape_.heads, positions,
                                             shape_.width / shape_.heads};
    Caches caches(layers_.size());
    for (Cache& cache : caches) cache = {at::zeros(sizes, options_), at::zeros(sizes, options_)};
    return caches;
  }

  /// One vector for each sequence. `ids` and the Boolean `mask` are [batch, length].
  [[nodiscard]] at::Tensor encode(const at::Tensor& ids, const at::Tensor& mask) const {
    const at::Tensor visible = mask.unsqueeze(1).unsqueeze(1);
    const at::Tensor x = run_layers(ids, positions_.narrow(0, 0, ids.size(1)), visible,
                                    [](std::size_t, const Cache& fresh) { return fresh; });
    return (x * mask.unsqueeze(2)).sum(1);
  }

  /// The logits that follow `token`, which is [batch, 1]. The caches have room for every position
  /// and are written in place, and `position` is a tensor. So every step does the same work.
  [[nodiscard]] at::Tensor decode(const at::Tensor& token, const at::Tensor& position,
                                  const Caches& caches) const {
    const at::Tensor visible = (indices_ <= position).view({1, 1, 1, -1});
    return logits(run_layers(token, at::embedding(positions_, position), visible,
                             [&](std::size_t layer, const Cache& fresh) {
                               caches[layer].keys.index_copy_(2, position, fresh.keys);
                               caches[layer].values.index_copy_(2, position, fresh.values);
                               return caches[layer];
                             }));
  }

  /// The same with caches that start empty and grow, so that no two steps have the same shapes.
  [[nodiscard]] at::Tensor decode_and_grow(const at::Tensor& token, Caches& caches) const {
    return logits(run_layers(token, positions_[caches[0].keys.size(2)], std::nullopt,
                             [&](std::size_t layer, const Cache& fresh) {
                               Cache& cache = caches[layer];
                               cache = {at::cat({cache.keys, fresh.keys}, 2),
                                        at::cat({cache.values, fresh.values}, 2)};
                               return cache;
                             }));
  }

 private:
  struct Linear {
    at::Tensor weight, bias;
    at::Tensor operator()(const at::Tensor& x) const { return at::linear(x, weight, bias); }
  };
  struct Layer {
    Linear attention_in, attention_out, up, down;
  };

  [[nodiscard]] at::Tensor random(at::IntArrayRef sizes) const {
    return at::randn(sizes, options_) / std::sqrt(static_cast<double>(sizes.back()));
  }
  [[nodiscard]] Linear linear(std::int64_t in, std::int64_t out) const {
    return {random({out, in}), random({out})};
  }
  [[nodiscard]] at::Tensor normalize(const at::Tensor& x) const {
    return at::layer_norm(x, {shape_.width});
  }
  [[nodiscard]] at::Tensor logits(const at::Tensor& x) const {
    return at::linear(x.select(1, -1), tokens_);
  }

  /// `remember` takes a layer's new keys and values, and returns all those to attend to.
  template <class Remember>
  [[nodiscard]] at::Tensor run_layers(const at::Tensor& ids, const at::Tensor& positions,
                                      const std::optional<at::Tensor>& visible,
                                      Remember remember) const {
    at::Tensor x = at::embedding(tokens_, ids) + positions;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      const at::Tensor parts = layer.attention_in(normalize(x))
                                   .view({x.size(0), x.size(1), 3, shape_.heads, -1})
                                   .permute({2, 0, 3, 1, 4});
      const Cache all = remember(i, Cache{parts[1], parts[2]});
      const at::Tensor heads =
          at::scaled_dot_product_attention(parts[0], all.keys, all.values, visible);
      x = x + layer.attention_out(heads.transpose(1, 2).reshape(x.sizes()));
      x = x + layer.down(at::gelu(layer.up(normalize(x))));
    }
    return normalize(x);
  }

  Shape shape_;
  at::TensorOptions options_;
  at::Tensor tokens_, positions_, indices_;
  std::vector<Layer> layers_;
};

}  // namespace example
