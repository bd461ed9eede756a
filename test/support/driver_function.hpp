#pragma once

#include <dlfcn.h>

/// A function of libcuda by its exported name. The tests don't link it, so that they start without.
#define DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
