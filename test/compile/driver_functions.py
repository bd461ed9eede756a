#!/usr/bin/env python3
"""Checks the layer's list of driver functions against the headers of one or more toolkits.

Every version of every function that they declare must have a line, and so a reviewed rule.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import NamedTuple

LIST = Path(__file__).resolve().parents[2] / "lib/layer/driver/functions.inc"
WINDOWS_ONLY = {"cuWGLGetDevice"}


class Version(NamedTuple):
    name: str
    number: int


def read_list(path: Path) -> list[tuple[Version, bool]]:
    """Returns each line's function, and whether it has a per-thread twin."""
    lines = []
    for line in path.read_text().splitlines():
        if match := re.fullmatch(r"(?:PLAIN|TYPED)\((cu\w+), (?:_v\d)?, (\d+), (_ptsz|_ptds)?, \w+\)", line):
            lines.append((Version(match[1], int(match[2])), bool(match[3])))
        elif line and not line.startswith("//"):
            sys.exit(f"{path}: can't read the line {line}")
    return lines


def problems_with(lines: list[tuple[Version, bool]], include: Path) -> list[str]:
    text = "".join(header.read_text() for header in include.glob("cuda*Typedefs.h"))
    declared = re.findall(r"\*\s*PFN_(cu\w+?)_v(\d+)(_ptsz|_ptds)?\)", text)
    if not declared:
        return [f"{include}: declares no driver functions"]
    listed = {version for version, _ in lines}
    twinned = {version.name for version, has_twin in lines if has_twin}
    problems = []
    for name, number, twin in declared:
        if name not in WINDOWS_ONLY and not (name in twinned if twin else Version(name, int(number)) in listed):
            problems.append(f"{include}: PFN_{name}_v{number}{twin} isn't listed. Give it a line, with a rule.")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("includes", nargs="+", type=Path, help="folders that have cudaTypedefs.h")
    parser.add_argument("--list", type=Path, default=LIST)
    arguments = parser.parse_args()
    lines = read_list(arguments.list)
    versions = [version for version, _ in lines]
    problems = [] if versions == sorted(set(versions)) else ["the list isn't in order, or repeats a line"]
    for include in arguments.includes:
        problems += problems_with(lines, include)
    print("\n".join(problems) or f"{len(lines)} versions of driver functions are listed, and none is missing")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
