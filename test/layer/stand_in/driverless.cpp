// A program that starts without a driver. It exits with 0 if what its first argument names is so.
// The second is the driver, and the third a library.

#include <dlfcn.h>

#include <string_view>

namespace {

template <class... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

bool closed_driver_is_unloaded(const char* path) {
  void* const driver = dlopen(path, RTLD_NOW);
  if (call(driver, "cuInit", 0U) != 0) return false;
  dlclose(driver);
  return dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr;
}

bool library_keeps_its_names(const char* driver, const char* path, int binding) {
  void* const library = dlopen(path, binding);
  if (library == nullptr || call(library, "keeps_own_names") != 1) return false;
  dlopen(driver, RTLD_NOW);
  return call(library, "wait_for_device") == 0 &&
         *static_cast<int*>(dlsym(library, "wrapped_calls")) == 1 &&
         *static_cast<void**>(dlsym(library, "cuInit")) == dlsym(library, "wrapped_calls");
}

/// The library is linked against the wrappers first, and the driver was loaded before either.
bool wrapper_gets_its_call(const char* driver, const char* path) {
  dlopen(driver, RTLD_NOW);
  void* const library = dlopen(path, RTLD_LAZY);
  return call(library, "wait_for_device") == 0 &&
         *static_cast<int*>(dlsym(library, "wrapped_calls")) == 1;
}

bool library_finds_driver_once_global(const char* driver, const char* path) {
  dlopen(driver, RTLD_NOW);
  void* const library = dlopen(path, RTLD_LAZY);
  if (call(library, "sees_driver") != 0) return false;
  dlopen(driver, RTLD_NOW | RTLD_GLOBAL);
  return call(library, "sees_driver") == 1 && call(library, "wait_for_device") == 0 &&
         call(library, "wait_for_device") == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string_view what = argv[1];
  if (what == "unloads") return closed_driver_is_unloaded(argv[3]) ? 0 : 1;
  if (what == "wrapped") return wrapper_gets_its_call(argv[2], argv[3]) ? 0 : 1;
  if (what == "late") return library_finds_driver_once_global(argv[2], argv[3]) ? 0 : 1;
  return library_keeps_its_names(argv[2], argv[3], what == "lazy" ? RTLD_LAZY : RTLD_NOW) ? 0 : 1;
}
