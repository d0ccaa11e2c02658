//! What a long recording costs. This program records itself, marking tasks as fast as it can.
//!
//! `cargo bench -p kernscope-capture --bench long_runs [-- TASKS]`, where the tasks are those under a bound.

use std::error::Error;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use kernscope_capture::{Live, Options, Recording, mark, task};
use kernscope_formats::Progress;

type Outcome<T> = Result<T, Box<dyn Error>>;

const KEEP: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
const PARTS: usize = 5;
const REFRESHES: usize = 5;
/// A followed program marks so many between two refreshes.
const NEW_TASKS: u64 = 20_000;
const MIB: f64 = (1 << 20) as f64;

fn mark_tasks(count: u64) {
    (0..count).for_each(|_| drop(task!("span")));
}

fn await_file(path: &Path) {
    while !path.exists() {
        std::thread::sleep(POLL);
    }
}

/// The recorded program. It tells of each round by a file, and waits for one before the next.
fn program(folder: &Path, first_tasks: u64, further_rounds: usize) -> Outcome<()> {
    for round in 0..=further_rounds {
        let began = ThreadTime::now();
        mark_tasks(if round == 0 { first_tasks } else { NEW_TASKS });
        std::fs::write(folder.join("next"), began.elapsed().as_nanos().to_string())?;
        std::fs::rename(folder.join("next"), folder.join(format!("marked-{round}")))?;
        if round < further_rounds {
            await_file(&folder.join(format!("seen-{round}")));
        }
    }
    Ok(())
}

fn options(folder: &Path, tasks: u64, further_rounds: usize) -> Outcome<Options> {
    let [tasks, rounds] = [tasks.to_string().into(), further_rounds.to_string().into()];
    let command = [std::env::current_exe()?.into_os_string(), folder.into(), tasks, rounds];
    let mut options = Options::new(command, folder.join("run.kscope"));
    options.counters = Some(Vec::new());
    Ok(options)
}

fn disk_bytes(journals: &Path) -> u64 {
    let files = std::fs::read_dir(journals).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.blocks() * 512).sum()
}

fn resident_bytes() -> Option<u64> {
    let pages: u64 = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * 4096)
}

fn print_peaks(name: &str, looks: &[u64]) {
    let peaks = looks.chunks(looks.len().div_ceil(PARTS).max(1)).filter_map(|part| part.iter().max());
    println!("  {name}, most MiB in each fifth: {:.0?}", Vec::from_iter(peaks.map(|&bytes| bytes as f64 / MIB)));
}

fn bounded(tasks: u64) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let mut options = options(folder.path(), tasks, 0)?;
    options.keep = Some(KEEP);
    let began = Instant::now();
    let cpu = ProcessTime::now();
    let recording = Recording::start(&options)?;
    let mut disk = Vec::new();
    let mut memory = Vec::new();
    while !folder.path().join("marked-0").exists() {
        disk.push(disk_bytes(&folder.path().join("run.kscope.journal")));
        memory.extend(resident_bytes());
        std::thread::sleep(POLL);
    }
    let seconds = began.elapsed().as_secs_f64();
    println!("{tasks} tasks in {seconds:.0} s, keeping {KEEP:?}: {:.2} cores", cpu.elapsed().as_secs_f64() / seconds);
    print_peaks("disk", &disk);
    print_peaks("the recorder's memory", &memory);
    let trace = recording.finish(&Progress::default())?.trace;
    let codes = Vec::from_iter(trace.warnings().iter().map(|warning| &warning.code));
    println!("  {} tasks in {:.2} s are kept; {codes:?}", trace.span_count(), trace.range().duration() as f64 / 1e9);
    Ok(())
}

/// The least CPU time of a refresh, in seconds.
fn followed(tasks: u64) -> Outcome<f64> {
    let folder = tempfile::tempdir()?;
    let options = options(folder.path(), tasks, REFRESHES + 1)?;
    let recording = Recording::start(&options)?;
    let mut live = Live::find(&options.output)?;
    let mut times = Vec::new();
    for round in 0..=REFRESHES {
        await_file(&folder.path().join(format!("marked-{round}")));
        let began = ProcessTime::now();
        live.latest(&Progress::default())?;
        times.push(began.elapsed().as_secs_f64());
        std::fs::write(folder.path().join(format!("seen-{round}")), "")?;
    }
    let least = times[1..].iter().copied().fold(f64::INFINITY, f64::min);
    let began = ProcessTime::now();
    recording.finish(&Progress::default())?;
    let saving = began.elapsed().as_secs_f64();
    println!("{tasks} tasks: first look {:.3} s, refresh {least:.3} s, saving {saving:.2} s", times[0]);
    Ok(least)
}

fn paused() -> Outcome<()> {
    const TASKS: u64 = 20_000_000;
    for is_paused in [false, true] {
        let folder = tempfile::tempdir()?;
        let mut options = options(folder.path(), TASKS, 0)?;
        options.paused = is_paused;
        Recording::start(&options)?.leave()?;
        let nanos: f64 = std::fs::read_to_string(folder.path().join("marked-0"))?.parse()?;
        println!("a task, {}: {:.1} ns", if is_paused { "paused" } else { "recorded" }, nanos / TASKS as f64);
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    if let (true, [folder, tasks, rounds]) = (mark::is_recording(), &words[..]) {
        return program(Path::new(folder), tasks.parse()?, rounds.parse()?);
    }
    bounded(words.first().map_or(Ok(1e9), |tasks| tasks.parse())? as u64)?;
    let small = followed(1_000_000)?;
    println!("  {:.2} x", followed(30_000_000)? / small);
    paused()
}
