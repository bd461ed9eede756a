#include "region/report/dump.hpp"

#include "analysis/dot.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "common/environment.hpp"

#include <unistd.h>

#include <atomic>
#include <cctype>
#include <filesystem>

namespace capgraph::detail {

void dump_if_asked(CUgraph graph, const Bodies& bodies, Place region) {
  const char* const directory = environment::dump_directory();
  if (directory == nullptr) return;
  static std::atomic<unsigned> dumps{0};
  static std::atomic<bool> warned{false};

  std::string name = to_text(region);
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.') letter = '_';
  }
  std::error_code reported_by_write;
  std::filesystem::create_directories(directory, reported_by_write);
  try {
    write_file(text("{}/{}-{}-{}.dot", directory, name, getpid(), ++dumps),
               to_dot(graph, bodies, region), region);
  } catch (const Error& error) {
    if (!warned.exchange(true)) log(LogLevel::warn, region, "CAPGRAPH_DUMP: " + cause_of(error));
  }
}

}  // namespace capgraph::detail
