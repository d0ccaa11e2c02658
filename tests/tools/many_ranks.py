#!/usr/bin/env python3
"""Times `summary` on synthetic jobs of 10 to 1,000 ranks, file by file and merged, with its peak resident memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from make_ranks import Job, write


class Cost(NamedTuple):
    cpu_seconds: float
    mebibytes: float
    output: bytes


def cost(command: list[str], folder: str) -> Cost:
    with subprocess.Popen(command, cwd=folder, env={"XDG_CACHE_HOME": folder}, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernscope", type=Path)
    kernscope = str(parser.parse_args().kernscope.resolve())
    for ranks in (10, 100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            write(Job(ranks, steps=20, launches=200, is_marked=True, lost_step=None), Path(folder, "ranks"))
            by_file = cost([kernscope, "summary", "ranks", "--file-by-file"], folder)
            merging = cost([kernscope, "convert", "ranks", "-o", "merged.kscope"], folder)
            merged = cost([kernscope, "summary", "merged.kscope"], folder)
            data_set = cost([kernscope, "convert", "ranks", "--by-rank", "-o", "job.parquet"], folder)
        print(f"{ranks} ranks; both ways print the same: {by_file.output == merged.output}")
        both = Cost(merging.cpu_seconds + merged.cpu_seconds, max(merging.mebibytes, merged.mebibytes), b"")
        for name, own in {"merged": both, "file by file": by_file, "data set": data_set}.items():
            ratio = own.cpu_seconds / both.cpu_seconds
            print(f"  {name:14}{own.cpu_seconds:6.2f} s of CPU ({ratio:.2f} x){own.mebibytes:6.0f} MiB")


if __name__ == "__main__":
    main()
