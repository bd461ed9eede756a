#!/usr/bin/env python3
"""Checks that need only compilers: each public header alone, the mistakes that must not compile,
the code that uses LibTorch, and the C++ in the README and docs/."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

ROOT = Path(__file__).resolve().parents[2]
CUDA = Path(shutil.which("nvcc") or sys.exit("nvcc isn't on PATH")).parents[1]
TORCH_PAGE = ROOT / "docs/libtorch.md"
HOST = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror",
        "-isystem", str(CUDA / "include"), "-x", "c++"]


class Check(NamedTuple):
    name: str
    command: list[str]
    source: str
    refusal: Optional[str] = None


def headers() -> Iterator[Check]:
    # -cuda stops after the front ends, which is where a header can go wrong.
    compilers = {"g++": HOST, "clang++": HOST, "nvcc": ["-cuda", "-arch=sm_90", "-Werror=all-warnings"]}
    public = [header for header in sorted((ROOT / "include/capgraph").glob("*.*")) if header.name != "torch.hpp"]
    includes = {header: f"#include <capgraph/{header.name}>\n" for header in public}
    # One compiler is enough to find a missing #include. The others' objections show in any company.
    for header, include in includes.items():
        compiler = "nvcc" if header.suffix == ".cuh" else "g++"
        yield Check(f"{header.name} alone", [compiler, "-std=c++17", *compilers[compiler]], include)
    for compiler, flags in compilers.items():
        source = "".join(include for header, include in includes.items()
                         if header.suffix != ".cuh" or compiler == "nvcc")
        for standard in ("-std=c++17", "-std=c++20"):
            yield Check(f"all headers with {compiler} {standard}", [compiler, standard, *flags], source)
    yield Check("assigning owners under nvcc", ["nvcc", "-std=c++17", *compilers["nvcc"]],
                """#include <capgraph/capgraph.hpp>
                void assign(capgraph::Graph& graph, capgraph::GraphExec& exec, capgraph::UpdateResult& result) {
                  graph = capgraph::Graph::adopt(nullptr);
                  exec = graph.instantiate();
                  result = exec.try_update(graph);
                }
                """)
    yield Check("CAPGRAPH_NO_SHORT_MACROS", ["g++", "-DCAPGRAPH_NO_SHORT_MACROS", *HOST],
                "#include <capgraph/capgraph.hpp>\nint CAPTURED(int);\n")


def mistakes() -> Iterator[Check]:
    source = (ROOT / "test/compile/rejected.cpp").read_text()
    for compiler in ("g++", "clang++"):
        yield Check(f"rejected.cpp as it stands, with {compiler}", [compiler, "-std=c++17", *HOST], source)
    for number, words in re.findall(r"MISTAKE == (\d+) +// error: (.+)", source):
        yield Check(f"mistake {number}", ["g++", "-std=c++17", f"-DMISTAKE={number}", *HOST], source, words)


def code_blocks(page: Path) -> Iterator[tuple[int, str]]:
    text = page.read_text()
    for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.S | re.M):
        yield text.count("\n", 0, block.start(1)) + 1, block[1]


def libtorch() -> Iterator[Check]:
    """LibTorch's headers are slow to read, so its tests are one file here."""
    flags = ["-std=c++17", f"-I{ROOT}/examples", "-isystem", f"{ROOT}/.deps/torch/include",
             "-isystem", f"{ROOT}/.deps/Catch2/include", *HOST]
    tests = "".join(f'#include "{test}"\n' for test in sorted((ROOT / "test/torch").glob("*.cpp")))
    yield Check("the LibTorch tests", ["g++", *flags], tests)
    for program in ("examples/libtorch/main.cpp", "bench/torch/main.cpp", "test/release_0_2/torch_function.cpp"):
        yield Check(program, ["g++", "-DNDEBUG", *flags], f'#include "{ROOT}/{program}"\n')
    snippets = "".join(f'void snippet_{line}() {{\n#line {line} "{TORCH_PAGE}"\n{code}}}\n'
                       for line, code in code_blocks(TORCH_PAGE))
    yield Check(TORCH_PAGE.name, ["g++", *flags, "-Wno-shadow", "-Wno-unused"],
                f'#include "{ROOT}/test/compile/torch_manual.hpp"\n{snippets}')


def manual() -> Iterator[Check]:
    """A block with an #include is a file. One that starts with a class or a kernel stands at
    namespace scope, and any other is a function's body."""
    nvcc = ["nvcc", "-std=c++17", "-c", "-arch=sm_90", f"-I{ROOT}/test/compile"]
    snippets = ['#include "manual.hpp"']
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        if page == TORCH_PAGE:
            continue
        for line, block in code_blocks(page):
            code = f'#line {line} "{page}"\n{block}'
            if "#include" in code:
                yield Check(f"{page.name}:{line}", nvcc, code)
            elif re.match(r"class |__global__ ", block):
                snippets.append(f"namespace snippet_{len(snippets)} {{\n{code}}}")
            else:
                snippets.append(f"void snippet_{len(snippets)}() {{\n{code}}}")
    yield Check("the manual's snippets", nvcc, "\n".join(snippets))


def passes(check: Check) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "check.cu").write_text(check.source)
        result = subprocess.run([*check.command, f"-I{ROOT}/include", "check.cu"], cwd=folder,
                                capture_output=True, text=True, check=False)
    if check.refusal is None:
        good = result.returncode == 0
    else:
        good = re.search(f"error: .*{check.refusal}", result.stderr) is not None
    if not good:
        print(f"FAILED: {check.name}\n{result.stderr[:4000]}")
    return good


def main() -> int:
    checks = [*libtorch(), *manual(), *mistakes(), *headers()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, checks)).count(False)
    print(f"{len(checks) - failures} of {len(checks)} compile checks hold")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
