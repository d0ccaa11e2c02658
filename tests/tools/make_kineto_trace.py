#!/usr/bin/env python3
"""Writes a synthetic trace shaped like PyTorch's, for load benchmarks.

    make_kineto_trace.py EVENTS OUT.json

OUT.json.truth gets the total nanoseconds of each kernel name. A million events take about 218 MB.
Each launch is 5 events: cpu_op, cudaLaunchKernel, kernel and two flow ends.
There are 200 kernel names and 4 streams.
"""

import argparse
import json
import random
from pathlib import Path
from typing import TextIO

OPERATORS = ["mm", "add", "mul", "softmax", "layer_norm", "gelu", "copy_", "bmm", "sum", "cat"]
KERNELS = [
    f"ampere_sgemm_{32 << i % 3}x{32 << i % 4}_tn_v{i}"
    if i % 2
    else f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{i}<float>, "
    "at::detail::Array<char*, 3> >(int, float)"
    for i in range(200)
]
STREAMS = 4
LAUNCHES_PER_STEP = 10_000
HOST = '"pid": 4242, "tid": 4242'
HEADER = (
    '{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "Synthetic GPU"}], '
    '"distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 1},\n"traceEvents": [\n'
)
FOOTER = '{"ph": "M", "name": "process_name", "pid": 0, "tid": 0, "ts": 1000000, "args": {"name": "GPU 0"}}\n]}\n'


def us(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03d}"


def launch(n: int, kernel: int, stream: int, host_start: int, gpu_start: int, duration: int) -> str:
    call, start, gpu = us(host_start + 2000), us(gpu_start), f'"pid": 0, "tid": {stream}'
    return (
        f'{{"ph": "X", "cat": "cpu_op", "name": "aten::{OPERATORS[kernel % 10]}", {HOST}, '
        f'"ts": {us(host_start)}, "dur": 10.000, "args": {{"External id": {n}, "Record function id": 0, '
        f'"Sequence number": {n}, "Fwd thread id": 0, "Ev Idx": {n}}}}},\n'
        f'{{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", {HOST}, "ts": {call}, "dur": 5.000, '
        f'"args": {{"External id": {n}, "cbid": 211, "correlation": {n}}}}},\n'
        f'{{"ph": "s", "id": {n}, {HOST}, "ts": {call}, "cat": "ac2g", "name": "ac2g"}},\n'
        f'{{"ph": "X", "cat": "kernel", "name": "{KERNELS[kernel]}", {gpu}, "ts": {start}, "dur": {us(duration)}, '
        f'"args": {{"External id": {n}, "queued": 0, "device": 0, "context": 1, "stream": {stream}, '
        f'"correlation": {n}, "registers per thread": {32 + kernel % 96}, "shared memory": {kernel % 8 * 4096}, '
        f'"blocks per SM": 4.74, "warps per SM": 18.96, "grid": [{64 + kernel}, 1, 1], "block": [128, 1, 1], '
        f'"est. achieved occupancy %": {kernel % 100}}}}},\n'
        f'{{"ph": "f", "id": {n}, {gpu}, "ts": {start}, "cat": "ac2g", "name": "ac2g", "bp": "e"}},\n'
    )


def step(number: int, start: int, end: int) -> str:
    return (
        f'{{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#{number}", {HOST}, '
        f'"ts": {us(start)}, "dur": {us(end - start)}, "args": {{"External id": 0}}}},\n'
    )


def write_trace(out: TextIO, events: int) -> dict[str, int]:
    """Returns the total nanoseconds of each kernel name."""
    rng = random.Random(1)
    totals: dict[str, int] = {}
    now = step_start = 1_000_000_000
    free_at = [0] * STREAMS
    out.write(HEADER)
    for n in range(1, events // 5 + 1):
        kernel, stream = int(len(KERNELS) * rng.random() ** 3), n % STREAMS
        duration = 2000 + int(rng.random() * 40000)
        start = max(now + 9000, free_at[stream])
        free_at[stream] = start + duration + 1000
        totals[KERNELS[kernel]] = totals.get(KERNELS[kernel], 0) + duration
        out.write(launch(n, kernel, 7 + stream, now, start, duration))
        now += 12000 + int(rng.random() * 6000)
        if n % LAUNCHES_PER_STEP == 0:
            now = max(now, *free_at)
            out.write(step(n // LAUNCHES_PER_STEP, step_start - 500, now))
            now = step_start = now + 2000
    out.write(FOOTER)
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=int)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    with args.out.open("w", buffering=1 << 22) as out:
        totals = write_trace(out, args.events)
    Path(f"{args.out}.truth").write_text(json.dumps(totals))
    print(len(totals), "kernel names,", sum(totals.values()), "ns")


if __name__ == "__main__":
    main()
