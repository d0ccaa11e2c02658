//! What oneprof and unitrace print: a timeline of commands, samples, metrics for each kernel, and a summary.
//!
//! One file may hold several of these, among the program's own output.

use std::collections::BTreeMap;

use foldhash::HashMap;
use memchr::memmem;

use super::command;
use super::metric_rows::{Cells, Columns, Total};
use crate::import::gpus::Gpus;
use crate::import::merge::{Part, merge};
use crate::import::pass::{self, Counters, Launch};
use crate::import::source::Source;
use crate::import::text::{Row, without_mark};
use crate::import::{SOURCE, threads::Threads};
use crate::*;

/// The program's own output comes first.
const REACH: usize = 16 << 20;
const COMMAND_MARK: &str = " (append) ";
const INTERVAL_MARK: &str = "== Raw Kernel Intervals ==";
const MARKS: [&str; 5] = [COMMAND_MARK, INTERVAL_MARK, "GpuTime[ns]", "Stall[Events]", "=== Device Timing Summary ==="];
const MAX_SUMMARISED: usize = 1 << 20;
/// Flags by which a query says that its counts are not all its kernel's.
const FAULTS: [&str; 5] =
    ["overrunoccured", "reporterror", "reportinconsistent", "querysplitoccurred", "midqueryctxswitch"];

fn has(bytes: &[u8], mark: &str) -> bool {
    memmem::find(bytes, mark.as_bytes()).is_some()
}

pub(in crate::import) fn detect(bytes: &[u8]) -> bool {
    MARKS.iter().any(|mark| has(&bytes[..bytes.len().min(REACH)], mark))
}

pub(in crate::import) fn read(source: &Source<'_>, builder: &mut Builder) -> Result<()> {
    let has_timeline = [COMMAND_MARK, INTERVAL_MARK].iter().any(|mark| has(source.bytes, mark));
    let mut wanted = Wanted { timeline: true, launches: !has_timeline };
    if !has_timeline || !has(source.bytes, "GpuTime[ns]") {
        return read_some(source, wanted, builder);
    }
    // The launches that were measured are those of the timeline, as if they came from a second file.
    let mut parts = Vec::new();
    for name in ["the timeline", "the metrics"] {
        let mut part = Builder::temporary()?;
        match read_some(source, wanted, &mut part) {
            Err(Error::Invalid { .. }) if !wanted.timeline => {}
            outcome => parts.push(Part::new(name.into(), outcome.and_then(|()| part.finish())?)),
        }
        wanted = Wanted { timeline: false, launches: true };
    }
    merge(parts, builder, source.progress).map(drop)
}

#[derive(Clone, Copy)]
struct Wanted {
    /// Commands, intervals and samples.
    timeline: bool,
    launches: bool,
}

fn read_some(source: &Source<'_>, wanted: Wanted, builder: &mut Builder) -> Result<()> {
    builder.properties_mut().insert(SOURCE.into(), "oneprof or unitrace".into());
    let has_raw_samples = has(source.bytes, "== Raw Metrics ==");
    let mut reader = Reader { has_raw_samples, ..Reader::default() };
    let mut row = Row::default();
    let mut last = 1;
    for (line, number) in without_mark(source.bytes).split_inclusive(|&byte| byte == b'\n').zip(1..) {
        source.progress.advance(line.len() as u64)?;
        last = number;
        let text = String::from_utf8_lossy(line);
        match text.trim() {
            "" => reader.block += 1,
            title if title.starts_with("==") => reader.begin_section(title),
            text if text.starts_with("Thread ") && text.contains(" Device ") => {
                let is_read = !wanted.timeline || reader.command(text, builder).is_some();
                builder
                    .warn("row_unreadable", (!is_read).into(), || format!("lines were left out, first line {number}"));
            }
            _ => reader.table_line(line, number, &mut row, wanted, builder),
        }
    }
    reader.write_launches(builder);
    let nothing = "the file ends without a readable command, sample or kernel";
    builder.range().map(drop).ok_or_else(|| Error::invalid(source.path, format!("line {last}"), nothing))
}

/// A launch whose rows are being added up.
struct Measured {
    launch: Launch,
    totals: BTreeMap<CounterId, Total>,
    /// Rows that the tool has added up itself outrank the samples behind them, and any metrics a summary.
    rank: u8,
}

#[derive(Default)]
struct Reader {
    gpus: Gpus,
    threads: Threads,
    /// For each device that a timeline names by its handle, its number.
    handles: HashMap<String, usize>,
    waits: HashMap<String, TrackId>,
    sampled: Counters,
    per_launch: Counters,
    has_raw_samples: bool,
    device: String,
    header: Option<(Columns, u8)>,
    /// The kernel and its instance, where they stand above the table of its metrics.
    subject: Option<(String, String)>,
    /// Counts blank lines and headers, which part the launches of a file without instances.
    block: u64,
    launches: Vec<Measured>,
    positions: HashMap<(String, String, String), usize>,
}

