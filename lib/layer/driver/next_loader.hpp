#pragma once

namespace capgraph::detail {

using Dlsym = void* (*)(void*, const char*);
using Dlopen = void* (*)(const char*, int);

/// What the program would have called without the layer.
Dlsym next_dlsym() noexcept;
Dlopen next_dlopen() noexcept;

/// Whether calls of dlsym reach the layer's first. They don't if it was loaded after libc.
bool answers_dlsym() noexcept;

}  // namespace capgraph::detail
