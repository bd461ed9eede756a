#!/usr/bin/env python3
"""usage: compare.py CAPGRAPH_RUN [PROGRAM...]

Runs each of programs.py alone and under capgraph-run. The results must be equal if two plain runs'
are, and the layer must have sent graphs. A program whose framework isn't installed is skipped, but at
least one must pass."""

import importlib.util
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import PROGRAMS


def run(prefix, name):
    """Returns the digest, or None, and all that the program printed."""
    command = [*prefix, sys.executable, str(Path(__file__).with_name("programs.py")), name]
    result = subprocess.run(command, capture_output=True, text=True, timeout=500, check=False)
    found = re.search(r"^digest (\w+)$", result.stdout, re.M)
    return found[1] if found and result.returncode == 0 else None, result.stdout + result.stderr


def compare(capgraph_run, name):
    """Returns "passed", "failed" or "skipped", and why."""
    for module in PROGRAMS[name][1]:
        if importlib.util.find_spec(module.split(".")[0]) is None:
            return "skipped", f"{module} isn't installed"
    with ThreadPoolExecutor(2) as pool:
        plain = pool.submit(run, [], name)
        digest, output = run([capgraph_run, "--report"], name)
        expected, plain_output = plain.result()
    if expected is None:
        return "skipped", f"{name} fails by itself: {plain_output.strip().splitlines()[-1:]}"
    if digest is None:
        return "failed", output[-3000:]
    if digest != expected:
        if run([], name)[0] == expected:
            return "failed", "the results differ"
        return "skipped", f"two plain runs of {name} differ"
    report = "\n".join(re.findall(r"^capgraph: .*", output, re.M))
    sent = re.search(r"launches, (\d+)%", report)
    return "passed" if sent and int(sent[1]) > 0 else "failed", report


def main():
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PROGRAMS):
        sys.exit(f"{__doc__}\n\nprograms: {' '.join(PROGRAMS)}")
    names = sys.argv[2:] or list(PROGRAMS)
    with ThreadPoolExecutor(len(names)) as pool:
        outcomes = list(pool.map(lambda name: compare(sys.argv[1], name), names))
    for name, (verdict, detail) in zip(names, outcomes, strict=True):
        print(f"{name}: {verdict}\n{detail}\n")
    verdicts = [verdict for verdict, _ in outcomes]
    print(", ".join(f"{verdicts.count(word)} {word}" for word in ("passed", "failed", "skipped")))
    if set(verdicts) == {"skipped"}:
        sys.exit("Nothing was compared. Run this on a GPU, with a Python that has one of the frameworks.")
    return 1 if "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
