/* C, with the layer and nothing else. */

#include <capgraph/deferred.h>

int main(void) {
  const int defers = capgraph_defer_begin();
  capgraph_defer_end();
  return defers ? 0 : 1;
}
