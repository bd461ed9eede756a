#!/usr/bin/env python3
"""Draws the README's chart from the benchmark's JSON.

usage: chart.py RESULTS.json CHART.svg|png   (needs matplotlib)
"""

import json
import sys

from matplotlib import pyplot, rcParams

# Workload, way, label, and whether it is capgraph's.
BARS = [
    ("chain/100", "eager", "eager launches", False),
    ("chain/100", "hand-written", "record and update, by hand", False),
    ("chain/100", "CAPTURED", "CAPTURED", True),
    ("chain/100", "tape, intercepted", "CAPTURED, <<<>>> on the tape", True),
    ("chain/100", "tape, launch", "CAPTURED, capgraph::launch", True),
    ("chain/100", "keyed", "CAPTURED with a key", True),
    ("chain/100", "bare launch", "bare cudaGraphLaunch", False),
    ("programmatic", "programmatic, keyed", "keyed, programmatic edges", True),
    ("branches", "parallel, keyed", "keyed, four branches", True),
]


def main(source: str, target: str) -> None:
    with open(source, encoding="utf-8") as file:
        results = json.load(file)
    speedups = {(workload["name"], timing["way"]): 1 / timing["to_eager"]
                for workload in results["workloads"]
                for timing in workload["timings"] if timing["mode"] == "synced"}

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "capgraph", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7.5, 3.6), layout="constrained")
    bars = axes.barh([bar[2] for bar in BARS], [speedups[bar[:2]] for bar in BARS],
                     color=["#2a7ab0" if bar[3] else "#b0b0b0" for bar in BARS])
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("times as fast as eager launches")
    figure.suptitle(f"100 small kernels, waiting for each step, on an {results['machine'].split(',')[0]}",
                    fontsize=11)
    figure.savefig(target, metadata={"Date": None} if target.endswith(".svg") else None)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
