#!/usr/bin/env python3
"""Checks the sources against the table of rooms in docs/internals.md.

A room is a folder. It may include only itself and the rooms below it in the table.
A module is the files of one folder that share a name, such as call.hpp and call.cpp.
"""

import argparse
import os
import re
import sys
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

MANUAL = Path("docs/internals.md")
TREES = (Path("lib"), Path("tools"))
SOURCE_SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".inc", ".S"}
MAX_FILES = 35


class Include(NamedTuple):
    """One #include line. Both paths are relative to the root."""

    source: Path
    line: int
    target: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.target}"


def read_rooms(root: Path) -> list[Path]:
    """Returns the folders in the table, highest first. Names are in lib/ unless they say otherwise."""
    table = re.search(r"^\| Room \|.*\n\|[-| :]+\n((?:\|.*\n?)+)", (root / MANUAL).read_text(), re.MULTILINE)
    if not table:
        sys.exit(f'{MANUAL}: found no table whose first column is "Room"')
    names = [Path(row.split("|")[1].strip(" `")) for row in table[1].splitlines()]
    return [name if Path(name.parts[0]) in TREES else "lib" / name for name in names]


def find_sources(root: Path) -> list[Path]:
    files = (path for tree in TREES for path in (root / tree).rglob("*"))
    return sorted(path.relative_to(root) for path in files if path.suffix in SOURCE_SUFFIXES)


def find_includes(root: Path, sources: list[Path]) -> list[Include]:
    """Returns the includes that name one of `sources`, from the including file's folder or a folder above it."""
    known = set(sources)
    includes = []
    for source in sources:
        for number, line in enumerate((root / source).read_text().splitlines(), start=1):
            if match := re.match(r'\s*#\s*include\s*["<]([^">]+)[">]', line):
                paths = (Path(os.path.normpath(base / match[1])) for base in (*source.parents, *TREES))
                if target := next((path for path in paths if path in known), None):
                    includes.append(Include(source, number, target))
    return includes


def folder_problems(rooms: list[Path], sources: list[Path]) -> list[str]:
    sizes = Counter(source.parent for source in sources)
    problems = []
    for folder, size in sizes.items():
        if folder not in rooms:
            problems.append(f"{folder}: holds sources, but is not in the table of rooms. Add it to {MANUAL}.")
        if size > MAX_FILES:
            problems.append(f"{folder}: holds {size} source files, and the limit is {MAX_FILES}. Split it by job.")
    for room, rows in Counter(rooms).items():
        if room not in sizes:
            problems.append(f"{MANUAL}: lists {room}, which holds no sources. Remove its row.")
        if rows > 1:
            problems.append(f"{MANUAL}: lists {room} {rows} times. Keep one row.")
    return problems


def upward_includes(rooms: list[Path], includes: list[Include]) -> list[str]:
    problems = []
    for include in includes:
        user, used = include.source.parent, include.target.parent
        if user in rooms and used in rooms and rooms.index(used) < rooms.index(user):
            problems.append(f"{include}, which points up: {used} is above {user} in {MANUAL}.")
    return problems


def shortest_cycle(start: Path, uses: dict[Path, list[Include]]) -> list[Include]:
    """Returns the fewest includes that lead from the module `start` back to it, or none."""
    routes: deque[tuple[Path, list[Include]]] = deque([(start, [])])
    reached = set()
    while routes:
        module, route = routes.popleft()
        for include in uses.get(module, []):
            used = include.target.with_suffix("")
            if used == start:
                return [*route, include]
            if used not in reached:
                reached.add(used)
                routes.append((used, [*route, include]))
    return []


def cycles(includes: list[Include]) -> list[str]:
    """Describes enough cycles to name every module that is in one."""
    uses: dict[Path, list[Include]] = {}
    for include in includes:
        if include.source.with_suffix("") != include.target.with_suffix(""):
            uses.setdefault(include.source.with_suffix(""), []).append(include)
    problems = []
    named: set[Path] = set()
    for module in uses:
        if module not in named and (cycle := shortest_cycle(module, uses)):
            named.update(include.source.with_suffix("") for include in cycle)
            steps = "".join(f"\n  {include}" for include in cycle)
            problems.append(f"{module}: is in a cycle of modules. Move what they share below them.{steps}")
    return problems


def check(root: Path) -> list[str]:
    """Returns a message for each rule that the tree at `root` breaks."""
    rooms = read_rooms(root)
    sources = find_sources(root)
    includes = find_includes(root, sources)
    return folder_problems(rooms, sources) + upward_includes(rooms, includes) + cycles(includes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[2])
    problems = check(parser.parse_args().root)
    print("\n".join(problems) or "rooms: every include points down, and no modules form a cycle")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
