//! `kernscope.h`: today's, and each released one on today's library.

use itertools::iproduct;
use serde_json::json;

use crate::released::releases;
use crate::*;

const COMPILERS: [[&str; 3]; 4] = [
    ["gcc", "-xc", "-std=c99"],
    ["clang", "-xc", "-std=c99"],
    ["gcc", "-xc++", "-std=c++11"],
    ["clang", "-xc++", "-std=c++11"],
];
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// Builds `source` as `./program`, with the `kernscope.h` that lies beside it.
fn build(here: &Scratch, [compiler, language, standard]: [&str; 3], source: &Path, more: &[&str]) {
    let compiler = match (compiler, language) {
        ("gcc", "-xc++") => "g++",
        ("clang", "-xc++") => "clang++",
        _ => compiler,
    };
    output(here.program(compiler, &STRICT).args([language, standard, "-o", "program"]).arg(source).args(more)).ok();
}

/// A copy of each release's program beside today's header, and the program itself beside its own.
fn sources(here: &Scratch, name: &str) -> Vec<PathBuf> {
    here.write("kernscope.h", here.run(&["header"]).ok().out);
    let both = |release: PathBuf| {
        let copy = here.path(&format!("{}-{name}", release.file_name().unwrap().display()));
        std::fs::copy(release.join(name), &copy).unwrap();
        [copy, release.join(name)]
    };
    releases().into_iter().flat_map(both).collect()
}

#[test]
fn the_header_compiles_alone_and_compiles_out() {
    let here = Scratch::new();
    let marks = &sources(&here, "marks.c")[0];
    here.write("alone.c", "#include \"kernscope.h\"\n#include \"kernscope.h\"\nint main(void) { return 0; }\n");
    for compiler in COMPILERS {
        build(&here, compiler, &here.path("alone.c"), &["-O2", "-Wconversion", "-Wshadow", "-Wundef", "-Wcast-qual"]);
        for switch in ["-DKERNSCOPE_DISABLE", "-static", "-static-pie"] {
            build(&here, compiler, marks, &[switch]);
            assert_eq!(here.record(&["./program"]).ok().out, "recording: 0\n", "{compiler:?} {switch}");
        }
    }
}

#[test]
fn marks_need_nothing_linked_and_arrive_exactly() {
    let here = Scratch::new();
    for (source, compiler) in iproduct!(sources(&here, "marks.c"), COMPILERS) {
        build(&here, compiler, &source, &[]);
        assert_eq!(output(&mut here.program("./program", &[])).ok().out, "recording: 0\n");
        let recorded = here.record(&["./program"]).ok();
        assert!(recorded.out == "recording: 1\n" && !recorded.err.contains("warning"), "{}", recorded.err);

        let events = here.dump(&["run.kscope"]);
        let depths =
            ["outer", "named", "scope", "inner scope", "(unnamed)"].map(|name| events.one(name)["depth"].clone());
        assert_eq!(depths, [0, 1, 1, 2, 0]);
        assert_eq!(events.one("outer")["args"], json!({"u64": u64::MAX, "i64": i64::MIN, "f64": 0.1, "text": "größe"}));
        assert!((start(events.one("named"))..=end(events.one("named"))).contains(&end(events.one("range"))));
        assert_eq!(events.one("inside")["type"], "marker");
        assert_eq!(
            ["bytes", "balance", "loss"].map(|counter| events.values(counter)),
            [json!([u64::MAX - 1, u64::MAX]), json!([-5, 2]), json!([0.5, 0.25])]
        );
    }
}

#[test]
fn reading_works_and_every_misuse_is_an_error_that_is_logged() {
    let here = Scratch::new();
    let folder = built("deps/libkernscope_capture.so").parent().unwrap().display().to_string();
    for (source, compiler) in iproduct!(sources(&here, "reading.c"), COMPILERS) {
        build(&here, compiler, &source, &["-L", &folder, "-lkernscope_capture"]);
        output(here.program("./program", &[]).env("LD_LIBRARY_PATH", &folder).env("TMPDIR", here.path(""))).ok();
        let report = here.json(&["report", "read.kscope", "--by", "task"]);
        assert!(metric(row(&report, "touch"), "host.page_faults") > 0.0 && warning_codes(&report).is_empty());
    }
    let left = std::fs::read_dir(here.path("")).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(left.count(), 0, "a session removes its journal");
}
