"""Stands in for rocprofv3: checks its arguments, runs the program, and writes synthetic tables of one 8 MiB copy."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
for trace in ("kernel", "memory-copy", "marker", "hip-runtime"):
    parser.add_argument(f"--{trace}-trace", action="store_true")
parser.add_argument("--pmc", nargs="+", default=[])
parser.add_argument("--output-format", choices=["csv"], required=True)
parser.add_argument("-o", required=True)
parser.add_argument("-d", type=Path, required=True)
split = sys.argv.index("--")
options = parser.parse_args(sys.argv[1:split])

start = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
status = subprocess.call(sys.argv[split + 1 :])
times = f"{start},{time.clock_gettime_ns(time.CLOCK_BOOTTIME)}"
values = {"FETCH_SIZE": 8192, "VALUBusy": 12.5}
tables = {
    "agent_info": ["Node_Id,Agent_Type,Name,Cu_Count,Domain,Location_Id", "0,CPU,,8,0,0", "2,GPU,gfx90a,104,0,768"],
    "kernel_trace": [
        "Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp",
        f"KERNEL_DISPATCH,Agent 2,1,1,copy,1,{times}",
    ],
    "counter_collection": [
        "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp",
        *(f"1,Agent 2,copy,{name},{values.get(name, 1)},{times}" for name in options.pmc),
    ],
}
for kind, rows in tables.items():
    if status == 0 and len(rows) > 1:
        (options.d / f"{options.o.replace('%pid%', str(os.getpid()))}_{kind}.csv").write_text("\n".join(rows) + "\n")
sys.exit(status)
