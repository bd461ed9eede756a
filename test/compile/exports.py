#!/usr/bin/env python3
"""usage: exports.py LIBRARY...

Checks that the shared libraries export each of their functions and variables that an installed header
declares, since any inline function or template may use it, and that they hide their internals."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUDA = Path(shutil.which("nvcc") or sys.exit("nvcc isn't on PATH")).resolve().parents[1]
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl", "CXXConversionDecl"}
BODIES = {"CompoundStmt", "CXXTryStmt"}
INTERNALS = r"fmt::|nvtx|GraphCache|RecordingPolicy|detail::analyze"


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def syntax_trees():
    """Yields Clang's tree of each declaration that has "capgraph" in its name."""
    headers = sorted(path for path in (ROOT / "include").rglob("*") if path.suffix in (".h", ".hpp"))
    text = output_of(ROOT / ".deps/clang/bin/clang", "--no-default-config", "--sysroot=/", "--gcc-toolchain=/usr",
                     "-std=c++17", f"-I{ROOT}/include", "-isystem", CUDA / "include",
                     "-isystem", ROOT / ".deps/torch/include", "-fsyntax-only", "-Xclang", "-ast-dump=json",
                     "-Xclang", "-ast-dump-filter=capgraph", "-x", "c++", "-",
                     given="".join(f'#include "{header}"\n' for header in headers))
    return map(json.loads, re.split(r"^(?=\{)", text, flags=re.M)[1:])


def declarations(node):
    """Yields the symbol of each function and variable outside templates, and whether this defines it."""
    kind, inner = node.get("kind", ""), node.get("inner", [])
    if kind in FUNCTIONS:
        needs_no_body = any(node.get(key) for key in ("isImplicit", "explicitlyDefaulted", "explicitlyDeleted", "pure"))
        yield node.get("mangledName"), needs_no_body or any(child["kind"] in BODIES for child in inner)
    elif kind == "VarDecl":
        yield node.get("mangledName"), "init" in node or "inline" in node or "storageClass" not in node
    elif "Template" not in kind:
        for child in inner:
            yield from declarations(child)


def defined_in(libraries, *flags):
    listing = output_of("nm", "--defined-only", "--portability", *flags, *libraries)
    return {line.split()[0] for line in listing.splitlines() if not line.endswith(":") and line}


def readable(symbols):
    return output_of("c++filt", given="\n".join(sorted(symbols))).splitlines()


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    found = [declaration for tree in syntax_trees() for declaration in declarations(tree)]
    wanted = {symbol for symbol, _ in found if symbol} - {symbol for symbol, defined in found if defined}
    assert "capgraph_defer_begin" in wanted and any("AdapterRegion" in symbol for symbol in wanted)
    exported = defined_in(sys.argv[1:], "--dynamic")
    hidden = defined_in(sys.argv[1:]) - exported
    assert hidden, "the libraries are stripped"

    problems = [f"lib/exports.map hides {name}, which a header declares" for name in readable(wanted & hidden)]
    problems += [f"{name} is internal, but exported" for name in readable(exported) if re.search(INTERNALS, name)]
    print("\n".join(problems) or f"exports: the headers declare {len(wanted & exported)} symbols, and none is hidden")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
