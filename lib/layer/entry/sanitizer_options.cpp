// AddressSanitizer refuses to start behind any preloaded library, though this one leaves malloc
// alone. Unlike ASAN_OPTIONS, its default options stay when a script sets that variable.

/// It is called before any constructor has run. A program's own definition comes before this one.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize_address]] const char*
__asan_default_options() {  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
  return "verify_asan_link_order=0";
}
