#pragma once

#include "support.hpp"

#include <capgraph/capgraph.hpp>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

// To add a workload, write a function that fills in a `Workload`, and give it a `Registration`.
namespace bench {

enum class Mode { queued, synced };

/// One way of doing an iteration's work.
struct Way {
  std::string name;
  std::function<void(unsigned iteration)> step;
  /// It always does iteration 0's work, as a replay must.
  bool constant = false;
  /// Whether it took the path that its name claims; asked after the timing.
  std::function<bool()> took_its_path{};
  /// The way that does the same without the layer, if there is one.
  std::string without_layer{};
};

/// `way` should take at most `limit` times as long as `baseline`. With no limit it is only
/// reported.
struct Ratio {
  Mode mode;
  std::string way;
  std::string baseline;
  double limit = 0;
};

/// Anything else that is measured.
struct Figure {
  std::string name;
  double value;
  std::string unit;
  double limit = -1;  ///< Negative for none.
};

struct Workload {
  example::Stream stream;

  /// The first is eager, and the others' output is checked against it.
  std::vector<Way> ways;
  std::function<void()> reset;
  std::function<std::string()> output;

  std::vector<Mode> modes = {Mode::queued, Mode::synced};
  unsigned iterations = 50;  ///< In one sample.
  /// Whether a round gives every way the same iteration numbers. Ways that use the layer share its
  /// graphs, so to the layer their arguments then recur.
  bool same_iterations = true;
  int rounds = 11;          ///< Samples of each way, taken in turn.
  bool self_timing = true;  ///< For the regions that are added from now on.
  std::vector<Ratio> ratios;

  /// Called after the timing.
  std::function<std::vector<Figure>()> figures;

  /// Uses `data`, zeroed, as the output.
  template <class T>
  void writes(const example::Array<T>& data) {
    reset = [data] { data.clear(); };
    output = [data] {
      const std::vector<T> values = data.to_host();
      return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    };
  }

  enum class Path { recorded, taped, replayed, eager };
  using Step = std::function<void(capgraph::CapturedRegion&, unsigned iteration)>;

  /// Adds a way with a region of its own, nine tenths of whose calls must take `path`. That region
  /// ignores the layer. A second way, "NAME, layer", uses it, and may be a tenth slower at most.
  std::shared_ptr<capgraph::CapturedRegion> add_region(const std::string& name, Path path,
                                                       const Step& step);

  /// Adds only a way that uses the layer. Nine tenths of its calls must be deferred or replayed.
  std::shared_ptr<capgraph::CapturedRegion> add_layer_region(const std::string& name,
                                                             const Step& step);

  /// Add a way that runs `body` in a region, without a key or with one that never changes.
  template <class Body>
  auto add_captured(const std::string& name, Path path, Body body) {
    return add_region(name, path, [this, body](capgraph::CapturedRegion& region, unsigned i) {
      region.run(stream, [&] { body(i); });
    });
  }
  template <class Body>
  void add_keyed(const std::string& name, Body body) {
    add_region(name, Path::replayed, [this, body](capgraph::CapturedRegion& region, unsigned) {
      region.run(stream, capgraph::key(iterations, &region), [&] { body(0); });
    });
    ways.end()[-1].constant = ways.end()[-2].constant = true;
  }

  /// Adds the way "CAPTURED, layer", for a body that no capture could hold.
  template <class Body>
  auto add_deferred(cudaStream_t on, Body body) {
    return add_layer_region("CAPTURED, layer", [=](capgraph::CapturedRegion& region, unsigned i) {
      region.run(on, [&] { body(i); });
    });
  }
};

/// The benchmark is linked with the layer. A region with these options behaves as if it weren't.
capgraph::Options without_layer();

struct Registration {
  struct Entry {
    std::string name;
    std::function<void(Workload&)> build;
    bool by_default;
  };

  /// With `by_default` off, it runs only under a filter that is its whole name.
  Registration(const char* name, void (*build)(Workload&), bool by_default = true) noexcept;

  /// Registers "name/size" for each size.
  Registration(const char* name, void (*build)(Workload&, unsigned),
               std::initializer_list<unsigned> sizes) noexcept;

  static std::vector<Entry>& all();
};

template <class Action>
double microseconds(Action&& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

/// In use by anything on the card, once it is idle.
double device_megabytes();

/// Resident in this process.
double host_megabytes();

double quantile(std::vector<double> values, double fraction);
inline double median(const std::vector<double>& values) { return quantile(values, 0.5); }

}  // namespace bench
