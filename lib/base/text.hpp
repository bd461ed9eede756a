#pragma once

#include <capgraph/place.hpp>

// fmt is compiled into text.cpp alone, so users need no fmt library and other files build fast.
#define FMT_ASSERT(condition, message) static_cast<void>(0)
#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include <string>

namespace capgraph::detail {

std::string vtext(fmt::string_view format, fmt::format_args args);

template <class... Args>
std::string text(fmt::string_view format, const Args&... args) {
  return vtext(format, fmt::make_format_args(args...));
}

/// "solver.cu:88"
std::string to_text(Place place);

/// The same place, with a name that stays readable after the plugin that it came from is unloaded.
Place lasting(Place place);

}  // namespace capgraph::detail
