// A program that links nothing of capgraph's. With an argument, it expects the layer to be
// preloaded, and finds the C functions as ctypes would.

#include "expect.hpp"
#include "kernels.hpp"

#include <dlfcn.h>

int main(int argc, char** /*argv*/) {
  auto* const begin = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "capgraph_defer_begin"));
  auto* const end = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "capgraph_defer_end"));
  EXPECT((begin != nullptr && end != nullptr) == (argc > 1));
  if (begin != nullptr) {
    EXPECT(begin() == 1);
    end();
  }
  if (!has_gpu()) return 0;

  int* const sum = new_sum();
  for (int pass = 0; pass < 20; ++pass) {
    count_up(nullptr, sum, 1000);
    EXPECT(take(sum) == 1000);
  }
}
