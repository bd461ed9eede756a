// Links only with the layer.

#include <capgraph/deferred.hpp>

int main() {
  const capgraph::Deferred scope;
  return scope.stats().deferred_calls == 1 ? 0 : 1;
}
