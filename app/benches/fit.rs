//! The report where the fit is hardest, on many kernels in no order, against the same report on a loop of few.
//!
//! `cargo bench --bench fit`. The runs are synthetic, and their rates are known.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use cpu_time::ProcessTime;
use kernscope::analysis::Run;
use kernscope::analysis::metrics::Library;
use kernscope::analysis::report::{By, Report};
use kernscope_formats::*;

const PERIOD: Nanos = 100_000;
const GAP: Nanos = 1500;
const COUNTERS: usize = 4;
const ROUNDS: usize = 3;

type Outcome<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug)]
struct Case {
    launches: usize,
    names: usize,
    is_loop: bool,
    /// What the GPU counts in each nanosecond, with work or without.
    background: f64,
}

const FLOOR: Case = Case { launches: 1_000_000, names: 200, is_loop: true, background: 0.0 };
const CASES: [Case; 3] = [
    Case { names: 1000, is_loop: false, ..FLOOR },
    Case { names: 1000, is_loop: false, background: 1.0, ..FLOOR },
    Case { launches: 100_000, names: 10_000, is_loop: false, ..FLOOR },
];

struct Kernel {
    label: LabelId,
    length: f64,
    rates: [f64; COUNTERS],
}

/// A factor around one, with a standard deviation of 2 %.
fn jitter(random: &mut fastrand::Rng) -> f64 {
    0.965 + 0.07 * random.f64()
}

/// A kernel's name is its place among those that are returned.
fn generate(case: Case, path: &Path) -> Outcome<Vec<Kernel>> {
    let mut builder = Builder::create(path)?;
    let mut random = fastrand::Rng::with_seed(1);
    let device = builder.device(Device::new("", "synthetic"));
    let queue = builder.track(None, TrackKind::Queue, "queue");
    builder.track_mut(queue).device = Some(device);
    let kernel = |name: usize| Kernel {
        label: builder.named(&name.to_string(), Kind::Kernel),
        length: 5e3 + 30e3 * random.f64(),
        rates: std::array::from_fn(|_| 0.1 + 2.9 * random.f64()),
    };
    let kernels: Vec<Kernel> = (0..case.names).map(kernel).collect();

    let sample_range = |sample: usize| TimeRange::new(0, PERIOD).shifted(sample as Nanos * PERIOD);
    let mut samples = Vec::new();
    let mut time = 0;
    for launch in 0..case.launches {
        let kernel = &kernels[if case.is_loop { launch % case.names } else { random.usize(..case.names) }];
        let range = TimeRange::new(time, time + (kernel.length * jitter(&mut random)) as Nanos);
        builder.span(queue, kernel.label, range, &Args::NONE);
        samples.resize((range.end / PERIOD) as usize + 1, [case.background * PERIOD as f64; COUNTERS]);
        for (sample, counts) in samples.iter_mut().enumerate().skip((range.start / PERIOD) as usize) {
            let nanos = sample_range(sample).clip(range).duration() as f64;
            counts.iter_mut().zip(kernel.rates).for_each(|(count, rate)| *count += rate * nanos);
        }
        time = range.end + GAP;
    }
    for place in 0..COUNTERS {
        let counter = builder.counter(Counter::new(format!("c{place}"), Meaning::Count));
        builder.counter_mut(counter).device = Some(device);
        for (sample, counts) in samples.iter().enumerate() {
            builder.sample(counter, sample_range(sample), (counts[place] * jitter(&mut random)) as u64);
        }
    }
    builder.finish()?;
    Ok(kernels)
}

struct Figures {
    seconds: f64,
    cpu_seconds: f64,
    /// The kernels' errors, added up, as a share of the counts.
    error: f64,
}

fn measure(case: Case, path: &Path, kernels: &[Kernel]) -> Outcome<Figures> {
    let began = Instant::now();
    let cpu = ProcessTime::now();
    let run = Run::new("run".into(), Trace::open(path)?, &Library::default())?;
    let report = Report::new(&run, By::Kernel, TimeRange::ALL, &Progress::default())?;
    let seconds = began.elapsed().as_secs_f64();
    let cpu_seconds = cpu.elapsed().as_secs_f64();
    let mut wrong = 0.0;
    let mut whole = 0.0;
    for row in &report.rows {
        let kernel = &kernels[run.trace.group(row.group).name.parse::<usize>()?];
        for (estimate, rate) in row.values.iter().zip(kernel.rates) {
            let truth = (rate + case.background) * row.timing.total as f64;
            wrong += (estimate.value.ok_or("a kernel has no count")? - truth).abs();
            whole += truth;
        }
    }
    Ok(Figures { seconds, cpu_seconds, error: wrong / whole })
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let path = &folder.path().join("run.kscope");
    let mut floor = None;
    for case in [FLOOR].into_iter().chain(CASES) {
        let kernels = generate(case, path)?;
        let rounds: Vec<Figures> = (0..ROUNDS).map(|_| measure(case, path, &kernels)).collect::<Outcome<_>>()?;
        let best = rounds.into_iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
        let Figures { seconds, cpu_seconds, error } = best.ok_or("no round ran")?;
        let ratio = cpu_seconds / *floor.get_or_insert(cpu_seconds);
        println!("{case:?}");
        println!("  {seconds:.2} s, {cpu_seconds:.2} s of CPU: {ratio:.1} x the first; error {:.2} %", 100.0 * error);
    }
    Ok(())
}
