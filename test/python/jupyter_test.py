#!/usr/bin/env python3
"""usage: jupyter_test.py KERNELS_LIBRARY

Follows the manual's recipe for a Jupyter kernel, with the capgraph and ipykernel that this Python has."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jupyter_client.manager import start_new_kernel

RECIPES = Path(__file__).resolve().parents[2] / "docs/recipes.md"
CELL = f"""
import capgraph, ctypes
gpu = ctypes.CDLL({os.path.abspath(sys.argv[1])!r})
for _ in range(200):
    gpu.launch(8)
    assert gpu.read_back()
print(capgraph.report())
"""


def output_of(client, cell):
    printed = []
    reply = client.execute_interactive(cell, timeout=60,
                                       output_hook=lambda message: printed.append(message["content"].get("text", "")))
    assert reply["content"]["status"] == "ok", reply["content"]
    return "".join(printed)


with tempfile.TemporaryDirectory() as data:
    os.environ.update(JUPYTER_DATA_DIR=data, IPYTHONDIR=data, CAPGRAPH_SELF_TIMING="0",
                      PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    recipe = re.search(r"^### Jupyter\n.*?^```sh\n(.*?)^```", RECIPES.read_text(), re.S | re.M)[1]
    subprocess.run(["sh", "-ec", recipe], check=True)
    manager, client = start_new_kernel(kernel_name="capgraph")
    try:
        report = output_of(client, CELL)
        assert re.search(r"1600 launches, 9\d% of them sent in graphs", report) and "kernels.cpp:" in report, report

        client.execute("import time; time.sleep(600)")
        while client.get_iopub_msg(timeout=60)["msg_type"] != "execute_input":
            pass
        time.sleep(0.5)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
        time.sleep(0.5)  # The kernel drops the requests that come just after an error.
        assert output_of(client, "print(gpu.read_back())") == "1\n"
    finally:
        manager.shutdown_kernel()
print("jupyter: the kernel defers, reports, and survives an interrupt")
