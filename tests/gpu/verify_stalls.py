"""Checks stall sampling on a real NVIDIA GPU, against Nsight Compute and against runs without it.

python3 verify_stalls.py KERNSCOPE CHECK...    in an empty folder; needs nvcc, ncu, PyTorch and Triton

`transformer` also needs Nsight Compute's figures, as transformer.stalls.csv in that folder. The runs stay there.
"""

import csv
import itertools
import json
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNSCOPE = sys.argv[1]
WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
TRAIN = [str(WORKLOADS / "train_step.py"), "--steps"]
NCU = ["ncu", "--clock-control", "none", "--cache-control", "none", "--csv", "--print-units", "base"]
STALLED = "smsp__warps_issue_stalled_"
COUNTERS = ("dram__bytes_read.sum", "dram__bytes_write.sum", "sm__cycles_active.sum")
HOTTEST_LINES = {"copy": 18, "triad": 24, "fma_chain": 29}
TRIALS = ("threads", "unsynchronised", "graphs", "late_graph", "captures", "waiting", "modules", "contexts")
# Where the scheduler puts the program's threads moves its step by more than sampling does, so they get four cores.
TIMED = """
import os, subprocess, sys, time
os.sched_setaffinity(0, {2, 3, 4, 5})
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True)
open("seconds", "w").write(str(time.monotonic() - began))
"""
KEEPING_STEPS = """
import json, pathlib, runpy, sys
sys.argv.pop(0)
pathlib.Path("steps.json").write_text(json.dumps(runpy.run_path(sys.argv[0])["times"]))
"""
# A trial that takes this long has hung.
LONGEST_TRIAL_SECONDS = "15"


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def query(*arguments: str) -> Any:
    command = [KERNSCOPE, *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout or "{}")


def record(name: str, flags: list[str], command: list[str]) -> str:
    done = subprocess.run(
        [KERNSCOPE, "record", "-o", f"{name}.kscope", *flags, "--", *command],
        capture_output=True,
        text=True,
        check=False,
    )
    notes = [line for line in done.stderr.splitlines() if not line.startswith(("kernscope:", "  "))]
    print(f"{name}: status {done.returncode}", *done.stdout.splitlines(), *notes, sep="\n  ", flush=True)
    return f"{name}.kscope"


def build(name: str, *flags: str) -> str:
    """From a copy, so that the path in its line table says nothing of the machine."""
    shutil.copy(WORKLOADS / f"{name}.cu", ".")
    output("nvcc", "-O2", "-lineinfo", "-arch=native", f"{name}.cu", *flags)
    return f"./{name}"


def stem(name: str) -> str:
    return name.partition("(")[0]


def largest_difference(ours: dict[str, float], cycles: dict[str, float]) -> tuple[float, str]:
    whole = sum(cycles.values())
    differences = {reason: ours.get(reason, 0) - 100 * part / whole for reason, part in cycles.items()}
    reason = max(differences, key=lambda reason: abs(differences[reason]))
    return differences[reason], f"{reason} {ours.get(reason, 0):.1f} against {100 * cycles[reason] / whole:.1f}"


