"""Marks a program's work for kernscope, a GPU trace analyzer, and reads the runs that it records.

with kernscope.task("upload", bytes=n): ...
run = kernscope.open("run.kscope")
run.explain()
"""

from ._errors import Error, GateError, TraceWarning, UsageError
from ._native import Task, __version__, counter, is_recording, marker, start, step, stop, task

# Not typing's own: a program that only marks should not wait for that module, nor for those that reading needs.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reading import Run, compare, open
    from ._results import Chart, Table
else:

    def __getattr__(name: str) -> object:
        if name in ("Run", "compare", "open"):
            from . import _reading as module
        elif name in ("Chart", "Table"):
            from . import _results as module
        else:
            raise AttributeError(f"module 'kernscope' has no attribute {name!r}")
        return getattr(module, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Chart",
    "Error",
    "GateError",
    "Run",
    "Table",
    "Task",
    "TraceWarning",
    "UsageError",
    "__version__",
    "compare",
    "counter",
    "is_recording",
    "marker",
    "open",
    "start",
    "step",
    "stop",
    "task",
]
