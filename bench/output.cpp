#include "output.hpp"

#include <iomanip>
#include <ostream>

namespace bench {
namespace {

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

bool missed(const Figure& figure) { return figure.limit >= 0 && figure.value > figure.limit; }

void print(const Figure& figure) {
  std::printf("  %-61s %9.3f %s", figure.name.c_str(), figure.value, figure.unit.c_str());
  if (figure.limit >= 0) {
    std::printf("  (at most %g: %s)", figure.limit, missed(figure) ? "MISSED" : "met");
  }
  std::printf("\n");
}

template <class Item, class Write>
void write_list(std::ostream& out, const std::vector<Item>& items, const char* indent,
                Write write) {
  out << '[';
  for (const Item& item : items) {
    out << (&item == items.data() ? "\n" : ",\n") << indent << '{';
    write(item);
    out << '}';
  }
  out << ']';
}

}  // namespace

std::string describe_machine() {
  cudaDeviceProp device{};
  int driver = 0;
  example::check(cudaGetDeviceProperties(&device, 0));
  example::check(cudaDriverGetVersion(&driver));
  return std::string(device.name) + ", driver for CUDA " + version_text(driver) + ", runtime " +
         version_text(CUDART_VERSION);
}

void print(const Result& result) {
  std::printf("\n%s\n", result.name.c_str());
  for (const Timing& timing : result.timings) {
    std::printf("  %s  %-27s %9.2f us  +-%4.1f%%  %6.3f x eager\n", to_string(timing.mode),
                timing.way.c_str(), timing.median, 50 * timing.spread, timing.to_eager);
  }
  for (const Figure& figure : result.figures) print(figure);
  std::fflush(stdout);
}

void print_missed_targets(const std::vector<Result>& results) {
  int targets = 0;
  int met = 0;
  std::printf("\n");
  for (const Result& result : results) {
    for (Figure figure : result.figures) {
      targets += figure.limit >= 0 ? 1 : 0;
      met += figure.limit >= 0 && !missed(figure) ? 1 : 0;
      figure.name = result.name + ": " + figure.name;
      if (missed(figure)) print(figure);
    }
  }
  std::printf("%d of %d targets met\n", met, targets);
}

void write_json(std::ostream& out, const std::vector<Result>& results) {
  using std::quoted;
  out << std::setprecision(4) << "{\"machine\": " << quoted(describe_machine())
      << ", \"workloads\": ";
  write_list(out, results, " ", [&](const Result& result) {
    out << "\"name\": " << quoted(result.name) << ", \"timings\": ";
    write_list(out, result.timings, "  ", [&](const Timing& timing) {
      out << "\"way\": " << quoted(timing.way) << ", \"mode\": " << quoted(to_string(timing.mode))
          << ", \"median_us\": " << timing.median << ", \"spread\": " << timing.spread
          << ", \"to_eager\": " << timing.to_eager;
    });
    out << ", \"figures\": ";
    write_list(out, result.figures, "  ", [&](const Figure& figure) {
      out << "\"name\": " << quoted(figure.name) << ", \"value\": " << figure.value
          << ", \"unit\": " << quoted(figure.unit);
      if (figure.limit >= 0) out << ", \"limit\": " << figure.limit;
    });
  });
  out << "}\n";
}

}  // namespace bench
