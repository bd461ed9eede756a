// A library that calls back into the program while the loader's lock is held.

extern "C" void while_loading();

namespace {

[[gnu::constructor]] void construct() { while_loading(); }

}  // namespace
