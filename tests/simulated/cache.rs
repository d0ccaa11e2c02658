//! A run that is opened again has its results from the cache, and they are those that it would work out.

use std::path::Path;

use kernscope::analysis::metrics::{Definition, Library};
use kernscope::analysis::report::{By, Report};
use kernscope::analysis::steps::StepName;
use kernscope::analysis::summary::Summary;
use kernscope::analysis::{Cache, Run};
use kernscope::view::names::Naming;
use kernscope_formats::{Progress, TimeRange};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn open(path: &str, library: &Library, cache: Option<&Path>) -> Run {
    let run = kernscope::load::run(&[Path::new(ROOT).join(path)], library, &Progress::default()).unwrap();
    let cache = cache.map(|folder| Cache::new(folder.into(), 1 << 30).unwrap());
    cache.iter().fold(run, Run::with_cache)
}

/// What the window opens on, and the same for the whole run, with every field.
fn results(run: &Run) -> String {
    let progress = &Progress::default();
    let steady = run.summary(progress).unwrap().steady().unwrap().range;
    let of_range = |range| {
        let reports = [By::Kernel, By::Task].map(|by| Report::new(run, by, range, progress).unwrap());
        (Summary::new(run, range, progress).unwrap(), reports)
    };
    format!("{:?}", [TimeRange::ALL, steady].map(of_range))
}

fn files(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn a_second_opening_fits_nothing_and_gives_the_same_for_any_metrics() {
    const KNOWN: &str = "assets/recordings/known_work.kscope";
    let folder = tempfile::tempdir().unwrap();
    let cache = Some(folder.path());
    let mut library = Library::built_in().unwrap();
    let first = open(KNOWN, &library, cache);
    assert!(results(&first) == results(&open(KNOWN, &library, None)) && first.attribution().fitted() > 0);
    let written = files(folder.path());

    library.add(Definition::typed("twice=2 * dram__bytes_read.sum").unwrap());
    let second = open(KNOWN, &library, cache);
    let fresh = open(KNOWN, &library, None);
    assert!(results(&second) == results(&fresh) && second.attribution().fitted() == 0);

    // A selection uses the fit that was kept, and is not kept itself.
    let whole = second.working_range();
    let half = TimeRange::new(whole.start, whole.start.midpoint(whole.end));
    let report = |run| format!("{:?}", Report::new(run, By::Kernel, half, &Progress::default()).unwrap());
    assert!(report(&second) == report(&fresh));
    assert_eq!(files(folder.path()), written);
}

#[test]
fn a_kept_summary_has_its_code_and_is_only_for_its_own_steps() {
    const STACKS: &str = "tests/fixtures/stacks/careless_loop.kscope.gz";
    let folder = tempfile::tempdir().unwrap();
    let library = Library::default();
    let summary = |cache, mark: Option<&str>| {
        let run = open(STACKS, &library, cache);
        let run = run.with_step_name(mark.map(|mark| StepName::of_group(&run.trace, run.find_mark(mark).unwrap())));
        let summary = run.summary(&Progress::default()).unwrap();
        assert!(run.known_origins().is_some() && !summary.gaps.by_code.is_empty());
        format!("{summary:?}")
    };
    let marks = [None, Some("elementwise")];
    let fresh = marks.map(|mark| summary(None, mark));
    assert!(fresh[0] != fresh[1]);
    for _ in 0..2 {
        assert!(marks.map(|mark| summary(Some(folder.path()), mark)) == fresh);
        assert_eq!(files(folder.path()), 3, "the origins, and two summaries");
    }
}
