//! What a span costs the traced thread, against two bare reads of the cycle counter in the same process.
//!
//! It records itself: `cargo bench -p kernscope-capture`.

use std::hint::black_box;

use kernscope_capture::demo::itt::{Domain, Name};
use kernscope_capture::{Options, Recording, bench};
use kernscope_formats::Progress;

const SPANS: u32 = 2_000_000;
const ROUNDS: usize = 9;

#[allow(unsafe_code)]
fn thread_nanos() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

fn cost(span: impl Fn()) -> f64 {
    let start = thread_nanos();
    (0..SPANS).for_each(|_| span());
    (thread_nanos() - start) / f64::from(SPANS)
}

fn status_line(key: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().trim().into()
}

fn measure(name: u32) {
    let (domain, handle) = (Domain::new(c"benchmark"), Name::new(c"span"));
    let round = |_| {
        [
            cost(|| _ = black_box((bench::cycles(), bench::cycles()))),
            cost(|| bench::span(name)),
            cost(|| domain.named_task(handle, || ())),
        ]
    };
    let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(round).collect();
    let [floor, writer, itt] = [0, 1, 2].map(|column| {
        let mut costs: Vec<f64> = rounds.iter().map(|round| round[column]).collect();
        costs.sort_by(f64::total_cmp);
        costs[ROUNDS / 2]
    });
    println!("CPU time on the traced thread, median of {ROUNDS} interleaved rounds of {SPANS} spans");
    println!("two cycle-counter reads {floor:6.1} ns");
    println!("journal writer          {writer:6.1} ns  {:.2} x (target 1.25)", writer / floor);
    println!("through ITT             {itt:6.1} ns  {:.2} x (target 2)", itt / floor);
    println!("peak resident memory of the process, with both writers: {}", status_line("VmHWM:"));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if let Some(name) = bench::attach() {
        measure(name);
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let mut options = Options::new([std::env::current_exe()?], folder.path().join("benchmark.kscope"));
    options.counters = Some(Vec::new());
    let trace = Recording::start(&options)?.finish(&Progress::default())?.trace;
    let (spans, expected) = (trace.span_count(), 2 * ROUNDS as u64 * u64::from(SPANS));
    println!("{spans} of {expected} spans kept, at {:.1} bytes each", trace.byte_len() as f64 / spans as f64);
    Ok(())
}
