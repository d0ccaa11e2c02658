//! The panfrost driver, as `panfrost_drm.h` declares it. It has no timer, so each dump is asked for and stamped here.

#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};

use super::counts::Counts;
use super::{Connection, Hardware, refusal};
use crate::collector::clock;
use crate::sampler::Sink;
use crate::sampler::node::{Node, Request, address, drm_request};
use crate::sampler::stream::Stream;

const GET_PARAM: Request = drm_request::<Parameter>(0x04, true);
const ENABLE: Request = drm_request::<[u32; 2]>(0x06, false);
const DUMP: Request = drm_request::<u64>(0x07, false);
const PRODUCT: u32 = 0;
const CORE_MASK: u32 = 2;
const L2_FEATURES: u32 = 8;
const MEMORY_FEATURES: u32 = 11;
/// The request takes no length, so the buffer has room for any GPU: two blocks, 16 slices and 64 cores, and as much again.
const BUFFER_BYTES: usize = 2 * (2 + 16 + 64) * 256;
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameter {
    id: u32,
    padding: u32,
    value: u64,
}

pub(super) fn connect(node: Node) -> Result<Connection, String> {
    let get = |id| {
        let mut parameter = Parameter { id, padding: 0, value: 0 };
        // SAFETY: the argument has no address in it.
        unsafe { node.call(GET_PARAM, &mut parameter) }.map(|_| parameter.value).map_err(refusal)
    };
    let hardware = Hardware {
        product: get(PRODUCT)? as u16 & 0xF00F,
        core_mask: get(CORE_MASK)?,
        l2_slices: (get(MEMORY_FEATURES)? >> 8 & 15) as u32 + 1,
        l2_features: get(L2_FEATURES)? as u32,
    };
    Ok(Connection { node, hardware, interface: "panfrost", open })
}

struct Panfrost {
    /// Closing it disables the counters.
    node: Node,
    hardware: Hardware,
    counts: Counts,
    period: Duration,
    buffer: Vec<u8>,
    since: u64,
}

fn open(node: Node, hardware: Hardware, counts: Counts, period: Duration) -> Result<Box<dyn Stream>, String> {
    // SAFETY: the argument, which enables the first set of counters, has no address in it.
    unsafe { node.call(ENABLE, &mut [1_u32, 0]) }.map_err(|error| match error.raw_os_error() {
        Some(libc::ENOSYS) => {
            "panfrost hides its counters: run `echo 1 | sudo tee /sys/module/panfrost/parameters/unstable_ioctls`"
                .into()
        }
        _ => refusal(error),
    })?;
    Ok(Box::new(Panfrost {
        node,
        hardware,
        counts,
        period: period.max(SHORTEST_PERIOD),
        buffer: vec![0; BUFFER_BYTES],
        since: 0,
    }))
}

impl Panfrost {
    /// Fills the buffer with the counts since the last dump, and gives that time.
    fn dump(&mut self) -> io::Result<(u64, u64)> {
        let before = clock::monotonic();
        // SAFETY: the buffer is larger than any dump.
        unsafe { self.node.call(DUMP, &mut address(&mut self.buffer)) }?;
        let now = before.midpoint(clock::monotonic());
        Ok((std::mem::replace(&mut self.since, now), now))
    }
}

impl Stream for Panfrost {
    fn start(&mut self) -> io::Result<()> {
        self.dump().map(drop)
    }

    fn patience(&self) -> Duration {
        self.period
    }

    fn drain(&mut self, sink: &Sink) -> io::Result<()> {
        let times = self.dump()?;
        self.counts.add_dump(self.hardware, &self.buffer);
        self.counts.write(times, sink);
        Ok(())
    }

    fn stop(&mut self, sink: &Sink) -> io::Result<()> {
        self.drain(sink)
    }
}
