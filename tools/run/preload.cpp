#include "run/preload.hpp"

#include "common/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <stdexcept>

namespace capgraph::detail {
namespace {

namespace fs = std::filesystem;

/// Puts `item` in front of a list in the environment.
void prepend(const char* name, const std::string& item) {
  const char* const old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? item + ":" + old : item).c_str(), 1);
}

/// Takes items out of a list in the environment, and unsets it if none is left.
void remove_from(const char* name, const char* separators,
                 const std::function<bool(const std::string&)>& unwanted) {
  const char* const old = std::getenv(name);
  if (old == nullptr) return;
  std::string list = old;
  for (std::size_t begin = 0; begin < list.size();) {
    const std::size_t end = std::min(list.find_first_of(separators, begin), list.size());
    if (!unwanted(list.substr(begin, end - begin))) {
      begin = end + 1;
    } else if (end < list.size()) {
      list.erase(begin, end + 1 - begin);
    } else {
      list.erase(begin > 0 ? begin - 1 : 0);
    }
  }
  list.empty() ? unsetenv(name) : setenv(name, list.c_str(), 1);
}

fs::path find_library(const char* file, const std::string& what) {
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (own_folder / CAPGRAPH_LAYER_FOLDER / file).lexically_normal();
  for (const fs::path& path : {installed, own_folder / file}) {
    if (fs::exists(path)) return path;
  }
  throw std::runtime_error(what + " isn't at " + installed.string() +
                           ". Move capgraph-run only together with the rest of its installation.");
}

void remove_clock_library() {
  remove_from("LD_PRELOAD", ": ", [](const std::string& library) {
    return fs::path(library).filename() == CAPGRAPH_CLOCK_FILE;
  });
}

}  // namespace

Preload::Preload(const RunOptions& options)
    : layer_(find_library(CAPGRAPH_LAYER_FILE, "the layer")),
      clock_(options.skip_waits ? find_library(CAPGRAPH_CLOCK_FILE, "the clock library") : ""),
      defers_all_(!options.only_marked) {
  if (layer_.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the dynamic loader can't preload " + layer_.string() +
                             ", whose path has a colon or a semicolon. Move it.");
  }
}

void Preload::apply(bool with_clock) const {
  // LD_PRELOAD splits at spaces, and the search path doesn't.
  const bool has_space = layer_.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", layer_.parent_path());
  remove_clock_library();
  if (with_clock && !clock_.empty()) prepend("LD_PRELOAD", has_space ? clock_.filename() : clock_);
  prepend("LD_PRELOAD", has_space ? layer_.filename() : layer_);
  // The layer's default options for AddressSanitizer say this too, but a program's own replace
  // them.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  setenv(environment::defer_all_variable, defers_all_ ? "1" : "0", 1);
}

void remove_preloaded_layer() {
  // Otherwise the user has preloaded it, for a program that may call its functions.
  if (std::getenv(environment::defer_all_variable) == nullptr) return;
  remove_clock_library();
  int bare_names = 0;
  remove_from("LD_PRELOAD", ": ", [&](const std::string& library) {
    bare_names += static_cast<int>(library == CAPGRAPH_LAYER_FILE);
    return fs::path(library).filename() == CAPGRAPH_LAYER_FILE;
  });
  remove_from("LD_LIBRARY_PATH", ":", [&](const std::string& folder) {
    std::error_code unreadable;
    return folder.find(' ') != std::string::npos &&
           fs::exists(fs::path(folder) / CAPGRAPH_LAYER_FILE, unreadable) && bare_names-- > 0;
  });
  unsetenv(environment::defer_all_variable);
}

}  // namespace capgraph::detail
