"""Checks on a real NVIDIA GPU what a long job needs: a cheap recorder, coarse samples, pauses and shared counters.

python3 verify_long_runs.py KERNSCOPE CHECK...    in an empty folder; needs nvcc, ncu and PyTorch
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from verify import KERNSCOPE, SCORED, TRAIN, build, exact_counts, report, score_run, shell

# In a trace, a sample has a start and an end that its set shares, 8 bytes a value, and its part of the pyramids.
TIME_BYTES, VALUE_BYTES = 16, 8.8
PROFILED = """
import torch
x = torch.zeros(1 << 28, device="cuda")
def work(count):
    for _ in range(count):
        x.add_(1)
    torch.cuda.synchronize()
for _ in range(2):
    work(500)
    torch.cuda.profiler.start()
    work(100)
    torch.cuda.profiler.stop()
work(500)
"""


class Usage(NamedTuple):
    at: float
    cpu_seconds: float
    peak_mib: float


def start(arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(f"exec {KERNSCOPE} record {arguments}", shell=True)


def usage(recorder: subprocess.Popen[bytes]) -> Usage:
    """Its own, without the program's."""
    fields = Path(f"/proc/{recorder.pid}/stat").read_text().rpartition(")")[2].split()
    _, _, peak = Path(f"/proc/{recorder.pid}/status").read_text().partition("VmHWM:")
    ticks = int(fields[11]) + int(fields[12])
    return Usage(time.monotonic(), ticks / os.sysconf("SC_CLK_TCK"), int(peak.split()[0]) / 1024 if peak else 0)


def cores(first: Usage, last: Usage) -> float:
    return (last.cpu_seconds - first.cpu_seconds) / (last.at - first.at)


def gib_read(run: str) -> str:
    found = report(f"{run} --by task")
    codes = {warning["code"]: warning["count"] for warning in found["warnings"]}
    return f"{found['overall']['dram__bytes_read.sum']['value'] / 2**30:.2f} GiB read; {codes}"


def idle() -> None:
    holding = "python3 -c \"import torch, time; torch.ones(1, device='cuda').item(); time.sleep(60)\""
    for name, command, settling in (("no program", "sleep 60", 8), ("a program that sleeps", holding, 13)):
        recorder = start(f"-o idle.kscope -- {command}")
        time.sleep(settling)
        first = usage(recorder)
        time.sleep(6)
        last = usage(recorder)
        print(f"{name}: {cores(first, last):.3f} cores, {last.peak_mib:.0f} MiB; {first.cpu_seconds:.1f} s before")
        recorder.terminate()
        recorder.wait()


def coarse() -> None:
    """Half of the thinned run is in coarse samples, and every total must still be that of fine ones."""
    totals = []
    for flags, rounds in (("--period 100us", 500), ("", 4000)):
        shell(f"{KERNSCOPE} record -o coarse.kscope {flags} -- {build('known_work')} {rounds}")
        print(f"{rounds} rounds of 3 GiB:", gib_read("coarse.kscope"))
        overall = report("coarse.kscope --by task")["overall"]
        totals.append({name: total["value"] / rounds for name, total in overall.items() if "__" in name})
    fine, thinned = totals
    print({name: f"{thinned[name] / max(fine[name], 1) - 1:+.1%}" for name in fine})


def paused() -> None:
    Path("profiled.py").write_text(PROFILED)
    shell(f"timeout 40 {KERNSCOPE} record -o paused.kscope --paused -- python3 profiled.py")
    print(sum(row["count"] for row in report("paused.kscope")["rows"]), "of 200 kernels;", gib_read("paused.kscope"))


def overflow() -> None:
    recorder = start(f"-o overflow.kscope -- {build('known_work')} 2000")
    time.sleep(3)
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(2)
    recorder.send_signal(signal.SIGCONT)
    recorder.wait()
    print("of 6,000:", gib_read("overflow.kscope"))


def ranks() -> None:
    program = build("known_work")
    shell(f"for n in 0 1 2; do RANK=$n WORLD_SIZE=3 {KERNSCOPE} record -- sh -c '{program} 100; sleep 1' & done; wait")
    for rank in range(3):
        print(f"rank {rank}, of 900 on its GPU:", gib_read(f"run-{rank}.kscope"))
    Path("rank.py").write_text("import torch\ntorch.ones(1, device='cuda').item()\n")
    shell(f"{KERNSCOPE} record -o torchrun.kscope -- python3 -m torch.distributed.run --nproc-per-node 2 rank.py")
    events = (json.loads(line) for line in shell(f"{KERNSCOPE} dump torchrun.kscope").splitlines())
    print({event["track"].split(":")[0] for event in events if event.get("kind") == "call"})


def counter_bytes(run: str) -> float:
    samples: dict[str, int] = {}
    with subprocess.Popen([KERNSCOPE, "dump", run], stdout=subprocess.PIPE, text=True) as dump:
        assert dump.stdout
        for line in (
            subprocess.Popen(["grep", '^{"type":"sample"'], stdin=dump.stdout, stdout=subprocess.PIPE).stdout or []
        ):
            name = json.loads(line)["counter"]
            samples[name] = samples.get(name, 0) + 1
    hardware = max(count for name, count in samples.items() if "__" in name)
    others = sum(count for name, count in samples.items() if "__" not in name)
    return TIME_BYTES * (hardware + others) + VALUE_BYTES * sum(samples.values())


def five_minutes() -> None:
    exact = exact_counts(list(SCORED), f"--launch-skip 950 --launch-count 461 {TRAIN} 1")
    shell(f"{KERNSCOPE} record -o fine.kscope --period 100us -- {TRAIN} 100")
    score_run("fine", exact)

    began = Usage(time.monotonic(), 0, 0)
    recorder = start(f"-o thinned.kscope -- sh -c 'timeout 300 {TRAIN} 1000000; touch ended'")
    recording = saved = began
    while recorder.poll() is None:
        latest = usage(recorder)
        saved = latest if latest.peak_mib else saved
        recording = recording if Path("ended").exists() else saved
        time.sleep(0.1)
    length = recording.at - began.at
    print(f"recording: {length:.0f} s, {cores(began, recording):.3f} cores, {recording.peak_mib:.0f} MiB")
    print(
        f"saving: {saved.at - recording.at:.1f} s, {saved.cpu_seconds - recording.cpu_seconds:.1f} s of CPU", end=", "
    )
    print(f"{saved.peak_mib:.0f} MiB, {Path('thinned.kscope').stat().st_size / 1e6:.0f} MB")
    print(f"counters: {counter_bytes('thinned.kscope') / 1e6 * 3600 / length:.0f} MB an hour", flush=True)
    score_run("thinned", exact)


if __name__ == "__main__":
    checks = (idle, coarse, paused, overflow, ranks, five_minutes)
    for check in sys.argv[2:]:
        print(f"== {check}", flush=True)
        {run.__name__: run for run in checks}[check]()
