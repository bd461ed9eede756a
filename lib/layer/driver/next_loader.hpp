#pragma once

#include <dlfcn.h>

namespace capgraph::detail {

using Dlsym = void* (*)(void*, const char*);
using Dlvsym = void* (*)(void*, const char*, const char*);
using Dlopen = void* (*)(const char*, int);
using Dlclose = int (*)(void*);
using Dladdr = int (*)(const void*, Dl_info*);

/// What the program would have called without the layer: libc's, or another library's hook.
Dlsym next_dlsym() noexcept;
Dlopen next_dlopen() noexcept;
Dlclose next_dlclose() noexcept;
Dladdr next_dladdr() noexcept;

Dlsym libc_dlsym() noexcept;

/// Whether the program has opened a library with RTLD_DEEPBIND, which puts the library's own
/// dependencies ahead of the layer.
bool has_deep_binding() noexcept;
void note_deep_binding() noexcept;

/// cudnnCreate and cublasCreate aren't the driver's; cuFileRead isn't either, but looks it.
bool is_named_like_driver(const char* symbol) noexcept;

/// Whether it is a function of CUPTI that may start or stop the tracing of kernels.
bool is_profiler_switch(const char* symbol) noexcept;

/// Whether references to it, and look-ups of it, may need one of the layer's functions instead.
bool concerns_layer(const char* symbol) noexcept;

/// Whether it is dlsym or dlvsym.
bool finds_symbols(const char* symbol) noexcept;

}  // namespace capgraph::detail
