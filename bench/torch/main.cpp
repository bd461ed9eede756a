// Times LibTorch models eagerly, as hand-written CUDAGraphs, through TorchFunction, and in an
// unkeyed region under the layer. The exit status is 1 if a result or its path is wrong.

#include "libtorch/transformer.hpp"
#include "support.hpp"

#include <capgraph/capgraph.hpp>
#include <capgraph/torch.hpp>

#include <chrono>
#include <functional>
#include <map>

namespace {

using example::Transformer;
using Model = std::function<at::Tensor(const at::Tensor&, const at::Tensor&)>;
using Inputs = std::vector<std::pair<at::Tensor, at::Tensor>>;

// Many short rounds, since a shared host changes speed several times a second.
constexpr int rounds = 41;
constexpr int warm_up_rounds = 4;
constexpr std::size_t calls_per_sample = 12;

void wait() { c10::cuda::getCurrentCUDAStream().synchronize(); }

/// What a careful user would write: a graph for each shape, and the copies that make it safe.
class HandWrittenGraphs {
 public:
  HandWrittenGraphs(const Model& model, const Inputs& inputs) {
    const c10::MempoolId_t pool = at::cuda::graph_pool_handle();
    wait();
    const c10::cuda::CUDAStreamGuard side(c10::cuda::getStreamFromPool());
    for (const auto& [first, second] : inputs) {
      const auto [place, is_new] = graphs_.try_emplace(shape_of(first));
      if (!is_new) continue;
      Recorded& one = place->second;
      one.first = first.clone();
      one.second = second.clone();
      model(one.first, one.second);
      one.graph.capture_begin(pool);
      one.output = model(one.first, one.second);
      one.graph.capture_end();
    }
    wait();
  }

  at::Tensor operator()(const at::Tensor& first, const at::Tensor& second) {
    Recorded& one = graphs_.at(shape_of(first));
    one.first.copy_(first);
    one.second.copy_(second);
    one.graph.replay();
    return one.output.clone();
  }

 private:
  struct Recorded {
    at::cuda::CUDAGraph graph;
    at::Tensor first, second, output;
  };
  using Shape = std::pair<std::int64_t, std::int64_t>;
  static Shape shape_of(const at::Tensor& ids) { return {ids.size(0), ids.size(1)}; }

  std::map<Shape, Recorded> graphs_;
};

struct Way {
  const char* name;
  Model call;
  std::vector<double> microseconds{};  ///< For one call, in each round.
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The median of the rounds' ratios, which a drift in the machine's speed doesn't move.
double ratio(const Way& way, const Way& baseline) {
  std::vector<double> ratios = way.microseconds;
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] /= baseline.microseconds[i];
  return median(ratios);
}

/// Each round starts with another way, so that none is always first. Those below 0 warm up.
void take_samples(std::vector<Way>& ways, const Inputs& inputs) {
  for (int round = -warm_up_rounds; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < ways.size(); ++turn) {
      Way& way = ways[(turn + static_cast<std::size_t>(round + warm_up_rounds)) % ways.size()];
      const auto start = std::chrono::steady_clock::now();
      for (std::size_t i = 0; i < calls_per_sample; ++i) {
        const auto& [first, second] = inputs[i % inputs.size()];
        const at::Tensor output = way.call(first, second);
        wait();
      }
      const std::chrono::duration<double, std::micro> spent =
          std::chrono::steady_clock::now() - start;
      if (round >= 0) way.microseconds.push_back(spent.count() / calls_per_sample);
    }
  }
}

void judge(const Way& way, const Way& baseline, double target) {
  const double measured = ratio(way, baseline);
  std::printf("  %s / %s = %.3f, target %.2f: %s\n", way.name, baseline.name, measured, target,
              measured <= target ? "met" : "MISSED");
}

void measure(const char* title, at::ScalarType type, const Model& model, const Inputs& inputs,
             double deferred_target = 0.75) {
  HandWrittenGraphs by_hand(model, inputs);
  const capgraph::TorchFunction function(model);
  capgraph::CapturedRegion region;
  const auto in_region = [&](const at::Tensor& first, const at::Tensor& second) {
    at::Tensor output;
    region.run(c10::cuda::getCurrentCUDAStream(), [&] { output = model(first, second); });
    return output;
  };
  std::vector<Way> ways = {{"eager", model},
                           {"CUDAGraph", std::ref(by_hand)},
                           {"TorchFunction", std::cref(function)},
                           {"CAPTURED", in_region}};

  take_samples(ways, inputs);
  for (const auto& [first, second] : inputs) {
    const at::Tensor expected = model(first, second);
    for (const Way& way : ways) {
      example::expect(way.call(first, second).equal(expected),
                      std::string("eager's output from ") + way.name);
    }
  }
  const capgraph::Stats replayed = function.stats();
  const capgraph::Stats deferred = region.stats();
  example::expect(replayed.replays + 2 * inputs.size() >= replayed.calls, "replays");
  example::expect(deferred.deferred_calls == deferred.calls, "the layer to defer");

  std::printf("%s, in %s precision\n", title, type == at::kHalf ? "half" : "single");
  for (const Way& way : ways) {
    std::printf("  %-14s %7.1f us  %.2f x eager\n", way.name, median(way.microseconds),
                ratio(way, ways[0]));
  }
  judge(ways[2], ways[1], 1.05);
  judge(ways[3], ways[0], deferred_target);
  std::printf("%s\n", capgraph::report().c_str());
}

at::TensorOptions integers() { return at::TensorOptions(at::kCUDA).dtype(at::kLong); }

void measure_decoder(at::ScalarType type) {
  const Transformer::Shape gpt2{12, 768, 12, 50257, 256};
  const Transformer model(gpt2, type);
  const Transformer::Caches caches = model.make_caches(1, gpt2.positions);
  Inputs inputs;
  for (int position = 0; position < 12; ++position) {
    inputs.emplace_back(at::randint(gpt2.vocabulary, {1, 1}, integers()),
                        at::full({1}, position, integers()));
  }
  measure(
      "A decode step shaped like GPT-2 small", type,
      [&](const at::Tensor& token, const at::Tensor& position) {
        return model.decode(token, position, caches);
      },
      inputs);
}

void measure_encoder(at::ScalarType type) {
  const Transformer::Shape small{6, 384, 12, 30522, 128};
  const Transformer model(small, type);
  Inputs inputs;
  for (const std::int64_t batch : {1, 2, 4}) {
    for (const std::int64_t length : {16, 32, 64, 128}) {
      const at::Tensor ids = at::randint(small.vocabulary, {batch, length}, integers());
      inputs.emplace_back(ids, ids.remainder(8) != 0);
    }
  }
  const Model encode = [&](const at::Tensor& ids, const at::Tensor& mask) {
    return model.encode(ids, mask);
  };
  measure("An encoder of six layers over twelve shapes", type, encode, inputs);
  // This shape keeps the GPU busy, so holding can gain little.
  measure("The encoder at 4 x 128", type, encode, {inputs.back()}, 1.02);
}

void measure_all() {
  cudaDeviceProp card{};
  example::check(cudaGetDeviceProperties(&card, 0));
  std::printf("%s, LibTorch %s, the host waiting after each call\n\n", card.name, TORCH_VERSION);
  const c10::InferenceMode inference;
  at::manual_seed(1);
  for (const at::ScalarType type : {at::kFloat, at::kHalf}) {
    measure_decoder(type);
    measure_encoder(type);
  }
}

}  // namespace

int main() { return example::run(measure_all); }
