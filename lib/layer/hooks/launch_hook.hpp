#pragma once

#include "layer/driver/driver_call.hpp"

// The driver's three forms of launch. Each is held, or let through.
namespace capgraph::detail {

[[nodiscard]] Outcome handle_launch(const DriverCall& call, CUfunction function, unsigned grid_x,
                                    unsigned grid_y, unsigned grid_z, unsigned block_x,
                                    unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                    CUstream stream, void** arguments, void** extra);

[[nodiscard]] Outcome handle_cooperative_launch(const DriverCall& call, CUfunction function,
                                                unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                                unsigned block_x, unsigned block_y,
                                                unsigned block_z, unsigned shared_bytes,
                                                CUstream stream, void** arguments);

[[nodiscard]] Outcome handle_extended_launch(const DriverCall& call, const CUlaunchConfig* config,
                                             CUfunction function, void** arguments, void** extra);

}  // namespace capgraph::detail
