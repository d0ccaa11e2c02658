"""Records with the aarch64 build under qemu. `tests/targets emulate` runs it, with cargo's target folder."""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
BUILDS = Path(sys.argv[1])
ARM = BUILDS / "aarch64-unknown-linux-gnu/debug/kernscope"
QEMU = ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]
# Grace's kernels have pages of 64 KiB.
LARGE_PAGES = [*QEMU, "-p", "65536"]

Word = str | Path


def run(*words: Word) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_c(*words: Word) -> None:
    run("aarch64-linux-gnu-gcc", "-O2", "-I", ROOT / "capture/include", *words, "-pthread", "-ldl")


def record(qemu: list[str], *command: Word) -> str:
    return run(*qemu, ARM, "record", "--counters=none", "--", *qemu, *command)


def report(*flags: str) -> Any:
    """Both processors must read the trace alike."""
    words = ["report", "run.kscope", "--format=json", *flags]
    here = json.loads(run(BUILDS / "debug/kernscope", *words))
    assert json.loads(run(*QEMU, ARM, *words)) == here
    return here


def stacks_of_calls() -> list[list[str]]:
    """The functions of each call's stack, the outermost first."""
    events = [json.loads(line) for line in run(*QEMU, ARM, "dump", "run.kscope").splitlines()]
    frames = {event["id"]: event for event in events if event["type"] == "stack"}

    def functions(stack: int | None) -> list[str]:
        return [] if stack is None else [*functions(frames[stack]["parent"]), frames[stack]["function"]]

    return [functions(event["stack"]) for event in events if event.get("name") == "clCreateBuffer"]


def check_tasks() -> None:
    compile_c(PROGRAMS / "trials.c", "-o", "trials")
    for qemu in QEMU, LARGE_PAGES:
        for trial, count, tasks in ("threads", "20", 2000), ("children", "10", 30):
            record(qemu, "./trials", trial, count)
            found = report("--by=task")
            assert [row["count"] for row in found["rows"] if row["name"] == "done"] == [tasks], found
            assert found["warnings"] == [], found


def check_stacks() -> None:
    for flag, is_remembered in ("-g", True), ("-mbranch-protection=pac-ret", True), ("-fomit-frame-pointer", False):
        compile_c(PROGRAMS / "stacks/layered.c", flag, "-rdynamic", "-o", "layered")
        *paths, unwindings = record(QEMU, "./layered").splitlines()
        turns = [[name for name in stack if name in ("left", "right", "varying")] for stack in stacks_of_calls()]
        assert turns == [path.split() for path in paths], flag
        assert (0 < int(unwindings) < len(paths) / 10) == is_remembered, (flag, unwindings)


def check_python() -> None:
    python = BUILDS / "python-aarch64"
    if not python.exists():
        source = ["--platform=linux-aarch64", "-c", "conda-forge", "--no-pyc"]
        run("micromamba", "create", "-yq", "-p", python, *source, "python=3.12")
    compile_c(PROGRAMS / "stacks/layered.c", "-shared", "-fPIC", "-o", "layered.so")
    inner = "def inner(_): ctypes.CDLL('./layered.so').allocate()"
    Path("calls.py").write_text(f"import ctypes\n{inner}\ndef outer(): list(map(inner, [1, 2]))\nouter()\n")
    record(QEMU, python / "bin/python3", "calls.py")
    stacks = [[name for name in stack if name in ("outer", "inner", "allocate")] for stack in stacks_of_calls()]
    assert stacks == [["outer", "inner", "allocate"]] * 2, stacks


def check_mali() -> None:
    headers = max(Path("/usr").glob("src/*/include/uapi/drm/xe_drm.h"), default=Path("/usr/include/drm/xe_drm.h"))
    sources = [PROGRAMS / "drivers" / name for name in ("calls.c", "intel.c", "mali.c")]
    compile_c("-shared", "-fPIC", "-I", headers.parent, *sources, "-o", "drivers.so")
    Path("root/dev").mkdir(parents=True)
    Path("root/dev/mali0").touch()
    for driver, gpu, cycles_in_unit in ("kinstr", "a007", 5), ("vinstr", "9001", 7):
        variables = f"LD_PRELOAD=./drivers.so,KERNSCOPE_SYSROOT={Path.cwd()}/root,SIM_DRIVER={driver},SIM_GPU={gpu}"
        run(*QEMU, "-E", variables, ARM, "record", "--period=1ms", "--", "sleep", "1")
        overall = report()["overall"]
        units = overall["gpu.cycles"]["value"] / cycles_in_unit
        # In a unit of 100 us, each of four slices counts 3 x 33 beats of 16 bytes.
        assert units >= 1000 and math.isclose(overall["memory.read_bytes"]["value"], 4 * 3 * 33 * 16 * units), overall


def check_doctor() -> None:
    rows = {row["source"]: row["detail"] for row in json.loads(run(*QEMU, ARM, "doctor", "--format=json"))["rows"]}
    assert "not yet verified on hardware" in rows["Processor"] and "only on x86-64" in rows["Host samples"], rows


for check in check_tasks, check_stacks, check_python, check_mali, check_doctor:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_CACHE_HOME=folder)
        check()
    print(check.__name__, "passed under qemu")
