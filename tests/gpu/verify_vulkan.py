"""Checks Vulkan on a real NVIDIA GPU, which it needs to itself, and measures what the layer costs.

python3 verify_vulkan.py KERNSCOPE [CHECK...]    in a folder where tests/programs/vulkan/build has run

It prints each figure, and exits with the number of those that miss their bounds.
"""

import csv
import json
import statistics
import subprocess
import sys
from collections import Counter
from typing import Any

KERNSCOPE = sys.argv[1]
misses = 0


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True, check=False).stdout


def record(name: str, command: str, flags: str = "--counters none") -> str:
    return shell(f"{KERNSCOPE} record -o {name}.kscope {flags} -- {command}")


def report(name: str) -> Any:
    return json.loads(shell(f"{KERNSCOPE} report {name}.kscope --format json"))


def work(name: str) -> list[Any]:
    events = map(json.loads, shell(f"{KERNSCOPE} dump {name}.kscope").splitlines())
    return [event for event in events if event.get("kind") in ("kernel", "copy", "fill")]


def expect(what: str, holds: bool) -> None:
    global misses
    misses += not holds
    print(f"{'ok  ' if holds else 'MISS'} {what}", flush=True)


def trials() -> None:
    """Those of the tests on lavapipe, and those that need several queues."""
    names = "kinds reused simultaneous masked passes threads queues"
    bare = shell(f"./trials {names}")
    for flags in ("", "--vulkan draws,statistics,barriers"):
        printed = record("trials", f"./trials {names}", f"--counters none {flags}")
        expect(f"the same results {flags}: {printed.split()}", printed == bare and "checksum" in bare)
        spans = work("trials")
        counts = Counter(span["name"] for span in spans)
        wanted = {"reused": 40, "reset": 600, "primary": 6, "secondary": 18, "masked": 1, "threaded": 300}
        expect(f"exact counts: {dict(counts)}", all(counts[name] == count for name, count in wanted.items()))
        fills = Counter(span["track"] for span in spans if span["args"].get("bytes") == 64)
        expect(f"three fills on each queue: {dict(fills)}", list(fills.values()) == [3] * int(bare.split()[0]))
    reset = next(row for row in report("trials")["rows"] if row["name"] == "reset")
    invocations = reset["metrics"]["vulkan.compute_invocations"]["value"]
    expect(f"{invocations} invocations of 38400", invocations == 600 * 64)
    record("rivals", "./trials rivals")
    lost = {warning["code"]: warning["count"] for warning in report("rivals")["warnings"]}
    found = len(work("rivals"))
    expect(f"on two queues at once, {found} of 40 and {lost}", found + lost.get("vulkan_work_not_timed", 0) == 40)


def times() -> None:
    printed = record("timed", "./trials timed 2>&1")
    own = [float(line.split()[1]) for line in printed.splitlines() if line.startswith("own ")]
    ratios = [span["dur_ns"] / nanos for span, nanos in zip(work("timed"), own, strict=True)]
    expect(f"{min(ratios):.3f} to {max(ratios):.3f} of its own timestamps", 0.9 < min(ratios) <= max(ratios) < 1.1)


def scene() -> None:
    """L2 holds some 17 MB of writes back for the next kernel, which shows less the longer the vectors are."""
    frames = 100
    for mebibytes in (128, 256):
        record("scene", f"./workloads scene {frames} {mebibytes}", flags="")
        rows = {row["name"]: row for row in report("scene")["rows"]}
        for name, inputs in (("copy_particles", 1), ("sum_forces", 3)):
            for metric, vectors in (("memory.read_bytes", inputs), ("memory.write_bytes", 1)):
                error = rows[name]["metrics"][metric]["value"] / (4 * frames * vectors * (mebibytes << 20)) - 1
                expect(f"{mebibytes} MiB, {name}: {metric} {error:+.2%}", abs(error) <= 0.03)
    passes = Counter((span["name"], span["args"]["draws"]) for span in work("scene") if "draws" in span["args"])
    expect(f"passes: {dict(passes)}", passes == {("render pass: shadows", 2): frames, ("forward", 3): frames})


def cost() -> None:
    for flags in ("--counters none", "--counters none --stacks none"):
        rounds = list(csv.DictReader(record("cost", "./workloads cost 15", flags).splitlines()))
        median = {key: statistics.median(float(row[key]) for row in rounds) * 1e6 for key in rounds[0]}
        added = median["dispatch_layered"] - median["dispatch_bare"]
        expect(f"{flags}: a dispatch takes {median['dispatch_bare']:.3f} + {added:.3f} us", added <= 1)
        layered, stamped = (median[key] / median["frame_bare"] - 1 for key in ("frame_layered", "frame_stamped"))
        figures = f"{median['frame_bare']:.0f} us {layered:+.2%}, and {stamped:+.2%} with only its own timestamps"
        expect(f"{flags}: a frame takes {figures}", layered <= 0.03)


for check in (trials, times, scene, cost):
    if check.__name__ in sys.argv[2:] or len(sys.argv) == 2:
        check()
sys.exit(misses)
