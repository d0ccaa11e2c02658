//! `explain`, on recordings from real GPUs.

use serde_json::{Value, json};

use crate::support::*;

fn careless_loop() -> String {
    format!("{ROOT}/tests/fixtures/stacks/careless_loop.kscope.gz")
}

fn explain(path: &str) -> Value {
    Scratch::new().json(&["explain", path])
}

fn codes(explanation: &Value) -> Vec<&str> {
    explanation["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// On an H100 its step took 128 ms, and these times with one mistake mended.
#[test]
fn the_careless_loop_has_its_four_mistakes_named_with_what_mending_each_saves() {
    let explanation = explain(&careless_loop());
    let loader = &explanation["findings"][0];
    assert_eq!(loader["title"], "The GPU waits for the data loader");
    assert_eq!(loader["where"], "careless_loop.py:16");
    assert!(loader["advice"].as_str().unwrap().contains("num_workers"));
    assert!(number(&loader["start_ns"]) < number(&loader["end_ns"]));

    let mended = [
        ("waiting_for_input", 54.3),
        ("pageable_copies", 135.0),
        ("tensor_cores_unused", 132.0),
        ("frequent_syncs", 135.0),
    ];
    for (code, step_ms) in mended {
        let place = codes(&explanation).iter().position(|&found| found == code).expect(code);
        let predicted = number(&explanation["findings"][place]["saves_ns"]) / 1e6;
        let saved = f64::max(128.0 - step_ms, 0.0);
        assert!((predicted - saved).abs() <= f64::max(0.25 * saved, 0.05 * 128.0), "{code}: {predicted} ms");
    }
}

#[test]
fn the_example_of_the_careless_loop_names_all_four_mistakes() {
    let explanation = explain(&recording("careless_loop"));
    assert_eq!(codes(&explanation)[0], "waiting_for_input");
    for code in ["pageable_copies", "tensor_cores_unused", "frequent_syncs"] {
        assert!(codes(&explanation).contains(&code), "{code}");
    }
}

/// Cuts of `tests/workloads/mistakes.py` on an H100, by kernscope and by `torch.profiler`.
#[test]
fn each_mistake_comes_first_with_what_its_twin_saves_and_no_twin_is_blamed() {
    let mut pairs = 0;
    for entry in std::fs::read_dir(format!("{ROOT}/tests/fixtures/mistakes")).unwrap() {
        let path = entry.unwrap().path();
        let Some((code, _)) = path.file_name().unwrap().to_str().unwrap().split_once("-mistaken") else { continue };
        let path = path.to_str().unwrap();
        let (mistaken, sound) = (explain(path), explain(&path.replace("-mistaken", "-sound")));
        assert_eq!(codes(&mistaken)[0], code, "{path}");
        let (step, predicted) = (number(&mistaken["step_ns"]), number(&mistaken["findings"][0]["saves_ns"]));
        let saved = step - number(&sound["step_ns"]);
        // That twin also makes one launch of 128, which saves more than the waits alone.
        let error = if code == "frequent_syncs" { predicted - saved } else { (predicted - saved).abs() };
        assert!(error <= f64::max(0.25 * saved, 0.05 * step), "{path}: {predicted} for {saved}");
        for finding in sound["findings"].as_array().unwrap() {
            assert!(number(&finding["saves_ns"]) <= number(&sound["step_ns"]) / 10.0, "{path}: {finding}");
        }
        pairs += 1;
    }
    assert_eq!(pairs, 22);
}

#[test]
fn a_kernel_of_one_block_is_named() {
    let explanation = explain(&recording("known_work"));
    assert_eq!(codes(&explanation), ["too_few_blocks"]);
    assert_eq!(explanation["findings"][0]["where"], "one_block");
}

#[test]
fn what_if_a_kernel_were_faster_or_launches_free() {
    let scratch = Scratch::new();
    let saved = |name: &str, flags: &[&str]| {
        let explanation = scratch.json(&[&["explain", &recording(name)], flags].concat());
        number(&explanation["step_ns"]) - number(&explanation["what_if_ns"])
    };
    // The GPU bounds the first program, and the host the second.
    let run = recording("known_work");
    let triad = number(&row(&scratch.json(&["report", &run, "--counters", "none"]), "triad")["median_ns"]);
    assert_near(saved("known_work", &["--if-faster", "triad=2"]), triad / 2.0, 0.02);
    assert!(saved("train_step", &["--if-faster", "nvjet=2"]) < 0.2e6);
    assert!(saved("train_step", &["--if-free-launches"]) > 5e6);

    scratch.run(&["explain", &run, "--if-faster", "absent=2"]).fails(1, &["no kernel with `absent`"]);
    scratch.run(&["explain", &run, "--if-faster", "triad=0"]).fails(2, &["the factor"]);
}

#[test]
fn compare_says_which_findings_appeared_or_went_away() {
    // The same loop, launched kernel by kernel and then as graphs.
    let runs = ["evaluating", "graphs"].map(|name| format!("{ROOT}/tests/fixtures/programs/{name}.kscope.zst"));
    let comparison = Scratch::new().json(&["compare", &runs[0], &runs[1]]);
    assert_eq!(comparison["findings"], json!({"appeared": ["host_work"], "went_away": ["launch_bound"]}));
}

#[test]
fn the_page_is_well_formed_and_stands_alone() {
    const CHECK: &str = "import xml.etree.ElementTree as tree
page = tree.parse('report.html').getroot()
links = {value for element in page.iter() for name, value in element.items() if name.endswith(('src', 'href'))}
assert links == {'#' + element.get('id') for element in page.iter('h2') if element.get('id')}, links
print(len(list(page.iter('figure'))), ''.join(page.itertext()))";
    let scratch = Scratch::new();
    let findings = codes(&scratch.json(&["explain", &careless_loop(), "-o", "report.html"])).len();
    let text = output(&mut scratch.program("python3", &["-c", CHECK])).ok().out;
    assert!(text.starts_with(&format!("{} ", findings + 2)), "an example for each, the kernels and the code");
    assert!(text.contains("1. The GPU waits for the data loader, at careless_loop.py:16"));

    scratch.run(&["explain", &careless_loop(), "-o", "run.kscope"]).fails(2, &["must end in .html"]);
}

#[test]
fn a_recording_ends_with_its_findings() {
    let said = Scratch::new().record(&[&python(), &format!("{ROOT}/tests/workloads/opencl_loop.py")]).ok().err;
    let last_lines = said.rsplit_once("kernscope: ").unwrap().1;
    assert!(
        last_lines.starts_with("A steady step takes") && last_lines.contains("`kernscope explain run.kscope`"),
        "{said}"
    );
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn other_tools_files_get_findings_and_a_list_of_what_they_lack() {
    let first = |name: &str| explain(&corpus(name))["findings"][0]["code"].clone();
    assert_eq!(first("programs/llm.kscope.zst"), "launch_bound");
    assert_eq!(first("nvidia/transformer-fp32.kineto.json.gz"), "tensor_cores_unused");
    assert_eq!(first("traces/nsys-power-iteration.sqlite"), "frequent_syncs");

    // No wait parts this loop's launches for twenty steps.
    let unbroken = explain(&corpus("programs/careful.kscope.zst"));
    let example = ["start_ns", "end_ns"].map(|end| unbroken["findings"][0][end].as_f64().unwrap());
    assert_eq!(codes(&unbroken)[0], "launch_bound");
    assert!(example[1] - example[0] < unbroken["step_ns"].as_f64().unwrap());

    assert!(codes(&explain(&corpus("meaning/18-two-groups"))).contains(&"slow_rank"));

    let without_stacks = explain(&corpus("programs/careless.kscope.zst"));
    assert_eq!(codes(&without_stacks)[0], "host_work");
    assert_eq!(without_stacks["not_checked"][0]["code"], "waiting_for_input");

    let without_times = explain(&corpus("traces/ncu-summary-metrics.csv"));
    assert_eq!(without_times["step_ns"], Value::Null);
    assert_eq!(without_times["not_checked"].as_array().unwrap().len(), 15);

    let sound = Scratch::new().run(&["explain", &corpus("traces/kineto-vllm-graph.json.gz")]).ok().out;
    assert!(sound.contains("Nothing that was checked is worth fixing"), "{sound}");
}
