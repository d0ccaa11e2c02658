//! How the window, the timeline chart and the builder grow with a run, on synthetic ones.
//!
//! `cargo bench --bench scale [-- PART...]`. A part is a number of events such as `1e9`, `wide` or `journal`.
//! Each measurement has a process of its own, and each file is deleted before the next is made.

#[path = "../heap.rs"]
mod heap;
mod synthetic;
mod window;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use cpu_time::ProcessTime;
use kernscope_capture::{Options, Recording, mark, task};
use kernscope_formats::{Progress, Trace};

type Outcome<T> = Result<T, Box<dyn Error>>;
type Figures = Vec<(&'static str, f64)>;
type Column = Vec<(String, f64)>;

const USUAL: [&str; 5] = ["1e6", "1e7", "1e8", "wide", "journal"];
const JOURNAL_SPANS: [u64; 3] = [1_000_000, 10_000_000, 100_000_000];
/// What takes milliseconds is measured this often, and the least is kept.
const ROUNDS: usize = 7;

#[allow(unsafe_code)]
fn children_cpu_seconds() -> f64 {
    // SAFETY: zeros are a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn building(events: u64, build: impl FnOnce() -> Outcome<Trace>) -> Outcome<Figures> {
    let began = ProcessTime::now();
    let trace = build()?;
    let nanos = began.elapsed().as_secs_f64() * 1e9;
    Ok(vec![
        ("building, CPU ns an event", nanos / events as f64),
        ("file, bytes an event", trace.byte_len() as f64 / events as f64),
    ])
}

fn kernscope(cache: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernscope"));
    command.env("XDG_CACHE_HOME", cache);
    command
}

/// Each command twice, from an empty cache.
fn commands(path: &Path) -> Outcome<Figures> {
    let mut figures = Figures::new();
    for (name, titles) in
        [("summary", ["`summary`, s", "`summary` again, s"]), ("report", ["`report`, s", "`report` again, s"])]
    {
        let cache = tempfile::tempdir()?;
        let mut outputs = Vec::new();
        for title in titles {
            let began = Instant::now();
            outputs.push(kernscope(cache.path()).arg(name).arg(path).output()?);
            figures.push((title, began.elapsed().as_secs_f64()));
        }
        (outputs[0].status.success() && outputs[0] == outputs[1]).then_some(()).ok_or("it failed, or changed")?;
    }
    Ok(figures)
}

fn chart(path: &Path) -> Outcome<Figures> {
    let cache = tempfile::tempdir()?;
    let began = children_cpu_seconds();
    let mut command = kernscope(cache.path());
    command.arg("chart").arg(path).args(["--kind", "timeline", "-o"]).arg(path.with_extension("svg"));
    command.status()?.success().then_some(()).ok_or("the chart failed")?;
    Ok(vec![("timeline chart, CPU ms", (children_cpu_seconds() - began) * 1e3)])
}

/// This program records itself, and what is measured is all that follows the recording.
fn journal(path: &Path, spans: u64) -> Outcome<Figures> {
    let mut options = Options::new([std::env::current_exe()?.into_os_string(), spans.to_string().into()], path);
    options.counters = Some(Vec::new());
    let recording = Recording::start(&options)?;
    building(spans, || {
        let trace = recording.finish(&Progress::default())?.trace;
        if trace.span_count() == spans { Ok(trace) } else { Err("spans were lost".into()) }
    })
}

/// In a process of its own.
fn measure_here(task: &str, path: &Path, events: u64) -> Outcome<()> {
    let (figures, heap) = heap::peak_during(|| match task {
        "building" => building(events, || Ok(synthetic::long(path, events)?)),
        "journal" => journal(path, events),
        "first frame" => window::first_frame(path),
        "disk" => window::first_frame_from_disk(path),
        "window" => window::frames(path),
        "reopening" => window::reopening(path),
        "commands" => commands(path),
        "actions" => window::actions(path),
        _ => chart(path),
    });
    figures?.into_iter().for_each(|(name, value)| println!("{name}\t{value}"));
    if !["first frame", "chart", "disk", "reopening", "commands"].contains(&task) {
        println!("{task}: peak heap, MiB\t{heap}");
    }
    Ok(())
}

/// The least of each figure.
fn measure(task: &str, path: &Path, events: u64, rounds: usize) -> Outcome<Column> {
    let mut least = Column::new();
    for _ in 0..rounds {
        let mut command = Command::new(std::env::current_exe()?);
        let output = command.args(["--measure", task]).arg(path).arg(events.to_string()).output()?;
        output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
        for (at, (name, value)) in
            str::from_utf8(&output.stdout)?.lines().filter_map(|line| line.split_once('\t')).enumerate()
        {
            least.resize(least.len().max(at + 1), (name.into(), f64::INFINITY));
            least[at].1 = least[at].1.min(value.parse()?);
        }
    }
    Ok(least)
}

/// With each figure's ratio to that of the first column that was printed into `first`.
fn print(title: &str, column: Column, first: &mut Option<Column>) {
    println!("\n{title}");
    for ((name, value), (_, base)) in column.iter().zip(&*first.get_or_insert_with(|| column.clone())) {
        println!("  {name:34}{value:10.2}{:9.2} x", value / base);
    }
}

fn run(part: &str, first: &mut Option<Column>) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let path = &folder.path().join("run.kscope");
    match part {
        "journal" => {
            let mut first = None;
            for spans in JOURNAL_SPANS {
                print(&format!("A journal of {spans} spans"), measure("journal", path, spans, 1)?, &mut first);
            }
        }
        "wide" => {
            synthetic::wide(path)?;
            print("10,000 tracks, 100,000 names and 1,000 counters", measure("actions", path, 0, 3)?, &mut None);
        }
        events => {
            let events = events.parse::<f64>()? as u64;
            let sweeps = if events < 50_000_000 { 3 } else { 1 };
            let tasks = [
                ("building", 1),
                ("first frame", ROUNDS),
                ("chart", ROUNDS),
                ("window", sweeps),
                ("reopening", 1),
                ("commands", 1),
                ("disk", 3),
            ];
            let columns = tasks.into_iter().map(|(task, rounds)| measure(task, path, events, rounds));
            print(&format!("{events} events"), columns.collect::<Outcome<Vec<_>>>()?.concat(), first);
        }
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match (mark::is_recording(), &words.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (true, [spans]) => (0..spans.parse::<u64>()?).for_each(|_| drop(task!("span"))),
        (_, ["--measure", task, path, events]) => measure_here(task, Path::new(path), events.parse()?)?,
        (_, parts) => {
            let mut first = None;
            if parts.is_empty() { &USUAL } else { parts }.iter().try_for_each(|part| run(part, &mut first))?;
        }
    }
    Ok(())
}
