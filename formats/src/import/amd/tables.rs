//! The CSV files of rocprofv3, rocprof and rocprofiler-compute. Columns are found by name, as versions differ.

use foldhash::HashMap;

use super::agent::Agent;
use super::counters::accumulated;
use super::timeline::{Call, Dispatch, Timeline, Times, Transfer, shape};
use crate::import::source::Source;
use crate::import::text::{Cell, Header, Heading, Row, Sheet, column_of};
use crate::{Builder, Error, Nanos, Result, Shape};

const HEADER_REACH: usize = 1 << 20;
const NAME: &[&str] = &["kernelname"];
const DISPATCH: &[&str] = &["dispatchid", "index"];
const GPU: &[&str] = &["agentid", "gpuid"];
const QUEUE: &[&str] = &["queueid"];
const PROCESS: &[&str] = &["processid", "pid"];
const CORRELATION: &[&str] = &["correlationid"];
const START: &[&str] = &["starttimestamp", "beginns"];
const END: &[&str] = &["endtimestamp", "endns"];
const GRID: &[&str] = &["gridsize", "grd"];
const GROUP: &[&str] = &["workgroupsize", "wgr"];
/// Columns that describe a dispatch. Joined passes repeat them with a number.
const NO_COUNTERS: &str = "kind index dispatchid kernelname kernelid agentid gpuid nodeid queueid queueindex streamid pid \
    tid processid threadid correlationid grd gridsize gridsizex gridsizey gridsizez wgr workgroupsize workgroupsizex \
    workgroupsizey workgroupsizez lds ldsperworkgroup ldsblocksize groupsegmentsize scr scratchsize scratchperworkitem \
    privatesegmentsize vgpr archvgpr accumvgpr vgprcount accumvgprcount sgpr sgprcount fbar wavesize sig obj xccindex \
    dispatchns beginns endns completens durationns starttimestamp endtimestamp guid node graphexecid graphnodeid unnamed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::import) enum Table {
    /// `agent_info.csv` or `sysinfo.csv`.
    Devices,
    Calls,
    Copies,
    Kernels,
    /// Dispatches with counters: a row for each value, or a column for each counter.
    Counters,
}

fn counter_columns(headings: &[Heading]) -> Vec<usize> {
    let is_counter = |heading: &Heading| {
        let stem = heading.key.trim_end_matches(|char: char| char.is_ascii_digit());
        !stem.is_empty() && NO_COUNTERS.split_whitespace().all(|key| key != stem)
    };
    (0..headings.len()).filter(|&column| is_counter(&headings[column])).collect()
}

impl Table {
    fn of(headings: &[Heading]) -> Option<Self> {
        let has = |all: &[&[&str]]| all.iter().all(|keys| column_of(headings, keys).is_some());
        let is_rocm = has(&[NAME, DISPATCH, GPU]) && has(&[&["starttimestamp", "gridsize", "grd"]]);
        // The tool's own traces may gain columns, which are no counters.
        let is_trace = has(&[&["kind"]]) || (is_rocm && has(&[START]) && counter_columns(headings).is_empty());
        match () {
            _ if is_rocm || has(&[NAME, GPU, &["kind"], &["starttimestamp"]]) => {
                Some(if is_trace { Self::Kernels } else { Self::Counters })
            }
            _ if has(&[&["domain"], &["function"], &["starttimestamp"]]) => Some(Self::Calls),
            _ if has(&[&["direction"], &["destinationagentid"], START]) => Some(Self::Copies),
            _ if has(&[&["agenttype"], &["nodeid"]]) || has(&[&["gpuarch", "gpusoc"], &["workloadname"]]) => {
                Some(Self::Devices)
            }
            _ => None,
        }
    }

    fn find(bytes: &[u8]) -> Option<(Self, Header<'_>)> {
        let hints = ["kernel", "timestamp", "agent", "workload"];
        let header = Header::find(bytes, HEADER_REACH, &hints, |headings| Self::of(headings).is_some())?;
        Some((Self::of(&header.headings)?, header))
    }