def exact_counts(program: str) -> dict[str, dict[str, float]]:
    """Nsight Compute's, for one launch of each kernel."""
    metrics = ",".join([f"regex:^{STALLED}[a-z_]+\\.sum$", *COUNTERS])
    printed = output(*NCU, "--metrics", metrics, "--launch-count", "3", program, "1")
    Path("known_work.ncu.csv").write_text(printed)
    counts: dict[str, dict[str, float]] = defaultdict(dict)
    for row in csv.DictReader(line for line in printed.splitlines() if line.startswith('"')):
        counts[stem(row["Kernel Name"])][row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    return counts


def judge_reasons(run: str, exact: dict[str, dict[str, float]]) -> None:
    for kernel in query("source", run)["kernels"]:
        if (name := stem(kernel["name"])) in HOTTEST_LINES:
            own = {key: count for key, count in exact[name].items() if key.startswith(STALLED)}
            cycles = {key.removeprefix(STALLED).removesuffix(".sum"): count for key, count in own.items()}
            difference, where = largest_difference(kernel["stalls"], cycles)
            print(f"  {name:10} {difference:+.1f} points at most ({where}); {kernel['hottest_line']}", end="")
            print(f" for line {HOTTEST_LINES[name]}; {kernel['stall_samples']} samples")


def judge_counters(run: str, exact: dict[str, dict[str, float]]) -> None:
    for row in query("report", run)["rows"]:
        if (name := stem(row["name"])) in HOTTEST_LINES:
            errors = []
            for counter in COUNTERS:
                found = row["metrics"][counter]
                each = found["value"] / row["count"] / found.get("coverage", 1)
                is_large = exact[name][counter] > 1e7
                errors.append(f"{counter} {each / exact[name][counter] - 1:+.2%}" if is_large else "")
            print(f"  {name:10}", *errors)


def steady_step(run: str) -> str:
    steady = query("summary", run)["steady"]
    parts = {part: round(nanos / steady["steps"] / 1e3, 1) for part, nanos in steady["split"].items() if nanos}
    return f"  {steady['steps']} steady steps of {steady['mean_ns'] / 1e3:.1f} us: {parts}"


def known() -> None:
    program = build("known_work", "-o", "known_work")
    exact = exact_counts(program)
    for name, flags in (("known_plain", []), ("known_stalls", ["--stalls"])):
        run = record(name, flags, [program, "800"])
        judge_counters(run, exact)
        print(steady_step(run))
    judge_reasons(run, exact)
    judge_reasons(record("known_alone", ["--stalls=only"], [program, "200"]), exact)


def transformer() -> None:
    """It takes a run of `minute`."""
    run = "minute_1.kscope"
    with open("transformer.stalls.csv") as table:
        rows = list(csv.DictReader(table))
    names = output("c++filt", "-i", *(row.pop("name") for row in rows)).splitlines()
    exact = {name: {reason: float(part) for reason, part in row.items()} for name, row in zip(names, rows, strict=True)}
    kernels = query("report", run, "--range", "steady", "--counters", "none")["rows"]
    print(f"  {sum('stalls' in row for row in kernels)} of {len(kernels)} steady kernels were sampled")
    for row in [row for row in kernels if row["name"] in exact][:10]:
        difference, where = largest_difference(row.get("stalls", {}), exact[row["name"]])
        print(f"  {row['name'][:70]:70} {difference:+.1f} ({where})")


def triton() -> None:
    run = record("triton", ["--stalls"], ["python3", str(WORKLOADS / "triton_gather.py"), "2"])
    print(output(KERNSCOPE, "source", run, "--kernel", "gather_rows"))


def trials() -> None:
    build("stall_trials", "-cubin")
    program = build("stall_trials", "-o", "stall_trials", "-lcuda")
    limited = {trial: [LONGEST_TRIAL_SECONDS, program, trial] for trial in TRIALS}
    for name, command in {**limited, "killed": ["3", program, "threads", "60000"]}.items():
        run = record(name, ["--stalls", "--stall-rest", "300ms"], ["timeout", "-s", "KILL", *command])
        kernels = query("source", run).get("kernels", [])
        print("  sampled:", {kernel["name"]: (kernel["stall_samples"], kernel["hottest_line"]) for kernel in kernels})


def with_short_turns(trials: Sequence[str], milliseconds: Iterable[int]) -> None:
    program = build("stall_trials", "-o", "stall_trials", "-lcuda")
    flags = ["--stalls", "--stall-turn", "10ms", "--stall-rest", "10ms", "--counters", "none"]
    for length, trial in itertools.product(milliseconds, trials):
        record(trial, flags, ["timeout", "-s", "KILL", LONGEST_TRIAL_SECONDS, program, trial, str(length)])


def switches() -> None:
    """Some 500 turns, for faults that are too rare for `trials`."""
    with_short_turns(["captures", "captures", "graphs", "threads"], milliseconds=[5000] * 5)


def exits() -> None:
    """The lengths differ, so that an exit meets each part of a turn."""
    with_short_turns(["long_waits", "exit_in_thread", "reset_at_exit"], milliseconds=range(700, 1300, 50))


def own_profiler() -> None:
    record("own_profiler", ["--stalls"], ["python3", *TRAIN, "5", "--kineto", "kineto.json"])
    print("  kernels in its own profile:", sum(row["count"] for row in query("report", "kineto.json")["rows"]))


@dataclass
class Training:
    """Times in seconds."""

    whole: float
    steps: list[float]

    def outside_steps(self) -> float:
        return self.whole - sum(self.steps)

    def __str__(self) -> str:
        median = statistics.median(self.steps)
        held = sum(step - median for step in self.steps if step > 2 * median)
        return (
            f"{self.whole:.1f} s: start-up and exit {self.outside_steps():.1f} s, "
            f"median step {median * 1e3:.2f} ms, {held:.2f} s lost in steps of over twice that"
        )


def train(name: str, flags: list[str], steps: int) -> Training:
    """The program is timed from its start to its exit, without the saving of its trace."""
    program = ["python3", "-c", KEEPING_STEPS, *TRAIN, str(steps)]
    record(name, [*flags, "--save-later"], ["python3", "-c", TIMED, *program])
    training = Training(whole=float(Path("seconds").read_text()), steps=json.loads(Path("steps.json").read_text()))
    print(f"  {training}")
    return training


def minute() -> None:
    """The host's speed drifts, so the runs with stalls lie between the others."""
    # The first run reads PyTorch from the disk.
    output("python3", *TRAIN, "1")
    trial = train("minute_trial", [], steps=100)
    steps = round((60 - trial.outside_steps()) / statistics.mean(trial.steps))
    order: list[list[str]] = [[], ["--stalls"], ["--stalls"], []]
    seconds = [train(f"minute_{at}", flags, steps).whole for at, flags in enumerate(order)]
    print(f"{(seconds[1] + seconds[2]) / (seconds[0] + seconds[3]):.3f} x")


def example() -> None:
    """The recording that the start screen offers. One short turn keeps it small."""
    flags = ["--stalls", "--stall-turn", "60ms", "--stall-rest", "80ms", "--max-stall-turns", "1"]
    record("known_work_stalls", flags, [build("known_work", "-o", "known_work"), "250"])


if __name__ == "__main__":
    checks = (known, triton, trials, switches, exits, own_profiler, minute, transformer, example)
    for check in sys.argv[2:]:
        print(f"== {check}", flush=True)
        {run.__name__: run for run in checks}[check]()
