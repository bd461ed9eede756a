#pragma once

#include "support.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

namespace example {

/// An element type, by the name that generated kernels know it under.
struct Type {
  const char* name;
  std::size_t bytes;
};

template <class T>
inline constexpr Type type_of = {nullptr, 0};
template <>
inline constexpr Type type_of<float> = {"f32", 4};
template <>
inline constexpr Type type_of<__half> = {"f16", 2};
template <>
inline constexpr Type type_of<__nv_bfloat16> = {"bf16", 2};
template <>
inline constexpr Type type_of<std::int32_t> = {"i32", 4};
template <>
inline constexpr Type type_of<std::int64_t> = {"i64", 8};

/// A device buffer whose element type is known at run time.
class Tensor {
 public:
  Tensor(Type type, std::size_t size)
      : type_(type), size_(size), bytes_(std::max<std::size_t>(size * type.bytes, 1)) {}

  template <class T>
  void write(const std::vector<T>& values) const {
    require<T>();
    expect(values.size() == size_, std::to_string(size_) + " elements");
    check(cudaMemcpy(data(), values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    require<T>();
    std::vector<T> values(size_);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(values.data(), data(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

  template <class T>
  void require() const {
    static_assert(type_of<T>.bytes == sizeof(T), "not an element type");
    expect(std::string(type_.name) == type_of<T>.name,
           std::string("a tensor of ") + type_of<T>.name + ", not " + type_.name);
  }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] void* data() const { return bytes_.get(); }

 private:
  Type type_;
  std::size_t size_;
  Array<char> bytes_;
};

}  // namespace example
