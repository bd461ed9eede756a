#pragma once

// Shared with entry_stubs.S. The first stubs are the exported ones; the rest answer look-ups.
#define CAPGRAPH_STUB_COUNT 4096
#define CAPGRAPH_STUB_BYTES 16
