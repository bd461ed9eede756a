// A program with an error for AddressSanitizer to find.

#include <vector>

#ifdef HAS_DEFAULTS
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "exitcode=32"; }
#endif

int main(int argc, char** /*argv*/) {
  std::vector<int> one(1);
  const volatile int* const words = one.data();
  return words[argc];
}