impl Reader {
    fn begin_section(&mut self, title: &str) {
        if let Some((_, rest)) = title.split_once("Device #") {
            self.device = rest.chars().take_while(char::is_ascii_digit).collect();
        }
        self.header = None;
        self.subject = None;
    }

    fn gpu(&mut self, name: &str, builder: &mut Builder) -> DeviceId {
        let device = self.gpus.device(builder, name);
        "Intel".clone_into(&mut builder.device_mut(device).vendor);
        device
    }

    /// `Thread 1 Device 2 : "name" [ns] 3 (append) 4 (submit) 5 (start) 6 (end)`
    fn command(&mut self, text: &str, builder: &mut Builder) -> Option<()> {
        let (what, times) = text.strip_suffix("(end)")?.rsplit_once(" [ns] ")?;
        let (place, name) = what.split_once(" : ")?;
        let (thread, handle) = place.strip_prefix("Thread ")?.split_once(" Device ")?;
        let times: Vec<Nanos> = times.split_whitespace().step_by(2).map(str::parse).collect::<Result<_, _>>().ok()?;
        let [appended, submitted, start, end] =
            times[..].try_into().ok().filter(|[.., start, end]: &[_; 4]| start <= end)?;

        let next = self.handles.len();
        let gpu = self.handles.entry(handle.into()).or_insert(next).to_string();
        self.gpu(&gpu, builder);
        let (label, bytes) = command::label(name.trim_matches('"'), builder);
        let mut track = self.gpus.stream(builder, &gpu, "");
        if label.kind == Kind::Call {
            let parent = builder.track_mut(track).parent;
            track = *self.waits.entry(gpu).or_insert_with(|| builder.track(parent, TrackKind::Queue, "waits"));
        }
        let mut args = Args::default();
        args.push(builder.intern("submitted_ns"), submitted);
        bytes.inspect(|&bytes| _ = args.push(builder.intern("bytes"), bytes));
        let label = builder.label(label);
        let append = builder.named("append", Kind::Call);
        let work = builder.span(track, label, TimeRange::new(start, end), &args);
        let thread = self.threads.track(None, thread.parse().ok(), builder);
        let call = builder.span(thread, append, TimeRange::instant(appended), &Args::NONE);
        builder.link(call, work);
        Some(())
    }

    fn table_line(&mut self, line: &[u8], number: u64, row: &mut Row, wanted: Wanted, builder: &mut Builder) {
        let mut header = |separator| {
            let columns = row.split(line, separator, number).then(|| Columns::of(row)).flatten()?;
            (columns.has(&["kernel"]) || columns.has_metrics()).then_some((columns, separator))
        };
        let may_be_header = has(line, "Kernel") || has(line, "[ns]") || has(line, "[Events]");
        if let Some(header) = b",;\t".iter().filter(|_| may_be_header).find_map(|&separator| header(separator)) {
            self.block += 1;
            self.header = Some(header);
        } else if let Some((columns, separator)) = self.header.take() {
            let is_whole = line.ends_with(b"\n") || line.trim_ascii_end().ends_with(&[separator]);
            let cells = row.split(line, separator, number).then(|| Cells::new(&columns, row)).flatten();
            let is_read = cells.is_some_and(|cells| self.row(&cells, wanted, builder).is_some());
            let is_data = row.width() > 1 && row.cells().any(|cell| !cell.is_empty());
            let code = if is_whole { "row_unreadable" } else { "file_cut_off" };
            builder.warn(code, (is_data && !is_read).into(), || format!("rows were left out, first line {number}"));
            self.header = Some((columns, separator));
        }
    }

    fn row(&mut self, cells: &Cells<'_>, wanted: Wanted, builder: &mut Builder) -> Option<()> {
        let columns = cells.columns;
        let gpu = self.gpu_name(cells);
        if columns.has_metrics() {
            self.metrics(cells, gpu, wanted, builder)?;
        } else if columns.has(&["start", "end"]) && wanted.timeline {
            let (start, end) = cells.whole("start").zip(cells.whole("end")).filter(|(start, end)| start <= end)?;
            self.gpu(&gpu, builder);
            let track = self.gpus.stream(builder, &gpu, "");
            let (label, _) = command::label(&cells.kernel()?, builder);
            let label = builder.label(label);
            builder.span(track, label, TimeRange::new(start, end), &Args::NONE);
        } else if columns.has(&["calls", "timens"]) && wanted.timeline && wanted.launches {
            self.summary(cells, gpu, builder)?;
        } else if let Some(instance) = cells.text("globalinstanceid").or(cells.text("kernelid")) {
            self.subject = Some((cells.kernel()?, instance.into()));
        }
        Some(())
    }

    fn gpu_name(&self, cells: &Cells<'_>) -> String {
        let device = if self.device.is_empty() { "0" } else { &self.device };
        cells
            .whole("subdeviceid")
            .filter(|&tile| tile > 0)
            .map_or(device.into(), |tile| format!("{device} tile {tile}"))
    }

