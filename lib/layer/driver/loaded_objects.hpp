#pragma once

#include <link.h>

#include <string>
#include <string_view>
#include <vector>

namespace capgraph::detail {

/// The program or one of its shared libraries. It is valid only while it is being visited.
class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info) noexcept : info_(info) {}

  /// Empty for the program itself.
  [[nodiscard]] const char* path() const noexcept { return info_.dlpi_name; }
  [[nodiscard]] std::string_view file_name() const noexcept;
  [[nodiscard]] const void* identity() const noexcept { return info_.dlpi_phdr; }
  [[nodiscard]] bool contains(const void* address) const noexcept;

  /// Whether its constants have this text anywhere.
  [[nodiscard]] bool mentions(std::string_view text) const noexcept;

  /// The symbols that it needs from other objects, of those that are named like the driver's.
  [[nodiscard]] std::vector<std::string> driver_like_imports() const;

 private:
  [[nodiscard]] const void* dynamic_entry(ElfW(Sxword) tag) const noexcept;

  const dl_phdr_info& info_;
};

/// Visits them in the order of loading, until `visit` returns true. It must not call the loader.
template <class Visit>
void find_loaded_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        return static_cast<int>((*static_cast<Visit*>(data))(LoadedObject(*info)));
      },
      &visit);
}

/// Grows whenever an object is loaded.
[[nodiscard]] unsigned long long count_loads() noexcept;

/// Whether the address is in an object whose file's name starts like this.
[[nodiscard]] bool is_in_library(const void* address, std::string_view prefix) noexcept;

inline bool starts_with(std::string_view text, std::string_view prefix) noexcept {
  return text.substr(0, prefix.size()) == prefix;
}

}  // namespace capgraph::detail
