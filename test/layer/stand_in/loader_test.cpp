// How the layer sits between a program and its libraries.

#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <array>

using test::launch_chain;
using test::path_of;

namespace {

void* open_plugin(const std::string& role, int flags = RTLD_NOW) {
  void* const handle = dlopen(path_of("plugins/lib" + role + ".so").c_str(), flags);
  REQUIRE(handle != nullptr);
  return handle;
}

template <class Function>
Function* find(void* handle, const char* name) {
  void* const found = dlsym(handle, name);
  REQUIRE(found != nullptr);
  return reinterpret_cast<Function*>(found);
}

/// How many of five launches the driver has when `call` returns.
std::size_t sent_by(const std::function<void()>& call) {
  const test::Stream stream;
  const test::Cells cell;
  CAPTURED(stream) { launch_chain(stream, cell, 1); };
  capgraph::reset_all();
  const capgraph::Deferred scope;
  const std::size_t before = stand_in::kernels_launched();
  launch_chain(stream, cell, 5);
  call();
  return stand_in::kernels_launched() - before;
}

std::string run_unlinked(const std::string& environment, const std::string& arguments = "") {
  const test::ChildRun run =
      test::run_command("ASAN_OPTIONS=verify_asan_link_order=0 " + environment + " " +
                        path_of("unlinked") + " " + arguments);
  CHECK(run.status == 0);
  CHECK(run.output.find("wrong") == std::string::npos);
  return run.output;
}

}  // namespace

TEST_CASE(
    "a look-up that isn't of a driver function gives the real one, even if its name starts alike") {
  void* const lower = open_plugin("lower");
  for (const char* name : {"cudnnCreate", "cuFileRead"}) {
    Dl_info info{};
    REQUIRE(dladdr(dlsym(lower, name), &info) != 0);
    CHECK_CONTAINS(info.dli_fname, "liblower.so");
    CHECK(dlerror() == nullptr);
  }
  CHECK(dlsym(lower, "cuNoSuchFunction") == nullptr);
  CHECK_CONTAINS(dlerror(), "cuNoSuchFunction");
  // The layer exports this name, and the stand-in doesn't.
  CHECK(dlsym(RTLD_DEFAULT, "cuMemAdvise") == nullptr);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Their dlopen is the caller.
TEST_CASE("dlopen still expands $ORIGIN for its real caller") {
  CHECK(find<int()>(open_plugin("upper"), "opens_neighbour")() == 11);
}
#endif

TEST_CASE("RTLD_NEXT and RTLD_DEFAULT still search from their real caller") {
  auto* const call_found = find<int(void*, const char*)>(open_plugin("upper"), "call_found");
  CHECK(call_found(RTLD_NEXT, "shared_name") == 12);
  CHECK(call_found(RTLD_DEFAULT, "shared_name") == 11);
  CHECK(call_found(RTLD_NEXT, "cuFileRead") == 14);
  CHECK(dlsym(RTLD_DEFAULT, "shared_name") == nullptr);
}

LAYER_TEST("a driver function sends held launches, however the program came by it") {
  using Wait = CUresult();
  CHECK(sent_by([] {}) == 0);
  CHECK(sent_by([] { MUST(cuCtxSynchronize()); }) == 5);
  for (void* handle : {dlopen("libcuda.so.1", RTLD_NOW), RTLD_DEFAULT, RTLD_NEXT}) {
    CHECK(sent_by([&] { MUST(find<Wait>(handle, "cuCtxSynchronize")()); }) == 5);
  }
  auto* const in_plugin = find<int()>(open_plugin("linked"), "wait_for_device");
  CHECK(sent_by([&] { MUST(in_plugin()); }) == 5);
}

LAYER_TEST("a function that is newer than the layer sends everything") {
  const auto look_up = [](const char* name, int version) {
    void* function = nullptr;
    MUST(cuGetProcAddress(name, &function, version, 0, nullptr));
    return reinterpret_cast<CUresult (*)(CUevent)>(function);
  };
  const test::Event event;
  CHECK(sent_by([] { MUST(find<CUresult()>(RTLD_DEFAULT, "cuWaitInNewWay")()); }) == 5);
  CHECK(sent_by([&] { MUST(look_up("cuWaitInNewWay", 13000)(event)); }) == 5);
  CHECK(sent_by([&] { MUST(look_up("cuEventQuery", 13000)(event)); }) == 0);
  CHECK(sent_by([&] { MUST(look_up("cuEventQuery", 14000)(event)); }) == 5);
}

LAYER_TEST("the functions of the newest drivers have rules, whichever toolkit built the layer") {
  const auto sent_by_call_of = [](const char* name, int version) {
    void* function = nullptr;
    MUST(cuGetProcAddress(name, &function, version, 0, nullptr));
    return sent_by([&] { MUST(reinterpret_cast<CUresult (*)(CUstream)>(function)(nullptr)); });
  };
  CHECK(sent_by_call_of("cuGraphGetId", 13050) == 0);
  CHECK(sent_by_call_of("cuGraphNeverHeardOf", 13050) == 5);
  CHECK(sent_by_call_of("cuMemcpyWithAttributesAsync", 13050) == 5);
}

LAYER_TEST("arguments in registers, on the stack and in one buffer reach the driver untouched") {
  CHECK(find<int(CUtexref, float)>(RTLD_DEFAULT, "cuTexRefSetMipmapLevelBias")(nullptr, 3.5F) == 3);
  compare_deferred(4, [&](unsigned* cells, unsigned call) {
    struct {
      unsigned* cell;
      unsigned value;
    } buffer{cells, call};
    std::size_t bytes = 12;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer,
                                  CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, nullptr};
    for (; buffer.value < call + 4; ++buffer.value) {
      MUST(cuLaunchKernel(reinterpret_cast<CUfunction>(test::mix_kernel), 2, 1, 1, 1, 1, 1, 0,
                          stream, nullptr, extra.data()));
      launch_chain(stream, cells, call % 2);
    }
  });
}

