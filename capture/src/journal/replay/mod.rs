//! Feeds journals to the builder: first the clocks of all, then each process's definitions, then its events.

mod counters;
mod definitions;
mod demangle;
mod devices;
mod halts;
mod operators;
mod queued;
mod samples;
mod stacks;
mod stalls;
mod tasks;
mod tracks;
mod work;

use std::path::PathBuf;

use foldhash::HashMap;
use kernscope_formats::{Builder, Error, MAX_TIME, Nanos, Progress, Result, TimeRange, Unrecorded};

use self::definitions::Definitions;
use self::devices::Devices;
use self::halts::Halts;
use self::samples::ThreadKey;
use self::stacks::Binaries;
use self::tracks::Tracks;
use super::clocks::HostClocks;
use super::layout::{ClockPair, Clocks, Halted, OTHER_APIS_FACT, Paused, Record, TracingEnded, axis};
use super::reader::{Event, JournalFile};
use super::tail::Tail;

const PROGRESS_STEP: u64 = 1 << 16;

/// What every part of one process's replay needs.
struct Process<'a> {
    builder: &'a mut Builder,
    clocks: &'a HostClocks,
    devices: &'a mut Devices,
    halts: &'a mut Halts,
    definitions: &'a Definitions,
    tracks: Tracks,
    /// The cut. What began earlier is drawn from here on, as unfinished.
    since: Nanos,
    /// The latest time that was placed.
    last: Nanos,
}

impl Process<'_> {
    #[inline]
    fn place(&mut self, time: u64) -> Nanos {
        let time = self.clocks.place(time).max(self.since);
        self.last = self.last.max(time);
        time
    }

    fn unrecorded(&mut self, range: TimeRange) {
        let track = self.process_track();
        self.builder.unrecorded(Unrecorded::new(range, Some(track)));
    }

    /// Places two times on the given axis, which may be before the cut.
    /// `None` if that is the clock of a device which was never paired.
    fn place_on(&mut self, axis: u64, device: u64, start: u64, end: u64) -> Option<TimeRange> {
        let clock = match axis {
            axis::EPOCH => &self.clocks.epoch,
            axis::DEVICE => self.definitions.device_clocks.get(&(device as u32))?,
            _ => {
                let range = TimeRange::new(self.clocks.place(start), self.clocks.place(end));
                self.last = self.last.max(range.end);
                return Some(range);
            }
        };
        Some(TimeRange::new(clock.convert(start), clock.convert(end)))
    }
}

/// What a first look at the journals gives.
#[derive(Default)]
struct Survey<'a> {
    readable: Vec<&'a PathBuf>,
    clock_pairs: Vec<Clocks>,
    bytes: u64,
}

fn survey<'a>(paths: &'a [PathBuf], tail: &mut Tail, builder: &mut Builder) -> Result<Survey<'a>> {
    let mut survey = Survey::default();
    for path in paths {
        match tail.open(path) {
            Ok(Some(file)) => {
                survey.clock_pairs.push(file.header.clocks);
                survey.clock_pairs.extend(file.chunk_headers().map(|header| header.clocks));
                // Only the recorder, whose journal is the oldest, writes pairings as records.
                if survey.readable.is_empty() {
                    file.scan(|event| {
                        if let Record::ClockPair(ClockPair { cycles, monotonic, realtime }) = event.record {
                            survey.clock_pairs.push(Clocks { cycles, monotonic, realtime });
                        }
                    });
                }
                survey.bytes += file.byte_len();
                survey.readable.push(path);
            }
            Ok(None) => {
                builder.warn("journal_empty", 1, || "a process died or met a full disk before its first event".into())
            }
            Err(error @ Error::Invalid { .. }) => builder.warn("journal_damaged", 1, || error.to_string()),
            Err(error) => return Err(error),
        }
    }
    Ok(survey)
}

pub fn run(paths: &[PathBuf], builder: &mut Builder, progress: &Progress) -> Result<()> {
    run_tail(paths, &mut Tail::default(), builder, progress)
}

