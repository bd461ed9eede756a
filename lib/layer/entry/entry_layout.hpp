#pragma once

// Shared with entry_stubs.S.
#define CAPGRAPH_STUB_COUNT 4096
#define CAPGRAPH_STUB_BYTES 32
