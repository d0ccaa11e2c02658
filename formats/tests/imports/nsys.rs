//! Nsight Systems exports.

use kernscope_formats::{DeviceId, Kind, Shape, Status};

use crate::*;

/// The small export, after `changes`.
pub fn export(changes: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let script =
        format!("PRAGMA page_size = 512; BEGIN; {} {changes}; COMMIT", include_str!("../fixtures/nsys/export.sql"));
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(&script).unwrap();
    std::fs::read(file.path()).unwrap()
}

#[test]
fn events_find_their_tracks_whatever_the_file_is_called_or_packed_in() {
    let expected = [
        "app 5/worker 5: step 10..18",
        "app 5/worker 5: cudaLaunchKernel 11..15",
        "process 6/thread 6: cudaLaunchKernel 12..16",
        "GPU 0/stream 7: scale(float *) 20..30",
        "GPU 1/stream 7: scale(float *) 21..31",
        "GPU 0/stream 7: Memcpy HtoD (Pinned -> Device) 32..35",
        "app 5/worker 5: poll 40..45",
        "app 5/worker 5: ready 50..50",
        "app 5/ranges: handed over 51..55",
        "app 5/worker 5: aten::add 60..500",
    ];
    for file in [("a?b#c %41.db", export("")), ("packed", gzip(&export("")))] {
        let trace = open_all(&[file]).unwrap();
        assert_eq!(outline(&trace), expected);
        assert_eq!(warnings(&trace), [("unfinished", 1)]);
    }
}

#[test]
fn events_keep_their_details_and_links_stay_within_a_process() {
    let trace = open(export(""));
    let [step, call, other_call, kernel, other_kernel, copy, _, mark, _, open] = by_start(&trace)[..] else { panic!() };
    assert_eq!((step.kind(), step.category(), step.arg("payload")), (Kind::Task, "training", Some(u64::MAX.into())));
    assert_eq!(Vec::from_iter(trace.links()), [(call.id(), kernel.id()), (other_call.id(), other_kernel.id())]);
    let shape = Shape { grid: Some([4, 2, 1]), registers: Some(16), shared_bytes: Some(128), ..Shape::default() };
    assert_eq!((kernel.shape(), copy.arg("bytes")), (shape, Some(4096_u64.into())));
    assert_eq!(
        (mark.kind(), open.status(), open.arg("details")),
        (Kind::Marker, Status::Unfinished, Some("op_id = 4".into()))
    );
    let second = &trace.devices()[trace.track_device(other_kernel.track()).unwrap().index()];
    assert_eq!(
        (&*second.model, second.constants["cores"], &*second.properties["compute_capability"]),
        ("Second", 40.0, "7.5")
    );
    assert_eq!(trace.properties()["clock_base_ns"], "1790000000000000001");
}

#[test]
fn metrics_cover_the_time_before_them_but_no_pause() {
    let trace = open(export(""));
    assert_eq!(samples(&trace, "SMs Active [Throughput %]"), [(10, 20, 50.0), (20, 30, 75.0), (490, 500, 5.0)]);
    assert_eq!(samples(&trace, "GPC Clock Frequency"), [(10, 20, 1.98e9), (20, 30, 2.5e9)]);
    assert_eq!(counter(&trace, "GPC Clock Frequency").device, Some(DeviceId(1)));
}

#[test]
fn secrets_stay_behind_and_the_folder_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    std::fs::write(&input, export("")).unwrap();
    let mut options = Options::default();
    options.save_as = Some(output.clone());
    load(&[input], &options).unwrap();
    let saved = String::from_utf8_lossy(&std::fs::read(output).unwrap()).into_owned();
    assert!(saved.contains("training") && !saved.contains("SECRET"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn nothing_that_the_file_defines_is_run() {
    let trace = open(export(
        "DROP TABLE OSRT_API;
         CREATE VIEW OSRT_API AS WITH RECURSIVE t(start) AS (SELECT 1 UNION ALL SELECT start FROM t) SELECT * FROM t;
         ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME ADD COLUMN returnValue AS (length(hex(zeroblob(4000000))))",
    ));
    assert_eq!(trace.span_count(), 9);
    assert!(trace.spans().all(|span| span.arg("result").is_none()));
}

#[test]
fn bad_rows_and_a_cut_are_counted() {
    let trace = open(export("INSERT INTO OSRT_API VALUES (NULL, 1, 1, 5), (9, 2, 1, 5), (1, 2, 1, 99)"));
    assert_eq!(warnings(&trace)[1..], [("no_time", 1), ("no_valid_end", 1), ("name_missing", 1)]);
    let long = export(
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t LIMIT 900) INSERT INTO OSRT_API SELECT n, n, 1, 5 FROM t",
    );
    let trace = open(&long[..long.len() - 2000]);
    assert!(warnings(&trace).contains(&("table_damaged", 1)) && trace.span_count() > 500);
}

#[test]
fn another_database_is_refused() {
    let other = export("DROP TABLE StringIds; DROP TABLE NVTX_EVENTS; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL");
    assert!(refusal(other).contains("no export of Nsight Systems"));
}
