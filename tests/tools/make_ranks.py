#!/usr/bin/env python3
"""Writes the synthetic profiles of a data-parallel job, one file for each rank, shaped like PyTorch's.

The middle rank computes longest, so the others wait for it in each all-reduce. The first step warms up, each file has
a clock base of its own, and the GPU ends a step after the host has begun the next.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Event = dict[str, Any]

EPOCH_NS = 1_700_000_000_000_000_000
HOST, GPU = 4242, 0
KERNELS = ["embed", "gemm", "softmax", "norm", "gelu", "loss"]
# In microseconds.
LAUNCH, LOADING, LEAD = 10, 100, 60


@dataclass
class Job:
    ranks: int
    steps: int
    launches: int
    is_marked: bool
    lost_step: int | None

    def step_start(self, step: int) -> int:
        length = 40 * self.launches + 500
        return 1000 + step * length + (2 * length if step > 0 else 0) + 7 * (step % 3)


def event(category: str, name: str, start: int, length: int, args: Event | None = None) -> Event:
    place = {"pid": GPU, "tid": 7} if category == "kernel" else {"pid": HOST, "tid": HOST}
    return {"ph": "X", "cat": category, "name": name, **place, "ts": start, "dur": length, "args": args or {}}


def step_events(job: Job, rank: int, step: int, rng: random.Random) -> Iterator[Event]:
    start, end = job.step_start(step), job.step_start(step + 1)
    if job.is_marked:
        yield event("user_annotation", f"ProfilerStep#{step}", start, end - start)
    yield event("python_function", "/job/train.py(10): load", start + 1, LOADING - 2)
    yield event("python_function", "/job/train.py(20): forward", start + LOADING, LAUNCH * (job.launches + 1))
    free = start + LEAD
    for index in range(job.launches + 1):
        called = start + LOADING + index * LAUNCH
        began = max(free + 1, called + LAUNCH)
        args: Event = {"correlation": step * (job.launches + 1) + index + 1}
        yield event("cuda_runtime", "cudaLaunchKernel", called + 2, 5, dict(args))
        if index < job.launches:
            name = KERNELS[index * len(KERNELS) // job.launches]
            free = began + rng.randint(15, 25) + (10 if rank == job.ranks // 2 else 0)
        else:
            name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
            free = end + LEAD
            group = {"Process Group Name": "0", "Group size": job.ranks, "Seq": step}
            args |= {"Collective name": "allreduce", "In msg nelems": 1 << 20, "dtype": "Float", **group}
        if (rank, step) != (1, job.lost_step) or index % 2 == 0:
            yield event("kernel", name, began, free - began, args)


def profile(job: Job, rank: int) -> Event:
    rng = random.Random(rank)
    shift = rng.randint(0, 900)
    events = [event for step in range(job.steps) for event in step_events(job, rank, step, rng)]
    return {
        "distributedInfo": {"rank": rank, "world_size": job.ranks},
        "baseTimeNanoseconds": EPOCH_NS + 1000 * shift,
        "traceEvents": [event | {"ts": event["ts"] - shift} for event in events],
    }


def write(job: Job, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for rank in range(job.ranks):
        # The files' order is not the ranks'.
        (folder / f"worker{job.ranks - rank}.json").write_text(json.dumps(profile(job, rank)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--launches", type=int, default=12, help="in each step")
    parser.add_argument("--unmarked", action="store_true", help="mark no steps")
    parser.add_argument("--lost-step", type=int, help="leave out half of rank 1's kernels in this step")
    args = parser.parse_args()
    write(Job(args.ranks, args.steps, args.launches, not args.unmarked, args.lost_step), args.folder)


if __name__ == "__main__":
    main()
