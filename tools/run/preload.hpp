#pragma once

// The environment that the command starts in.
namespace capgraph::detail {

/// Has the command load the layer, and defer every thread.
/// @param skip_waits it loads the clock library too, which switches that on.
/// @throws std::runtime_error if the layer is missing, or can't be preloaded.
void preload_layer(bool skip_waits);

/// Takes back what an outer capgraph-run has preloaded, if there is one.
void remove_preloaded_layer();

}  // namespace capgraph::detail
