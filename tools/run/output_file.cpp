#include "run/output_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace capgraph::detail {

namespace fs = std::filesystem;

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wxe")) {
  is_unused_ = file_ != nullptr;
  if (!file_) file_.reset(std::fopen(path_.c_str(), "ae"));
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (is_unused_) unlink(path_.c_str());
}

bool OutputFile::is_same_as(const OutputFile& other) const {
  std::error_code unknown;
  return fs::is_regular_file(path_, unknown) && fs::equivalent(path_, other.path_, unknown);
}

void OutputFile::replace_with(std::string_view text) {
  // A pipe can't be emptied, and a standard stream has the command's output.
  const bool is_stream = path_.rfind("/dev/std", 0) == 0;
  if (!is_stream && ftruncate(fileno(file_.get()), 0) != 0 && errno != EINVAL) fail();
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
      std::fflush(file_.get()) != 0) {
    fail();
  }
  is_unused_ = false;
}

void OutputFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "can't write " + path_);
}

}  // namespace capgraph::detail
