#!/usr/bin/env python3
"""Runs rooms.py on small trees, to show that each of its rules can fail."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TABLE = """# Architecture

| Room | Job |
|---|---|
| tools/run | A program. |
| high | The upper room. |
| `high/inner` | A room in another's folder. |
| low | The lower room. |

| Type | Job |
|---|---|
| other | Not a room. |
"""

SOUND_TREE = {
    "docs/internals.md": TABLE,
    "tools/run/main.cpp": '#include "high/a.hpp"\n',
    "lib/CMakeLists.txt": "",
    "lib/high/a.hpp": '#include <vector>\n#include "high/inner/b.hpp"\n',
    "lib/high/a.cpp": '#include "high/a.hpp"\n',
    "lib/high/inner/b.hpp": '#include "low/c.hpp"\n',
    "lib/low/c.hpp": '// #include "high/a.hpp"\n',
}


class RoomsTest(unittest.TestCase):
    def expect(self, status: int, changes: dict[str, str], *phrases: str) -> None:
        """Checks the sound tree, with the files in `changes` added or replaced."""
        with tempfile.TemporaryDirectory() as root:
            for name, text in (SOUND_TREE | changes).items():
                path = Path(root, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            command = [sys.executable, str(Path(__file__).with_name("rooms.py")), root]
            result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(result.returncode, status, result.stdout)
        for phrase in phrases:
            self.assertIn(phrase, result.stdout)

    def test_a_sound_tree_passes(self) -> None:
        self.expect(0, {})

    def test_an_include_that_points_up_fails_however_it_is_spelt(self) -> None:
        for line in ('#include "high/a.hpp"', "#  include <high/a.hpp>", '#include "../high/a.hpp"'):
            with self.subTest(line):
                self.expect(1, {"lib/low/d.cpp": line}, "lib/low/d.cpp:1: includes lib/high/a.hpp, which points up")

    def test_an_inner_folder_is_a_room_of_its_own(self) -> None:
        self.expect(1, {"lib/high/inner/d.cpp": '#include "high/a.hpp"'}, "lib/high is above lib/high/inner")

    def test_a_cycle_through_source_files_fails(self) -> None:
        files = {f"lib/low/{name}.hpp": "" for name in "xyz"}
        files |= {f"lib/low/{user}.cpp": f'#include "{used}.hpp"' for user, used in zip("xyz", "yzx", strict=True)}
        self.expect(1, files, "lib/low/x: is in a cycle", "lib/low/z.cpp:1: includes lib/low/x.hpp")

    def test_a_folder_without_a_row_fails(self) -> None:
        for folder in ("lib", "lib/other", "lib/low/inner", "tools/other"):
            with self.subTest(folder):
                self.expect(1, {f"{folder}/d.cpp": ""}, f"{folder}: holds sources, but is not in the table")

    def test_a_folder_may_hold_35_files_and_no_more(self) -> None:
        self.expect(0, {f"lib/low/{i}.cpp": "" for i in range(34)})
        self.expect(1, {f"lib/low/{i}.cpp": "" for i in range(35)}, "lib/low: holds 36 source files")

    def test_a_stale_or_missing_table_fails(self) -> None:
        for table, phrase in (
            (TABLE.replace("| low |", "| gone | |\n| low |"), "lists lib/gone, which holds no sources"),
            (TABLE.replace("| low |", "| low | |\n| low |"), "lists lib/low 2 times"),
            ("# Architecture\n", "found no table"),
        ):
            with self.subTest(phrase):
                self.expect(1, {"docs/internals.md": table}, phrase)


if __name__ == "__main__":
    unittest.main()
