#include "run/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <system_error>
#include <unordered_map>

namespace capgraph::detail {
namespace {

using Hashes = std::vector<std::size_t>;

void for_each_line(std::FILE* file, const std::function<void(std::string_view)>& visit) {
  if (std::fseek(file, 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "can't read a run's output back");
  }
  char* buffer = nullptr;
  std::size_t capacity = 0;
  for (ssize_t size = 0; (size = getline(&buffer, &capacity, file)) > 0;) {
    visit({buffer, static_cast<std::size_t>(size)});
  }
  std::free(buffer);
}

/// Those of `wanted`, which are indices of `reference`, that `lines` has in any order.
std::vector<std::size_t> keep_present(const Hashes& reference,
                                      const std::vector<std::size_t>& wanted, const Hashes& lines) {
  std::unordered_map<std::size_t, std::size_t> left;
  for (const std::size_t hash : lines) ++left[hash];
  std::vector<std::size_t> kept;
  for (const std::size_t index : wanted) {
    if (std::size_t& count = left[reference[index]]; count > 0) {
      --count;
      kept.push_back(index);
    }
  }
  return kept;
}

/// The first of `wanted` that `lines` doesn't have, in that order.
std::optional<std::size_t> first_out_of_order(const Hashes& reference,
                                              const std::vector<std::size_t>& wanted,
                                              const Hashes& lines) {
  auto next = lines.begin();
  for (const std::size_t index : wanted) {
    next = std::find(next, lines.end(), reference[index]);
    if (next == lines.end()) return index;
    ++next;
  }
  return std::nullopt;
}

std::optional<std::size_t> first_absent(const Hashes& reference,
                                        const std::vector<std::size_t>& wanted,
                                        const Hashes& lines) {
  const std::vector<std::size_t> kept = keep_present(reference, wanted, lines);
  if (kept.size() == wanted.size()) return std::nullopt;
  return *std::mismatch(kept.begin(), kept.end(), wanted.begin()).second;
}

}  // namespace

RunOutput::RunOutput() {
  std::string path = std::filesystem::temp_directory_path() / "capgraph-run-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file >= 0) file_.reset(fdopen(file, "r"));
  if (!file_) throw std::system_error(errno, std::generic_category(), "can't make " + path);
  unlink(path.c_str());
}

std::vector<std::size_t> RunOutput::hash_lines() const {
  Hashes hashes;
  for_each_line(file_.get(), [&](std::string_view line) {
    hashes.push_back(std::hash<std::string_view>()(line));
  });
  return hashes;
}

std::optional<std::string> RunOutput::line(std::size_t index) const {
  constexpr std::size_t longest = 200;
  std::optional<std::string> found;
  std::size_t at = 0;
  for_each_line(file_.get(), [&](std::string_view line) {
    if (at++ == index) found = line.substr(0, std::min(line.find('\n'), longest));
  });
  return found;
}

OutputComparison compare_outputs(const std::vector<RunOutput>& plain,
                                 const std::vector<RunOutput>& with_graphs) {
  const Hashes reference = plain.front().hash_lines();
  std::vector<std::size_t> stable(reference.size());
  for (std::size_t i = 0; i < stable.size(); ++i) stable[i] = i;
  bool has_one_length = true;
  for (const RunOutput& output : plain) {
    const Hashes lines = output.hash_lines();
    stable = keep_present(reference, stable, lines);
    has_one_length = has_one_length && lines.size() == reference.size();
  }
  const bool has_one_order = std::none_of(plain.begin(), plain.end(), [&](const RunOutput& output) {
    return first_out_of_order(reference, stable, output.hash_lines()).has_value();
  });

  OutputComparison result{std::nullopt, stable.size(), reference.size() - stable.size()};
  for (const RunOutput& output : with_graphs) {
    const Hashes lines = output.hash_lines();
    std::optional<std::size_t> wrong =
        (has_one_order ? first_out_of_order : first_absent)(reference, stable, lines);
    if (!wrong && (!has_one_length || lines.size() == reference.size())) continue;
    // The first line that has moved or changed shows the difference best.
    const auto moved = std::find_if(stable.begin(), stable.end(), [&](std::size_t index) {
      return index >= lines.size() || lines[index] != reference[index];
    });
    if (!wrong || (has_one_order && has_one_length)) {
      wrong = moved != stable.end() ? *moved : std::min(lines.size(), reference.size());
    }
    result.difference = {*wrong + 1, plain.front().line(*wrong), output.line(*wrong)};
    break;
  }
  return result;
}

}  // namespace capgraph::detail
