#!/usr/bin/env python3
"""Tests the scripts that run the tests and the linters, on small projects."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, **environment):
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)


class Summary(unittest.TestCase):
    def summarize(self, scripts, *flags, cmake="", **environment):
        """Runs each shell script as a test, and returns the summary's status and lines."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test").symlink_to(ROOT / "test")
            lines = ["cmake_minimum_required(VERSION 3.25)", "project(small NONE)", "enable_testing()",
                     f'include("{ROOT}/cmake/Testing.cmake")', cmake]
            for name, script in scripts.items():
                Path(folder, name).write_text(script)
                lines.append(f'capgraph_add_test({name} ENVIRONMENT GIVEN=yes COMMAND sh "{folder}/{name}")')
            Path(folder, "CMakeLists.txt").write_text("\n".join(lines))
            build = f"{folder}/build"
            configured = run("cmake", "-S", folder, "-B", build)
            self.assertEqual(configured.returncode, 0, configured.stderr)
            run("ctest", "--test-dir", build, **environment)
            result = run(ROOT / "test/summarize.sh", build, *flags)
        return result.returncode, result.stdout.splitlines()

    def test_a_skip_fails_only_with_gpu(self):
        scripts = {"one": "echo tally 2 0 0", "two": "echo skipped 3 no GPU; echo tally 0 0 3; exit 77"}
        self.assertEqual(self.summarize(scripts), (0, ["3 skipped: no GPU", "2 passed, 0 failed, 3 skipped"]))
        self.assertEqual(self.summarize(scripts, "--gpu")[0], 1)

    def test_what_is_left_out_is_named(self):
        summary = self.summarize({"one": "echo tally 1 0 0"}, "--gpu", cmake="capgraph_leave_out(test/torch LibTorch)")
        self.assertEqual(summary, (0, ["left out: test/torch, for want of LibTorch", "1 passed, 0 failed, 0 skipped"]))

    def test_each_failure_counts_once(self):
        status, lines = self.summarize({"unstarted": "exit 127", "leaks": "echo tally 1 0 0; exit 1",
                                        "quotes": "echo '  tally 0 1 0'; echo tally 4 1 0; exit 1"})
        self.assertEqual((status, lines[-1]), (1, "5 passed, 3 failed, 0 skipped"))
        self.assertIn("failed: unstarted", lines)

    def test_a_test_sees_only_the_variables_that_say_where_things_are(self):
        script = """echo skipped 1 $GIVEN $CUDA_VISIBLE_DEVICES $CAPGRAPH_DISABLE $CUDA_LAUNCH_BLOCKING $LD_PRELOAD"""
        _, lines = self.summarize({"one": script}, CUDA_VISIBLE_DEVICES="3", CAPGRAPH_DISABLE="1",
                                  CUDA_LAUNCH_BLOCKING="1", LD_PRELOAD="libm.so.6")
        self.assertEqual(lines[0], "1 skipped: yes 3")


class Frameworks(unittest.TestCase):
    def test_comparing_nothing_fails(self):
        # -S and -E hide every installed framework.
        result = run(sys.executable, "-S", "-E", ROOT / "test/frameworks/compare.py", "capgraph-run")
        self.assertIn("0 passed, 0 failed", result.stdout)
        self.assertEqual(result.returncode, 1)


class Lint(unittest.TestCase):
    def test_a_new_file_is_checked_before_it_is_added_to_git(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, ".ci").mkdir()
            lint = shutil.copy(ROOT / ".ci/lint", Path(folder, ".ci"))
            Path(folder, ".deps").symlink_to(ROOT / ".deps")
            Path(folder, ".gitignore").write_text("ignored.h\n")
            Path(folder, "ignored.h").write_text("int   ugly ;\n")
            Path(folder, "old.h").write_text("int tidy;\n")
            run("git", "-C", folder, "init")
            run("git", "-C", folder, "add", "old.h")
            self.assertEqual(run(lint).returncode, 0)
            Path(folder, "new.h").write_text("int   ugly ;\n")
            result = run(lint)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("new.h", result.stderr)


if __name__ == "__main__":
    unittest.main()
