// Launches and reads back on the stand-in, and says which C library it has run with.

#include <gnu/libc-version.h>

#include <cstdio>

extern "C" {
void launch(int count);
int read_back();
}

int main() {
  for (int pass = 0; pass < 200; ++pass) {
    launch(8);
    if (read_back() == 0) return 1;
  }
  std::printf("glibc %s\n", gnu_get_libc_version());
}
