#pragma once

/// A test that runs one of the system's programs under capgraph-run. A layer that is built with a
/// sanitizer loads only into programs that are too, so it is hidden then.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SYSTEM_PROGRAM_TEST(name) TEST_CASE(name, "[.]")
#else
#define SYSTEM_PROGRAM_TEST(name) TEST_CASE(name)
#endif
