// How the layer sits between a program and its libraries.

#include "oldest_glibc.hpp"
#include "plugins.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <array>

using test::find;
using test::launch_chain;
using test::open_plugin;
using test::path_of;
using test::sent_by;

namespace {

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
  // The layer knows this name, and the stand-in lacks it.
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
  for (const char* role : {"linked", "early", "newer"}) {
    INFO(role);
    auto* const in_plugin = find<int()>(open_plugin(role), "wait_for_device");
    CHECK(sent_by([&] { MUST(in_plugin()); }) == 5);
  }
}

LAYER_TEST("a dlsym that the program found for itself leads to the layer too") {
  using Find = void*(void*, const char*);
  void* const libc = dlopen("libdl.so.2", RTLD_NOW);
  auto* const versioned = find<void*(void*, const char*, const char*)>(libc, "dlvsym");
  for (void* const found : {dlsym(libc, "dlsym"), dlsym(RTLD_NEXT, "dlsym"),
                            dlvsym(RTLD_NEXT, "dlsym", test::oldest_glibc),
                            versioned(libc, "dlsym", test::oldest_glibc)}) {
    void* const wait =
        reinterpret_cast<Find*>(found)(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize");
    CHECK(sent_by([&] { MUST(reinterpret_cast<CUresult (*)()>(wait)()); }) == 5);
    CHECK(reinterpret_cast<Find*>(found)(libc, "dlerror") == dlsym(libc, "dlerror"));
  }
}

LAYER_TEST(
    "a function has one address however it is found, so a tool that patches it sees all calls") {
  void* const by_name = dlsym(RTLD_DEFAULT, "cuInit");
  void* resolved = nullptr;
  MUST(cuGetProcAddress("cuInit", &resolved, 13000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                        nullptr));
  CHECK(resolved == by_name);
  CHECK(reinterpret_cast<void*>(cuInit) == by_name);
  CHECK(sent_by([&] { MUST(cuInit(0)); }) == 5);
}

TEST_CASE("a program with fixed addresses sends its launches before a newer function") {
  CHECK(test::run_command("ASAN_OPTIONS=detect_leaks=0 " RUN_PATH " " + path_of("fixed_address"))
            .output == "1, then 5\n");
}

TEST_CASE("a library keeps its own definitions of the driver's names, and a closed driver goes") {
  const auto& [what, library] = GENERATE(std::pair{"now", "plugins/libwrappers.so"},
                                         std::pair{"lazy", "plugins/libwrappers.so"},
                                         std::pair{"unloads", "wrapper/libcuda.so.1"});
  for (const char* runner : {"", RUN_PATH}) {
    const test::ChildRun run =
        test::run_command("INNER_DRIVER=" + path_of("libinner_driver.so") + " " + runner + " " +
                          path_of("driverless") + " " + what + " " +
                          path_of("../stand_in/libcuda.so.1") + " " + path_of(library));
    INFO(what << " " << runner << run.output);
    CHECK(run.status == 0);
  }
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

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// The sanitizers can't start behind an instrumented dlsym, and refuse RTLD_DEEPBIND.

TEST_CASE("another hook of dlsym still gets its calls, and is named if it comes first") {
  const std::string hook = path_of("plugins/libhook.so");
  test::pass_in_child("behind an interposer", "LD_PRELOAD=" LAYER_PATH ":" + hook);
  CHECK_CONTAINS(run_unlinked("LD_PRELOAD=" + hook + ":" LAYER_PATH),
                 "libhook.so answers dlsym ahead of it");
}

LAYER_TEST("with deeply bound libraries", "[.]") {
  const int flags = RTLD_DEEPBIND | (std::getenv("LAZY") != nullptr ? RTLD_LAZY : RTLD_NOW);
  for (const char* role : {"linked", "early"}) {
    auto* const wait = find<int()>(open_plugin(role, flags), "wait_for_device");
    CHECK(sent_by([&] { MUST(wait()); }) == 5);
  }
  auto* const find_in = find<void*(void*, const char*)>(open_plugin("scripted", flags), "find_in");
  void* const wait = find_in(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize");
  CHECK(sent_by([&] { MUST(reinterpret_cast<CUresult (*)()>(wait)()); }) == 5);
  CHECK(sent_by([] {}) == 0);
  CHECK(log.lines().empty());
}

TEST_CASE("the layer sees the calls of a library that was opened with RTLD_DEEPBIND") {
  test::pass_in_child("with deeply bound libraries", GENERATE("", "LAZY=1"));
}
#endif

TEST_CASE("preloading the layer is as good as linking it") {
  CHECK(run_unlinked("").find("10 calls deferred") == std::string::npos);
  CHECK(run_unlinked("LD_PRELOAD=" LAYER_PATH) == "10 calls deferred\n");
  CHECK(run_unlinked("LD_PRELOAD=" + path_of("../stand_in/libcuda.so.1:") + LAYER_PATH) ==
        "10 calls deferred\n");
}

TEST_CASE("a layer that is loaded too late defers nothing, and warns once") {
  const std::string output = run_unlinked("", "late " LAYER_PATH);
  CHECK_CONTAINS(output, "\n0 calls deferred");
  CHECK_CONTAINS(output, "loaded too late");
  CHECK(output.find("defers nothing") == output.rfind("defers nothing"));
}

TEST_CASE("a libcuda that wraps another, as under WSL, doesn't find the layer again") {
  const std::string inner = path_of("libinner_driver.so");
  const std::string output = run_unlinked("INNER_DRIVER=" + inner + " LD_PRELOAD=" LAYER_PATH ":" +
                                          inner + ":" + path_of("wrapper/libcuda.so.1"));
  CHECK(output == "10 calls deferred\n");
}
