"""Small loops with one mistake each, and their sound twins. They run one after another, between NVTX markers.

python3 mistakes.py [NAME...]             the markers read `NAME-mistaken`, `NAME-sound` and `end`
python3 mistakes.py --kineto [NAME...]    torch.profiler writes NAME-mistaken.json and NAME-sound.json instead
"""

import argparse
import time
from collections.abc import Callable

import cupy
import torch

Step = Callable[[], object]
STEPS = 20
WARM_UP_STEPS = 3

matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)


def work() -> torch.Tensor:
    """A few milliseconds on the tensor cores. Two like products would be two steps, so one is transposed."""
    return matrix @ matrix.t() @ matrix


def waiting_for_input(is_sound: bool) -> Step:
    def step() -> None:
        time.sleep(0.0005 if is_sound else 0.008)
        work()

    return step


def host_work(is_sound: bool) -> Step:
    return lambda: (sum(range(6_000 if is_sound else 600_000)), work())


def launch_bound(is_sound: bool) -> Step:
    small = torch.randn(256, 256, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        work()
        for _ in range(600):
            torch.mm(small, small)

    if not is_sound:
        return step
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def frequent_syncs(is_sound: bool) -> Step:
    parts = matrix.view(128, -1)

    def step() -> float:
        work()
        return sum(parts.sum(1).tolist()) if is_sound else sum(part.sum().item() for part in parts)

    return step


def pageable_copies(is_sound: bool) -> Step:
    host = torch.ones(64 << 20, dtype=torch.uint8, pin_memory=is_sound)
    return lambda: (host.cuda(non_blocking=is_sound), work())


def allocation_in_loop(is_sound: bool) -> Step:
    def step() -> None:
        work()
        torch.empty(4 << 30, dtype=torch.uint8, device="cuda")
        if not is_sound:
            torch.cuda.empty_cache()

    return step


def tensor_cores_unused(is_sound: bool) -> Step:
    factor = matrix[:4096, :4096].to(torch.bfloat16 if is_sound else torch.float32).contiguous()
    return lambda: (factor @ factor, work())


def fusable_kernels(is_sound: bool) -> Step:
    values = cupy.ones(1 << 23, cupy.float32)

    def chain(values: cupy.ndarray) -> cupy.ndarray:
        for _ in range(40):
            values = values * 0.5 + 1
        return values

    function = cupy.fuse(chain) if is_sound else chain
    return lambda: (function(values), work())


def layout_conversions(is_sound: bool) -> Step:
    def step() -> torch.Tensor:
        product = matrix @ matrix
        return matrix @ (product.t() if is_sound else product.float().t().contiguous().bfloat16())

    return step


SCALE = """extern "C" __global__ void scale(float* values, int count) {
    extern __shared__ float unused[];
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) values[at] *= 2;
}"""


def scaling(blocks: int, threads: int, shared_bytes: int) -> Step:
    kernel, values = cupy.RawKernel(SCALE, "scale"), cupy.zeros(1 << 26, cupy.float32)
    arguments = (values, cupy.int32(values.size))
    return lambda: (kernel((blocks,), (threads,), arguments, shared_mem=shared_bytes), work())


def too_few_blocks(is_sound: bool) -> Step:
    return scaling(8192 if is_sound else 8, 1024, 0)


def low_occupancy(is_sound: bool) -> Step:
    return scaling(8192, 256, 0) if is_sound else scaling(8192, 32, 48 << 10)


CASES = (
    waiting_for_input,
    host_work,
    launch_bound,
    frequent_syncs,
    pageable_copies,
    allocation_in_loop,
    tensor_cores_unused,
    fusable_kernels,
    layout_conversions,
    too_few_blocks,
    low_occupancy,
)


def run(step: Step, steps: int) -> None:
    for _ in range(steps):
        step()
    torch.cuda.synchronize()


def measure(name: str, step: Step, uses_kineto: bool) -> None:
    run(step, WARM_UP_STEPS)
    if uses_kineto:
        with torch.profiler.profile(with_stack=True) as profile:
            run(step, STEPS)
        profile.export_chrome_trace(f"{name}.json")
    else:
        torch.cuda.nvtx.mark(name)
        run(step, STEPS)
        torch.cuda.nvtx.mark("end")


parser = argparse.ArgumentParser()
parser.add_argument("--kineto", action="store_true")
parser.add_argument("names", nargs="*")
options = parser.parse_args()
for case in CASES:
    if case.__name__ in options.names or not options.names:
        measure(f"{case.__name__}-mistaken", case(False), options.kineto)
        measure(f"{case.__name__}-sound", case(True), options.kineto)
