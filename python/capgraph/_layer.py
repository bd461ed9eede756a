"""The functions of the layer that is loaded in this process."""

import ctypes
import functools
from collections.abc import Callable

# The functions that begin and end something.
Bracket = tuple[Callable[[], object], Callable[[], object]]


class Layer:
    def __init__(self, process: ctypes.CDLL) -> None:
        self.deferring: Bracket = (process.capgraph_defer_begin, process.capgraph_defer_end)
        self.pausing: Bracket = (process.capgraph_layer_pause, process.capgraph_layer_resume)
        self._describe_thread = process.capgraph_layer_describe_thread

    def describe_thread(self) -> str:
        text = ctypes.create_string_buffer(4096)
        self._describe_thread(text, ctypes.c_size_t(len(text)))
        return text.value.decode(errors="replace")


@functools.cache
def find() -> "Layer | None":
    """Returns None if no layer is loaded."""
    process = ctypes.CDLL(None)
    if not hasattr(process, "capgraph_defer_begin"):
        return None
    try:
        return Layer(process)
    except AttributeError as missing:
        raise RuntimeError("The capgraph layer in this process is from another release than this module. "
                           "Start Python with the capgraph-run that was installed with the module.") from missing