LAYER_TEST("behind an interposer", "[.]") {
  CHECK(sent_by([] { MUST(cuCtxSynchronize()); }) == 5);
  CHECK(*find<int>(RTLD_DEFAULT, "interposed_calls") == 1);
}

TEST_CASE("another library that stands in for the driver's functions is still called, once") {
  const std::string layer = LAYER_PATH;
  const std::string interposer = path_of("plugins/libinterposer.so");
  test::pass_in_child("behind an interposer",
                      "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" +
                          GENERATE_COPY(layer + ":" + interposer, interposer + ":" + layer));
}

LAYER_TEST("with a library that hides its calls", "[.]") {
  CHECK(sent_by([] {}) == 0);
  const bool deep = std::getenv("DEEP") != nullptr;
  // One that doesn't use the driver is no reason to stop.
  if (deep) open_plugin("lower", RTLD_NOW | RTLD_DEEPBIND);
  open_plugin("interposer");
  CHECK(sent_by([] {}) == 0);
  CHECK(log.lines().empty());

  void* const plugin =
      deep ? open_plugin("linked", RTLD_LAZY | RTLD_DEEPBIND) : open_plugin("newer");
  CHECK(sent_by([&] { MUST(find<int()>(plugin, "wait_for_device")()); }) == 5);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), deep ? "RTLD_DEEPBIND" : "cuWaitInNewWay");
}

TEST_CASE("the layer stands aside for a library whose driver calls it can't see") {
  test::pass_in_child("with a library that hides its calls");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They refuse RTLD_DEEPBIND.
  test::pass_in_child("with a library that hides its calls", "DEEP=1");
#endif
}

TEST_CASE("preloading the layer is as good as linking it") {
  CHECK(run_unlinked("").find("10 calls deferred") == std::string::npos);
  CHECK(run_unlinked("LD_PRELOAD=" LAYER_PATH) == "10 calls deferred\n");
}

TEST_CASE("a layer that is loaded too late defers nothing, and warns once") {
  const bool opened = GENERATE(false, true);
  const std::string output =
      opened ? run_unlinked("", "late " LAYER_PATH)
             : run_unlinked("LD_PRELOAD=" + path_of("../stand_in/libcuda.so.1:") + LAYER_PATH);
  CHECK_CONTAINS(output, "\n0 calls deferred");
  CHECK_CONTAINS(output, opened ? "loaded too late" : "loaded after libcuda");
  CHECK(output.find("defers nothing") == output.rfind("defers nothing"));
}

TEST_CASE("a libcuda that wraps another, as under WSL, doesn't find the layer again") {
  const std::string inner = path_of("libinner_driver.so");
  const std::string output = run_unlinked("INNER_DRIVER=" + inner + " LD_PRELOAD=" LAYER_PATH ":" +
                                          inner + ":" + path_of("wrapper/libcuda.so.1"));
  CHECK(output == "10 calls deferred\n");
}
