#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace capgraph::detail {

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// A file that the user has asked for. It is opened before the command starts, and keeps what it
/// had until there is something to write.
class OutputFile {
 public:
  /// @throws std::system_error if it can't be written, as do the others.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes it, if it is new and was never written.
  ~OutputFile();

  [[nodiscard]] bool is_same_as(const OutputFile& other) const;

  void replace_with(std::string_view text);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  File file_;
  bool is_unused_ = false;
};

}  // namespace capgraph::detail
