#pragma once

namespace test {

/// The version by which programs find the C library's own dlsym.
#if defined(__x86_64__)
inline constexpr const char* oldest_glibc = "GLIBC_2.2.5";
#else
inline constexpr const char* oldest_glibc = "GLIBC_2.17";
#endif

}  // namespace test
