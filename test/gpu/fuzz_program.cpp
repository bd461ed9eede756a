#include "gpu/fuzz_body.hpp"

namespace test::fuzz {
namespace {

/// Where in a program a step stands.
struct Nesting {
  int depth = 0;
  bool in_conditional = false;
  bool beside_others = false;
};

bool is_allowed(Op op, const Nesting& where) {
  if (op >= Op::fork && op <= Op::nested_region) return where.depth < 3;
  if (op >= Op::scratch && op <= Op::write_value) return !where.in_conditional;
  // All steps share the values, and an exception or a wait in a fork would leave it unjoined.
  if (op == Op::value || op >= Op::pageable_copy) {
    return !where.in_conditional && !where.beside_others;
  }
  return true;
}

unsigned inner_count(Op op, Random& random) {
  if (op == Op::parallel) return 2 + random.below(3);
  if (op == Op::branch) return 1 + random.below(3);
  if (op == Op::fork) return 2;
  return op == Op::loop || op == Op::nested_region ? 1 : 0;
}

Program generate(Random& random, const std::vector<Op>& ops, const Nesting& where) {
  Program program(1 + random.below(where.depth == 0 ? 9 : 3));
  for (Step& step : program) {
    step.op = ops[random.below(static_cast<unsigned>(ops.size()))];
    if (!is_allowed(step.op, where)) step.op = Op::kernel;
    step.seed = random.next();
    const Nesting inside{where.depth + 1,
                         where.in_conditional || step.op == Op::branch || step.op == Op::loop,
                         where.beside_others || step.op == Op::fork || step.op == Op::parallel};
    // Look-alike branches are the ones that an update can confuse.
    const bool alike = random.one_in(2);
    for (unsigned left = inner_count(step.op, random); left > 0; --left) {
      step.inner.push_back(alike && !step.inner.empty() ? step.inner.front()
                                                        : generate(random, ops, inside));
    }
  }
  return program;
}

}  // namespace

Program random_program(Random& random, const std::vector<Op>& ops) {
  return generate(random, ops, {});
}

const char* to_string(Op op) {
  // clang-format off
  static constexpr std::array names = {
      "kernel", "attributes", "large_arguments", "memset", "wide_memset", "copy", "pinned_copy",
      "pitched", "upload", "keep_alive", "scratch", "download", "on_host", "write_value", "value",
      "fork", "parallel", "branch", "loop", "nested_region", "pageable_copy", "wait", "exception"};
  // clang-format on
  static_assert(names.size() == static_cast<std::size_t>(Op::count));
  return names.at(static_cast<std::size_t>(op));
}

std::string to_string(const Program& program) {
  std::string text;
  for (const Step& step : program) {
    text += std::string(text.empty() ? "" : " ") + to_string(step.op);
    for (const Program& inner : step.inner) text += "{" + to_string(inner) + "}";
  }
  return text;
}

}  // namespace test::fuzz
