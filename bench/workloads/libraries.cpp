// Work with cuBLAS and cuSPARSE in it: a mixed chain, and the examples' solver and decoder.

#include "baselines.hpp"
#include "conjugate_gradient/solver.hpp"
#include "decode/model.hpp"
#include "kernels.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace bench {
namespace {

using capgraph::CapturedRegion;
using example::Model;
using Path = Workload::Path;

void mixed(Workload& w, unsigned length) {
  const example::Array<unsigned> data(2 * std::size_t{words});
  w.writes(data);
  w.modes = {Mode::synced};
  // Up to 100 kernels, a sample spans the period in which the region tries the tape once more.
  w.iterations = std::clamp(13000 / length, 13U, 130U);
  w.rounds = 7;
  w.self_timing = length < 1000;  // One trial of eager calls would be over a tenth of those.
  const example::Blas blas(w.stream);
  const Chain half{w.stream, data, length / 2};
  const auto body = [=](void (Chain::*issue)(unsigned) const) {
    return [=](unsigned i) {
      (half.*issue)(i);
      auto* const floats = reinterpret_cast<float*>(data.get());
      example::check(cublasScopy(blas, words, floats, 1, floats + words, 1));
      (half.*issue)(0);
    };
  };
  w.ways = {{"eager", body(&Chain::plain)}};
  w.add_captured("CAPTURED, <<<>>>", Path::recorded, body(&Chain::plain));
  w.add_captured("CAPTURED, launch", Path::recorded, body(&Chain::launch));
  w.ratios = {{Mode::synced, "CAPTURED, launch", "CAPTURED, <<<>>>", length == 100 ? 1.05 : 0}};
}

void conjugate_gradient(Workload& w) {
  const auto solver = std::make_shared<example::Solver>(64, w.stream);
  w.writes(solver->solution());
  w.modes = {Mode::synced};
  w.iterations = 1;
  const auto solve = [&w, solver](unsigned) { solver->solve(w.stream); };
  w.ways = {{"eager", solve}};
  w.add_captured("CAPTURED", Path::recorded, solve);
  w.add_keyed("keyed", solve);
}

/// Latencies of requests with random batch sizes, served from prepared buckets and by bare
/// launches.
std::vector<Figure> serve(Model& model, const example::Stream& stream) {
  const auto buckets = capgraph::Buckets::powers_of_two(32);
  CapturedRegion region(without_layer());
  std::map<std::size_t, RawExec> bare;
  for (const std::size_t bucket : buckets) {
    const auto body = [&] { model.forward(static_cast<int>(bucket)); };
    body();
    region.prepare(stream, capgraph::key(bucket), body);
    bare[bucket] = record_and_instantiate(stream, body);
    example::check(cudaGraphUpload(bare[bucket].get(), stream));
  }
  region.freeze();
  const std::uint64_t captures = region.stats().captures;

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same requests every run.
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int request = 0; request < 600; ++request) {
    const std::size_t bucket = buckets.round_up(1 + (random() % 32));
    ours.push_back(microseconds([&] {
      model.set_position(request % model.config().context);
      region.run(stream, capgraph::key(bucket), [&] { model.forward(static_cast<int>(bucket)); });
      stream.wait();
    }));
    theirs.push_back(microseconds([&] {
      example::check(cudaGraphLaunch(bare[bucket].get(), stream));
      stream.wait();
    }));
  }
  example::expect(region.stats().replays == ours.size(), "only replays");
  return {{"batches of 1 to 32: 99th percentile / bare launches",
           quantile(ours, 0.99) / quantile(theirs, 0.99), "x", 1.10},
          {"batches of 1 to 32: captures after freeze",
           static_cast<double>(region.stats().captures - captures), "", 0}};
}

void decode(Workload& w) {
  const auto model = std::make_shared<Model>(example::Config(), w.stream);
  w.writes(model->logits());
  w.reset = [model] { model->restart(); };
  w.iterations = 20;
  // Every way sets the position on every step, but for the bare launch, which can't. So that they
  // all do the same work, it is always the middle of the context.
  const auto prepared = [model](bool programmatic) {
    model->programmatic = programmatic;
    model->set_position(model->config().context / 2);
  };
  const auto forward = [model] { model->forward(1); };
  const auto eager = [=](bool programmatic) {
    return [=](unsigned) {
      prepared(programmatic);
      forward();
    };
  };
  const auto add = [&](const char* name, Path path, bool programmatic,
                       const std::function<void(CapturedRegion&)>& step) {
    w.add_region(name, path, [=](CapturedRegion& region, unsigned) {
      prepared(programmatic);
      step(region);
    });
  };
  const auto keyed = [&w, forward](CapturedRegion& region) {
    region.run(w.stream, capgraph::key(1), forward);
  };
  eager(false)(0);

  w.ways = {{"eager", eager(false)}, bare_launch(w.stream, [=](unsigned) { forward(); })};
  add("CAPTURED", Path::recorded, false,
      [&w, forward](CapturedRegion& region) { region.run(w.stream, forward); });
  add("CAPTURED by layer", Path::recorded, false, [&w, model](CapturedRegion& region) {
    model->embed(1);
    for (int layer = 0; layer < model->config().layers; ++layer) {
      region.run(w.stream, [&] { model->layer(1, layer); });
    }
    model->sample(1);
  });
  add("keyed", Path::replayed, false, keyed);
  w.ways.push_back({"eager, programmatic", eager(true)});
  add("keyed, programmatic", Path::replayed, true, keyed);

  w.ratios = {{Mode::synced, "keyed", "bare launch", 1.03},
              {Mode::synced, "keyed", "eager", 0.5},
              {Mode::synced, "keyed, programmatic", "eager, programmatic"},
              {Mode::synced, "CAPTURED by layer", "eager", 1.0},
              {Mode::queued, "CAPTURED by layer", "eager", 1.0},
              {Mode::synced, "CAPTURED, layer", "eager", 0.75},
              {Mode::synced, "CAPTURED", "eager"},
              {Mode::queued, "CAPTURED", "eager"}};
  w.figures = [&w, model] { return serve(*model, w.stream); };
}

const Registration with_blas("mixed", mixed, {10, 100, 1000});
const Registration solver("conjugate-gradient", conjugate_gradient);
const Registration decoder("decode", decode);

}  // namespace
}  // namespace bench
