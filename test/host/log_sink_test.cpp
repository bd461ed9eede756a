#include <capgraph/log.hpp>

#include <catch2/catch_test_macros.hpp>

#include <functional>
#include <string>

using capgraph::LogLevel;
using capgraph::LogSink;

TEST_CASE("a sink made of nothing is empty, and does nothing") {
  using Signature = void(LogLevel, std::string_view);
  for (const LogSink& sink : {LogSink(), LogSink(nullptr), LogSink(std::function<Signature>()),
                              LogSink(static_cast<Signature*>(nullptr))}) {
    CHECK_FALSE(sink);
    CHECK_NOTHROW(sink(LogLevel::warn, "lost"));
  }
}

TEST_CASE("setting a sink returns the previous one, which can still be called") {
  std::string heard;
  const LogSink original = capgraph::set_log_sink(
      [&heard, count = std::make_unique<int>(0)](LogLevel, std::string_view message) {
        heard += std::to_string(++*count) + std::string(message);
      });
  const LogSink previous = capgraph::set_log_sink(original);
  REQUIRE(previous);
  previous(LogLevel::warn, "a");
  previous(LogLevel::debug, "b");
  CHECK(heard == "1a2b");
}
