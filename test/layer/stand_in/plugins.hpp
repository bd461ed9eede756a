#pragma once

#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <dlfcn.h>

namespace test {

inline void* open_plugin(const std::string& role, int flags = RTLD_NOW) {
  void* const handle = dlopen(path_of("plugins/lib" + role + ".so").c_str(), flags);
  REQUIRE(handle != nullptr);
  return handle;
}

template <class Function>
Function* find(void* handle, const char* name) {
  void* const found = dlsym(handle, name);
  REQUIRE(found != nullptr);
  return reinterpret_cast<Function*>(found);
}

/// How many of five launches the driver has when `call` returns.
inline std::size_t sent_by(const std::function<void()>& call) {
  const Stream stream;
  const Cells cell;
  CAPTURED(stream) { launch_chain(stream, cell, 1); };
  capgraph::reset_all();
  const capgraph::Deferred scope;
  const std::size_t before = stand_in::kernels_launched();
  launch_chain(stream, cell, 5);
  call();
  return stand_in::kernels_launched() - before;
}

}  // namespace test
