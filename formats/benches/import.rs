//! A full import of a PyTorch-like trace, against one serde_json pass over it that keeps nothing.
//!
//! `cargo bench -p kernscope-formats --bench import [-- EVENTS]`. Needs `python3` and 1.5 GB of temporary space.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use kernscope_formats::import::{Options, load};
use kernscope_formats::{Kind, map_file};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 5;

static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK_HEAP: AtomicUsize = AtomicUsize::new(0);

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn count_growth(bytes: usize) {
    PEAK_HEAP.fetch_max(HEAP.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

#[allow(unsafe_code)]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_growth(layout.size());
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count_growth(size);
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// The floor: three borrowed fields of each event, summed by kernel name on one thread.
#[derive(Deserialize)]
struct Floor<'a> {
    #[serde(rename = "traceEvents", borrow, deserialize_with = "sum_kernels")]
    microseconds: HashMap<&'a str, f64>,
}

fn sum_kernels<'a, D: Deserializer<'a>>(events: D) -> std::result::Result<HashMap<&'a str, f64>, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Event<'a> {
        cat: &'a str,
        name: &'a str,
        dur: f64,
    }

    struct Sum;

    impl<'a> Visitor<'a> for Sum {
        type Value = HashMap<&'a str, f64>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a list of events")
        }

        fn visit_seq<A: SeqAccess<'a>>(self, mut events: A) -> std::result::Result<Self::Value, A::Error> {
            let mut totals = HashMap::new();
            while let Some(event) = events.next_element::<Event<'a>>()? {
                if event.cat == "kernel" {
                    *totals.entry(event.name).or_default() += event.dur;
                }
            }
            Ok(totals)
        }
    }

    events.deserialize_seq(Sum)
}

/// The best wall and CPU seconds so far.
struct Best {
    wall: f64,
    cpu: f64,
}

impl Best {
    const NONE: Self = Self { wall: f64::INFINITY, cpu: f64::NAN };

    fn time<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (cpu, start) = (cpu_seconds(), Instant::now());
        let result = work();
        self.wall = self.wall.min(start.elapsed().as_secs_f64());
        self.cpu = self.cpu.min(cpu.zip(cpu_seconds()).map_or(f64::NAN, |(before, after)| after - before));
        result
    }
}

/// User and system time of all threads, where Linux gives it.
fn cpu_seconds() -> Option<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.skip(11).take(2).map(|ticks| Some(ticks.parse::<f64>().ok()? / 100.0)).sum()
}

/// Returns the import's best wall time.
fn measure(events: u64) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let path: PathBuf = folder.path().join("trace.json");
    let generator = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/tools/make_kineto_trace.py");
    let status =
        Command::new("python3").arg(generator).arg(events.to_string()).arg(&path).stdout(Stdio::null()).status()?;
    assert!(status.success(), "the generator failed");
    std::fs::File::open(&path)?.sync_all()?;
    let truth: HashMap<String, i64> = serde_json::from_slice(&std::fs::read(path.with_extension("json.truth"))?)?;

    let (mut floor, mut import) = (Best::NONE, Best::NONE);
    PEAK_HEAP.store(0, Relaxed);
    for _ in 0..RUNS {
        let names = floor.time(|| Ok(serde_json::from_slice::<Floor<'_>>(&map_file(&path)?)?.microseconds.len()))?;
        let trace = import.time(|| Ok(load(std::slice::from_ref(&path), &Options::default())?))?;
        let kernels = trace.groups().filter(|group| group.kind == Kind::Kernel);
        assert_eq!(kernels.map(|group| (group.name.to_owned(), group.total)).collect::<HashMap<_, _>>(), truth);
        assert_eq!((names, trace.links().count() as u64), (truth.len(), events / 5));
    }
    println!("{events} events, {} MB, best of {RUNS}", path.metadata()?.len() / 1_000_000);
    println!("  serde_json  {:.3} s wall  {:.2} s CPU", floor.wall, floor.cpu);
    println!("  import      {:.3} s wall  {:.2} s CPU", import.wall, import.cpu);
    println!("  ratio       {:.2} wall     {:.2} CPU", import.wall / floor.wall, import.cpu / floor.cpu);
    println!("  peak heap   {} MiB", PEAK_HEAP.load(Relaxed) >> 20);
    Ok(import.wall)
}

fn main() -> Result<()> {
    let events = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(5_000_000);
    let (tenth, whole) = (measure(events / 10)?, measure(events)?);
    println!(
        "ten times the input takes {:.1} times as long, on {} threads",
        whole / tenth,
        rayon::current_num_threads()
    );
    Ok(())
}
