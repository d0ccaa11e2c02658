"""Reads a Perfetto file and a Parquet file with their makers' own libraries, and prints what they hold."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import duckdb
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

names, stacks, durations = {}, defaultdict(list), defaultdict(list)
causes, effects, samples = set(), set(), 0
for packet in Trace.FromString(Path(sys.argv[1]).read_bytes()).packet:
    names.update((name.iid, name.name) for name in packet.interned_data.event_names)
    event = packet.track_event
    causes.update(event.flow_ids)
    effects.update(event.terminating_flow_ids)
    samples += event.type == TrackEvent.TYPE_COUNTER
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        stacks[event.track_uuid].append((names[event.name_iid], packet.timestamp))
    elif event.type == TrackEvent.TYPE_SLICE_END:
        name, start = stacks[event.track_uuid].pop()
        durations[name.split("(")[0]].append(packet.timestamp - start)

events = duckdb.read_parquet(sys.argv[2])
queries = {
    "kernel_ns": "select sum(dur_ns) from events where kind = 'kernel'",
    "bytes": "select sum(value) from events where name = 'dram__bytes_read.sum'",
    "launched": "select count(*) from events l join events k on l.to_id = k.id where k.kind = 'kernel'",
}
perfetto = {
    "spans": sum(map(len, durations.values())),
    "links": len(causes & effects),
    "samples": samples,
    "triad_ns": sum(durations["triad"]),
}
print(
    json.dumps(
        {"perfetto": perfetto, "duckdb": {key: duckdb.sql(sql).fetchall()[0][0] for key, sql in queries.items()}}
    )
)
