#include "places/symbols.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <sstream>

namespace capgraph::detail {
namespace {

std::optional<std::string> output_of(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  // It must not be given what the program has preloaded.
  std::array<char*, 1> no_variables{};
  const int error =
      posix_spawnp(&child, words[0], &actions, nullptr, words.data(), no_variables.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 4096> buffer{};
  while (const ssize_t bytes = read(ends[0], buffer.data(), buffer.size())) {
    if (bytes < 0 && errno != EINTR) break;
    if (bytes > 0) output.append(buffer.data(), static_cast<std::size_t>(bytes));
  }
  close(ends[0]);
  if (error != 0) return std::nullopt;
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
}

/// @param place "file:line", perhaps with a remark after it, or with "?" for either part.
SourceLine parse(const std::string& function, const std::string& place) {
  SourceLine source{function != "??" ? function : "", {}, 0};
  const std::size_t colon = place.rfind(':');
  if (colon == place.npos) return source;
  source.line = static_cast<unsigned>(std::strtoul(&place[colon + 1], nullptr, 10));
  if (source.line != 0) source.file = place.substr(0, colon);
  return source;
}

}  // namespace

std::optional<SourceLines> find_source_lines(const std::string& binary,
                                             const std::set<std::uint32_t>& addresses) {
  if (addresses.empty()) return SourceLines{};
  std::vector<std::string> command = {"addr2line", "-a", "-f", "-i", "-C", "-e", binary};
  for (const std::uint32_t address : addresses) {
    std::ostringstream word;
    word << std::hex << address;
    command.push_back(word.str());
  }
  const std::optional<std::string> output = output_of(std::move(command));
  if (!output) return std::nullopt;

  SourceLines found;
  std::vector<SourceLine>* current = nullptr;
  std::istringstream lines(*output);
  for (std::string first, second; std::getline(lines, first);) {
    if (first.rfind("0x", 0) == 0) {
      current = &found[static_cast<std::uint32_t>(std::strtoul(first.c_str(), nullptr, 16))];
    } else if (current != nullptr && std::getline(lines, second)) {
      current->push_back(parse(first, second));
    }
  }
  return found;
}

}  // namespace capgraph::detail
