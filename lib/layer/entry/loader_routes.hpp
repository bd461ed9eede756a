#pragma once

// Where the layer's dlsym and dlopen send each call.
namespace capgraph::detail {

using Dlsym = void* (*)(void*, const char*);
using Dlopen = void* (*)(const char*, int);

/// What the program would have called without the layer.
Dlsym next_dlsym() noexcept;
Dlopen next_dlopen() noexcept;

/// Whether calls of dlsym reach the layer's first. They don't if it was loaded after libc.
bool answers_dlsym() noexcept;

// The routes call these only once a call has to do with CUDA; see loader_routes.cpp.

/// What answers a look-up of `symbol`, which is named like a function of the driver.
Dlsym route_driver_name(const char* symbol, const void* caller) noexcept;
void before_dlopen(int flags) noexcept;

/// Set while `before_dlopen` wants to hear of the next call, whatever it is. Accessed atomically.
extern bool hears_every_dlopen;

}  // namespace capgraph::detail
