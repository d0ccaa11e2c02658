"""Keywords as the words of a command line. The command checks them, so the types here only guide an editor."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

Path = str | PathLike[str]


class RangeOptions(TypedDict, total=False):
    range: str | None
    step: str | None


class Options(RangeOptions, total=False):
    """Those of every command."""

    gpu: str | None
    metric: str | Sequence[str] | Mapping[str, str]
    metrics: Path | Sequence[Path]
    definitions: Path | Sequence[Path]


class SummaryOptions(Options, total=False):
    by: Literal["activity", "step", "phase", "rank", "collective"] | None


class ExplainOptions(Options, total=False):
    if_faster: str | Sequence[str] | Mapping[str, float]
    if_free_launches: bool
    output: Path | None


class ReportOptions(Options, total=False):
    by: Literal["kernel", "task", "marker", "copy", "call", "operator", "module", "line", "shape"] | None
    counters: Literal["all", "none"] | None


class SourceOptions(Options, total=False):
    kernel: str | None


class CompareOptions(Options, total=False):
    by: Literal["kernel", "task", "operator", "module", "line", "shape"] | None
    fail_above: str | Sequence[str] | Mapping[str, str]


class ChartOptions(Options, total=False):
    kernel: str | None
    counter: str | Sequence[str]
    weight: str | None
    libraries: bool
    title: str | None
    size: str | None
    theme: Literal["light", "dark"] | None


def words(options: Mapping[str, object]) -> list[str]:
    return [word for name, value in options.items() for word in option_words("--" + name.replace("_", "-"), value)]


def option_words(flag: str, value: object) -> list[str]:
    match value:
        case None | False:
            return []
        case True:
            return [flag]
        case PathLike():
            return [f"{flag}={value.__fspath__()}"]
        case Mapping():
            return [f"{flag}={name}={one}" for name, one in value.items()]
        case [*several]:
            return [word for one in several for word in option_words(flag, one)]
        case _:
            return [f"{flag}={value}"]
