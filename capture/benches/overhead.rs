//! What a span costs the traced thread, against two bare reads of the cycle counter in the same process.
//!
//! It records itself: `cargo bench -p kernscope-capture`.

use std::hint::black_box;
use std::time::Duration;

use kernscope_capture::demo::itt::{Domain, Name};
use kernscope_capture::{Options, Recording, bench};
use kernscope_formats::Progress;

/// Spans in a row, and how often. A burst fits in the chunks that are kept ready; a flood needs new pages as fast
/// as the system can zero them.
const BURST: (u32, usize) = (200_000, 31);
const FLOOD: (u32, usize) = (2_000_000, 5);
const PAUSE: Duration = Duration::from_millis(40);

#[allow(unsafe_code)]
fn thread_nanos() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

fn cost(spans: u32, span: impl Fn()) -> f64 {
    std::thread::sleep(PAUSE);
    let start = thread_nanos();
    (0..spans).for_each(|_| span());
    (thread_nanos() - start) / f64::from(spans)
}

fn status_line(key: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().trim().into()
}

fn measure(name: u32) {
    let (domain, handle) = (Domain::new(c"benchmark"), Name::new(c"span"));
    println!("CPU time on the traced thread, median of interleaved rounds; the targets are 1.25 x and 2 x");
    for (spans, count) in [BURST, FLOOD] {
        let floor = || _ = black_box((bench::cycles(), bench::cycles()));
        let round = |_| {
            [cost(spans, floor), cost(spans, || bench::span(name)), cost(spans, || domain.named_task(handle, || ()))]
        };
        let rounds: Vec<[f64; 3]> = (0..count).map(round).collect();
        let [floor, writer, itt] = [0, 1, 2].map(|column| {
            let mut costs: Vec<f64> = rounds.iter().map(|round| round[column]).collect();
            costs.sort_by(f64::total_cmp);
            costs[count / 2]
        });
        println!("{spans} in a row: two reads {floor:.1} ns, writer {:.2} x, ITT {:.2} x", writer / floor, itt / floor);
    }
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
    let (spans, expected) = (
        trace.span_count(),
        [BURST, FLOOD].map(|(spans, rounds)| 2 * rounds as u64 * u64::from(spans)).iter().sum::<u64>(),
    );
    println!("{spans} of {expected} spans kept, at {:.1} bytes each", trace.byte_len() as f64 / spans as f64);
    Ok(())
}
