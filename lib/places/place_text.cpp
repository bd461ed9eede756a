#include "places/place_text.hpp"

#include "common/segment_summary.hpp"

#include <array>
#include <filesystem>

namespace capgraph::detail {
namespace {

using std::to_string;

/// From the current directory if it is in there, or else only its name.
std::string short_path(const std::string& path) {
  std::error_code unknown;
  const std::string below = std::filesystem::path(path).lexically_normal().lexically_relative(
      std::filesystem::current_path(unknown));
  return below.empty() || below.rfind("..", 0) == 0 ? std::string(file_name_of(path)) : below;
}

std::string size_in_words(std::uint64_t bytes) {
  for (const char* const unit : {" B", " kB", " MB"}) {
    if (bytes < 10'000) return to_string(bytes) + unit;
    bytes = (bytes + 500) / 1000;
  }
  return to_string(bytes) + " GB";
}

const char* direction_in_words(Direction direction) {
  switch (direction) {
    case Direction::to_host: return "device to host";
    case Direction::to_device: return "host to device";
    case Direction::on_device: return "device to device";
    case Direction::on_host: return "host to host";
    default: return "";
  }
}

const char* advice_for_cut(const std::string& cause) {
  constexpr std::array<std::pair<const char*, const char*>, 6> advice = {{
      {"another stream", "Group each stream's launches together."},
      {"first use", "Nothing: a kernel's first launch is never held."},
      {"attribute", "Launch without that attribute, if you can."},
      {"may launch", "Move the other kernels out of the module that uses dynamic parallelism."},
      {"arguments", "Pass a pointer to the data instead."},
      {"clock", "Read the clock less often."},
  }};
  for (const auto& [part, words] : advice) {
    if (cause.find(part) != cause.npos) return words;
  }
  return "Move this call out of the loop, or next to a wait: it ends a graph.";
}

const char* advice_for_read(const CostlyPlace& place) {
  const std::string& library = place.origin.through;
  if (library == "cuBLAS") return "Keep the result on the device, with CUBLAS_POINTER_MODE_DEVICE.";
  if (library == "Thrust") return "Keep the result on the device, as CUB's algorithms do.";
  if (library == "PyTorch") return "Call item() or cpu(), or branch on a tensor, less often.";
  return "Read back less often, or keep the decision on the device.";
}

const char* advice_for_copy(const CostlyPlace& place) {
  if (place.direction == Direction::on_device) {
    return "Swap pointers, or have a kernel do the copy.";
  }
  if (place.direction == Direction::on_host) return "Use memcpy, which doesn't wait for the GPU.";
  if (place.most_bytes > (64U << 10U)) {
    return "Copy less, or copy with pinned memory on a stream of its own.";
  }
  if (place.direction == Direction::to_host) return advice_for_read(place);
  return place.most_bytes <= 4096
             ? "Pass the value as a kernel's argument, or upload it before the loop."
             : "Upload before the loop, or with cudaMemcpyAsync.";
}

const char* advice_for(const CostlyPlace& place) {
  const bool is_thrust = place.origin.through == "Thrust";
  const bool is_by_library =
      !is_thrust && !place.origin.through.empty() && place.origin.through != cuda_runtime;
  if (is_by_library && place.direction != Direction::to_host &&
      place.direction != Direction::to_device) {
    return "Call the library less often, or with more work in each call.";
  }
  switch (place.kind) {
    case CallKind::wait:
      return is_thrust
                 ? "Pass thrust::cuda::par_nosync."
                 : "Wait only where the host needs a result. cudaGetLastError checks a launch "
                   "without waiting.";
    case CallKind::copy: return advice_for_copy(place);
    case CallKind::clear: return "Have a kernel clear the memory.";
    case CallKind::allocation:
    case CallKind::release:
      return is_thrust ? "Give Thrust a caching allocator." : "Allocate once, before the loop.";
    case CallKind::event_record: return "Record fewer events: each ends a graph.";
    default: return advice_for_cut(place.cause);
  }
}

std::string describe_callers(const CostlyPlace& place) {
  constexpr std::size_t most = 3;
  std::string list;
  std::size_t listed = 0;
  for (const auto& [file, line] : place.callers) {
    if (listed++ == most) return list + " and " + to_string(place.callers.size() - most) + " more";
    list += (list.empty() ? "" : ", ") + short_path(file) + ":" + to_string(line);
  }
  return list;
}

/// Cells, and a remark that follows them on a line of its own.
struct Line {
  std::array<std::string, 6> cells;
  std::vector<std::string> remarks;
};

std::string align(const std::vector<Line>& lines) {
  constexpr std::size_t numbers = 3;
  std::array<std::size_t, 6> widths{};
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], line.cells[i].size());
    }
  }
  const std::string indent(widths[0] + widths[1] + widths[2] + (2 * (numbers + 2)), ' ');
  std::string table;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - line.cells[i].size(), ' ');
      table += "  " + (i < numbers ? padding + line.cells[i] : line.cells[i] + padding);
    }
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
    for (const std::string& remark : line.remarks) table.append(indent).append(remark) += '\n';
  }
  return table;
}

}  // namespace

