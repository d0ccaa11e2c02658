//! Decodes CUPTI's activity records. The fields read here have the same offsets in every known version.

use crate::journal::layout::{CudaCall, CudaWork, work};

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

#[derive(Debug, PartialEq, Eq)]
pub enum Name {
    Fixed(&'static str),
    /// The address of a C string that CUPTI owns.
    At(usize),
}

#[derive(Debug)]
pub enum Activity {
    Call { domain: u32, function: u32, record: CudaCall },
    Work { device: u16, name: Name, record: CudaWork },
}

impl Activity {
    /// `bytes` starts at a record. Kinds that we did not ask for give `None`.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let field = |at: usize, len: usize| {
            Some(bytes.get(at..at + len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
        };
        let (word, half) = (|at| field(at, 8), |at| field(at, 4));
        let transfer = |work, name, correlation, graph| {
            let record = CudaWork {
                start: word(16)?,
                end: word(24)?,
                work,
                stream: half(40)?,
                correlation: half(correlation)?,
                graph: half(graph)?,
                bytes: word(8)?,
                ..CudaWork::default()
            };
            Some(Self::Work { device: half(32)? as u16, name: Name::Fixed(name), record })
        };
        match half(0)? as u32 {
            MEMCPY => transfer(work::COPY, copy_name(field(4, 1)?), 44, 72),
            PEER_MEMCPY => transfer(work::COPY, copy_name(field(4, 1)?), 60, 80),
            MEMSET => transfer(work::FILL, "Memset", 44, 72),
            domain @ (DRIVER | RUNTIME) => {
                let record = CudaCall { start: word(8)?, end: word(16)?, tid: half(28)?, correlation: half(32)? };
                Some(Self::Call { domain, function: half(4)? as u32, record })
            }
            CONCURRENT_KERNEL => {
                let record = CudaWork {
                    start: word(16)?,
                    end: word(24)?,
                    work: work::KERNEL,
                    stream: half(48)?,
                    correlation: half(92)?,
                    graph: half(156)?,
                    bytes: half(76)? + half(80)?,
                    registers: field(6, 2)?,
                    grid0: half(52)?,
                    grid1: half(56)?,
                    grid2: half(60)?,
                    block: field(64, 2)? | field(68, 2)? << 16 | field(72, 2)? << 32,
                };
                Some(Self::Work { device: half(40)? as u16, name: Name::At(word(104)? as usize), record })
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
                Activity::Work { device, name, record: work } => {
                    let mut fields = vec![
                        work.start,
                        work.end,
                        work.correlation,
                        device.into(),
                        work.stream,
                        work.graph,
                        work.bytes,
                    ];
                    if let Name::At(address) = name {
                        fields.extend([work.registers, work.grid0, work.grid1, work.grid2]);
                        fields.extend([
                            work.block & 0xffff,
                            work.block >> 16 & 0xffff,
                            work.block >> 32,
                            address as u64,
                        ]);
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
