#!/usr/bin/env python3
"""Runs the queries of docs/export.md on a data set of synthetic ranks, and compares them with `kernscope summary`."""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from make_ranks import Job, write

Row = dict[str, Any]
Engine = Callable[[str], list[Row]]

MANUAL = Path(__file__).parents[2] / "docs/export.md"
JOB = Job(ranks=5, steps=12, launches=12, is_marked=True, lost_step=None)


def duckdb() -> Engine:
    database = importlib.import_module("duckdb").connect()

    def run(query: str) -> list[Row]:
        result = database.execute(query)
        return [dict(zip([column[0] for column in result.description], row, strict=True)) for row in result.fetchall()]

    return run


def spark() -> Engine:
    builder = importlib.import_module("pyspark.sql").SparkSession.builder.master("local[2]")
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": "2"}
    session = builder.config(map=settings).getOrCreate()
    return lambda query: [row.asDict() for row in session.sql(query).collect()]


def query(title: str) -> str:
    """From the comment that is its title to its semicolon."""
    [found] = re.findall(rf"^-- {title}\n(.*?);$", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    return str(found)


def compare(found: list[Row], expected: list[Row]) -> None:
    """The query's columns are among the summary's, and its rows are the summary's, in any order."""
    columns = list(found[0])
    tables = [sorted([row[column] for column in columns] for row in rows) for rows in (found, expected)]
    if tables[0] != tables[1]:
        sys.exit(f"{columns}\nthe query:   {tables[0]}\nthe summary: {tables[1]}")
    print(f"{len(found)} rows of {', '.join(columns)} agree")


def check(kernscope: str, engine: str) -> None:
    write(JOB, Path("ranks"))
    subprocess.run([kernscope, "convert", "ranks", "--by-rank", "-o", "job.parquet"], check=True)
    summary = json.loads(subprocess.check_output([kernscope, "summary", "ranks", "--format", "json"]))
    run = spark() if engine == "Spark" else duckdb()
    run(query(engine))
    compare(run(query("Steps")), summary["steps"])
    ranks = run(query("Slow ranks"))
    compare(ranks, [rank | {"rank": int(rank["name"].removeprefix("rank "))} for rank in summary["ranks"]])
    if not f"rank {ranks[0]['rank']}" == summary["slowest_rank"] == f"rank {JOB.ranks // 2}":
        sys.exit(f"the slowest rank is {summary['slowest_rank']}, and the query gives {ranks[0]['rank']} first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernscope", type=Path)
    parser.add_argument("engine", choices=["DuckDB", "Spark"])
    args = parser.parse_args()
    kernscope = str(args.kernscope.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        check(kernscope, args.engine)


if __name__ == "__main__":
    main()
