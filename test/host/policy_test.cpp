#include "base/lru_cache.hpp"
#include "common/backoff.hpp"
#include "support/rig.hpp"

#include <cmath>
#include <limits>

using capgraph::key;

TEST_CASE("keys are equal only if their types and bits are") {
  enum class Colour { red };
  enum class Shape { round };
  float number = 0;
  CHECK(key(1, 2.5, dim3(1, 2), &number) == key(1, 2.5, dim3(1, 2), &number));
  CHECK(key(1, 2.5).hash() == key(1, 2.5).hash());
  CHECK(key(1) != key(1U));
  CHECK(key(1, 2) != key(2, 1));
  CHECK(key(0) != key(0, 0));
  CHECK(key() != key(0));
  CHECK(key(Colour::red) != key(Shape::round));
  CHECK(key(0.0) != key(-0.0));
  CHECK(key(std::nan("")) == key(std::nan("")));
  CHECK(key(dim3(1, 2, 3)) != key(dim3(1, 2, 4)));
  CHECK(key(&number) != key(static_cast<void*>(&number)));
}

TEST_CASE("a key copies strings, of whatever type") {
  std::string name = "relu";
  const capgraph::Key before = key(name.c_str());
  name[0] = 'g';
  CHECK(before == key("relu"));
  CHECK(before == key(std::string_view("relu")));
  CHECK(before != key(name));
  CHECK(key("ab", "c") != key("a", "bc"));
  CHECK(key(static_cast<const char*>(nullptr)) != key(""));

  const std::string page(1000, 'x');
  CHECK(key(1, page, 2) == key(1, page, 2));
  CHECK(key(1, page, 2) != key(1, page, 3));
  CHECK(key(1, page, 2) != key(0, page, 2));
}

TEST_CASE("a key takes char* as an address, since it may be device memory") {
  std::string a = "same";
  std::string b = "same";
  CHECK(key(a.data()) != key(b.data()));
}

TEST_CASE("back-off doubles up to its cap, and a reset ends it") {
  capgraph::detail::Backoff backoff;
  std::vector<int> pauses;
  for (int i = 0; i < 40; ++i) {
    CHECK(backoff.setback(5) == i + 1);
    pauses.push_back(0);
    while (backoff.skip()) ++pauses.back();
  }
  CHECK(std::vector(pauses.begin(), pauses.begin() + 6) == std::vector{0, 1, 2, 4, 5, 5});
  CHECK(pauses.back() == 5);
  backoff.setback(5);
  backoff.reset();
  CHECK_FALSE(backoff.skip());
}

TEST_CASE("the cache tells values of one hash apart, and hands back the least recently used") {
  capgraph::detail::LruCache<int> cache;
  const auto any = [](int) { return true; };
  for (const int value : {1, 2, 3, 4}) cache.insert(7, value);
  CHECK(cache.find(7, [](int value) { return value == 1; }) != nullptr);
  CHECK(cache.find(8, any) == nullptr);
  CHECK(cache.take_oldest(any) == 2);
  CHECK(cache.take_all([](int value) { return value != 4; }) == std::vector{3, 1});
  CHECK(cache.size() == 1);
  CHECK(*cache.find(7, any) == 4);
}

TEST_CASE("buckets round up, and never clamp") {
  const capgraph::Buckets sizes{16, 1, 4, 4};
  CHECK(std::vector(sizes.begin(), sizes.end()) == std::vector<std::size_t>{1, 4, 16});
  CHECK(sizes.round_up(0) == 1);
  CHECK(sizes.round_up(4) == 4);
  CHECK(sizes.round_up(5) == 16);
  CHECK_FALSE(sizes.find(17));
  CHECK_ERROR(sizes.round_up(17), "past the last bucket, 16");
  CHECK(capgraph::Buckets::powers_of_two(33).round_up(33) == 64);
  CHECK_FALSE(capgraph::Buckets::powers_of_two(32).find(33));
  CHECK_ERROR(capgraph::Buckets(std::vector<std::size_t>()), "at least one");
  CHECK_ERROR((capgraph::Buckets{0, 1}), "none of 0");
  CHECK_ERROR(capgraph::Buckets::powers_of_two(std::numeric_limits<std::size_t>::max()),
              "largest bucket");
}

TEST_CASE("a size that doesn't fit a launch stays invalid instead of wrapping") {
  const capgraph::LaunchConfig config(std::size_t{1} << 32U, -1, -1);
  CHECK_FALSE(config.empty());
  CHECK(config.grid().x == std::numeric_limits<unsigned>::max());
  CHECK(config.block().x == std::numeric_limits<unsigned>::max());
  CHECK(capgraph::LaunchConfig({4, 0}, dim3(8, 8)).empty());
}

TEST_CASE("nonsense options are refused by name") {
  using capgraph::Options;
  const auto [member, name] =
      GENERATE(std::pair(&Options::warmup_calls, std::string("warmup_calls")),
               std::pair(&Options::max_retries, std::string("max_retries")),
               std::pair(&Options::max_graphs, std::string("max_graphs")),
               std::pair(&Options::max_backoff, std::string("max_backoff")));
  Options options;
  options.*member = -1;
  CHECK_ERROR(capgraph::CapturedRegion(options), name);
  CHECK_CONTAINS(test::error_of([&] { CAPTURED(cudaStreamPerThread, options){}; }), name);
}
