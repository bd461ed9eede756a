#pragma once

#include "decode/weights.hpp"

#include <cmath>
#include <numeric>
#include <vector>

namespace example {

/// The same model for one sequence, on the CPU, in double precision.
class Reference {
 public:
  using Vector = std::vector<double>;

  explicit Reference(const Config& config) : config_(config), past_(layout_.layers.size()) {}

  /// The logits that follow the next token.
  Vector step(std::size_t token) {
    Vector x(width_);
    for (std::size_t i = 0; i < width_; ++i) {
      x[i] = weight(layout_.tokens + (token * width_) + i) +
             weight(layout_.positions + (past_[0].size() * width_) + i);
    }
    for (std::size_t index = 0; index < past_.size(); ++index) {
      const Layout::Layer& layer = layout_.layers[index];
      past_[index].push_back(apply(layer.qkv, normalize(x, layer.attention_norm)));
      add(x, apply(layer.attention_out, attend(past_[index])));
      Vector hidden = apply(layer.up, normalize(x, layer.feed_norm));
      for (double& value : hidden) value *= 0.5 * (1 + std::erf(value / std::sqrt(2.0)));
      add(x, apply(layer.down, hidden));
    }
    return apply({layout_.tokens, 0, config_.vocabulary, config_.width},
                 normalize(x, layout_.final_norm), false);
  }

 private:
  static void add(Vector& x, const Vector& y) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += y[i];
  }

  static Vector apply(const Layout::Linear& linear, const Vector& x, bool biased = true) {
    Vector y(static_cast<std::size_t>(linear.outputs));
    for (std::size_t row = 0; row < y.size(); ++row) {
      if (biased) y[row] = weight(linear.bias + row);
      for (std::size_t i = 0; i < x.size(); ++i) {
        y[row] += weight(linear.matrix + (row * x.size()) + i) * x[i];
      }
    }
    return y;
  }

  [[nodiscard]] Vector normalize(Vector x, std::size_t norm) const {
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / config_.width;
    for (double& value : x) value -= mean;
    const double deviation =
        std::sqrt((std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / config_.width) + 1e-5);
    for (std::size_t i = 0; i < width_; ++i) {
      x[i] = (x[i] / deviation * (1 + weight(norm + i))) + weight(norm + width_ + i);
    }
    return x;
  }

  /// Each of `past` is a query, a key and a value.
  [[nodiscard]] Vector attend(const std::vector<Vector>& past) const {
    constexpr std::size_t size = Config::head_size;
    Vector out(width_);
    for (std::size_t head = 0; head < width_; head += size) {
      const double* const query = &past.back()[head];
      double total = 0;
      for (const Vector& qkv : past) {
        const double share =
            std::exp(std::inner_product(query, query + size, &qkv[width_ + head], 0.0) / 8);
        total += share;
        for (std::size_t i = head; i < head + size; ++i) out[i] += share * qkv[(2 * width_) + i];
      }
      for (std::size_t i = head; i < head + size; ++i) out[i] /= total;
    }
    return out;
  }

  Config config_;
  Layout layout_{config_};
  std::size_t width_ = static_cast<std::size_t>(config_.width);
  std::vector<std::vector<Vector>> past_;
};

}  // namespace example
