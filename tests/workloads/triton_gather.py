"""A Triton kernel that waits for scattered loads. python3 triton_gather.py [SECONDS]"""

import sys
import time

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def gather_rows(out, values, places, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gathered = tl.load(values + tl.load(places + at))
    total = tl.sum(gathered * gathered)
    tl.store(out + tl.program_id(0), total)


count = 1 << 26
values = torch.rand(count, device="cuda")
places = torch.randint(count, (count,), device="cuda", dtype=torch.int32)
out = torch.empty(count // BLOCK, device="cuda")
end = None
while end is None or time.perf_counter() < end:
    gather_rows[(count // BLOCK,)](out, values, places, BLOCK)
    torch.cuda.synchronize()
    # The first launch compiles it.
    end = end or time.perf_counter() + float(sys.argv[1] if len(sys.argv) > 1 else 1)
print(f"sum {out.sum().item():.0f}")
