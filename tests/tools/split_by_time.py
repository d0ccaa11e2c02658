"""The peer in the analysis benchmark: DuckDB splits samples among kernels by time, from Parquet.

Run where kernels.csv and samples.csv are. Prints the seconds of the best of two queries.
"""

import time
from pathlib import Path

import duckdb

COUNTERS = [f"c{index}" for index in range(8)]
PERIOD = 100_000

duckdb.sql("set threads = 2; set enable_progress_bar = false")
if not Path("samples.parquet").exists():
    duckdb.read_csv("kernels.csv", names=["name", "first", "last"]).to_parquet("kernels.parquet")
    duckdb.read_csv("samples.csv", names=["first", "last", *COUNTERS]).to_parquet("samples.parquet")

# The period is known and exact here, which allows a hash join: much faster than a join on ranges.
SHARES = ", ".join(
    f"sum({name} * (least(k.last, s.last) - greatest(k.first, s.first)) / {PERIOD})" for name in COUNTERS
)
QUERY = f"""
    select name, {SHARES}
    from (select *, unnest(range(first // {PERIOD}, last // {PERIOD} + 1)) as slot from 'kernels.parquet') k
    join 'samples.parquet' s on k.slot * {PERIOD} = s.first group by name
"""


def seconds() -> float:
    start = time.perf_counter()
    duckdb.execute(QUERY).fetchall()
    return time.perf_counter() - start


print(min(seconds(), seconds()))
