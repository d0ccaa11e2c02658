"""Checks kernscope on a real NVIDIA GPU, against Nsight Compute and programs whose work is known.

python3 verify.py KERNSCOPE CHECK...    in an empty folder; needs nvcc, ncu and PyTorch, and clpeak for `opencl`
"""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

KERNSCOPE = sys.argv[1]
WORKLOADS = os.path.relpath(Path(__file__).parent.parent / "workloads")
TRAIN = f"python3 {WORKLOADS}/train_step.py --steps"
# Intervals are judged on the kernels with more than this share of a counter's total.
LARGE = 0.005
SCORED = ("dram__bytes_read.sum", "dram__bytes_write.sum", "sm__cycles_active.sum")
NCU = "ncu --clock-control none --cache-control none --csv --print-units base --print-kernel-base mangled"


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True, check=False).stdout


def report(arguments: str) -> Any:
    return json.loads(shell(f"{KERNSCOPE} report --format json {arguments}"))


def build(name: str) -> str:
    shell(f"test -e {name} || nvcc -O2 -arch=native {WORKLOADS}/{name}.cu -o {name}")
    return f"./{name}"


def exact_counts(metrics: list[str], command: str) -> dict[str, dict[str, float]]:
    """Nsight Compute's mean for one launch, by kernel and counter."""
    lines = shell(f"{NCU} --metrics {','.join(metrics)} {command} | c++filt -i").splitlines()
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        values[row["Kernel Name"]][row["Metric Name"]].append(float(row["Metric Value"].replace(",", "")))
    return {name: {key: statistics.fmean(each) for key, each in row.items()} for name, row in values.items()}


def known() -> None:
    program = build("known_work")
    shell(f"{KERNSCOPE} record -o known_work.kscope -- {program} 20")
    shell(f"{KERNSCOPE} record -o known_work_slow.kscope -- {program} 20 slow")
    kernels, tasks = report("known_work.kscope"), report("known_work.kscope --by task")
    print("kernels by range:", {row["name"]: row["launched"]["kernels"] for row in tasks["rows"]})
    print(f"GiB read: {kernels['overall']['dram__bytes_read.sum']['value'] / 2**30:.3f} of 60")
    sampled = [name for name in kernels["overall"] if "__" in name]
    exact = exact_counts([name.replace("_realtime", "") for name in sampled], f"-c 5 {program} 1")
    for name in sampled:
        cells = []
        for row in kernels["rows"]:
            truth = exact[row["name"]][name.replace("_realtime", "")]
            error = row["metrics"][name]["value"] / row["count"] / max(truth, 1) - 1
            cells.append(f"{row['name'][:5]} {truth:8.2g} {error:+8.1%}")
        print(f"{name:43}", *cells)


def score(label: str, command: str, exact: dict[str, dict[str, float]]) -> None:
    Path(f"{label}.exact.json").write_text(json.dumps(exact))
    shell(f"{KERNSCOPE} record -o {label}.kscope -- {command}")
    score_run(label, exact)


def score_run(label: str, exact: dict[str, dict[str, float]]) -> None:
    rows = [row for row in report(f"{label}.kscope")["rows"] if row["name"] in exact]
    print(f"{label}: {len(rows)} of {len(exact)} kernels")
    for counter in SCORED:
        pairs = []
        for row in rows:
            found = row["metrics"][counter]
            if found["value"] is not None:
                expected = exact[row["name"]][counter] * row["count"] * found.get("coverage", 1)
                pairs.append((found, expected))
        whole = max(1, sum(expected for _, expected in pairs))
        wrong = sum(abs(found["value"] - expected) for found, expected in pairs)
        large = [(found, expected) for found, expected in pairs if expected > LARGE * whole]
        held = sum("low" in found and found["low"] <= expected <= found["high"] for found, expected in large)
        print(f"  {counter:24} error {wrong / whole:.1%}; intervals hold {held} of {len(large)}")


def score_model(model: str, steps: int) -> None:
    program = f"python3 {WORKLOADS}/conv_step.py"
    exact = exact_counts(list(SCORED), f"--profile-from-start off {program} 1 {model}")
    score(model, f"{program} {steps} {model}", exact)


