//! AMD's files, against AMD's own table and against a copy of known size.

use kernscope::analysis::metrics::Library;
use kernscope::analysis::report::Row;
use kernscope_formats::{Kind, Progress};

use super::*;

const MIB: f64 = (1 << 20) as f64;

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn the_mean_of_our_launches_is_amds_own_table() {
    let (folder, progress) = (corpus("amd/omniperf-mi200-oracle"), Progress::default());
    let table = std::fs::read_to_string(format!("{folder}/prev_analysis/201.csv")).unwrap();
    let figures = [
        ("VALU Util", "core.valu_busy", 1.0),
        ("VALU FLOPs", "roofline.flop_rate", 1e9),
        ("SALU Util", "core.scalar_busy", 1.0),
        ("VALU Active Threads/Wave", "core.active_threads", 1.0),
        ("Vector L1D Cache Hit Rate", "l1.hit_rate", 1.0),
        ("L2 Cache Hit Rate", "l2.hit_rate", 1.0),
        ("L2-Fabric Read BW", "memory.read_bandwidth", 1e9),
        ("L2-Fabric Write BW", "memory.write_bandwidth", 1e9),
        ("L2-Fabric Read Latency", "memory.read_latency", 1.0),
    ];
    for input in [format!("{folder}/pmc_perf.csv"), folder.clone()] {
        let run = kernscope::load::run(&[input.into()], &Library::built_in().unwrap(), &progress).unwrap();
        let kernels = run.trace.spans().filter(|span| span.kind() == Kind::Kernel);
        let launches: Vec<Row> = kernels.map(|span| Row::of_span(&run, span.id(), &progress).unwrap()).collect();
        assert_eq!(launches.len(), 167);
        for (theirs, ours, scale) in figures {
            let line = table.lines().find_map(|line| line.strip_prefix(theirs)?.strip_prefix(',')).unwrap();
            let quantity = run.quantities.find(ours).unwrap();
            let mean = launches.iter().map(|row| row.values[quantity].value.unwrap()).sum::<f64>() / 167.0;
            assert_near(mean / scale, line.split(',').next().unwrap().parse().unwrap(), 1e-12);
        }
    }
    let report = Scratch::new().json(&["report", &folder]);
    assert_near(overall(&report, "l2.hit_rate"), 5.995, 1e-3);
    assert_near(overall(&report, "memory.read_bandwidth"), 724.0e9, 1e-3);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn accumulated_levels_give_amds_own_occupancy_and_latency() {
    let (folder, progress) = (corpus("amd/omniperf-mi200-oracle"), Progress::default());
    let table = std::fs::read_to_string(format!("{folder}/prev_analysis/201.csv")).unwrap();
    let mut library = Library::built_in().unwrap();
    library.set_definitions(&[corpus("amd/definitions").into()]).unwrap();
    let figures = [
        ("SQ_LEVEL_WAVES", "Wave Occupancy", "MeanOccupancyPerCU", 104.0),
        ("SQ_IFETCH_LEVEL", "Instr Fetch Latency", "InstrFetchLatency", 1.0),
    ];
    for (pass, theirs, ours, scale) in figures {
        let run = kernscope::load::run(&[format!("{folder}/{pass}.csv").into()], &library, &progress).unwrap();
        let quantity = run.quantities.require(ours).unwrap();
        let launches = run.trace.spans().map(|span| Row::of_span(&run, span.id(), &progress).unwrap());
        let mean = launches.map(|row| row.values[quantity].value.unwrap()).sum::<f64>() / 167.0;
        let line = table.lines().find_map(|line| line.strip_prefix(theirs)?.strip_prefix(',')).unwrap();
        assert_near(mean * scale, line.split(',').next().unwrap().parse().unwrap(), 1e-12);
    }
    // Each pass keeps its own sum, though their columns have one name.
    let report = Scratch::new().json(&["report", &folder]);
    assert!(overall(&report, "SQ_LEVEL_WAVES_ACCUM") > 5.0 * overall(&report, "SQ_IFETCH_LEVEL_ACCUM"));
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn a_copy_of_8_mib_reads_8_mib() {
    let here = Scratch::new();
    for gpu in ["MI100", "MI200", "MI300X_A1", "MI300X_A1_rocpd"] {
        let report = here.json(&["report", &corpus(&format!("amd/vcopy/{gpu}"))]);
        let copy = row(&report, "vecCopy");
        println!("{gpu}: {} MiB", metric(copy, "memory.read_bytes") / 3.0 / MIB);
        assert_near(metric(copy, "memory.read_bytes") / 3.0, 8.0 * MIB, 0.01);
        assert_eq!((&copy["count"], metric(copy, "core.waves")), (&3.into(), 3.0 * 16_384.0));
        // That file's times went through a spreadsheet.
        assert_eq!(copy["metrics"]["memory.bandwidth"]["value"].is_null(), gpu == "MI300X_A1");
    }
    // AMD's formula would give half there, so it is not used.
    let list = here.json(&["counters", &corpus("amd/vcopy/MI350")]);
    assert_says(&row(&list, "memory.read_bytes")["unavailable"], &["TCC_EA0_RDREQ_128B"]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn amds_definitions_agree_with_the_pack_and_all_can_be_read() {
    let (here, folder) = (Scratch::new(), corpus("amd/definitions"));
    for gpu in ["MI200", "MI300X_A1_rocpd"] {
        let report = here.json(&["report", &corpus(&format!("amd/vcopy/{gpu}")), "--definitions", &folder]);
        let plain = here.json(&["report", &corpus(&format!("amd/vcopy/{gpu}"))]);
        if gpu == "MI200" {
            assert_near(overall(&report, "SALUBusy"), overall(&plain, "core.salu_busy"), 1e-12);
        }
        for (theirs, ours) in [
            ("FETCH_SIZE", "memory.read_bytes"),
            ("FetchSize", "memory.read_bytes"),
            ("WriteSize", "memory.write_bytes"),
            ("VALUBusy", "core.valu_busy"),
            ("OccupancyPercent", "core.occupancy"),
            ("GPU_UTIL", "gpu.busy"),
            ("LDSBankConflict", "local.bank_conflict"),
        ] {
            assert_near(overall(&report, theirs), overall(&plain, ours), 1e-12);
        }
        assert_eq!(report["overall"]["FetchSize"]["unit"], "B");
    }
    for (gpu, least) in [("gfx90a", 350), ("gfx942", 300), ("gfx1030", 200), ("gfx1100", 170)] {
        let list = here.json(&["counters", "--gpu", gpu, "--definitions", &folder]);
        assert!(available(&list).len() > least, "{gpu}: {}", available(&list).len());
        let reasons = list["rows"].as_array().unwrap().iter().map(|row| row["unavailable"].as_str().unwrap());
        let unread: Vec<_> = reasons.filter(|why| why.contains("cycle:") || why.contains("cannot be read")).collect();
        assert!(unread.is_empty(), "{gpu}: {unread:?}");
    }

    let header =
        "Dispatch_ID,GPU_ID,Kernel_Name,Grid_Size,DB_DB_SC_TILE_CULLED[0],DB_DB_SC_TILE_CULLED[1],DB_SC_DB_TILE_TILES";
    here.write("tiles.csv", format!("{header}\n0,0,draw,64,10,20,120\n"));
    assert_eq!(
        overall(&here.json(&["report", "tiles.csv", "--gpu", "gfx1030", "--definitions", &folder]), "HiZTilesAccepted"),
        75.0
    );
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn counters_of_separate_runs_go_to_the_timelines_kernels() {
    let (here, file) = (Scratch::new(), |kind: &str| corpus(&format!("amd/rocprofv3-rdna-llm/decode_{kind}.csv")));
    let files = ["kernel_trace", "hip_api_trace", "fetch_counter_collection", "stall_counter_collection"].map(file);
    let report = here.json(&["report", &files[0], &files[1], &files[2], &files[3]]);
    let (alone, fetched) = (here.json(&["report", &files[0]]), here.json(&["report", &files[2]]));
    assert_eq!(report["gpu"], alone["gpu"]);
    let (kernel, measured) = (row(&report, "scale_f32"), row(&fetched, "scale_f32"));
    assert_eq!(metric(kernel, "memory.read_bytes"), metric(measured, "FETCH_SIZE"));
    assert!(kernel["metrics"]["FETCH_SIZE"]["unit"] == "B" && metric(kernel, "memory_unit.busy") > 0.0);
    assert!(
        here.dump(&[&files[0], &files[1]]).having("type", "link").len() == 27,
        "27 kernels have their call in the thinned file"
    );

    let json = here.json(&["report", &corpus("amd/rocprofv3-json/908_results.json.gz")]);
    assert_eq!(json["rows"].as_array().unwrap().iter().map(|row| row["count"].as_u64().unwrap()).sum::<u64>(), 43_915);
}

#[test]
fn fetch_size_is_in_bytes_from_both_of_gpu_perf_apis_tools_and_hiz_is_a_ratio_of_sums() {
    let here = Scratch::new();
    let header = "EID,GPU Duration (µs),FetchSize (bytes),HiZQuadsCulled (%),HiZQuadsCulledCount,HiZQuadsAcceptedCount,TexUnitBusy (%)";
    here.write("renderdoc.csv", format!("{header}\n12,30,2048,90,900,100,40\n15,10,1024,0,0,3000,80\n"));
    let report = here.json(&["report", "renderdoc.csv"]);
    let names = ["memory.read_bytes", "depth.hiz_quads_culled", "texture.busy"];
    assert_eq!(names.map(|name| overall(&report, name)), [3072.0, 22.5, 50.0]);
    here.write("edited.csv", "EID,FetchSize (bytes)\n12,2048\n15,about 1024\n");
    let listed = here.run(&["counters", "edited.csv"]).ok();
    assert!(listed.err.contains("about 1024"), "{}", listed.err);
    assert!(listed.out.contains("it needs ZUnitStalled, which only graphics tools collect"));

    let header = "#ProfileFileVersion=3.2\n#API=OpenCL\nMethod , ExecutionOrder , GlobalWorkSize , WorkGroupSize , Time , FetchSize , VALUBusy";
    here.write(
        "codexl.csv",
        format!("{header}\nsaxpy__k1_Hawaii1 , 1 , {{ 1024 1 1}} , {{ 64 1 1}} , 0.5 , 3.00 , 12.5\n"),
    );
    let report = here.json(&["report", "codexl.csv"]);
    let saxpy = row(&report, "saxpy");
    assert_eq!([metric(saxpy, "memory.read_bytes"), metric(saxpy, "core.valu_busy")], [3072.0, 12.5]);
    assert_eq!(saxpy["total_ns"], 500_000);
}
