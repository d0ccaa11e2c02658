//! Feeds journals to the builder: first the clocks of all, then each process's definitions, then its events.

mod counters;
mod cuda;
mod definitions;
mod demangle;
mod devices;
mod opencl;
mod tasks;
mod tracks;

use std::path::PathBuf;

use kernscope_formats::{Builder, Error, Nanos, Number, Progress, Result, TimeRange};

use self::definitions::Definitions;
use self::devices::Devices;
use self::tracks::Tracks;
use super::clocks::HostClocks;
use super::layout::{Clocks, Record, value};
use super::reader::{Event, JournalFile};

const PROGRESS_STEP: u64 = 1 << 16;

/// What every part of one process's replay needs.
struct Process<'a> {
    builder: &'a mut Builder,
    clocks: &'a HostClocks,
    devices: &'a mut Devices,
    definitions: &'a Definitions,
    tracks: Tracks,
    /// The latest time that was placed.
    last: Nanos,
}

impl Process<'_> {
    #[inline]
    fn place(&mut self, time: u64) -> Nanos {
        let time = self.clocks.place(time);
        self.last = self.last.max(time);
        time
    }

    fn place_epoch(&self, start: u64, end: u64) -> TimeRange {
        TimeRange::new(self.clocks.epoch.convert(start), self.clocks.epoch.convert(end))
    }
}

fn number(value_type: u64, bits: u64) -> Number {
    match value_type {
        value::I64 => Number::I64(bits as i64),
        value::F64 => Number::F64(f64::from_bits(bits)),
        _ => Number::U64(bits),
    }
}

pub fn run(paths: &[PathBuf], builder: &mut Builder, progress: &Progress) -> Result<()> {
    let (mut pairs, mut readable, mut bytes) = (Vec::new(), Vec::new(), 0);
    for path in paths {
        match JournalFile::open(path) {
            Ok(Some(file)) => {
                pairs.push(file.header.clocks);
                pairs.extend(file.writers.iter().flatten().map(|(chunk, _)| chunk.clocks));
                // Only the recorder, whose journal is the oldest, writes pairings as records.
                if readable.is_empty() {
                    file.scan(|event| {
                        if let Record::ClockPair(pair) = event.record {
                            pairs.push(Clocks {
                                cycles: pair.cycles,
                                monotonic: pair.monotonic,
                                realtime: pair.realtime,
                            });
                        }
                    });
                }
                bytes += file.byte_len();
                readable.push(path);
            }
            Ok(None) => {
                builder.warn("journal_empty", 1, || "a process died or met a full disk before its first event".into())
            }
            Err(error @ Error::Invalid { .. }) => builder.warn("journal_damaged", 1, || error.to_string()),
            Err(error) => return Err(error),
        }
    }
    if let Some(first) = pairs.first() {
        let base = i128::from(first.realtime) - i128::from(first.monotonic);
        builder.properties_mut().insert("clock_base_ns".into(), base.to_string());
    }
    builder.properties_mut().insert("source".into(), "kernscope record".into());

    progress.begin("Reading the journal", bytes);
    let (clocks, mut devices, mut saw_api) = (HostClocks::new(&pairs), Devices::default(), false);
    for path in readable {
        let Some(file) = JournalFile::open(path)? else { continue };
        let definitions = Definitions::read(&file, &clocks, &mut devices, builder);
        saw_api |= !definitions.apis.is_empty();
        let tracks = Tracks::new(&file);
        let process = Process {
            builder,
            clocks: &clocks,
            devices: &mut devices,
            definitions: &definitions,
            tracks,
            last: Nanos::MIN,
        };
        let unreadable = replay(&file, process, progress)? + file.damaged_blocks;
        builder.warn("journal_damaged", unreadable, || format!("{}: records could not be read", path.display()));
        builder.warn("events_dropped", file.header.dropped, || {
            "events were dropped: the journal could not grow (a full disk, a size limit or lost permission), or they came from a signal or fork handler".into()
        });
    }
    devices.name_shared_queues(builder);
    let reason = builder.properties_mut().remove("silence_reason");
    builder.warn("no_api_seen", (!saw_api).into(), || {
        let reason = reason.unwrap_or_else(|| "the program uses none of them, or ended first".into());
        format!("no OpenCL, CUDA, NVTX or ITT call was seen, so there are only counters: {reason}")
    });
    Ok(())
}

fn replay(file: &JournalFile, mut process: Process<'_>, progress: &Progress) -> Result<u64> {
    let mut tasks = tasks::Tasks::new(file.writers.len());
    let mut counters = counters::Counters::default();
    let mut opencl = opencl::Commands::default();
    let mut cuda = cuda::Activities::new(process.builder);
    let (mut events, mut reported) = (0_u64, 0);
    let unreadable = file.merge(|event: &Event| {
        if event.after_loss {
            tasks.lose_track(&mut process, event.writer);
        }
        match event.record {
            Record::Set(_) | Record::Add(_) | Record::Gap(_) | Record::Sample(_) => {
                counters.replay(&mut process, event)
            }
            Record::Call(_) | Record::Enqueue(_) | Record::Complete(_) => opencl.replay(&mut process, event),
            Record::CudaCall(_) | Record::CudaWork(_) => cuda.replay(&mut process, event),
            _ => tasks.replay(&mut process, event),
        }
        events += 1;
        if events % PROGRESS_STEP == 0 {
            // No record is shorter than a word, so this never runs ahead.
            reported += PROGRESS_STEP * 8;
            progress.advance(PROGRESS_STEP * 8)?;
        }
        Ok(())
    })?;
    progress.advance(file.byte_len().saturating_sub(reported))?;

    // The recorder watched the program itself until it ended; of a child, only its last event is known.
    let is_program = process.builder.properties_mut().get("pid") == Some(&file.header.pid.to_string());
    let run_end = process.builder.range().filter(|_| is_program).map(|range| range.end);
    process.last = process.last.max(run_end.unwrap_or(Nanos::MIN));
    tasks.finish(&mut process);
    opencl.finish(&mut process);
    Ok(unreadable)
}
