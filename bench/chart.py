#!/usr/bin/env python3
"""Draws the README's chart from the benchmark's JSON.

usage: chart.py RESULTS.json CHART.svg|png   (needs matplotlib)
"""

import json
import sys

from matplotlib import pyplot, rcParams

LAYER, RECORDED, KEYED = "CAPTURED with the layer", "CAPTURED without it", "CAPTURED with a key"
COLOURS = {LAYER: "#2a7ab0", RECORDED: "#b0b0b0", KEYED: "#e09a3c"}

# A label, a workload, and the benchmark's name for each way that suits it.
ROWS = [
    ("100 small kernels", "chain/100", {LAYER: "CAPTURED, layer", RECORDED: "CAPTURED", KEYED: "keyed"}),
    ("10 kernels on the default stream,\nthen a blocking copy", "legacy-stream", {LAYER: "CAPTURED, layer"}),
    ("a GPT-2-shaped decode step", "decode", {LAYER: "CAPTURED, layer", RECORDED: "CAPTURED", KEYED: "keyed"}),
    ("a solver whose dot products\ngo to the host", "host-dot-products", {LAYER: "CAPTURED, layer"}),
    ("kernels of 100 µs each", "long-kernels", {LAYER: "CAPTURED, layer", RECORDED: "CAPTURED"}),
]


def main(source: str, target: str) -> None:
    with open(source, encoding="utf-8") as file:
        results = json.load(file)
    # A workload's last timings are those in which the host waits for each step.
    times = {(workload["name"], timing["way"]): timing["to_eager"]
             for workload in results["workloads"] for timing in workload["timings"]}

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "capgraph", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7.5, 4.2), layout="constrained")
    top = 0.0
    middles = []
    legend = {}
    for _, workload, ways in ROWS:
        for offset, (kind, way) in enumerate(ways.items()):
            legend[kind] = axes.barh(top + offset, times[workload, way], height=0.9, color=COLOURS[kind])
            axes.bar_label(legend[kind], fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0})
        middles.append(top + (len(ways) - 1) / 2)
        top += len(ways) + 1
    axes.set_yticks(middles, [row[0] for row in ROWS])
    axes.axvline(1, color="#404040", linewidth=0.8, linestyle=":", zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("time, as a share of plain launches' (less is better)")
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"The host waiting for each step, on an {results['machine'].split(',')[0]}", fontsize=11)
    figure.savefig(target, metadata={"Date": None} if target.endswith(".svg") else None)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