std::string to_text(const Origin& origin) {
  const SourceLine& source = origin.place.source;
  const std::string binary(file_name_of(origin.place.binary));
  if (source.line == 0) {
    if (binary.empty()) return "other places";
    return source.function.empty() ? binary : source.function + " (" + binary + ")";
  }
  const std::string function = source.function == "operator()" ? "a lambda" : source.function;
  return short_path(source.file) + ":" + to_string(source.line) +
         (function.empty() ? "" : " in " + function);
}

std::string describe_call(const CostlyPlace& place) {
  if (!place.cause.empty()) return place.call + ": " + place.cause;
  std::string what = place.most_bytes == 0 ? "" : size_in_words(place.most_bytes);
  if (place.least_bytes != 0 && size_in_words(place.least_bytes) != what) {
    what = size_in_words(place.least_bytes) + " to " + what;
  }
  if (place.kind == CallKind::copy) {
    what += (what.empty() ? "" : ", ") + std::string(direction_in_words(place.direction));
  } else if (place.origin.through != cuda_runtime && place.call.rfind("cuda", 0) != 0 &&
             !place.origin.through.empty()) {
    constexpr std::array<const char*, 6> kinds = {"a wait",        "",       "a memset",
                                                  "an allocation", "a free", "an event"};
    if (const auto kind = static_cast<std::size_t>(place.kind); kind < kinds.size()) {
      what = kinds[kind];
    }
  }
  return what.empty() ? place.call : place.call + " (" + what + ")";
}

std::string what_to_try(const PlaceGroup& group) {
  // A wait that comes before a copy is there for that.
  const auto copy =
      std::find_if(group.places.begin(), group.places.end(),
                   [](const CostlyPlace& place) { return place.kind == CallKind::copy; });
  std::string advice = advice_for(copy != group.places.end() ? *copy : group.places.front());
  if (group.places.size() == 1) return advice;
  return advice + " These make one stop together, so the saving needs them all gone.";
}

std::string describe_unheld(const Places& places) {
  std::string lines;
  for (const UnheldLaunches& unheld : places.unheld) {
    lines += "capgraph: " + to_string(unheld.count) +
             " launches went without a graph, most of them at " + to_text(unheld.commonest) + ": " +
             unheld.reason + (unheld.reason.rfind('.') + 1 == unheld.reason.size() ? "\n" : ".\n");
  }
  return lines;
}

std::string to_table(const Places& places) {
  constexpr std::size_t most_groups = 8;
  constexpr std::size_t most_in_group = 6;
  constexpr std::uint64_t negligible_share = 200;
  std::vector<Line> lines = {{{"saving", "count", "blocked", "place", "call", "through"}, {}}};
  std::size_t shown = 0;
  bool lacks_lines = false;
  for (const PlaceGroup& group : places.groups) {
    if (shown == most_groups || group.saving_ns * negligible_share < places.groups[0].saving_ns) {
      break;
    }
    ++shown;
    for (std::size_t i = 0; i < std::min(group.places.size(), most_in_group); ++i) {
      const CostlyPlace& place = group.places[i];
      lacks_lines |= place.origin.lacks_lines;
      lines.push_back({{i == 0 ? "~" + time_in_words(group.saving_ns) : "with",
                        to_string(place.count), time_in_words(place.spent_ns),
                        to_text(place.origin), describe_call(place), place.origin.through},
                       {}});
      if (place.callers.size() > 1) {
        lines.back().remarks.push_back("Called from " + describe_callers(place) + ".");
      }
    }
    if (group.places.size() > most_in_group) {
      lines.back().remarks.push_back(to_string(group.places.size() - most_in_group) +
                                     " more places follow these.");
    }
    lines.back().remarks.push_back("Try: " + what_to_try(group));
  }
  if (shown == 0) return {};
  std::string table =
      "capgraph: the places that cost most, with an estimate of what removing each would save:\n" +
      align(lines);
  if (shown < places.groups.size()) {
    table +=
        "capgraph: cheaper places that aren't shown: " + to_string(places.groups.size() - shown) +
        "\n";
  }
  if (places.lacks_symbolizer) {
    table += "capgraph: install addr2line, from binutils, to get functions and lines.\n";
  } else if (lacks_lines) {
    table += "capgraph: compile with -g to get the file and line. It doesn't slow the program.\n";
  }
  return table;
}

}  // namespace capgraph::detail
