#pragma once

#include <capgraph/detail/small_vector.hpp>
#include <capgraph/key.hpp>

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <cuda_runtime_api.h>

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// Arguments and results: tensors and scalars, nested in the usual containers.
namespace capgraph::detail::libtorch {

using TensorPointers = c10::SmallVector<const at::Tensor*, 8>;
using Tensors = c10::SmallVector<at::Tensor, 8>;

inline TensorPointers pointers_to(const Tensors& tensors) {
  TensorPointers pointers;
  for (const at::Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

/// A value taken apart. It borrows the tensors, so their counts of owners don't change.
struct Flattened {
  TensorPointers tensors;         ///< The defined ones.
  TensorPointers shared_tensors;  ///< Those in an `IValue` container that has other owners.
  SmallVector<char, 512> rest;
  bool has_opaque_part = false;  ///< An `IValue` that is neither a tensor nor comparable.
  bool has_stream = false;

  template <class T>
  void add_bits(const T& value) {
    rest.append(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
  template <class T>
  void add_range(const T* first, std::size_t count) {
    add_bits(count);
    rest.append(first, count * sizeof(T));
  }
  [[nodiscard]] std::string_view bytes() const { return {rest.data(), rest.size()}; }
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is_instance<Template<Parts...>, Template> = true;

template <class T>
inline constexpr bool is_tuple = is_instance<T, std::tuple> || is_instance<T, std::pair>;
template <class T>
inline constexpr bool is_list = is_instance<T, std::vector> || is_instance<T, c10::ArrayRef>;
template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t Size>
inline constexpr bool is_array<std::array<T, Size>> = true;

template <class T>
void flatten(const T& value, Flattened& out);

inline void flatten_scalar(const at::Scalar& value, Flattened& out) {
  out.add_bits(value.type());
  if (value.type() == at::kLong) {
    out.add_bits(value.toLong());
  } else if (value.type() == at::kUInt64) {
    out.add_bits(value.toUInt64());
  } else {
    out.add_bits(value.toComplexDouble());
  }
}

inline void flatten_ivalue(const c10::IValue& value, Flattened& out) {
  const bool is_shared = !value.isTensor() && value.use_count() > 1;
  const auto add = [&](char kind, const auto& part) {
    out.add_bits(kind);
    const std::size_t first = out.tensors.size();
    flatten(part, out);
    if (is_shared) out.shared_tensors.append(out.tensors.begin() + first, out.tensors.end());
  };
  if (value.isTensor()) return add('t', value.toTensor());
  if (value.isNone()) return out.add_bits('n');
  if (value.isScalar()) return add('s', value.toScalar());
  if (value.isString()) return add('w', value.toStringRef());
  if (value.isDevice()) return add('d', value.toDevice().str());
  if (value.isList()) return add('[', value.toListRef());
  if (value.isTuple()) return add('(', value.toTupleRef().elements().asArrayRef());
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      add('{', entry.key());
      add(':', entry.value());
    }
    return out.add_bits('}');
  }
  out.has_opaque_part = true;
}

template <class T>
void flatten(const T& value, Flattened& out) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    out.add_bits(value.defined());
    if (value.defined()) out.tensors.push_back(&value);
  } else if constexpr (std::is_same_v<T, c10::IValue>) {
    flatten_ivalue(value, out);
  } else if constexpr (std::is_same_v<T, at::Scalar>) {
    flatten_scalar(value, out);
  } else if constexpr (std::is_same_v<T, const char*>) {
    flatten(value != nullptr ? std::optional<std::string_view>(value) : std::nullopt, out);
  } else if constexpr (is_key_string<T>) {
    const std::string_view text(value);
    out.add_range(text.data(), text.size());
  } else if constexpr (is_instance<T, std::optional>) {
    out.add_bits(value.has_value());
    if (value) flatten(*value, out);
  } else if constexpr (is_tuple<T>) {
    std::apply([&](const auto&... parts) { (flatten(parts, out), ...); }, value);
  } else if constexpr (is_list<T> || is_array<T>) {
    out.add_bits(value.size());
    for (const auto& item : value) flatten(item, out);
  } else if constexpr (!std::is_same_v<T, std::nullopt_t> && !std::is_null_pointer_v<T>) {
    static_assert(
        is_key_value<T>,
        "a TorchFunction takes and returns tensors, IValues and what capgraph::key takes, "
        "alone or in an optional, pair, tuple, array or vector");
    out.add_bits(value);
    if constexpr (std::is_same_v<T, cudaStream_t>) out.has_stream = true;
  }
}

/// Hands out tensors in the order in which `flatten` lists them.
class TensorSupply {
 public:
  explicit TensorSupply(const Tensors& tensors) : next_(tensors.begin()) {}
  const at::Tensor& take() { return *next_++; }

 private:
  const at::Tensor* next_;
};

inline c10::IValue with_tensors_in_ivalue(const c10::IValue& value, TensorSupply& supply) {
  if (value.isTensor()) return value.toTensor().defined() ? c10::IValue(supply.take()) : value;
  if (value.isList()) {
    c10::impl::GenericList list(value.toList().elementType());
    for (const c10::IValue& item : value.toListRef()) {
      list.push_back(with_tensors_in_ivalue(item, supply));
    }
    return list;
  }
  if (value.isTuple()) {
    std::vector<c10::IValue> parts;
    for (const c10::IValue& part : value.toTupleRef().elements()) {
      parts.push_back(with_tensors_in_ivalue(part, supply));
    }
    return c10::ivalue::Tuple::createNamed(std::move(parts), value.toTupleRef().type());
  }
  if (value.isGenericDict()) {
    const c10::impl::GenericDict source = value.toGenericDict();
    c10::impl::GenericDict dict(source.keyType(), source.valueType());
    for (const auto& entry : source) {
      c10::IValue name = with_tensors_in_ivalue(entry.key(), supply);
      dict.insert(std::move(name), with_tensors_in_ivalue(entry.value(), supply));
    }
    return dict;
  }
  return value;
}

template <class T>
auto with_tensors(const T& value, TensorSupply& supply);

template <class T>
using WithTensors = decltype(with_tensors(std::declval<const T&>(), std::declval<TensorSupply&>()));

/// A copy of `value` that holds other tensors. A borrowed list becomes a vector.
template <class T>
auto with_tensors(const T& value, [[maybe_unused]] TensorSupply& supply) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    return value.defined() ? supply.take() : value;
  } else if constexpr (std::is_same_v<T, c10::IValue>) {
    return with_tensors_in_ivalue(value, supply);
  } else if constexpr (is_instance<T, std::optional>) {
    using Item = WithTensors<typename T::value_type>;
    return value ? std::optional<Item>(with_tensors(*value, supply)) : std::optional<Item>();
  } else if constexpr (is_instance<T, std::pair>) {
    auto first = with_tensors(value.first, supply);
    return std::make_pair(std::move(first), with_tensors(value.second, supply));
  } else if constexpr (is_tuple<T>) {
    // Braces, because they evaluate from left to right.
    return std::apply(
        [&](const auto&... parts) {
          return std::tuple<decltype(with_tensors(parts, supply))...>{
              with_tensors(parts, supply)...};
        },
        value);
  } else if constexpr (is_array<T>) {
    T items = value;
    for (auto& item : items) item = with_tensors(item, supply);
    return items;
  } else if constexpr (is_list<T>) {
    std::vector<WithTensors<typename T::value_type>> items;
    items.reserve(value.size());
    for (const auto& item : value) items.push_back(with_tensors(item, supply));
    return items;
  } else {
    return value;
  }
}

}  // namespace capgraph::detail::libtorch