def resnet() -> None:
    score_model("resnet18", 150)


def convnext() -> None:
    score_model("convnext_tiny", 40)


def held_out() -> None:
    """Models that played no part in setting the fit or its intervals."""
    for model in ("efficientnet_b0", "vit_b_16"):
        score_model(model, 40)


def transformer() -> None:
    exact = exact_counts(list(SCORED), f"--launch-skip 950 --launch-count 461 {TRAIN} 1")
    score("transformer", f"{TRAIN} 100", exact)
    for row in report("transformer.kscope --by task")["rows"]:
        print(row["name"], row["launched"])


def reading() -> None:
    """The reading API's example, with counters that take two passes. The library lies beside KERNSCOPE."""
    capture, library = Path(__file__).parents[2] / "capture", Path(KERNSCOPE).parent
    link = f"-L {library} -lkernscope_capture -Xlinker -rpath={library.resolve()}"
    shell(f"nvcc -O2 -arch=native -I {capture}/include {capture}/examples/read.cu {link} -o read")
    local = [
        f"l1tex__t_bytes_pipe_lsu_mem_local_op_{access}" for access in ("ld", "st", "ld_lookup_hit", "st_lookup_hit")
    ]
    print(shell(f"./read read.kscope dram__bytes_read dram__bytes_write l1tex__t_bytes {' '.join(local)}"))


def heap() -> None:
    """Runs under glibc's heap checks, in the recorder too. Half of the programs exit, and half are terminated."""
    checked = "MALLOC_CHECK_=3 MALLOC_PERTURB_=165 LD_PRELOAD=libc_malloc_debug.so.0"
    eight = f"for n in 1 2 3 4; do {TRAIN} $n & timeout 1$n {TRAIN} 9000 & done; wait"
    printed = [shell(f"{checked} {KERNSCOPE} record -o heap.kscope -- sh -c '{eight}' 2>&1") for _ in range(4)]
    stopped = f"timeout 4 {KERNSCOPE} record -o heap.kscope -- {build('streams_and_graphs')} forever 2>&1 >/dev/null"
    printed += [shell(f"{checked} {stopped}") for _ in range(8)]
    lines = "".join(printed).splitlines()
    usual = ("median step", "kernscope: wrote", "warning:")
    print({start: sum(line.startswith(start) for line in lines) for start in usual})
    print("other messages:", [line for line in lines if not line.startswith(usual)])


def opencl() -> None:
    loader = os.environ.get("LOADER", "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")
    record = f"OCL_ICD_VENDORS=libnvidia-opencl.so.1 {KERNSCOPE} record --opencl-loader {loader} -o clpeak.kscope"
    printed = re.findall(r"float(\d*) *: ([\d.]+)", shell(f"{record} -- clpeak --global-bandwidth"))
    rows = report("clpeak.kscope")["rows"]
    for width, speed in printed:
        # clpeak counts only the bytes that it reads.
        own = [row for row in rows if f"_v{width or 1}_" in row["name"]]
        ours = max(row["metrics"]["memory.read_bytes"]["value"] / row["total_ns"] * 1e9 for row in own)
        print(
            f"float{width}: clpeak {speed} GB/s, counters {ours / 1e9:.0f} GB/s, {ours / 1e9 / float(speed) - 1:+.1%}"
        )


def faults() -> None:
    program = build("streams_and_graphs")
    record = f"{KERNSCOPE} record -o killed.kscope --delay 1s --duration 200ms --period 20us"
    finished = shell(f"{record} -- timeout -s KILL 3 {program} forever").split()[-1]
    killed = report("killed.kscope")
    print(
        f"killed: {killed['rows'][0]['count']} of {finished} kernels kept", killed["overall"]["sm__cycles_active.sum"]
    )


if __name__ == "__main__":
    checks = (known, transformer, resnet, convnext, held_out, opencl, faults, reading, heap)
    for check in sys.argv[2:]:
        print(f"== {check}", flush=True)
        {run.__name__: run for run in checks}[check]()