    fn metrics(&mut self, cells: &Cells<'_>, gpu: String, wanted: Wanted, builder: &mut Builder) -> Option<()> {
        let columns = cells.columns;
        let device = Some(self.gpu(&gpu, builder));
        let nanos = cells.whole("kerneltime").or(cells.whole("gputime"));
        nanos.or((!columns.has(&["gputime"])).then_some(0))?;
        let is_total = columns.has(&["kerneltime"]);
        let is_sample = !is_total && (columns.has(&["streammarker"]) || columns.has(&["reportreason"]));
        // Despite its name, a sample's time is that of its end.
        let interval = cells.whole("querybegintime").zip(nanos).map(|(end, nanos)| TimeRange::new(end - nanos, end));
        let instance = || cells.text("globalinstanceid").map_or_else(|| self.block.to_string(), str::to_owned);
        let subject = cells.kernel().map(|name| (name, instance())).or_else(|| self.subject.clone());
        let values = || cells.metrics().filter_map(|(column, value)| Some((column, value?)));
        if wanted.timeline {
            let unread = cells.metrics().filter(|(_, value)| value.is_none()).count() as u64;
            builder.warn("value_not_numeric", unread, || "cells without a usable number were left out".into());
            builder.warn("query_disturbed", FAULTS.iter().any(|flag| cells.whole(flag) > Some(0)).into(), || {
                "the driver flags measurements as split, inconsistent or shared with other work".into()
            });
        }
        if wanted.timeline && (subject.is_none() || (is_sample && !self.has_raw_samples)) {
            for (column, value) in values() {
                let counter = self.sampled.id(builder, device, &column.name, || column.counter(false));
                builder.sample(counter, interval?, value);
            }
        }
        let Some((name, instance)) = subject.filter(|(name, _)| wanted.launches && !name.is_empty()) else {
            return Some(());
        };
        let next = self.launches.len();
        let stands_alone = !is_sample && nanos.is_some();
        let key = (name.clone(), instance, gpu.clone());
        let position = if stands_alone { next } else { *self.positions.entry(key).or_insert(next) };
        if position == next {
            let start = interval.filter(|_| is_sample).map(|interval| interval.start);
            self.add_launch(&name, gpu, (start, None), 1 + u8::from(is_total), builder);
        }
        let Measured { launch, totals, .. } = &mut self.launches[position];
        launch.duration = match launch.start.zip(interval) {
            Some((start, interval)) => Some((interval.end - start).max(0)),
            None => nanos.map(|nanos| nanos.saturating_add(launch.duration.unwrap_or(0))),
        };
        for (column, value) in values() {
            let counter = self.per_launch.id(builder, device, &column.name, || column.counter(true));
            let total = Total::new(column, value, nanos);
            totals.entry(counter).and_modify(|known| *known = known.plus(total)).or_insert(total);
        }
        Some(())
    }

    fn summary(&mut self, cells: &Cells<'_>, gpu: String, builder: &mut Builder) -> Option<()> {
        let name = cells.kernel()?;
        let total = cells.whole("timens")?;
        let calls = cells.whole("calls")?;
        (calls as usize <= MAX_SUMMARISED.saturating_sub(self.launches.len())).then_some(())?;
        self.gpu(&gpu, builder);
        for call in 0..calls {
            let duration = total / calls + Nanos::from(call < total % calls);
            self.add_launch(&name, gpu.clone(), (None, Some(duration)), 0, builder);
        }
        Some(())
    }

    fn add_launch(
        &mut self,
        name: &str,
        gpu: String,
        (start, duration): (Option<Nanos>, Option<Nanos>),
        rank: u8,
        builder: &mut Builder,
    ) {
        let (label, _) = command::label(name, builder);
        let launch = Launch { label, gpu, stream: String::new(), start, duration, values: Vec::new() };
        self.launches.push(Measured { launch, totals: BTreeMap::new(), rank });
    }

    fn write_launches(mut self, builder: &mut Builder) {
        let Some(best) = self.launches.iter().map(|measured| measured.rank).max() else { return };
        let finish = |Measured { launch, totals, .. }| Launch {
            values: totals.into_iter().map(|(counter, total)| (counter, total.value())).collect(),
            ..launch
        };
        let launches: Vec<Launch> = self.launches.into_iter().filter(|one| one.rank == best).map(finish).collect();
        builder.warn("launches_averaged", if best == 0 { launches.len() as u64 } else { 0 }, || {
            "a summary gives every launch its kernel's average, without the spread".into()
        });
        builder.warn(
            "launches_sampled",
            launches.iter().filter(|launch| launch.start.is_some()).count() as u64,
            || "kernels have the times and the counts of the whole samples that they touch".into(),
        );
        pass::write(&launches, &mut self.gpus, builder);
    }
}
