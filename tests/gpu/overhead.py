"""What recording costs a step of train_step.py, against the bare step and against CUPTI alone.

python3 overhead.py KERNSCOPE    in an empty folder; needs g++, the CUDA toolkit, PyTorch and 60 GiB of GPU memory

A step varies more from minute to minute, and from process to process, than tracing costs. So three processes of each
kind stay alive and take short turns in a random order. The recorder is paused while the others have their turns, so
that it cannot slow them; it then loses samples, and catches up during its own.
"""

import os
import random
import runpy
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
KINDS = ("bare", "cupti", "recorded")
COPIES = 3
STEPS_IN_A_TURN = 8
SECONDS = 50
CORES = {2, 3, 4, 5}


def take_turns(pipe: str) -> None:
    sys.argv[1:] = ["--steps", "1"]
    step = runpy.run_path(str(HERE.parent / "workloads/train_step.py"))["step"]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), CORES)
    with open(f"{pipe}.in") as turns, open(f"{pipe}.out", "w") as results:
        for _ in turns:
            print(statistics.median(step() for _ in range(STEPS_IN_A_TURN)), file=results, flush=True)


def start(kind: str, prefix: str) -> subprocess.Popen[bytes]:
    workers = " ".join(f"python3 {__file__} --turns {kind}{copy} >/dev/null &" for copy in range(COPIES))
    return subprocess.Popen(f"exec {prefix} sh -c '{workers} wait'", shell=True)


def build_least_tracer() -> Path:
    wheel = next(path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib/libcupti.so.*"))
    flags = f"-O2 -shared -fPIC -I /usr/local/cuda/include -I {wheel.parents[1]}/include -Wl,-rpath,{wheel.parent}"
    subprocess.run(f"g++ {flags} {HERE}/least_tracer.cpp {wheel} -o least_tracer.so", shell=True, check=True)
    return Path("least_tracer.so").resolve()


def measure(kernscope: str) -> dict[str, list[float]]:
    workers = [(kind, f"{kind}{copy}") for kind in KINDS for copy in range(COPIES)]
    for _, pipe in workers:
        os.mkfifo(f"{pipe}.in")
        os.mkfifo(f"{pipe}.out")
    others = [start("bare", ""), start("cupti", f"env CUDA_INJECTION64_PATH={build_least_tracer()}")]
    recorder = start("recorded", f"{kernscope} record -o overhead.kscope --")
    pipes = [(kind, Path(f"{pipe}.in").open("w"), Path(f"{pipe}.out").open()) for kind, pipe in workers]  # noqa: SIM115

    steps: dict[str, list[float]] = defaultdict(list)
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        for kind, turns, results in random.sample(pipes, len(pipes)):
            recorder.send_signal(signal.SIGCONT if kind == "recorded" else signal.SIGSTOP)
            print(file=turns, flush=True)
            steps[kind].append(float(results.readline()))

    recorder.send_signal(signal.SIGCONT)
    for _, turns, _ in pipes:
        turns.close()
    for process in (recorder, *others):
        process.wait()
    return steps


def main() -> None:
    steps = measure(sys.argv[1])
    bare = statistics.median(steps["bare"])
    for kind in KINDS:
        low, median, high = (1e3 * seconds for seconds in statistics.quantiles(steps[kind]))
        turns = f"quartiles {low:.2f} and {high:.2f} over {len(steps[kind])} turns"
        print(f"{kind:9} {median:.2f} ms, {median / bare / 1e3:.3f} x bare; {turns}")


if __name__ == "__main__":
    if sys.argv[1] == "--turns":
        take_turns(sys.argv[2])
    else:
        main()
