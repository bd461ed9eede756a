// Greedy decoding with a GPT-2-small-shaped transformer: eagerly, under CAPTURED, and keyed.

#include "decode/model.hpp"
#include "decode/reference.hpp"

#include <capgraph/capgraph.hpp>

#include <chrono>
#include <functional>

namespace {

using example::expect;
using example::Model;

void check_against_cpu(const example::Stream& stream) {
  const example::Config small{2, 128, 512, 16, 2};
  Model model(small, stream);
  model.programmatic = true;
  example::Reference reference(small);
  std::size_t token = 2;  // The second sequence's first.
  double worst = 0;
  for (int position = 0; position < small.context; ++position) {
    model.set_position(position);
    CAPTURED(stream, capgraph::key()) { model.forward(2); };
    const std::vector<float> logits = model.logits().to_host();
    const std::vector<double> expected = reference.step(token);
    token = static_cast<std::size_t>(model.sampled()[1]);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double error = std::abs(logits[expected.size() + i] - expected[i]);
      expect(error < 5e-3 && expected[i] < expected.at(token) + 1e-2, "the CPU's logits and token");
      worst = std::max(worst, error);
    }
  }
  std::printf("logits are within %.1e of the CPU's\n", worst);
}

/// Returns the tokens of the first `requests` sequences.
std::vector<int> generate(const char* name, Model& model, const example::Stream& stream,
                          std::size_t requests, const std::function<void()>& step) {
  std::vector<int> tokens;
  model.restart();
  const auto start = std::chrono::steady_clock::now();
  for (int position = 0; position < model.config().context; ++position) {
    model.set_position(position);
    step();
    stream.wait();
    for (std::size_t i = 0; i < requests; ++i) tokens.push_back(model.sampled()[i]);
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  std::printf("  %-20s %7.0f tokens/s\n", name, static_cast<double>(tokens.size()) / spent.count());
  return tokens;
}

void decode() {
  const example::Stream stream;
  check_against_cpu(stream);

  // Start-up: a graph for each bucket, and no recording after that.
  Model model({}, stream);
  const auto buckets = capgraph::Buckets::powers_of_two(32);
  capgraph::CapturedRegion server;
  model.programmatic = true;
  for (const std::size_t bucket : buckets) {
    const auto body = [&] { model.forward(static_cast<int>(bucket)); };
    body();  // cuBLAS sets itself up.
    server.prepare(stream, capgraph::key(bucket), body);
  }
  server.freeze();
  model.programmatic = false;

  for (const std::size_t requests : {1U, 5U}) {
    const std::size_t bucket = buckets.round_up(requests);
    const auto batch = static_cast<int>(bucket);
    std::printf("%zu at a time, in a batch of %d\n", requests, batch);
    const auto run = [&](const char* name, const std::function<void()>& step) {
      return generate(name, model, stream, requests, step);
    };

    const auto eager = run("eager", [&] { model.forward(batch); });
    const auto whole = run("CAPTURED", [&] {
      CAPTURED(stream) { model.forward(batch); };
    });
    const auto layered = run("CAPTURED by layer", [&] {
      model.embed(batch);
      for (int index = 0; index < model.config().layers; ++index) {
        CAPTURED(stream) { model.layer(batch, index); };
      }
      model.sample(batch);
    });
    const auto keyed = run("keyed, programmatic", [&] {
      server.run(stream, capgraph::key(bucket), [&] { model.forward(batch); });
    });
    expect(whole == eager && layered == eager && keyed == eager, "the same tokens");
  }
  expect(server.stats().replays == server.stats().calls, "only replays");
  std::printf("\n%s", capgraph::report().c_str());
}

}  // namespace

int main() { return example::run(decode); }