    pub fn detect(bytes: &[u8]) -> Option<Self> {
        Some(Self::find(bytes)?.0)
    }
}

pub(super) fn read(source: &Source<'_>, timeline: &mut Timeline<'_>) -> Result<()> {
    let (table, header) =
        Table::find(source.bytes).ok_or_else(|| Error::unsupported(source.path, "the table has no header"))?;
    let values = column_of(&header.headings, &["countervalue"]);
    let numeric = values.map_or_else(|| counter_columns(&header.headings), |column| vec![column]);
    let sheet = Sheet::new(source, header, numeric.clone());
    let mut reader = Reader { sheet, row: Row::default(), columns: HashMap::default() };
    let mut rows = 0;
    let mut dispatches = Vec::<Dispatch>::new();
    let mut positions = HashMap::default();
    while reader.sheet.read(&mut reader.row, timeline.builder)? {
        rows += 1;
        match table {
            Table::Devices => reader.agent(timeline),
            Table::Calls => reader.call(timeline)?,
            Table::Copies => reader.transfer(timeline)?,
            _ if reader.text(NAME).is_empty() => timeline.builder.warn("row_unreadable", 1, || {
                format!("rows without a kernel's name were left out, first line {}", reader.row.line)
            }),
            Table::Kernels => reader.dispatch(timeline.builder).map(|dispatch| timeline.dispatch(dispatch))?,
            Table::Counters => {
                let key = [PROCESS, GPU, DISPATCH, NAME].map(|keys| reader.text(keys).to_owned());
                let next = dispatches.len();
                let position = if values.is_some() { *positions.entry(key).or_insert(next) } else { next };
                if position == next {
                    dispatches.push(reader.dispatch(timeline.builder)?);
                }
                reader.readings(&numeric, values.is_some(), &mut dispatches[position], timeline)?;
            }
        }
    }
    if rows == 0 {
        return Err(reader.sheet.nothing_read());
    }
    timeline.pass(dispatches);
    Ok(())
}

struct Reader<'a> {
    sheet: Sheet<'a>,
    row: Row,
    /// By the first of a column's keys.
    columns: HashMap<&'static str, Option<usize>>,
}

