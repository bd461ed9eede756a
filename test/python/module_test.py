#!/usr/bin/env python3
"""usage: module_test.py CAPGRAPH_RUN KERNELS_LIBRARY

Tests the capgraph module that this Python finds, on the stand-in. Each case is a process of its own."""

import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

RUN, KERNELS = (os.path.abspath(path) for path in sys.argv[1:3])
PRELUDE = f"""
import capgraph, ctypes, threading
gpu = ctypes.CDLL({KERNELS!r})

def holds():
    for _ in range(20):
        gpu.launch(1)
        if gpu.count_held():
            return True
    return False
"""
EVERYTHING, MARKED, NO_LAYER = [RUN], [RUN, "--only-marked"], []


class Module(unittest.TestCase):
    def python(self, prefix, code, **variables):
        """Returns the standard output and the standard error."""
        variables = {"CAPGRAPH_SELF_TIMING": "0", "CAPGRAPH_HOLD_US": "60000000", **variables}
        program = f"{PRELUDE}\n{textwrap.dedent(code)}\nassert gpu.read_back()"
        result = subprocess.run([*prefix, sys.executable, "-c", program], env={**os.environ, **variables},
                                capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout, result.stderr

    def test_only_a_marked_block_is_deferred_and_only_on_its_thread(self):
        self.assertEqual(self.python(MARKED, """
            print(holds())
            with capgraph.defer():
                other = threading.Thread(target=lambda: print(holds()))
                other.start()
                other.join()
                with capgraph.defer():
                    print(holds())
                print(gpu.count_held() > 0)
            print(gpu.count_held(), holds())
            """), ("False\nFalse\nTrue\nTrue\n0 False\n", ""))

    def test_a_pause_sends_what_is_held_and_covers_every_thread(self):
        self.assertEqual(self.python(EVERYTHING, """
            other = threading.Thread(target=lambda: print(holds()))
            print(holds())
            with capgraph.pause():
                print(gpu.count_held())
                with capgraph.pause(), capgraph.defer():
                    print(holds())
                other.start()
                other.join()
            print(holds())
            """), ("True\n0\nFalse\nFalse\nTrue\n", ""))

    def test_a_pause_sends_what_another_thread_holds(self):
        self.assertEqual(self.python(EVERYTHING, """
            def pause():
                with capgraph.pause():
                    print(gpu.count_held())
            print(holds())
            other = threading.Thread(target=pause)
            other.start()
            other.join()
            """)[0], "True\n0\n")

    def test_an_exception_ends_a_block(self):
        code = """
            try:
                with capgraph.{}():
                    raise KeyError
            except KeyError:
                print(holds())
            """
        self.assertEqual(self.python(MARKED, code.format("defer"))[0], "False\n")
        self.assertEqual(self.python(EVERYTHING, code.format("pause"))[0], "True\n")

    def test_they_decorate_functions(self):
        self.assertEqual(self.python(MARKED, """
            step = capgraph.defer()(holds)
            print(step(), step(), holds())
            """)[0], "True True False\n")

    def test_the_report_so_far_has_places_and_leaves_the_final_one(self):
        output, errors = self.python([RUN, "--report"], """
            for _ in range(50):
                gpu.launch(4)
                gpu.read_back()
            print(capgraph.report())
            with capgraph.pause():
                gpu.launch(100)
            """)
        self.assertRegex(output, r"200 launches, 9\d% of them sent in graphs")
        self.assertRegex(output, r"kernels\.cpp:\d+.*cudaMemcpy")
        self.assertIn("300 launches", errors)
        self.assertRegex(errors, "100 launches.*paused")

    def test_without_the_option_the_report_has_counts(self):
        for prefix, seen in ((EVERYTHING, 230), (MARKED, 200)):
            output, _ = self.python(prefix, """
                gpu.launch(30)
                for _ in range(50):
                    with capgraph.defer():
                        gpu.launch(4)
                        gpu.read_back()
                print(capgraph.report())
                """)
            self.assertRegex(output, rf"{seen} launches, 9\d% of them sent in graphs")
            self.assertIn("cut by cudaMemcpy", output)
            self.assertIn("capgraph-run --report", output)

    def test_a_report_before_any_launch(self):
        self.assertIn("0 launches", self.python(EVERYTHING, "print(capgraph.report())")[0])
        self.assertIn("driver yet", self.python([RUN, "--report"], "print(capgraph.report())")[0])

    def test_a_report_says_that_unmarked_launches_are_left_out(self):
        self.assertIn("outside marked blocks", self.python([*MARKED, "--report"], "gpu.launch(5)")[1])
        self.assertIn("outside marked blocks", self.python([*MARKED, "--compare", "--runs=2"], "gpu.launch(5)")[0])

    def test_a_pause_is_not_blamed_for_another_threads_earlier_launches(self):
        self.assertRegex(self.python([RUN, "--report"], """
            import concurrent.futures
            with concurrent.futures.ThreadPoolExecutor(1) as other:
                other.submit(gpu.launch, 10).result()
                with capgraph.pause():
                    other.submit(gpu.launch, 2).result()
            """, CAPGRAPH_SELF_TIMING="1")[1], " 2 launches.*paused")

    def test_forked_children(self):
        self.assertRegex(self.python(EVERYTHING, """
            import os
            def in_child(work):
                if os.fork() == 0:
                    print(work(), flush=True)
                    os._exit(0)
                os.wait()
            with capgraph.pause():
                in_child(holds)
            holds()
            in_child(capgraph.report)
            """)[0], "^True\n.*forked")

    def test_an_interrupt_as_a_pause_begins_ends_it(self):
        self.assertEqual(self.python(EVERYTHING, """
            layer = capgraph._layer.find()
            begin, end = layer.pausing
            def interrupted(after):
                if after:
                    begin()
                raise KeyboardInterrupt
            for after in (True, False):
                layer.pausing = (lambda: interrupted(after), end)
                try:
                    with capgraph.pause():
                        pass
                except KeyboardInterrupt:
                    print(gpu.read_back(), holds())
            """)[0], "1 True\n1 True\n")

    def test_decorating_what_runs_later_is_refused(self):
        self.assertEqual(self.python(MARKED, """
            def generator(): yield
            async def coroutine(): pass
            async def both(): yield
            for function in (generator, coroutine, both):
                try:
                    capgraph.defer()(function)
                except TypeError:
                    print("refused")
            """)[0], "refused\n" * 3)

    def test_a_script_runs_without_the_layer_and_is_told_how_to_load_it(self):
        for name in ("defer", "pause"):
            output, errors = self.python(NO_LAYER, f"with capgraph.{name}(): print(holds())")
            self.assertEqual(output, "False\n")
            self.assertRegex(errors, "^<string>:12: RuntimeWarning: .*`capgraph-run python")
        self.assertIn("`capgraph-run python", self.python(NO_LAYER, "print(capgraph.report())")[0])

    def test_switching_it_off_is_quiet(self):
        code = "with capgraph.defer(), capgraph.pause(): print(holds(), capgraph.report())"
        for variable, value, words in (("CAPGRAPH_DISABLE", "1", "CAPGRAPH_DISABLE"), ("CAPGRAPH_DEFER", "0", "off")):
            output, errors = self.python(EVERYTHING, code, **{variable: value})
            self.assertRegex(output, f"^False .*{words}")
            self.assertEqual(errors, "")

    def test_the_way_out_takes_back_only_marked_too(self):
        inner = [*MARKED, "env", "CAPGRAPH_DISABLE=1", RUN]
        self.assertEqual(self.python(inner, "import os; print(os.environ.get('LD_PRELOAD'))")[0], "None\n")

    def test_a_file_that_is_no_log_is_refused(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "log").write_text("text")
            result = subprocess.run([RUN, "--internal-report-so-far", f"{folder}/log"], capture_output=True, text=True)
            self.assertEqual((result.returncode, Path(folder, "log").read_text()), (125, "text"))


if __name__ == "__main__":
    outcome = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(outcome.failures) + len(outcome.errors)
    print(f"tally {outcome.testsRun - failed} {failed} 0")
    sys.exit(1 if failed else 0)
