"""usage: script.py CAPGRAPH_RUN, in an empty folder. Uses the flags, the JSON and the module that 0.3 added."""

import json
import subprocess
import sys
from pathlib import Path

USES_MODULE = """
import capgraph

@capgraph.defer()
def twice(number):
    with capgraph.pause():
        return 2 * number

with capgraph.defer():
    assert twice(2) == 4
assert "capgraph" in capgraph.report()
"""


def exits(status, *arguments):
    result = subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == status, (arguments, result)


def read(name):
    return json.loads(Path(name).read_text())


exits(3, "--skip-waits", "--json", "report", "--trace", "timeline", "sh", "-c", "exit 3")
data = read("report")
assert (data["version"], data["command"]) == (1, ["sh", "-c", "exit 3"])
assert (data["skip_waits"], data["only_marked"]) == (True, False)
assert (data["report"]["processes"], data["report"]["other_processes"]) == ([], None)
assert data["report"]["note"]
assert isinstance(read("timeline")["traceEvents"], list)

exits(0, "--compare", "--runs", "3", "--only-marked", "--report", "--json", "equal", "echo", "same")
data = read("equal")
assert data["only_marked"] and "report" in data
comparison = data["comparison"]
whole = comparison["whole_process"]
assert {comparison["verdict"], whole["verdict"]} <= {"faster", "slower", "no difference"}
assert whole["ratio"] > 0 and whole["deviation"] >= 0
assert len(whole["plain_seconds"]) == len(whole["graph_seconds"]) == 3
assert comparison["span"] is None and isinstance(comparison["notes"], list)
statuses = comparison["exit_status"]
assert statuses["equal"] and set(statuses["plain"]) == set(statuses["graphs"]) == {0}
assert comparison["output"].items() >= {"equal": True, "compared_lines": 1, "varying_lines": 0,
                                        "first_difference": None}.items()
exits(125, "--compare", "--runs", "1", "true")

for flags in ([], ["--only-marked"], ["--report"]):
    exits(0, *flags, sys.executable, "-B", "-W", "error", "-c", USES_MODULE)
alone = subprocess.run([sys.executable, "-B", "-c", USES_MODULE], capture_output=True, text=True, check=True)
assert "RuntimeWarning" in alone.stderr
