import duckdb
import kernscope
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from support import CARELESS, COMMAND, KNOWN, ROOT, call, chrome, dump, kernel, printed

MEASURED = ROOT / "formats/tests/fixtures/tables/ncu-raw.csv"


def rows(table):
    arrow = pyarrow.table(table)
    arrow.validate(full=True)
    return arrow.to_pylist()


def exported(path, types, names):
    call(COMMAND, "convert", path, "-o", "run.parquet")
    events = pyarrow.parquet.read_table("run.parquet").to_pylist()
    return [[event[name] for name in names] for event in events if event["type"] in types]


@pytest.mark.parametrize("path", [CARELESS, MEASURED])
def test_spans_are_those_of_the_parquet_file(path):
    table = kernscope.open(path).spans()
    names = [name for name in table.column_names if name != "launch_id"]
    assert [[row[name] for name in names] for row in rows(table)] == exported(path, ["span", "marker"], names) != []


def test_a_launch_is_a_link_of_the_dump():
    links = {(link["from"], link["to"]) for link in dump(KNOWN, "link")}
    launches = {(row["launch_id"], row["id"]) for row in rows(kernscope.open(KNOWN).spans("kernel"))}
    assert launches and launches <= links


def test_samples_are_those_of_the_parquet_file():
    shared = ["start_ns", "dur_ns", "value", "value_int", "value_uint", "unit", "track", "device"]
    ours = [[row[name] for name in ["counter", "meaning", *shared]] for row in rows(kernscope.open(KNOWN).samples())]
    assert ours == exported(KNOWN, ["sample"], ["name", "kind", *shared]) != []


def test_values_of_single_launches_name_their_span():
    ours = [[row["counter"], row["span_id"], row["value"]] for row in rows(kernscope.open(MEASURED).samples())]
    assert ours == exported(MEASURED, ["span_value"], ["name", "id", "value"]) != []


def test_pandas_polars_and_duckdb_agree_with_the_report():
    totals = {row["name"]: row["total_ns"] for row in printed("report", CARELESS, "--counters", "none")["rows"]}
    kernels = kernscope.open(CARELESS).spans("kernel")
    for frame in [kernels.to_pandas(), pandas.DataFrame.from_arrow(kernels)]:
        assert frame.groupby("name").dur_ns.sum().to_dict() == totals
    assert dict(polars.DataFrame(kernels).group_by("name").agg(polars.sum("dur_ns")).rows()) == totals
    assert dict(duckdb.sql("select name, sum(dur_ns) from kernels group by name").fetchall()) == totals


def test_batches_with_different_names_make_one_table_that_outlives_its_run():
    names = [f"k{index // 50_000}" for index in range(140_000)]
    table = kernscope.open(chrome("many.json", [kernel(name, 2 * at) for at, name in enumerate(names)])).spans()
    assert len(table) == len(names) and len(pyarrow.table(table).to_batches()) > 1
    assert list(table.to_pandas().name) == polars.DataFrame(table)["name"].to_list() == names
    assert duckdb.from_arrow(table).aggregate("name, count(*)").order("name").fetchall()[-1] == ("k2", 40_000)


def test_a_range_keeps_what_overlaps_it():
    run = kernscope.open(KNOWN)
    counted = printed("report", KNOWN, "--range", "step:3", "--counters", "none")["rows"]
    assert len(run.spans("kernel", range="step:3")) == sum(row["count"] for row in counted) > 0
    counter = "dram__bytes_read.sum"
    whole = rows(run.samples(counter))
    first, last = whole[10], whole[19]
    assert rows(run.samples(counter, range=f"{first['start_ns'] + 1}..{last['start_ns'] + 1}")) == whole[10:20]


def test_nulls_cost_pandas_no_nanoseconds():
    marker = {"ph": "i", "name": "now", "pid": 1, "tid": 1, "ts": 0}
    microseconds = 10**15 + 1
    frame = kernscope.open(chrome("a.json", [kernel("long", 0, microseconds), marker])).spans().to_pandas()
    assert frame.dur_ns.isna().sum() == 1 and int(frame.dur_ns.max()) == microseconds * 1000


def test_an_empty_table_has_its_columns():
    run = kernscope.open(chrome("a.json", [kernel("a", 0)]))
    assert pyarrow.schema(run.spans("copy")) == pyarrow.table(run.spans()).schema
    assert run.samples().to_pandas().shape == polars.DataFrame(run.samples()).shape == (0, 12)


def test_a_wrong_name_is_an_error_and_not_an_empty_table():
    run = kernscope.open(KNOWN)
    with pytest.raises(kernscope.Error, match="`kernels` is not a kind of span: write kernel, copy"):
        run.spans("kernels")
    with pytest.raises(kernscope.Error, match=r"dram__bytes_read\.sum"):
        run.samples("dram__bytes_red.sum")
    with pytest.raises(kernscope.Error, match="worked out from counters"):
        run.samples("memory.read_bytes")
