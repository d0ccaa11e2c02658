//! Several files as one run.

use kernscope_formats::{Args, Builder, Device, DeviceId, Kind, TimeRange, TrackKind};

use crate::*;

const KERNELS: &str = "name,stream,start_ns,end_ns\nk,7,10,50\n";

/// A saved trace with one kernel, from 100 to 200.
fn rank(properties: &[(&str, &str)]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut builder = Builder::create(file.path()).unwrap();
    builder.properties_mut().extend(properties.iter().map(|&(key, value)| (key.into(), value.into())));
    let (gpu, device) = (builder.track(None, TrackKind::Gpu, "GPU 0"), builder.device(Device::default()));
    builder.track_mut(gpu).device = Some(device);
    let label = builder.named("k", Kind::Kernel);
    builder.span(gpu, label, TimeRange::new(100, 200), &Args::NONE);
    builder.finish().unwrap();
    std::fs::read(file.path()).unwrap()
}

#[test]
fn kernels_and_counters_share_a_device() {
    let tasks = "name,start_ns,end_ns\nstep,0,60\n";
    let files =
        [("counts", "start_ns,end_ns,a\n0,20,5\n"), ("k", KERNELS), ("levels", "time_ns,b\n20,1\n"), ("t", tasks)];
    let trace = open_all(&files).unwrap();
    assert_eq!(outline(&trace), ["tasks: step 0..60", "GPU 0/stream 7: k 10..50"]);
    assert_eq!(trace.devices().len(), 1);
    assert!(trace.counters().iter().all(|counter| counter.device == Some(DeviceId(0))));
    assert_eq!(samples(&trace, "b"), [(20, 60, 1.0)]);
    assert_eq!(warnings(&trace), []);
}

#[test]
fn ranks_get_hosts_and_one_clock() {
    let files = [
        ("a", rank(&[("rank", "10"), ("clock_base_ns", "1790000000000000030")])),
        ("b", rank(&[("rank", "2"), ("clock_base_ns", "1790000000000000000")])),
    ];
    let trace = open_all(&files).unwrap();
    assert_eq!(outline(&trace), ["rank 2/GPU 0: k 100..200", "rank 10/GPU 0: k 130..230"]);
    let devices: Vec<_> = trace.spans().map(|span| trace.track_device(span.track())).collect();
    assert_eq!(devices, [Some(DeviceId(0)), Some(DeviceId(1))]);
    assert_eq!(Vec::from_iter(trace.properties()), [(&"clock_base_ns".into(), &"1790000000000000000".into())]);
    assert_eq!(warnings(&trace), []);
}

#[test]
fn doubtful_alignment_is_reported() {
    let files = [("a", rank(&[("clock_base_ns", "0")])), ("b", rank(&[("clock_base_ns", "5000")])), ("c", rank(&[]))];
    assert_eq!(warnings(&open_all(&files).unwrap()), [("clock_unknown", 1), ("parts_apart", 1)]);
}

#[test]
fn counters_go_to_the_timeline_with_the_closest_name() {
    let files = [("x.kernels", KERNELS), ("y.counters", "time_ns,a\n20,1\n"), ("y.kernels", KERNELS)];
    let trace = open_all(&files).unwrap();
    assert_eq!((trace.devices().len(), counter(&trace, "a").device), (2, Some(DeviceId(1))));
}

#[test]
fn a_log_in_local_time_finds_its_zone_and_its_gpu() {
    // 07:26:54 UTC, when the log's clock showed 09:26:54.
    let kernels = "name,device,stream,start_s,dur_ms\nk,1,7,1772609214,100\n";
    let trace = open_all(&[("k", kernels), ("log", SMI_LOG)]).unwrap();
    assert_eq!(warnings(&trace), [("time_zone_guessed", 1)]);
    assert!(trace.warnings()[0].message.contains("UTC+2 "));
    assert_eq!(trace.range().start, 1_772_609_213_589_000_000);
    let device = trace.track_device(by_start(&trace)[0].track());
    let power =
        trace.counter_ids().find(|&id| trace.counter(id).name == "power.draw" && trace.counter(id).device == device);
    assert_eq!(trace.samples(power.unwrap()).value(0).to_f64(), 75.2);
}

#[test]
fn only_a_folder_may_hold_files_that_cannot_be_read() {
    let trace = open_all(&[(".hidden", ""), ("empty", ""), ("k", KERNELS), ("notes", "hello")]).unwrap();
    assert_eq!((trace.span_count(), warnings(&trace)), (1, vec![("file_skipped", 2)]));
    let error = open_all(&[("a", "hello"), ("b", "time_ns,a\n")]).err().unwrap().to_string();
    assert!(error.contains("none of its 2 files") && error.contains("no rows"), "{error}");

    let folder = tempfile::tempdir().unwrap();
    let paths = ["k", "notes"].map(|name| folder.path().join(name));
    paths.iter().zip([KERNELS, "hello"]).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    assert!(load(&paths, &Options::default()).is_err());
}

#[test]
fn no_file_is_read_twice_and_the_output_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k"), KERNELS).unwrap();
    let mut options = Options::default();
    options.save_as = Some(folder.path().join("run.kscope"));
    for _ in 0..2 {
        assert_eq!(load(&[folder.path().into(), folder.path().join("k")], &options).unwrap().span_count(), 1);
    }
}

#[test]
fn a_rank_belongs_to_its_host_and_comes_before_files_without_one() {
    let trace = open_all(&[("a", rank(&[])), ("b", rank(&[("rank", "3")]))]).unwrap();
    assert_eq!([&trace.tracks()[0].name, &trace.tracks()[1].name], ["rank 3", "a"]);
    assert_eq!((trace.properties().get("rank"), &*trace.tracks()[0].properties["rank"]), (None, "3"));
}
