/* C, with the layer and nothing else. With an argument, it expects the layer to be switched off. */

#include <capgraph/deferred.h>

int main(int argc, char** argv) {
  int (*const begin)(void) = capgraph_defer_begin;
  void (*const end)(void) = capgraph_defer_end;
  const int expected = argc > 1 ? 0 : 1;
  const int outer = begin();
  const int inner = begin();
  (void)argv;
  end();
  end();
  end(); /* One too many only warns. */
  return outer == expected && inner == expected ? 0 : 1;
}
