//! Cut and flipped files cause no panic, hang or runaway memory, in the reader or in the analysis behind it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;

use kernscope::analysis::Run;
use kernscope::analysis::metrics::Library;
use kernscope::analysis::report::{By, Report};
use kernscope_formats::{Progress, Trace};
use rayon::prelude::*;

use crate::*;

const FLIPS: u64 = 3000;
/// Several thousand times the files that are read here.
const MOST_BYTES: usize = 128 << 20;

/// Refuses an absurd request, which ends the tests, where the system would grant it for as long as it is untouched.
struct Bounded;

#[global_allocator]
static ALLOCATOR: Bounded = Bounded;

#[allow(unsafe_code)]
// SAFETY: every request that is granted is the system's.
unsafe impl GlobalAlloc for Bounded {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if layout.size() > MOST_BYTES { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

fn analyse(trace: Trace, library: &Library) {
    let Ok(run) = Run::new(String::new(), trace, library) else { return };
    for by in [By::Kernel, By::Task] {
        Report::new(&run, by, run.trace.range(), &Progress::default()).ok();
    }
}

/// Changes one byte, in a word that is in use.
fn flipped(whole: &[u8], seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.to_vec());
    let is_used = |&at: &usize| whole[at & !7..].iter().take(8).any(|&byte| byte != 0);
    let at = std::iter::repeat_with(|| random.usize(..whole.len())).find(is_used).unwrap();
    bytes[at] ^= random.u8(1..);
    bytes
}

fn small_trace() -> Vec<u8> {
    fs::read(format!("{ROOT}/tests/released/0.1.0/cuda.kscope")).unwrap()
}

#[test]
fn a_flipped_trace_is_analysed_without_harm_and_fails_its_check() {
    let (here, whole, library) = (Scratch::new(), small_trace(), Library::standard().unwrap());
    (0..FLIPS).into_par_iter().for_each(|seed| {
        let name = format!("{seed}.kscope");
        here.write(&name, flipped(&whole, seed));
        if let Ok(trace) = Trace::open(here.path(&name)) {
            assert!(trace.verify().is_err(), "seed {seed}");
            analyse(trace, &library);
        }
        if seed % 30 == 0 {
            here.run(&["check", &name]).fails(1, &[&name]);
        }
        fs::remove_file(here.path(&name)).unwrap();
    });
}

#[test]
fn a_trace_cut_anywhere_fails_its_check() {
    let (here, whole) = (Scratch::new(), small_trace());
    here.write("cut.kscope", &whole);
    let file = fs::File::options().write(true).open(here.path("cut.kscope")).unwrap();
    for len in (0..whole.len() as u64).rev() {
        file.set_len(len).unwrap();
        assert!(Trace::open(here.path("cut.kscope")).is_err(), "{len} bytes");
        if len % 1000 == 0 {
            here.run(&["check", "cut.kscope"]).fails(1, &["cut.kscope"]);
        }
    }
}

/// The journal of a program that uses every kind of mark.
fn small_journal() -> Vec<u8> {
    let here = Scratch::new();
    output(&mut here.program("cc", &[&format!("{ROOT}/tests/released/0.1.0/marks.c")])).ok();
    here.record(&["sh", "-c", "./a.out; cp $(ls run.kscope.journal/*.journal | tail -1) copy"]).ok();
    fs::read(here.path("copy")).unwrap()
}

/// Opens `bytes` as the journal of a running recording, which unlike a recovery does not wait for the disk.
fn open_journal(bytes: &[u8]) -> kernscope_capture::Result<Trace> {
    let here = Scratch::new();
    fs::create_dir(here.path("run.kscope.journal")).unwrap();
    here.write("run.kscope.journal/1-1.journal", bytes);
    let writer = fs::File::open(here.path("run.kscope.journal/1-1.journal")).unwrap();
    writer.lock_shared().unwrap();
    kernscope_capture::recover(&here.path("run.kscope"), &Progress::default())
}

#[test]
fn a_flipped_journal_gives_a_whole_trace_or_an_error() {
    let (whole, library) = (small_journal(), Library::standard().unwrap());
    (0..FLIPS).into_par_iter().for_each(|seed| match open_journal(&flipped(&whole, seed)) {
        Ok(trace) => {
            trace.verify().unwrap();
            analyse(trace, &library);
        }
        Err(error) => assert!(error.to_string().contains("run.kscope.journal"), "{error}"),
    });
}

#[test]
fn a_journal_cut_anywhere_keeps_the_events_before_the_cut_and_says_so() {
    let whole = small_journal();
    let spans_in = |len: usize| {
        let trace = open_journal(&whole[..len]).ok()?;
        let is_told = trace.warnings().iter().any(|warning| warning.code.starts_with("journal_"));
        // A file that ends with a whole page looks like one that had not yet grown.
        assert!(is_told || len.is_multiple_of(4096), "{len} bytes");
        Some(trace.span_count())
    };
    let spans: Vec<_> = (0..=whole.len()).into_par_iter().map(spans_in).collect();
    assert!(spans.is_sorted() && spans[8] == Some(0) && spans.last() == Some(&Some(7)));
}

#[test]
fn a_newer_journal_is_refused_by_name() {
    let mut bytes = small_journal();
    bytes[8] = 99;
    assert!(open_journal(&bytes).err().unwrap().to_string().contains("journal version 99"));
}
