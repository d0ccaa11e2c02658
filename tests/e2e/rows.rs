//! What the rows of tasks and of copies add to a report.

use serde_json::{Value, json};

use crate::support::*;

fn event(category: &str, name: &str, thread: u32, [start, length]: [u32; 2], args: Value) -> Value {
    json!({ "ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread, "ts": start, "dur": length, "args": args })
}

#[test]
fn tasks_have_self_time_whose_shares_add_up_and_the_profilers_own_comes_last() {
    let here = Scratch::new();
    let on_thread = |thread| {
        [event("cpu_op", "outer", thread, [0, 100], json!({})), event("cpu_op", "inner", thread, [10, 30], json!({}))]
    };
    let own = event("Trace", "PyTorch Profiler (0)", 3, [0, 100], json!({}));
    here.write(
        "run.json",
        json!([on_thread(1), on_thread(2)].concat().into_iter().chain([own]).collect::<Value>()).to_string(),
    );
    let report = |format| here.run(&["report", "run.json", "--by", "task", "--format", format]).ok().out;
    let markdown = report("md");
    assert!(markdown.contains("| outer | 200 µs | 140 µs | 70.0 % | 2 |"), "{markdown}");
    assert!(markdown.find("| inner | 60 µs | 60 µs | 30.0 % |").unwrap() < markdown.find("Profiler").unwrap());
    assert!(report("csv").starts_with("name,total_ns,share_percent,count,mean_ns,median_ns,self_ns,"));
}

#[test]
fn copies_have_bytes_speed_and_memory_where_the_file_gives_them() {
    let here = Scratch::new();
    let copy = |name, start, args| event("gpu_memcpy", name, 7, [start, 1000], args);
    let upload = |start| copy("Memcpy HtoD (Pageable -> Device)", start, json!({ "bytes": 4_000_000 }));
    here.write("run.json", json!([upload(0), upload(2000), copy("Memcpy DtoD", 4000, json!({}))]).to_string());
    let report = here.run(&["report", "run.json", "--by", "copy", "--format", "md"]).ok().out;
    assert!(report.contains("| 8 MB | 4 GB/s | pageable to device |") && report.contains("| – | – |"), "{report}");
}
