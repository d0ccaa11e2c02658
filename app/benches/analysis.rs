//! The full report on a synthetic run, against itself on one thread and against DuckDB; and `compare`, `explain` and
//! the search for steps against it. Then the reports by code, on a run that has stacks.
//!
//! `cargo bench --bench analysis [-- LAUNCHES]`, after `tests/run` has installed DuckDB.

mod code;
mod heap;

use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use kernscope::analysis::Run;
use kernscope::analysis::compare::Comparison;
use kernscope::analysis::findings::Explanation;
use kernscope::analysis::metrics::Library;
use kernscope::analysis::report::{By, Report};
use kernscope::analysis::steps::Marks;
use kernscope::analysis::summary::Summary;
use kernscope_formats::*;

const PERIOD: i64 = 100_000;
const NAMES: usize = 200;
const COUNTERS: usize = 8;
const ROUNDS: usize = 3;

type Outcome<T> = std::result::Result<T, Box<dyn Error>>;

/// Writes the run as a trace, and as two tables for DuckDB. A loop of 500 launches repeats with jitter.
fn generate(folder: &Path, launches: usize) -> Outcome<()> {
    let mut builder = Builder::create(folder.join("run.kscope"))?;
    let mut random = fastrand::Rng::with_seed(1);
    let device = builder.device(Device::new("", "synthetic"));
    let gpu = builder.track(None, TrackKind::Gpu, "GPU");
    builder.track_mut(gpu).device = Some(device);
    let queue = builder.track(Some(gpu), TrackKind::Queue, "queue");
    let counters: [CounterId; COUNTERS] =
        std::array::from_fn(|index| builder.counter(Counter::new(format!("c{index}"), Meaning::Count)));
    counters.iter().for_each(|&id| builder.counter_mut(id).device = Some(device));
    let mut kind = |name| {
        (
            builder.named(&format!("k{name}"), Kind::Kernel),
            random.i64(5_000..190_000),
            [(); COUNTERS].map(|()| random.f64()),
        )
    };
    let kinds: Vec<_> = (0..NAMES).map(&mut kind).collect();
    let order: Vec<usize> = (0..500).map(|at| at * 7 % NAMES).collect();

    let table = |name: &str| std::fs::File::create(folder.join(name)).map(BufWriter::new);
    let mut kernels = table("kernels.csv")?;
    let mut samples = table("samples.csv")?;
    let mut time = 0;
    let mut sample = TimeRange::new(0, PERIOD);
    let mut counts = [0.0; COUNTERS];
    for &name in order.iter().cycle().take(launches) {
        let (label, length, rates) = kinds[name];
        let launch = TimeRange::new(time, time + length + random.i64(0..length / 30));
        builder.span(queue, label, launch, &Args::NONE);
        writeln!(kernels, "k{name},{},{}", launch.start, launch.end)?;
        time = launch.end + random.i64(500..3000);
        loop {
            counts
                .iter_mut()
                .zip(rates)
                .for_each(|(count, rate)| *count += rate * sample.clip(launch).duration() as f64);
            if sample.end > time {
                break;
            }
            let values = std::mem::take(&mut counts).map(|count| (count * (0.95 + 0.1 * random.f64())) as u64);
            counters.iter().zip(values).for_each(|(&id, value)| builder.sample(id, sample, value));
            writeln!(samples, "{},{},{}", sample.start, sample.end, values.map(|value| value.to_string()).join(","))?;
            sample = sample.shifted(PERIOD);
        }
    }
    Ok(builder.finish().map(drop)?)
}

fn seconds<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}

/// Each opens the run anew, as its command does.
fn explain(open: impl Fn() -> Outcome<Run>) -> Outcome<()> {
    let progress = Progress::default();
    let mut best = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        let round = [
            seconds(|| Ok(Explanation::new(&open()?, TimeRange::ALL, &[], &progress)?))?,
            seconds(|| Ok(Summary::new(&open()?, TimeRange::ALL, &progress)?))?,
            seconds(|| Ok(Report::new(&open()?, By::Kernel, TimeRange::ALL, &progress)?))?,
        ];
        best = std::array::from_fn(|at| best[at].min(round[at]));
    }
    let [explain, summary, report] = best;
    println!("explain {explain:.2} s: {:.2} x the summary and the report together", explain / (summary + report));
    Ok(())
}

/// The seconds that DuckDB takes.
fn peer(folder: &Path) -> Outcome<f64> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut python = Command::new(tests.join(".venv/bin/python"));
    let output = python.arg(tests.join("tools/split_by_time.py")).current_dir(folder).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse().map_err(|_| String::from_utf8_lossy(&output.stderr))?)
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let progress = Progress::default();
    let launches = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000);
    generate(folder.path(), launches)?;
    let open =
        || Outcome::Ok(Run::new("run".into(), Trace::open(folder.path().join("run.kscope"))?, &Library::default())?);
    let report = |threads| {
        let run = open()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        Outcome::Ok(
            pool.install(|| Report::new(&run, By::Kernel, TimeRange::ALL, &progress))?
                .rows
                .into_iter()
                .map(|row| row.values)
                .collect::<Vec<_>>(),
        )
    };
    let compare = || Outcome::Ok(Comparison::of_runs(&open()?, &open()?, &progress)?);
    let steps = || Outcome::Ok(Marks::of_run(&open()?, &progress)?.map_or(0, |marks| marks.count));
    let mut best = [f64::INFINITY; 5];
    for _ in 0..ROUNDS {
        let round =
            [seconds(|| report(1))?, seconds(|| report(2))?, peer(folder.path())?, seconds(compare)?, seconds(steps)?];
        best = std::array::from_fn(|at| best[at].min(round[at]));
    }
    let [one, two, duckdb, compared, stepped] = best;
    println!(
        "{launches} launches, {} samples of {COUNTERS} counters; best of {ROUNDS}",
        open()?.trace.samples(CounterId(0)).len()
    );
    println!("report on one thread {one:.2} s, on two {two:.2} s: {:.2} x", one / two);
    println!("DuckDB, splitting by time only, on two threads {duckdb:.2} s: {:.2} x the report", duckdb / two);
    println!("identical on any number of threads: {}", report(1)? == report(5)?);
    println!("peak heap {} MiB", heap::peak_during(|| report(2).is_ok()).1);
    println!("compare {compared:.2} s: {:.2} x two reports", compared / two / 2.0);

    println!("finding {} steps {stepped:.2} s: {:.2} x the report", steps()?, stepped / two);

    explain(open)?;
    code::run(folder.path(), launches)
}
