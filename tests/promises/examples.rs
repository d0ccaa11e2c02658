//! The examples of both crates, and of the command line.

use serde_json::json;

use crate::*;

#[test]
fn guards_and_the_tracing_layer_mark_a_rust_program() {
    let here = Scratch::new();
    assert_eq!(output(&mut here.program(&example("mark"), &[])).ok().out, "recording: false\n");
    assert_eq!(here.record(&[&example("mark")]).ok().out, "recording: true\n");
    let events = here.dump(&["run.kscope"]);
    assert_eq!(
        (&events.one("batch 2")["depth"], &events.one("batch 2")["args"]),
        (&json!(1), &json!({"values": 1000}))
    );
    assert_eq!(
        ["all batches", "in flight", "add_up", "done"].map(|name| events.having("name", name).len()),
        [1, 3, 3, 1]
    );
    assert_eq!(events.having("name", "add_up")[1]["args"], json!({"batch": 1, "sum": 499_500}));
    assert_eq!(events.having("name", "added up")[2]["args"], json!({"batch": 2}));
    assert_eq!(events.values("waiting"), json!([3, 2, 1, 0]));
    assert_eq!(events.values("checksum"), json!([499_500, 999_000, 1_498_500]));
    assert!(events.having("type", "span").iter().all(|span| span["finished"] == true));
}

#[test]
fn a_rust_program_reads_counters_and_keeps_the_trace() {
    let here = Scratch::new();
    let printed = output(&mut here.program(&example("read"), &["read.kscope"])).ok().out;
    let faults = printed.lines().find_map(|line| line.strip_prefix("large host.page_faults ")).unwrap();
    assert!(faults.ends_with("(estimate)") || faults.parse::<u64>().unwrap() >= 128, "{printed}");
    assert_eq!(here.dump(&["read.kscope"]).one("large")["args"], json!({"pass": 1}));
}

#[test]
fn the_formats_crate_writes_a_trace_and_reads_it() {
    let here = Scratch::new();
    output(&mut here.program(&example("write"), &["written.kscope"])).ok();
    here.run(&["convert", "written.kscope", "-o", "written.json"]).ok();
    for file in ["written.kscope", "written.json"] {
        let printed = output(&mut here.program(&example("summarise"), &[file])).ok().out;
        assert_eq!(printed, "copy: 100 launches, 700000 ns\nbytes read: 104857600 B\n");
    }
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let here = Scratch::new();
    let help = here.run(&["--help"]).ok().out;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    for command in commands.iter().filter(|command| !["", "help"].contains(command)) {
        let help = here.run(&[command, "--help"]).ok().out;
        assert!(help.split_once("\nExample").is_some_and(|(_, rest)| rest.contains("kernscope ")), "{command}");
    }
    here.write("complete.bash", here.run(&["completions", "bash"]).ok().out);
    let ask = "source complete.bash; COMP_WORDS=(kernscope record --per) COMP_CWORD=2; \
        _kernscope kernscope --per record; echo ${COMPREPLY[@]}";
    assert_eq!(output(&mut here.program("bash", &["-c", ask])).ok().out, "--period\n");
}
