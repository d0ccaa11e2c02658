//! The program's CPU cycles and instructions, through `perf_event_open`.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::FromRawFd;

use kernscope_formats::Meaning;

use super::host::PERIOD;
use super::{Offer, Run, Sampler, Sink};
use crate::collector::clock;
use crate::journal::layout::NANOS;

const HARDWARE: u32 = 0;
const TIME_ENABLED_AND_RUNNING: u64 = 3;
/// Off in the recorder, inherited by the program, and on from its `exec`. User space only, which needs no privilege.
const FLAGS: u64 = DISABLED | INHERIT | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | ENABLE_ON_EXEC;
const DISABLED: u64 = 1;
const INHERIT: u64 = 1 << 1;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const ENABLE_ON_EXEC: u64 = 1 << 12;
const CLOSE_ON_EXEC: libc::c_ulong = 8;

/// The first version of `perf_event_attr`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    event_type: u32,
    size: u32,
    config: u64,
    sampling: [u64; 2],
    read_format: u64,
    flags: u64,
    rest: [u64; 2],
}

struct Event(File);

impl Event {
    /// Counts in the programs that this thread starts from now on.
    #[allow(unsafe_code)]
    fn open(event_type: u32, config: u64) -> io::Result<Self> {
        let size = size_of::<Attributes>() as u32;
        let attributes = Attributes {
            event_type,
            size,
            config,
            read_format: TIME_ENABLED_AND_RUNNING,
            flags: FLAGS,
            ..Attributes::default()
        };
        // SAFETY: the attributes have the size they state, and a new descriptor is ours alone.
        unsafe {
            match libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(File::from_raw_fd(descriptor as i32))),
            }
        }
    }

    /// The count, the time it was enabled, and the time it had a hardware counter.
    fn read(&self) -> Option<[u64; 3]> {
        let mut reading = [0_u64; 3];
        (&self.0).read_exact(bytemuck::bytes_of_mut(&mut reading)).ok().map(|()| reading)
    }
}

pub struct Perf(Vec<(Offer, Event)>);

impl Perf {
    pub fn open() -> io::Result<Self> {
        let events = [
            Offer::new("host.cycles", "Host", "cycle", Meaning::Count, "CPU cycles of the program, in user space"),
            Offer::new(
                "host.instructions",
                "Host",
                "inst",
                Meaning::Count,
                "CPU instructions of the program, in user space",
            ),
        ];
        events
            .into_iter()
            .zip(0..)
            .map(|(offer, config)| Ok((offer, Event::open(HARDWARE, config)?)))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    pub fn offers(self) -> Vec<Offer> {
        self.0.into_iter().map(|(offer, _)| offer).collect()
    }
}

impl Sampler for Perf {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let mut counters: Vec<_> =
            self.0.iter().map(|(offer, event)| (sink.counter(offer, None), event, [0; 3])).collect();
        let (mut goes_on, mut since, mut shared) = (run.started().is_some(), clock::monotonic(), 0);
        while goes_on {
            goes_on = run.pause(PERIOD);
            let now = clock::monotonic();
            for (counter, event, last) in &mut counters {
                let Some(reading) = event.read() else { continue };
                let [count, enabled, running] = std::array::from_fn(|field| reading[field].saturating_sub(last[field]));
                if running >= enabled {
                    sink.sample(*counter, (since | NANOS, now | NANOS), count);
                } else {
                    shared += 1;
                }
                *last = reading;
            }
            since = now;
        }
        sink.problem(
            "cpu_counters_shared",
            shared,
            "another tool took turns on the CPU's counters: those samples are gaps",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Virtual machines often have no hardware events, so the same path is run with a software one.
    #[test]
    fn an_event_counts_the_child_and_not_the_recorder() {
        const SOFTWARE: u32 = 1;
        const PAGE_FAULTS: u64 = 2;
        let event = match Event::open(SOFTWARE, PAGE_FAULTS) {
            Ok(event) => event,
            Err(error) => {
                return assert_ne!(error.kind(), io::ErrorKind::InvalidInput, "only permission may be lacking");
            }
        };
        std::hint::black_box(vec![1_u8; 1 << 22]);
        assert_eq!(event.read().unwrap()[0], 0);
        std::process::Command::new("true").status().unwrap();
        assert!(event.read().unwrap()[0] > 10);
    }
}
