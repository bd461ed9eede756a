#pragma once

#include <capgraph/detail/small_vector.hpp>

#include <vector_types.h>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace capgraph {

namespace detail {

/// Its address stands for a list of types.
template <class... Types>
inline char type_list = 0;

template <class T>
inline constexpr bool is_key_string =
    std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> ||
    std::is_same_v<T, const char*> ||
    (std::is_array_v<T> && std::is_same_v<std::remove_extent_t<T>, char>);

template <class T>
inline constexpr bool is_key_value =
    std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, float> ||
    std::is_same_v<T, double> || std::is_pointer_v<T> || std::is_null_pointer_v<T> ||
    std::is_same_v<T, dim3>;

}  // namespace detail

/// What a keyed body's work depends on. Made by `capgraph::key`.
class Key {
 public:
  /// Equal if the types and all the bits are.
  bool operator==(const Key& other) const noexcept {
    return types_ == other.types_ && bytes_.size() == other.bytes_.size() &&
           std::memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) == 0;
  }
  bool operator!=(const Key& other) const noexcept { return !(*this == other); }

  [[nodiscard]] std::size_t hash() const noexcept;

 private:
  template <class... Parts>
  friend Key key(const Parts&... parts);

  explicit Key(const void* types) noexcept : types_(types) {}

  template <class T>
  void add(const T& part) {
    if constexpr (std::is_same_v<T, const char*>) {
      add_string_or_address(part);
    } else if constexpr (std::is_array_v<T>) {
      const std::string_view whole(part, sizeof part);
      add(true);
      add_string(whole.substr(0, whole.find('\0')));
    } else if constexpr (detail::is_key_string<T>) {
      add(true);
      add_string(part);
    } else if constexpr (!std::is_null_pointer_v<T>) {
      append(&part, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    }
  }

  void add_string(std::string_view text) {
    add(text.size());
    append(text.data(), text.size());
  }

  void add_string_or_address(const char* text);
  void append(const void* bytes, std::size_t size);
  const void* types_;
  detail::SmallVector<std::byte, 256> bytes_;
};

/// Takes integers, enums, `float` and `double` (by their bits), pointers, `dim3` and strings.
/// Strings are copied; `char*` is an address, and `const char*` a string unless it points to
/// device memory, which the host can't read. Up to 256 bytes need no heap.
template <class... Parts>
[[nodiscard]] Key key(const Parts&... parts) {
  static_assert(((detail::is_key_string<Parts> || detail::is_key_value<Parts>) && ...),
                "a key takes integers, enums, floats, pointers, dim3 and strings");
  Key result(&detail::type_list<
             std::conditional_t<detail::is_key_string<Parts>, std::string_view, Parts>...>);
  (result.add(parts), ...);
  return result;
}

}  // namespace capgraph
