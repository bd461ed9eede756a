#include "verify/verify.hpp"

#include "common/environment.hpp"

#include <array>

namespace capgraph::detail {

bool verifies(const Options& options) { return environment::verify() || options.verify; }

[[gnu::noinline]] void paint_stack(unsigned char value) {
  std::array<unsigned char, 65536> paint;
  paint.fill(value);
  asm volatile("" : : "r"(paint.data()) : "memory");
}

}  // namespace capgraph::detail
