from collections.abc import Awaitable, Callable, Sequence
from os import PathLike
from types import TracebackType
from typing import Any, SupportsFloat, TypedDict, TypeVar, final, overload, type_check_only

_Function = TypeVar("_Function", bound=Callable[..., Any])

__all__ = [
    "Batches",
    "Chart",
    "Run",
    "Task",
    "__version__",
    "answer",
    "chart",
    "counter",
    "is_recording",
    "marker",
    "samples",
    "spans",
    "start",
    "step",
    "stop",
    "task",
]
__version__: str

@final
class Task:
    """A stretch of the program's work: a context manager, an asynchronous one, and a decorator."""

    def __enter__(self) -> None: ...
    def __exit__(
        self, _class: type[BaseException] | None, _error: BaseException | None, _traceback: TracebackType | None, /
    ) -> None: ...
    def _end(self) -> None: ...
    def __aenter__(self) -> Awaitable[None]: ...
    def __aexit__(
        self, _class: type[BaseException] | None, _error: BaseException | None, _traceback: TracebackType | None, /
    ) -> Awaitable[None]: ...
    def __call__(self, function: _Function, /) -> _Function: ...
    def _copy(self) -> Task: ...

@overload
def task(name: str, /, **arguments: object) -> Task:
    """A task, for `with`, `async with` or `@`. Keywords become its arguments."""

@overload
def task(name: _Function, /, **arguments: object) -> _Function:
    """A bare `@task` takes the function's name."""

def step(**arguments: object) -> Task:
    """One repeat of the main loop. As a statement it begins a step that lasts until the next; it is also a task."""

def marker(name: str, /, **arguments: object) -> None:
    """Marks this instant. Keywords become its arguments."""

def counter(name: str, value: SupportsFloat, /, unit: str | None = None) -> None:
    """Gives a counter a value, which holds until the next. It keeps the unit that it was first given."""

def is_recording() -> bool:
    """Whether the program is being recorded, for marks whose names or values are costly to work out."""

def start() -> None:
    """Starts a recording that is paused, in all of its processes."""

def stop() -> None:
    """Pauses the recording until the next `start`."""

@final
class Run:
    def __new__(cls, inputs: Sequence[str | PathLike[str]]) -> Run: ...
    @property
    def title(self) -> str: ...
    @property
    def span_count(self) -> int: ...

@final
class Batches:
    @property
    def row_count(self) -> int: ...
    @property
    def columns(self) -> list[str]: ...
    def schema(self) -> object: ...
    def stream(self) -> object: ...

@final
class Chart:
    @property
    def title(self) -> str: ...
    def svg(self) -> str: ...
    def save(self, path: str | PathLike[str]) -> None: ...

@type_check_only
class _Answer(TypedDict):
    printed: bytes
    exit_status: int
    why: str

def answer(command: str, runs: Sequence[Run], words: Sequence[str]) -> _Answer: ...
def spans(run: Run, words: Sequence[str], kinds: Sequence[str] | None) -> Batches: ...
def samples(run: Run, words: Sequence[str], names: Sequence[str] | None) -> Batches: ...
def chart(runs: Sequence[Run], words: Sequence[str]) -> Chart: ...
