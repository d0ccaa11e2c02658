//! Ten jobs of a performance engineer's week. Expected figures are the files' own, or those that other tools give.

use eframe::egui::{Key, Modifiers, OutputCommand};
use egui_kittest::kittest::Queryable;
use kernscope::view::names::Naming;
use kernscope_formats::{Kind, TimeRange, Trace, import};

use crate::driver::{Window, corpus, fixture, kernscope, recording};
use crate::ranks;

#[test]
fn open_a_colleagues_file() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::open(&[]));
    ranks::write(folder.path(), 1);
    let text = std::fs::read_to_string(folder.path().join("rank0.json")).unwrap();
    // Cut off in its last event, and under a name that says nothing.
    std::fs::write(folder.path().join("attachment"), &text[..text.len() - 40]).unwrap();
    window.drop_file(folder.path().join("attachment"));
    window.settle();
    window.press(Key::Z);
    window.click("Kernels");
    window.shows(&["Track stream 7", "gemm|24 ms|70.6 %|6|4 ms", "ncclDevKernel_AllReduce_Sum_f32|10 ms|29.4 %|5|"]);
    window.click("1 warning");
    window.shows(&["code|count|message|", "cut"]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn open_every_real_trace_with_its_gpu_in_view() {
    let traces = std::fs::read_dir(corpus("traces")).unwrap().map(|entry| entry.unwrap().path());
    let mut window = Window::open(&[]);
    // The two largest have a test of their own.
    for path in traces.filter(|path| !["SOURCES", "diff"].iter().any(|word| path.to_string_lossy().contains(word))) {
        window.drop_file(path.clone());
        window.settle();
        let side = window.session().side();
        assert_eq!(side.source.paths(), [path]);
        let mut queues = side.rows.iter().filter(|row| row.is_main(&side.outline));
        queues.next().iter().for_each(|queue| window.shows(&[&format!("Track {}", queue.title(&side.run))]));
    }
    window.drop_file(corpus("traces/kineto-bert-h100.json.gz"));
    window.settle();
    window.shows(&["compute|", "307.2 µs", "3.598 ms", "2.240 µs"]);
}

#[test]
fn find_where_a_step_goes() {
    let mut window = Window::open(&[]);
    window.click("PyTorch training");
    window.shows(&[
        "Steady state|22.51 ms a step|6 steps marked by step.",
        "|15.43 ms|compute|",
        "for the steady state",
    ]);
    window.click("Show the whole run");
    window.shows(&["68.2 %|92.55 ms", "1.0 %|1.419 ms", "30.8 %|41.75 ms", "26.02 ms", "22.16 ms", "10.3 %|9.498 ms"]);
    window.click("Worst: step 4");
    window.shows(&["step 4|26.02 ms", "for step 4"]);
    window.click("Steps");
    window.shows(&["The worst of 6 steps is step 4", "step 4|26.02 ms|+17.4 %|"]);
    window.press(Key::OpenBracket);
    let steps = window.session().summary_with_steps().unwrap().steps.clone().unwrap();
    assert_eq!(window.session().summary().unwrap().split.ok(), steps.all[2].split, "the row and the inspector agree");
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn find_where_a_real_step_goes() {
    let mut window = Window::open(&[corpus("traces/kineto-diff-control.json.gz")]);
    window.press(Key::Z);
    // Span less busy, busy less the kernels' union, and their sum less that.
    window.shows(&["16.4 %|76.01 ms", "4.2 %|19.33 ms", "|77.5", "Worst: ProfilerStep#1014", "81.12 ms"]);
    window.press(Key::G);
    window.shows(&["Idle for 2.443 ms before it: late launch", "## backward ## (inferred)", "aten::mul"]);
}

#[test]
fn find_and_choose_the_steps_of_a_program_that_marks_nothing() {
    let mut window = Window::on_kernels(&[fixture("programs/solver.kscope.zst")]);
    window.shows(&["Steady state|440.", "200 steps inferred from the launches. Left out: ", "of start-up"]);
    let steady = window.session().side().steady().unwrap().range;
    assert!(window.session().view.duration() < steady.duration() / 3, "it opens on steps that can be told apart");
    window.press(Key::Z);
    window.shows(&["Whole run", "for the whole run", "|initialise|"]);
    window.type_in("Filter rows", "initialise");
    window.press(Key::Escape);
    window.press(Key::J);
    window.click("Let it mark the steps");
    window.shows(&["2 steps marked by initialise"]);
    window.command("find the steps again");
    window.shows(&["200 steps inferred"]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn two_runs_that_mark_nothing_open_on_their_steady_steps() {
    let window = Window::open(&["careful", "careless"].map(|name| corpus(&format!("programs/{name}.kscope.zst"))));
    window.shows(&["The step is 5.1 times longer", "|25.58 ms|base|", "|idle|+85.", "for one steady step"]);
    for side in &window.session().sides {
        assert_eq!(side.origin, side.steady().unwrap().range.start);
    }
}

#[test]
fn explain_an_idle_gap() {
    let mut window = Window::on_kernels(&[recording("train_step")]);
    window.click("Gaps");
    window.shows(&["gaps add up to 41.75 ms: late launch 89.9 %", "|1.440 ms|late launch|"]);
    window.press(Key::J);
    window.shows(&["Measured 1.440 ms idle", "Idle for 1.440 ms before it: late launch", "in step"]);
    let (kernel, gap) = (window.session().selected_span().unwrap().id(), window.session().gap.unwrap());
    window.press(Key::L);
    let launch = window.session().selected_span().unwrap();
    assert!(launch.name().starts_with("cu") && gap.range.covers(TimeRange::instant(launch.range().start)));
    window.press(Key::L);
    assert_eq!(window.session().selected_span().unwrap().id(), kernel);
    window.type_in("Filter rows", "synchronisation");
    window.shows(&["|synchronisation|cudaDeviceSynchronize|"]);
}

#[test]
fn learn_what_limits_a_kernel() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    window.shows(&[
        "triad|13.97 ms|29.7 %|19|",
        "Limited by memory bandwidth: 4.",
        "too few blocks: 1 for 132 cores (SM)",
    ]);
    let launch = window.launch("triad", 6);
    let point = window.point("triad", launch.start.midpoint(launch.end));
    window.drag(point, point);
    window.shows(&["kernel 7 of 20", "in round › memory", "CORES (SM)|", "CACHES|", "MEMORY|", "~2.1", "[262144,1,1]"]);
    window.shows(&["|9|counter samples|0|work beside it|"]);
    window.click("Roofline");
    assert!(!window.has("There is no roofline"));
    window.click("Metrics");
    window.type_in("Filter counters", "texture");
    window.shows(&["texture.l2_bytes_per_cycle|No value: "]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn attach_nsight_computes_counters_to_a_timeline() {
    let mut window = Window::on_kernels(&[corpus("nvidia/known-base.kernels.csv.gz")]);
    window.shows(&["NO GPU COUNTERS|This file has none"]);
    window.command("add a file");
    window.write(corpus("nvidia/known-base.ncu.csv").to_str().unwrap());
    window.press(Key::Enter);
    window.press(Key::J);
    window.shows(&["and 1 more", "memory.read_bytes"]);
    assert!(!window.has("NO GPU COUNTERS") && !window.has("~"), "values that were measured are no estimates");
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn another_vendors_counters_are_grouped_and_a_missing_one_says_why() {
    let mut window = Window::open(&[corpus("amd/vcopy/MI200")]);
    window.press(Key::J);
    window.shows(&["CORES (CU)|", "CACHES|", "MEMORY|"]);
    window.click("Metrics");
    window.type_in("Filter counters", "texture.");
    window.shows(&["|No value: "]);
}

#[test]
fn define_a_metric() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    window.click("Metrics");
    window.type_in("New metric", "mix = memory.read_bytes + duration");
    window.shows(&["unlike units cannot be added or compared: B and s"]);
    window.type_in("New metric", "mix = memory.read_bytes / memory.wri");
    window.press(Key::Tab);
    window.shows(&["Enter adds `mix`"]);
    window.press(Key::Enter);
    window.click("Kernels");
    let mix = window.session().side().run.quantities.find("mix").unwrap();
    let triad = window.session().report().unwrap().rows[0].values[mix].value.unwrap();
    assert!((triad - 2.0).abs() < 0.02, "triad reads twice what it writes");
    window.shows(&["Track Yours|", "Track mix|", "|mix|triad|", &format!("~{triad:.3}")]);
    window.command("compare typed");
    window.write(recording("known_work_slow").to_str().unwrap());
    window.press(Key::Enter);
    window.shows(&["|launches|mix|"]);
}

#[test]
fn check_an_optimisation() {
    let mut window = Window::open(&[recording("known_work"), recording("known_work_slow")]);
    window.shows(&["GPU time per round is slower", "slower and reads twice the bytes", "triad|slower|", "+65."]);
    assert_eq!(window.tracks().iter().filter(|track| *track == "stream 7").count(), 2, "both GPUs are in view");
    window.press(Key::J);
    let session = window.session();
    for (index, side) in session.sides.iter().enumerate() {
        let is_dimmed = |name| session.is_dimmed(index, side.run.find_group(name).unwrap());
        assert_eq!(["triad", "copy"].map(is_dimmed), [false, true], "in both runs");
    }
    (0..3).for_each(|_| window.press(Key::CloseBracket));
    window.shows(&["3 of 19"]);
    for side in &window.session().sides {
        assert_eq!(side.origin, side.steps().unwrap().all[3].range.start, "the first round warms up");
    }
}

#[test]
fn guard_ci() {
    let runs = [recording("known_work"), recording("known_work_slow")];
    let mut window = Window::open(&runs);
    for (budget, status) in [("5%", 3), ("50%", 0), ("memory.read_bytes=5%", 3)] {
        let gate = kernscope().arg("compare").args(&runs).args(["--fail-above", budget]).output().unwrap();
        let said = String::from_utf8(gate.stdout).unwrap();
        let verdict = said.lines().find(|line| line.contains("the limit of")).unwrap().trim_start_matches("- ");
        assert_eq!(gate.status.code(), Some(status));
        window.type_in("Budget", budget);
        window.shows(&[said.lines().next().unwrap(), &format!("{verdict}. CI would exit with status {status}.")]);
    }
}

#[test]
fn find_the_slow_rank() {
    let folder = tempfile::tempdir().unwrap();
    ranks::write(folder.path(), 64);
    let mut window = Window::open(&[folder.path().into()]);
    assert!(window.tracks().len() >= 32 && window.tracks().iter().all(|track| track.starts_with("rank ")));
    window.shows(&["64 RANKS", "1.500 ms late", "MEAN OF 64 GPUS"]);
    window.click("Slowest: rank 41");
    window.shows(&["Track rank 41, slowest", "it came last to 6 of 6 collectives, on average 1.500 ms after"]);
    window.shows(&["rank 41|1.500 ms|6|33 ms|3 ms|0 ns|", "|1.230 ms|0 ns|"]);
    window.click("Collectives");
    window.shows(&["|384|1.977 ms|1.477 ms|500 µs|"]);
    window.click("Ranks");
    window.click("Align the clocks");
    let collectives = window.session().side().run.find_group("nccl").unwrap();
    let spans = window.session().side().run.trace.group(collectives).spans;
    let ends: std::collections::BTreeSet<i64> = spans.iter().map(|span| span.range().end).collect();
    assert_eq!((spans.len(), ends.len()), (64 * ranks::STEPS as usize, ranks::STEPS as usize));
    window.shows(&["Slowest: rank 41", "1 warning"]);
}

#[test]
fn report_the_result() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::on_kernels(&[recording("known_work")]));
    let path = |name: &str| folder.path().join(name);
    let save = |window: &mut Window, name: &str| {
        window.hold(Modifiers::COMMAND, Key::A);
        window.write(path(name).to_str().unwrap());
        window.press(Key::Enter);
        window.shows(&["Saved "]);
    };
    window.click("Track By kernel");
    window.click("Export");
    save(&mut window, "chart.svg");
    let svg = std::fs::read_to_string(path("chart.svg")).unwrap();
    assert_eq!(
        (svg.contains(">stream 7<"), svg.matches(">one_block<").count()),
        (true, 1),
        "a folded lane is only in the legend"
    );

    window.press(Key::X);
    window.type_in("Filter rows", "tiny");
    window.click("Save");
    save(&mut window, "table.csv");
    let table = std::fs::read_to_string(path("table.csv")).unwrap();
    assert!(table.lines().count() == 2 && table.contains(",200,"), "{table}");
    window.0.get_by_label("Copy").click();
    let is_table =
        |command: &OutputCommand| matches!(command, OutputCommand::CopyText(text) if text.contains("\t200\t"));
    window.until("the clipboard", |window| window.0.output().platform_output.commands.iter().any(is_table));

    for name in ["step.kscope", "step.pftrace"] {
        window.command("export trace");
        save(&mut window, name);
        let part = import::load(&[path(name)], &import::Options::default()).unwrap();
        assert_eq!(
            part.groups().find(|group| group.kind == Kind::Kernel && group.name.starts_with("tiny")).unwrap().count,
            200
        );
        assert!(!std::fs::read(path(name)).unwrap().windows(10).any(|bytes| bytes == b"known_work"), "{name}");
    }
    let whole = Trace::open(recording("known_work")).unwrap();
    assert!(whole.properties()["command"].contains("known_work"));
}
