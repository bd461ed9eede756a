"""Controls capgraph's driver layer, which sends CUDA kernel launches as graphs.

The layer must be loaded as the process starts, so start Python with one of these commands:

    capgraph-run python app.py                # Everything is deferred.
    capgraph-run --only-marked python app.py  # Only the blocks in defer() are.
"""

import contextlib
import inspect
import os
import subprocess
import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

from capgraph import _layer

__all__ = ["defer", "pause", "report"]

_NOT_LOADED = (
    "capgraph's layer isn't loaded, so nothing is deferred. Start Python with `capgraph-run python ...`, "
    "or with `capgraph-run --only-marked python ...` to defer only the blocks in capgraph.defer(). "
    "In Jupyter, put capgraph-run first in the kernel's argv."
)
_DISABLED = "nothing is deferred, because CAPGRAPH_DISABLE is set."

_Function = TypeVar("_Function", bound=Callable[..., object])


class _Block:
    """A context manager, which can also decorate a function."""

    def __init__(self, choose: Callable[[_layer.Layer], _layer.Bracket]) -> None:
        self._choose = choose
        self._open: list[contextlib.AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        block = self._run()
        block.__enter__()
        self._open.append(block)

    def __exit__(self, *_: object) -> None:
        self._open.pop().__exit__(None, None, None)

    def __call__(self, function: _Function) -> _Function:
        kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        if any(is_kind(function) for is_kind in kinds):
            raise TypeError("Calling a generator or an async function doesn't run its body, so decorating it would do "
                            "nothing. Use a with block inside it, between its yields and awaits.")
        return self._run()(function)

    @contextlib.contextmanager
    def _run(self) -> Iterator[None]:
        layer = _layer.find()
        if layer is None:
            if not _is_disabled():
                # The frames between are contextlib's, and this class's.
                warnings.warn(_NOT_LOADED, RuntimeWarning, stacklevel=4)
            yield
            return
        begin, end = self._choose(layer)
        try:
            begin()  # Python may raise KeyboardInterrupt as this returns.
            yield
        finally:
            end()


def defer() -> _Block:
    """Defers the calling thread's kernel launches in the block, which must end on the same thread.

    Blocks nest. The end of the outermost one hands the launches to the driver, and doesn't wait for
    them. Without the layer, this warns, and the block runs as usual.
    """
    return _Block(lambda layer: layer.deferring)


def pause() -> _Block:
    """Sends what is held, and then has every thread launch in the ordinary way until the block ends.

    That includes the threads that run a backward pass, and any defer() inside the block. Blocks nest.
    Without the layer, this warns, and the block runs as usual.
    """
    return _Block(lambda layer: layer.pausing)


def report() -> str:
    """Returns what the layer has done so far, as lines of text.

    Under `capgraph-run --report`, that is the report that it would print if the program ended now.
    Otherwise it is the calling thread's counts. Without the layer, it says how to start Python.
    """
    layer = _layer.find()
    if layer is None:
        return f"capgraph: {_DISABLED if _is_disabled() else _NOT_LOADED}\n"
    counts = layer.describe_thread()  # This also brings the run's log up to date.
    return _report_of_run() or counts + "capgraph: for times and places, start Python with `capgraph-run --report`.\n"


def _report_of_run() -> str:
    """Empty unless a capgraph-run that keeps times and places is still watching this process."""
    reader, log = os.environ.get("CAPGRAPH_RUN_READER"), os.environ.get("CAPGRAPH_RUN_COUNTS")
    if reader is None or log is None or not os.path.exists(log) or not os.path.exists(reader):
        return ""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run([reader, "--internal-report-so-far", log], env=environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, encoding="utf-8", errors="replace", check=True).stdout


def _is_disabled() -> bool:
    return os.environ.get("CAPGRAPH_DISABLE", "").lower() in ("1", "true", "on", "yes")