/// Leaves out what ended before the cut of `tail`.
pub fn run_tail(paths: &[PathBuf], tail: &mut Tail, builder: &mut Builder, progress: &Progress) -> Result<()> {
    tail.skip_discarded(paths);
    let Survey { readable, clock_pairs, bytes } = survey(paths, tail, builder)?;
    let since = tail.cut().map_or(Nanos::MIN, |cut| cut.monotonic as Nanos);
    if let Some((first, cut)) = clock_pairs.first().zip(tail.cut()) {
        let seconds = cut.monotonic.saturating_sub(first.monotonic) as f64 / 1e9;
        builder.warn("start_left_out", 1, || {
            format!("only the latest stretch is here: the first {seconds:.1} s are left out, and what spans the cut is unfinished")
        });
    }
    if let Some(first) = clock_pairs.first() {
        let base = i128::from(first.realtime) - i128::from(first.monotonic);
        builder.properties_mut().insert("clock_base_ns".into(), base.to_string());
    }
    builder.properties_mut().insert("source".into(), "kernscope record".into());

    progress.begin("Reading the journal", bytes);
    let clocks = HostClocks::new(&clock_pairs);
    let mut devices = Devices::default();
    let mut halts = Halts::default();
    let mut binaries = Binaries::default();
    let mut functions = stalls::Functions::default();
    let mut threads = HashMap::default();
    let mut sampled = Vec::new();
    let mut saw_api = false;
    for path in readable {
        let Some(file) = tail.open(path)? else { continue };
        let definitions = Definitions::read(&file, &clocks, &mut devices, &mut binaries, builder);
        saw_api |= !definitions.api_names.is_empty();
        let tracks = Tracks::new(&file);
        let mut process = Process {
            builder,
            clocks: &clocks,
            devices: &mut devices,
            halts: &mut halts,
            definitions: &definitions,
            tracks,
            since,
            last: Nanos::MIN,
        };
        let unreadable = replay(&file, &mut process, &mut functions, progress)? + file.chunks.damaged_blocks;
        let key = |tid| ThreadKey { process: file.header.clocks.monotonic, tid };
        threads.extend(process.tracks.threads().map(|(tid, track)| (key(tid), track)));
        builder.warn("journal_damaged", unreadable, || format!("{}: records could not be read", path.display()));
        builder.warn("events_dropped", file.header.dropped, || {
            "events were dropped: the journal could not grow (a full disk, a size limit or lost permission), or they came from a signal or fork handler".into()
        });
        if definitions.has_thread_samples {
            sampled.push((file, definitions.stacks));
        }
    }
    for (file, stacks) in sampled {
        samples::replay(&file, &stacks, &threads, &clocks, since, builder);
    }
    devices.name_shared_queues(builder);
    if let Some(folder) = paths.first().and_then(|path| path.parent()) {
        functions.finish(folder, builder);
    }
    let reason = builder.properties_mut().remove("silence_reason");
    let others = builder.properties_mut().remove(OTHER_APIS_FACT).map(|advice| format!("the program loaded {advice}"));
    let reason = others.or(reason);
    builder.warn("no_api_seen", (!saw_api).into(), || {
        let reason = reason.unwrap_or_else(|| "the program uses none of them, or ended first".into());
        format!("no OpenCL, CUDA, Vulkan, NVTX or ITT call was seen, so there are only counters: {reason}")
    });
    Ok(())
}

fn replay(
    file: &JournalFile,
    process: &mut Process<'_>,
    functions: &mut stalls::Functions,
    progress: &Progress,
) -> Result<u64> {
    let mut tasks = tasks::Tasks::new(file.strands.len());
    let mut counters = counters::Counters::default();
    let mut work = work::GpuWork::default();
    let mut turns = stalls::Turns::default();
    let mut events = 0_u64;
    let mut reported = 0;
    let unreadable = file.merge(|event: &Event| {
        if event.after_loss {
            tasks.lose_track(process, event.writer);
        }
        match event.record {
            Record::Set(_) | Record::Add(_) | Record::Gap(_) | Record::Sample(_) | Record::Samples(_) => {
                counters.replay(process, event)
            }
            Record::Paused(Paused { start, end }) => {
                let range = TimeRange::new(process.place(start), process.place(end));
                process.builder.unrecorded(Unrecorded::new(range, None));
            }
            Record::Halted(Halted { start, end }) => {
                let range = TimeRange::new(process.place(start), process.place(end));
                process.builder.unrecorded(Unrecorded::new(range, None));
                process.halts.add(range);
            }
            Record::ApiCall(_) | Record::Work(_) | Record::WorkTimes(_) => work.replay(process, event),
            Record::RenderPass(_)
            | Record::QueueTask(_)
            | Record::WorkValue(_)
            | Record::WorkQueued(_)
            | Record::WorkSettled(_) => work.replay(process, event),
            Record::TracingEnded(TracingEnded { time }) => {
                let range = TimeRange::new(process.place(time), MAX_TIME);
                process.unrecorded(range);
            }
            Record::TracingPaused(_)
            | Record::TracingResumed(_)
            | Record::SampledFunction(_)
            | Record::AddressSample(_)
            | Record::StallTurn(_) => turns.replay(process, functions, event),
            _ => tasks.replay(process, event),
        }
        events += 1;
        if events.is_multiple_of(PROGRESS_STEP) {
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
    tasks.finish(process);
    counters.finish(process);
    work.finish(process);
    turns.finish(process);
    Ok(unreadable)
}
