//! The CPU time, memory and page faults of the program and all its descendants.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use kernscope_formats::Meaning;

use super::{Backend, Offer, Offers, Ready, Request, Run, Sampler, Setup, Sink};
use crate::collector::clock;
use crate::journal::layout::NANOS;
use crate::{Check, Result};

pub const PERIOD: Duration = Duration::from_millis(10);
/// Finding descendants costs more than reading them, so it is done once in this many samples.
const FIND_EVERY: u32 = 10;

fn offers() -> [Offer; 3] {
    [
        Offer::new(
            "host.cpu_use",
            "Host",
            "core",
            Meaning::Mean,
            "CPU cores kept busy by the program and its children",
        ),
        Offer::new(
            "host.resident_memory",
            "Host",
            "B",
            Meaning::Level,
            "Memory that the program and its children hold in RAM",
        ),
        Offer::new(
            "host.page_faults",
            "Host",
            "fault",
            Meaning::Count,
            "Minor and major page faults of the program and its children",
        ),
    ]
}

pub fn backend(_: Arc<Setup>) -> Box<dyn Backend> {
    Box::new(Host)
}

struct Host;

impl Backend for Host {
    fn probe(&self) -> Vec<Check> {
        vec![Check::ready("Host counters", "CPU use, resident memory and page faults")]
    }

    fn offer(&self) -> Offers {
        Offers::always(offers().into())
    }

    fn start(&self, _: &Request<'_>, _: &Sink, ready: &mut Ready) -> Result<()> {
        ready.add(Self);
        Ok(())
    }
}

/// Totals since the start, with those of children that have been waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    cpu_nanos: u64,
    faults: u64,
    resident_bytes: u64,
}

impl Sampler for Host {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let [cpu, memory, faults] = offers().map(|offer| sink.counter(&offer, None));
        let Some(program) = run.started() else { return };
        let mut family = Vec::new();
        let mut last = Usage::default();
        let mut since = clock::monotonic();
        for round in 0_u32.. {
            let goes_on = run.pause_at_pace(PERIOD);
            if round % FIND_EVERY == 0 {
                family = descendants(program.pid);
            }
            if (round % FIND_EVERY == 0 && !sink.is_muted()) || !goes_on {
                sink.pair_clocks();
            }
            let now = clock::monotonic();
            let total = family.iter().filter_map(|&pid| usage(pid)).reduce(|a, b| Usage {
                cpu_nanos: a.cpu_nanos + b.cpu_nanos,
                faults: a.faults + b.faults,
                resident_bytes: a.resident_bytes + b.resident_bytes,
            });
            if let Some(total) = total {
                // A total dips while a child passes from the living to its parent's account.
                let interval = (since | NANOS, now | NANOS);
                sink.sample(
                    cpu,
                    interval,
                    total.cpu_nanos.saturating_sub(last.cpu_nanos) as f64 / (now - since) as f64,
                );
                sink.sample(faults, interval, total.faults.saturating_sub(last.faults));
                last = Usage {
                    cpu_nanos: total.cpu_nanos.max(last.cpu_nanos),
                    faults: total.faults.max(last.faults),
                    ..total
                };
            }
            sink.level(memory, now | NANOS, total.map(|total| total.resident_bytes).filter(|&bytes| bytes > 0));
            since = now;
            if !goes_on {
                break;
            }
        }
    }
}

/// Of `/proc/PID/stat`. A child counts once it has been waited for.
struct Stat {
    parent: u64,
    /// With its children's.
    faults: u64,
    own_ticks: u64,
    children_ticks: u64,
    start_ticks: u64,
    resident_pages: u64,
}

fn stat(pid: u32) -> Option<Stat> {
    /// The state's number in proc(5). The name before it may hold anything.
    const FIRST_FIELD: usize = 3;
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = str::from_utf8(bytes.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<u64> = text.split_ascii_whitespace().map(|field| field.parse().unwrap_or(0)).collect();
    let field = |number: usize| fields.get(number - FIRST_FIELD).copied();
    Some(Stat {
        parent: field(4)?,
        faults: field(10)? + field(11)? + field(12)? + field(13)?,
        own_ticks: field(14)? + field(15)?,
        children_ticks: field(16)? + field(17)?,
        start_ticks: field(22)?,
        resident_pages: field(24)?,
    })
}

#[allow(unsafe_code)]
pub fn exact_cpu_nanos(pid: u32) -> Option<u64> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: these calls write only to the variables given.
    let is_read =
        unsafe { libc::clock_getcpuclockid(pid as i32, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

#[allow(unsafe_code)]
fn system_constant(name: libc::c_int) -> u64 {
    // SAFETY: the call only reads.
    unsafe { libc::sysconf(name) as u64 }
}

pub fn page_bytes() -> usize {
    system_constant(libc::_SC_PAGESIZE) as usize
}

fn usage(pid: u32) -> Option<Usage> {
    let stat = stat(pid)?;
    let tick_nanos = 1_000_000_000 / system_constant(libc::_SC_CLK_TCK);
    // The file counts in ticks as long as our period, so the process's own clock is used where it can be.
    let own_nanos = exact_cpu_nanos(pid).unwrap_or(stat.own_ticks * tick_nanos);
    Some(Usage {
        cpu_nanos: own_nanos + stat.children_ticks * tick_nanos,
        faults: stat.faults,
        resident_bytes: stat.resident_pages * page_bytes() as u64,
    })
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// The processes that are no older than `pid`.
pub fn started_since(pid: u32) -> impl Iterator<Item = u32> {
    let start = |pid| stat(pid).map(|stat| stat.start_ticks);
    let since = start(pid).unwrap_or(0);
    numbered_entries("/proc").filter(move |&other| start(other).is_some_and(|start| start >= since))
}

/// `root` and every process under it.
pub fn descendants(root: u32) -> Vec<u32> {
    // Without the kernel's lists of children, every process must be asked for its parent.
    let parents: Option<Vec<(u32, u64)>> = (!fs::exists("/proc/thread-self/children").unwrap_or(false))
        .then(|| numbered_entries("/proc").filter_map(|pid| Some((pid, stat(pid)?.parent))).collect());
    let mut family = vec![root];
    let mut visited = 0;
    while let Some(&pid) = family.get(visited) {
        visited += 1;
        if let Some(parents) = &parents {
            family.extend(parents.iter().filter(|(_, parent)| *parent == u64::from(pid)).map(|(child, _)| child));
            continue;
        }
        for thread in numbered_entries(&format!("/proc/{pid}/task")) {
            let children = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
            family.extend(children.split_ascii_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
    }
    family
}
