//! Decodes CUPTI's activity records. The fields read here have the same offsets in every known version.

use super::devices::FIRST_NUMBER;
use crate::journal::layout::{ApiCall, NO_STACK, Work, axis, memory, work};

pub const MEMCPY: u32 = 1;
pub const MEMSET: u32 = 2;
pub const DRIVER: u32 = 4;
pub const RUNTIME: u32 = 5;
pub const CONCURRENT_KERNEL: u32 = 10;
pub const PEER_MEMCPY: u32 = 22;

/// Whether CUPTI of this API version is known to lay its records out as they are read here: CUDA 12.0 to 13.5.
pub fn is_known_version(version: u32) -> bool {
    matches!(version, 18..=28 | 130000..130600)
}

/// CUPTI asks for these by bare name, and a wheel's folder is on no search path. Each takes 110 MB once it is loaded.
pub fn helper_libraries(version: u32) -> &'static [&'static str] {
    const CUDA_13: u32 = 130_000;
    if version >= CUDA_13 { &["libnvperf_host.so"] } else { &["libnvperf_host.so", "libnvperf_target.so"] }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Name {
    Fixed(&'static str),
    /// The address of a C string that CUPTI owns.
    At(usize),
}

#[derive(Debug)]
pub enum Activity {
    Call {
        domain: u32,
        function: u32,
        record: ApiCall,
    },
    /// `node` is its id in a graph, or 0.
    Work {
        name: Name,
        node: u64,
        record: Work,
    },
}

impl Activity {
    /// `bytes` starts at a record. Kinds that we did not ask for give `None`.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let field = |at: usize, len: usize| {
            Some(bytes.get(at..at + len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
        };
        let word = |at| field(at, 8);
        let half = |at| field(at, 4);
        let route = || Some(memory::route(memory_kind(field(5, 1)?), memory_kind(field(6, 1)?)));
        let transfer = |kind, name, correlation_at, graph_at: usize| {
            let record = Work {
                kind,
                device: u64::from(FIRST_NUMBER) + half(32)?,
                queue: half(40)?,
                correlation: half(correlation_at)?,
                axis: axis::EPOCH,
                start: word(16)?,
                end: word(24)?,
                graph: half(graph_at)?,
                bytes: word(8)?,
                route: if kind == work::COPY { route()? } else { Work::BLANK.route },
                ..Work::BLANK
            };
            Some(Self::Work { name: Name::Fixed(name), node: word(graph_at - 8)?, record })
        };
        match half(0)? as u32 {
            MEMCPY => transfer(work::COPY, copy_name(field(4, 1)?), 44, 72),
            PEER_MEMCPY => transfer(work::COPY, copy_name(field(4, 1)?), 60, 80),
            MEMSET => transfer(work::FILL, "Memset", 44, 72),
            domain @ (DRIVER | RUNTIME) => {
                let record = ApiCall {
                    axis: axis::EPOCH,
                    start: word(8)?,
                    end: word(16)?,
                    tid: half(28)?,
                    correlation: half(32)?,
                    stack: NO_STACK.into(),
                };
                Some(Self::Call { domain, function: half(4)? as u32, record })
            }
            CONCURRENT_KERNEL => {
                let record = Work {
                    kind: work::KERNEL,
                    device: u64::from(FIRST_NUMBER) + half(40)?,
                    queue: half(48)?,
                    correlation: half(92)?,
                    axis: axis::EPOCH,
                    start: word(16)?,
                    end: word(24)?,
                    graph: half(156)?,
                    bytes: half(76)? + half(80)?,
                    registers: field(6, 2)?,
                    extent0: half(52)?,
                    extent1: half(56)?,
                    extent2: half(60)?,
                    block0: half(64)?,
                    block1: half(68)?,
                    block2: half(72)?,
                    ..Work::BLANK
                };
                Some(Self::Work { name: Name::At(word(104)? as usize), node: word(144)?, record })
            }
            _ => None,
        }
    }
}

fn copy_name(direction: u64) -> &'static str {
    match direction {
        1 | 3 => "Memcpy HtoD",
        2 | 4 => "Memcpy DtoH",
        5..=8 => "Memcpy DtoD",
        9 => "Memcpy HtoH",
        10 => "Memcpy PtoP",
        _ => "Memcpy",
    }
}

fn memory_kind(kind: u64) -> u8 {
    match kind {
        1 => memory::PAGEABLE,
        2 => memory::PINNED,
        3 | 4 | 6 => memory::DEVICE,
        5 | 7 => memory::MANAGED,
        _ => memory::UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fixture comes from `tests/gpu/dump_records.cu` on an H200.
    #[test]
    fn records_from_a_gpu_decode_as_nvidias_structs_read_them() {
        let mut kinds = std::collections::BTreeSet::new();
        for line in include_str!("../../../tests/fixtures/cupti_records.txt").lines() {
            let (hex, expected) = line.split_once(' ').unwrap();
            let bytes: Vec<u8> =
                (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
            let found = match Activity::decode(&bytes).unwrap() {
                Activity::Call { function, record, .. } => {
                    vec![record.start, record.end, record.correlation, record.tid, function.into()]
                }
                Activity::Work { name, record: work, .. } => {
                    let device = work.device - u64::from(FIRST_NUMBER);
                    let mut fields =
                        vec![work.start, work.end, work.correlation, device, work.queue, work.graph, work.bytes];
                    if let Name::At(address) = name {
                        fields.extend([work.registers, work.extent0, work.extent1, work.extent2]);
                        fields.extend([work.block0, work.block1, work.block2, address as u64]);
                    }
                    fields
                }
            };
            assert_eq!(found, expected.split(' ').map(|field| field.parse::<u64>().unwrap()).collect::<Vec<_>>());
            assert!(Activity::decode(&bytes[..20]).is_none());
            kinds.insert(u32::from(bytes[0]));
        }
        assert_eq!(kinds, [MEMCPY, MEMSET, RUNTIME, CONCURRENT_KERNEL].into());
    }
}
