#!/usr/bin/env python3
"""Draws the manual's picture of a timeline, from the file that `capgraph-run --trace` wrote.

usage: timeline.py TRACE.json PICTURE.svg|png   (needs matplotlib)
"""

import json
import sys

from matplotlib import pyplot, rcParams

COLOURS = {"gathering": "#b0b0b0", "sending": "#2a7ab0", "waiting": "#e09a3c"}
PASSES = 2


def main(source: str, target: str) -> None:
    with open(source, encoding="utf-8") as file:
        events = [event for event in json.load(file)["traceEvents"] if event.get("cat") in COLOURS]
    # From the middle of the run, where the loop has settled.
    wait_ends = sorted(event["ts"] + event["dur"] for event in events if event["cat"] == "waiting")
    start, end = wait_ends[len(wait_ends) // 2], wait_ends[len(wait_ends) // 2 + PASSES]

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "capgraph", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(8, 1.9), layout="constrained")
    for event in events:
        if start <= event["ts"] < end:
            row = list(COLOURS).index(event["cat"])
            bar = axes.barh(row, event["dur"], left=event["ts"] - start, color=COLOURS[event["cat"]])
            if event["cat"] == "waiting":
                axes.bar_label(bar, [f"{event['name']}, {event['args']['place']}"], label_type="center")
    axes.set_yticks(range(len(COLOURS)), list(COLOURS))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("µs")
    figure.savefig(target, metadata={"Date": None} if target.endswith(".svg") else None)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
