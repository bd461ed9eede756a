// The switches of CUPTI. Enabling fails for a context that isn't null.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::visibility("default")]] int cuptiActivityEnable(int /*kind*/) { return 0; }
[[gnu::visibility("default")]] int cuptiActivityDisable(int /*kind*/) { return 0; }
[[gnu::visibility("default")]] int cuptiActivityEnableContext(const void* context, int /*kind*/) {
  return context != nullptr ? 3 : 0;
}
[[gnu::visibility("default")]] int cuptiFinalize() { return 0; }
}
// NOLINTEND(readability-identifier-naming)
