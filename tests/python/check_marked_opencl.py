"""Reads run.kscope, a recording of marked_opencl.py, into pandas."""

import kernscope

run = kernscope.open("run.kscope")
spans = run.spans().to_pandas().set_index("id")
kernels = spans[spans.kind == "kernel"]
assert list(kernels.name) == ["twice"] * 12
assert set(spans.loc[kernels.launch_id].name) == {"clEnqueueNDRangeKernel"}
assert set(spans[spans.name == "upload"].args) == {'{"bytes":1048576}'}
assert list(run.samples("first value").to_pandas().value.dropna()) == [2.0**power for power in range(1, 13)]

tasks = {row["name"]: row for row in run.report(by="task")["rows"]}
assert tasks["compute"]["launched"]["gpu_ns"] == kernels.dur_ns.sum()
assert run.summary()["step_source"] == "marked"
print(spans.groupby(["kind", "name"], observed=True).dur_ns.agg(["count", "sum"]))
