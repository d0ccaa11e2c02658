"""Runs, and the commands on them. The native module takes the runs, and a command line that names each by its place."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._errors import GateError, UsageError
from ._options import (
    ChartOptions,
    CompareOptions,
    ExplainOptions,
    Options,
    Path,
    RangeOptions,
    ReportOptions,
    SourceOptions,
    SummaryOptions,
    words,
)
from ._results import Chart, Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Json = dict[str, Any]
SpanKind = Literal["kernel", "copy", "fill", "task", "call", "frame", "marker"]
ChartKind = Literal[
    "timeline", "kernels", "counter", "histogram", "compare", "split", "steps", "roofline", "flops", "flame", "stalls"
]


class Run:
    """An open run, which keeps what has been worked out for it. `open` gives one.

    A method named after a command takes that command's options as keywords, and returns what `--format json` prints.
    """

    def __init__(self, run: _native.Run) -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"<kernscope.Run {self._run.title!r} of {self._run.span_count:,} spans>"

    def summary(self, **options: Unpack[SummaryOptions]) -> Json:
        """The steps, and the GPU's time split into compute, communication, copies and idle."""
        return self._answer("summary", options)

    def explain(self, **options: Unpack[ExplainOptions]) -> Json:
        """What to fix first, and how much of a step that would save."""
        return self._answer("explain", options)

    def report(self, **options: Unpack[ReportOptions]) -> Json:
        """Where the time and the counts went."""
        return self._answer("report", options)

    def gaps(self, **options: Unpack[Options]) -> Json:
        """The times when a GPU was idle, each with its cause."""
        return self._answer("gaps", options)

    def source(self, **options: Unpack[SourceOptions]) -> Json:
        """Why kernels stall, by source line or by address."""
        return self._answer("source", options)

    def spans(self, kind: SpanKind | Sequence[SpanKind] | None = None, **options: Unpack[RangeOptions]) -> Table:
        """A row for each span and marker that overlaps the range."""
        return Table(_native.spans(self._run, [*words(options), "0"], listed(kind)))

    def samples(self, counter: str | Sequence[str] | None = None, **options: Unpack[RangeOptions]) -> Table:
        """A row for each value of a counter that overlaps the range."""
        return Table(_native.samples(self._run, [*words(options), "0"], listed(counter)))

    def chart(
        self, kind: ChartKind = "timeline", *, against: Run | Path | None = None, **options: Unpack[ChartOptions]
    ) -> Chart:
        """A chart of this run, or of it against a base run."""
        runs = [self._run] if against is None else [self._run, opened(against)]
        base = None if against is None else 1
        return Chart(_native.chart(runs, [*words({"kind": kind, "against": base, **options}), "0"]))

    def _answer(self, command: str, options: Mapping[str, object]) -> Json:
        return answer(command, [self._run], [*words(options), "0"])


def open(path: Path, *other_parts: Path) -> Run:
    """Opens any file or folder that the command line does. Several are the parts of one run."""
    return Run(_native.Run([path, *other_parts]))


def compare(
    base: Run | Path | Sequence[Run | Path], new: Run | Path | Sequence[Run | Path], **options: Unpack[CompareOptions]
) -> Json:
    """What changed between runs. Several on a side bring in the noise between runs.

    With `fail_above`, a gate that is not passed raises `GateError`.
    """
    base_runs = side(base)
    runs = base_runs + side(new)
    places = [str(place) for place in range(len(runs))]
    sides = ["--base", *places[: len(base_runs)], "--new", *places[len(base_runs) :]]
    return answer("compare", runs, [*words(options), *sides])


def answer(command: str, runs: list[_native.Run], command_line: list[str]) -> Json:
    given = _native.answer(command, runs, ["--format=json", *command_line])
    document: Json = json.loads(given["printed"])
    if given["exit_status"]:
        error = GateError(given["why"])
        error.exit_status = given["exit_status"]
        error.comparison = document
        raise error
    return document


def opened(run: Run | Path) -> _native.Run:
    return run._run if isinstance(run, Run) else _native.Run([run])


def side(runs: Run | Path | Sequence[Run | Path]) -> list[_native.Run]:
    if isinstance(runs, str) or not isinstance(runs, Sequence):
        return [opened(runs)]
    if not runs:
        raise UsageError("each side of a comparison needs a run")
    return [opened(run) for run in runs]


def listed(names: str | Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names