impl Reader<'_> {
    fn column(&mut self, keys: &[&'static str]) -> Option<usize> {
        *self.columns.entry(keys[0]).or_insert_with(|| column_of(&self.sheet.headings, keys))
    }

    fn text(&mut self, keys: &[&'static str]) -> &str {
        let column = self.column(keys);
        self.row.optional(column)
    }

    fn whole<T: TryFrom<Nanos>>(&mut self, keys: &[&'static str]) -> Option<T> {
        let column = self.column(keys)?;
        self.sheet.plain_number(&self.row, column)?.to_nanos()?.try_into().ok()
    }

    /// `Agent 4` and `4` are one.
    fn agent_number(&mut self, keys: &[&'static str]) -> String {
        self.text(keys).trim_start_matches("Agent").trim().to_owned()
    }

    fn time(&mut self, keys: &[&'static str], builder: &mut Builder) -> Result<Option<Nanos>> {
        let Some(column) = self.column(keys) else { return Ok(None) };
        let Cell::Number(time, "") = self.sheet.number(&self.row, column)? else { return Ok(None) };
        let is_rounded = time.precision() > 2 && self.row.get(column).contains(['e', 'E']);
        builder.warn("time_rounded", is_rounded.into(), || {
            let first = self.sheet.describe(&self.row, column);
            format!("times that have lost digits, as they do in a spreadsheet, were not used, first {first}")
        });
        Ok(time.to_nanos().filter(|_| !is_rounded))
    }

    fn times(&mut self, builder: &mut Builder) -> Result<Times> {
        Ok((self.time(START, builder)?, self.time(END, builder)?))
    }

    fn agent(&mut self, timeline: &mut Timeline<'_>) {
        let facts = self.sheet.headings.iter().zip(self.row.cells());
        let agent = Agent::new(facts.map(|(heading, cell)| (heading.key.as_str(), cell.to_owned())));
        if agent.text(&["agenttype"]) != Some("CPU") {
            timeline.agents.insert(agent.text(&["logicalnodeid", "nodeid"]).unwrap_or_default().into(), agent);
        }
    }

    fn call(&mut self, timeline: &mut Timeline<'_>) -> Result<()> {
        let process = self.whole(PROCESS);
        let thread = self.whole(&["threadid"]);
        let correlation = self.whole(CORRELATION);
        let name = self.column(&["function"]);
        let domain = self.column(&["domain"]);
        let times = self.times(timeline.builder)?;
        let name = self.row.optional(name);
        let domain = self.row.optional(domain);
        timeline.call(&Call { name, domain, process, thread, times, correlation });
        Ok(())
    }

    fn transfer(&mut self, timeline: &mut Timeline<'_>) -> Result<()> {
        let from = self.agent_number(&["sourceagentid"]);
        let to = self.agent_number(&["destinationagentid"]);
        let correlation = self.whole(CORRELATION);
        let bytes = self.whole(&["bytes"]);
        let times = self.times(timeline.builder)?;
        timeline.transfer(&Transfer { direction: self.text(&["direction"]), from, to, times, correlation, bytes });
        Ok(())
    }

    fn axes<T: TryFrom<Nanos> + From<u8>>(
        &mut self,
        [x, y, z]: [&'static str; 3],
        flat: &[&'static str],
    ) -> Option<[T; 3]> {
        match self.whole(&[x]) {
            Some(x) => Some([x, self.whole(&[y])?, self.whole(&[z])?]),
            None => Some([self.whole(flat)?, 1.into(), 1.into()]),
        }
    }

    fn dispatch(&mut self, builder: &mut Builder) -> Result<Dispatch> {
        let work_items = self.axes(["gridsizex", "gridsizey", "gridsizez"], GRID);
        let block = self.axes(["workgroupsizex", "workgroupsizey", "workgroupsizez"], GROUP);
        let shape = Shape {
            registers: self.whole(&["vgprcount", "archvgpr", "vgpr"]),
            shared_bytes: self.whole(&["ldsblocksize", "groupsegmentsize", "ldsperworkgroup", "lds"]),
            ..shape(work_items, block)
        };
        Ok(Dispatch {
            name: self.text(NAME).into(),
            gpu: self.agent_number(GPU),
            queue: self.text(QUEUE).into(),
            times: self.times(builder)?,
            correlation: self.whole(CORRELATION),
            shape,
            readings: Vec::new(),
        })
    }

    /// In the long layout, rows of one dispatch with other times are from another pass.
    fn readings(
        &mut self,
        columns: &[usize],
        is_long: bool,
        to: &mut Dispatch,
        timeline: &mut Timeline<'_>,
    ) -> Result<()> {
        let name = self.column(&["countername"]);
        let pass = self.whole(START).unwrap_or(0);
        for &column in columns {
            let Some((value, _)) = self.sheet.measurement(&self.row, column, timeline.builder)? else { continue };
            let name = if is_long { self.row.optional(name) } else { &self.sheet.headings[column].name };
            // A column that is no instance may be repeated, by passes that were joined.
            let pass = if is_long || name.ends_with(']') { pass } else { !(column as i64) };
            to.readings.push(timeline.measurements.reading(name, pass, value));
            let before = self.sheet.headings[..column].last().filter(|_| !is_long);
            if let Some(level) = before.and_then(|before| accumulated(&before.name, name)) {
                to.readings.push(timeline.measurements.reading(&level, pass, value));
            }
        }
        Ok(())
    }
}
