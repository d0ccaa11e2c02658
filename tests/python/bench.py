"""The cost of marking against PyPI's nvtx, and of reading against the command, as ratios within one run.

It runs in an environment that has a release build of the package, as `tests/bench` makes.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import kernscope

COMMAND = str(Path(sysconfig.get_path("scripts")) / "kernscope")
TOOLS = Path(__file__).resolve().parents[1] / "tools"
ROUNDS = 15
CALLS = 20_000
EVENTS = 2_000_000
SETUP = """
import kernscope, nvtx
def plain(): pass
ours = kernscope.task("work")(plain)
theirs = nvtx.annotate("work")(plain)
domain = nvtx.get_domain()
attributes = domain.get_event_attributes("work")
kept = kernscope.task("work")
"""


class Case(NamedTuple):
    ours: str
    theirs: str


CASES = [
    Case("with kernscope.task('work'): pass", "with nvtx.annotate('work'): pass"),
    Case("with kernscope.task('work', bytes=7): pass", "with nvtx.annotate('work', payload=7): pass"),
    Case("with kernscope.task('work'): pass", "nvtx.push_range('work'); nvtx.pop_range()"),
    Case("with kept: pass", "domain.push_range(attributes); domain.pop_range()"),
    Case("ours()", "theirs()"),
    Case("kernscope.marker('now')", "nvtx.mark('now')"),
    Case("kernscope.counter('queued', 7)", "nvtx.mark('queued', payload=7)"),
]


def marks() -> None:
    """The two take turns, and each counts its fastest round in the thread's CPU time."""
    print("recorded" if kernscope.is_recording() else "no recorder")
    for case in CASES:
        timers = [timeit.Timer(statement, SETUP, time.thread_time) for statement in case]
        rounds = [[timer.timeit(CALLS) / CALLS * 1e9 for timer in timers] for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"  {ours / theirs:5.2f}  {ours:4.0f} ns {case.ours:44} {theirs:4.0f} ns {case.theirs}")


def import_seconds(module: str) -> float:
    source = f"import time; start = time.thread_time(); import {module}; print(time.thread_time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", source])) for _ in range(ROUNDS))


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of all threads and children, with an empty cache; the least of three."""

    def once() -> float:
        with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
            start = sum(os.times()[:4])
            work()
            return sum(os.times()[:4]) - start

    return min(once() for _ in range(3))


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"  {ours / theirs:5.2f}  {ours * 1e3:.1f} ms {what}, {theirs * 1e3:.1f} ms {peer}")


def output(*words: str) -> bytes:
    return subprocess.check_output([COMMAND, *words], stderr=subprocess.DEVNULL)


def reading() -> None:
    subprocess.run([sys.executable, TOOLS / "make_kineto_trace.py", str(EVENTS), "big.json"], check=True)
    output("convert", "big.json", "-o", "big.kscope")
    print(f"reading {len(kernscope.open('big.kscope').spans()):,} spans, in CPU time")
    ours = cpu_seconds(lambda: kernscope.open("big.kscope").summary())
    theirs = cpu_seconds(lambda: json.loads(output("summary", "big.kscope", "--format", "json")))
    compare("summary()", ours, "the command", theirs)
    ours = cpu_seconds(lambda: kernscope.open("big.kscope").spans())
    compare(
        "spans()", ours, "convert to Parquet", cpu_seconds(lambda: output("convert", "big.kscope", "-o", "a.parquet"))
    )
    theirs = cpu_seconds(lambda: [json.loads(line) for line in output("dump", "big.kscope").splitlines()])
    compare("spans()", ours, "dump and json.loads", theirs)


def main() -> None:
    marks()
    if kernscope.is_recording():
        return
    program = [sys.executable, str(Path(__file__).resolve())]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(output("record", "--counters", "none", "--stacks", "none", "--", *program).decode(), end="")
        print("import")
        compare("kernscope", import_seconds("kernscope"), "nvtx", import_seconds("nvtx"))
        reading()


if __name__ == "__main__":
    main()
