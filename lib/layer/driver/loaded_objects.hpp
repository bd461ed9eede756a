#pragma once

#include "layer/driver/fork_guard.hpp"

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <string_view>
#include <vector>

namespace capgraph::detail {

/// The program or one of its shared libraries. It is valid while it is being visited, or while
/// nothing can unload it.
class LoadedObject {
 public:
  /// A word that the loader fills in with the address of a symbol.
  struct Reference {
    const char* symbol;
    void** slot;
    bool is_call;  ///< The loader may leave such a slot until the first call.
  };

  explicit LoadedObject(const dl_phdr_info& info) noexcept
      : base_(info.dlpi_addr),
        path_(info.dlpi_name),
        segments_(info.dlpi_phdr),
        count_(info.dlpi_phnum) {}

  /// Empty for the program itself.
  [[nodiscard]] const char* path() const noexcept { return path_; }
  [[nodiscard]] std::string_view file_name() const noexcept;
  [[nodiscard]] bool contains(const void* address) const noexcept;

  /// What the loader has added to the addresses in its file.
  [[nodiscard]] std::uintptr_t base() const noexcept { return base_; }

  [[nodiscard]] const void* identity() const noexcept { return segments_; }

  [[nodiscard]] bool is_program() const noexcept { return *path_ == '\0'; }
  [[nodiscard]] bool is_driver() const noexcept;
  [[nodiscard]] bool is_layer() const noexcept;

  /// What it exports under this name, or null. Unlike dlsym, this keeps nothing loaded.
  [[nodiscard]] void* definition(const char* symbol) const noexcept;

  /// The names of the libraries that it was linked against, in order.
  [[nodiscard]] std::vector<std::string_view> needed() const;

  /// Whether it is the library that such a name means.
  [[nodiscard]] bool is_called(std::string_view name) const noexcept;

  /// Whether the loader copies this word of `owner` elsewhere as it binds: into this program's own
  /// instance of a variable, or for each thread.
  [[nodiscard]] bool has_copy_of(const LoadedObject& owner, void** slot) const noexcept;

  template <class Visit>
  void for_each_reference(Visit visit) const {
    const Tables tables = read_tables();
    for (const Relocations list : {tables.data, tables.calls}) {
      for (std::size_t i = 0; i < list.count; ++i) {
        if (const auto reference = reference_of(list.first[i], tables)) visit(*reference);
      }
    }
  }

  /// Changes a slot, even one that the loader has made read-only. Returns whether it could.
  [[nodiscard]] bool write(void** slot, void* value) const noexcept;

 private:
  using Segment = ElfW(Phdr);
  using Symbol = ElfW(Sym);
  using Relocation = ElfW(Rela);

  struct Relocations {
    const Relocation* first;
    std::size_t count;
  };
  struct Tables {
    const Symbol* symbols;
    const char* names;
    Relocations data;
    Relocations calls;
  };

  [[nodiscard]] const Segment* segment_at(const void* address, unsigned type) const noexcept;
  [[nodiscard]] const ElfW(Dyn) * dynamic_section() const noexcept;
  [[nodiscard]] std::size_t number(int tag) const noexcept;
  template <class T>
  [[nodiscard]] const T* table(int tag) const noexcept;
  [[nodiscard]] std::string_view soname() const noexcept;
  [[nodiscard]] Tables read_tables() const noexcept;
  [[nodiscard]] std::optional<Reference> reference_of(const Relocation& relocation,
                                                      const Tables& tables) const noexcept;

  ElfW(Addr) base_;
  const char* path_;
  const Segment* segments_;
  std::size_t count_;
};

/// The first, in the order of loading, for which `matches` returns true. That must not call the
/// loader.
template <class Match>
std::optional<LoadedObject> find_loaded_object(Match matches) {
  const NoFork no_fork;
  std::optional<LoadedObject> found;
  auto visit = [&](const LoadedObject& object) {
    if (matches(object)) found = object;
    return found.has_value();
  };
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        return static_cast<int>((*static_cast<decltype(visit)*>(data))(LoadedObject(*info)));
      },
      &visit);
  return found;
}

/// Returns what `read` does. No object is unloaded meanwhile, and `read` must not call the loader.
template <class Read>
auto while_loaded(Read read) {
  std::optional<decltype(read())> result;
  find_loaded_object([&](const LoadedObject&) {
    try {
      result = read();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): thrown again below.
    }
    return true;
  });
  if (!result) throw std::bad_alloc();
  return *result;
}

/// In the order of loading.
[[nodiscard]] std::vector<LoadedObject> loaded_objects();

[[nodiscard]] std::optional<LoadedObject> object_at(const void* address) noexcept;
[[nodiscard]] std::optional<LoadedObject> first_to_define(const char* symbol) noexcept;

struct LoadCounts {
  unsigned long long loads;
  unsigned long long unloads;
};
[[nodiscard]] LoadCounts count_loads() noexcept;

/// Whether the address is in an object whose file's name starts like this.
[[nodiscard]] bool is_in_library(const void* address, std::string_view prefix) noexcept;

inline bool starts_with(std::string_view text, std::string_view prefix) noexcept {
  return text.substr(0, prefix.size()) == prefix;
}

}  // namespace capgraph::detail
