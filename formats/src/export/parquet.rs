//! Parquet: one table with a row for each span, marker, link and sample, in the words of `kernscope dump`.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnDescriptor;
use serde_json::json;

use super::{Purpose, args_json, samples_and_gaps, stack_text};
use crate::{CounterId, Kind, Meaning, Memory, Nanos, Number, ProcessGroup, Progress, Route, Span, Status, Trace};

const ROWS_PER_GROUP: usize = 1 << 17;

const COLUMNS: &str = "
    optional binary type (STRING); optional binary kind (STRING); optional binary track (STRING);
    optional binary name (STRING); optional binary category (STRING); optional binary unit (STRING);
    optional binary args (STRING);
    optional int64 id; optional int64 to_id; optional int64 start_ns; optional int64 dur_ns;
    optional int64 depth; optional int64 device; optional int64 value_int;
    optional int64 value_uint (INTEGER(64, false));
    optional double value; optional boolean finished;
    optional binary from_memory (STRING); optional binary to_memory (STRING); optional binary stack (STRING);";
const DATA_SET_COLUMNS: &str = "
    optional binary role (STRING); optional binary exchange (STRING); optional binary process_group (STRING);
    optional int64 collective_number;";

/// What a rank's file in a data set has beyond the events.
#[derive(Clone, Copy)]
pub(super) struct Partition<'a, 'b> {
    pub offset: Nanos,
    pub purpose: &'b dyn Fn(Span<'a>) -> Purpose<'a>,
}

/// The cells of [`DATA_SET_COLUMNS`].
struct PurposeCells {
    role: Option<ByteArray>,
    exchange: Option<ByteArray>,
    process_group: Option<ByteArray>,
    number: Option<i64>,
}

impl PurposeCells {
    fn new(Purpose { role, collective }: Purpose<'_>) -> Option<Box<Self>> {
        let word = |value: serde_json::Value| text(value.as_str()?);
        let group = |group: ProcessGroup<'_>| text(format!("{} {}", group.name, group.members).trim());
        Some(Box::new(Self {
            role: word(json!(role?)),
            exchange: word(json!(collective.exchange)),
            process_group: collective.group.and_then(group),
            number: collective.sequence.and_then(|number| number.try_into().ok()),
        }))
    }
}

/// The [`COLUMNS`], in their order.
#[derive(Default)]
struct Row {
    texts: [Option<ByteArray>; 7],
    id: Option<i64>,
    to_id: Option<i64>,
    start: Option<i64>,
    duration: Option<i64>,
    depth: Option<i64>,
    device: Option<i64>,
    value: Option<Number>,
    finished: Option<bool>,
    route: Route,
    stack: Option<ByteArray>,
    purpose: Option<Box<PurposeCells>>,
}

impl Row {
    fn text(&self, column: &ColumnDescriptor, index: usize) -> Option<ByteArray> {
        let memory = |memory: Memory| (memory != Memory::Unknown).then(|| memory.name().into());
        match column.name() {
            "from_memory" => memory(self.route.from),
            "to_memory" => memory(self.route.to),
            "stack" => self.stack.clone(),
            "role" => self.purpose.as_ref()?.role.clone(),
            "exchange" => self.purpose.as_ref()?.exchange.clone(),
            "process_group" => self.purpose.as_ref()?.process_group.clone(),
            _ => self.texts[index].clone(),
        }
    }

    fn integers(&self) -> [Option<i64>; 8] {
        let exact = self.value.and_then(Number::to_i128);
        let signed = exact.and_then(|value| value.try_into().ok());
        let unsigned = exact.filter(|&value| value > i64::MAX.into());
        [
            self.id,
            self.to_id,
            self.start,
            self.duration,
            self.depth,
            self.device,
            signed,
            unsigned.map(|value| value as i64),
        ]
    }
}

fn text(text: &str) -> Option<ByteArray> {
    (!text.is_empty()).then(|| text.into())
}

struct Table<'a, W: Write + Send> {
    file: SerializedFileWriter<W>,
    rows: Vec<Row>,
    progress: &'a Progress,
}

/// The values that are present, and a definition level for every row.
fn split<T>(cells: impl Iterator<Item = Option<T>>) -> (Vec<T>, Vec<i16>) {
    let mut levels = Vec::new();
    (cells.inspect(|cell| levels.push(cell.is_some().into())).flatten().collect(), levels)
}

impl<W: Write + Send> Table<'_, W> {
    fn push(&mut self, row: Row) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() == ROWS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.progress.advance(self.rows.len() as u64).map_err(io::Error::other)?;
        let mut group = self.file.next_row_group()?;
        let mut index = 0;
        let rows = &self.rows;
        while let Some(mut column) = group.next_column()? {
            macro_rules! write {
                ($writer:expr, $cell:expr) => {{
                    let (values, levels) = split(rows.iter().map($cell));
                    $writer.write_batch(&values, Some(&levels), None)?
                }};
            }
            match column.untyped() {
                ColumnWriter::ByteArrayColumnWriter(writer) => {
                    let column = writer.get_descriptor().clone();
                    write!(writer, |row| row.text(&column, index))
                }
                ColumnWriter::Int64ColumnWriter(writer) if writer.get_descriptor().name() == "collective_number" => {
                    write!(writer, |row| row.purpose.as_ref()?.number)
                }
                ColumnWriter::Int64ColumnWriter(writer) => {
                    write!(writer, |row| row.integers()[index - row.texts.len()])
                }
                ColumnWriter::DoubleColumnWriter(writer) => write!(writer, |row| row.value.map(Number::to_f64)),
                ColumnWriter::BoolColumnWriter(writer) => write!(writer, |row| row.finished),
                _ => return Err(ParquetError::General("the schema has a column of no known type".into())),
            };
            column.close()?;
            index += 1;
        }
        self.rows.clear();
        group.close().map(drop)
    }
}

pub(super) fn write<'a>(
    trace: &'a Trace,
    partition: Option<Partition<'a, '_>>,
    out: &mut (dyn Write + Send),
    progress: &Progress,
) -> Result<()> {
    let offset = partition.map_or(0, |partition| partition.offset);
    let schema = format!("message event {{ {COLUMNS} {} }}", partition.map_or("", |_| DATA_SET_COLUMNS));
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    let file = SerializedFileWriter::new(out, Arc::new(parse_message_type(&schema)?), Arc::new(properties))?;
    let mut table = Table { file, rows: Vec::new(), progress };
    let counter_texts = |row_type: &str, id: CounterId| {
        let counter = trace.counter(id);
        let track = counter.track.and_then(|track| text(&trace.track_path(track)));
        [
            text(row_type),
            text(counter.meaning.name()),
            track,
            text(&counter.name),
            text(&counter.group),
            text(&counter.unit),
            None,
        ]
    };

    let mut stacks = foldhash::HashMap::default();
    for lane in trace.lanes() {
        let track = text(&trace.track_path(lane.track));
        let device = trace.track_device(lane.track).map(|device| device.0.into());
        for span in lane.spans.iter() {
            let range = span.range().shifted(offset);
            let id = Some(span.id().0 as i64);
            let args = args_json(span);
            let is_span = span.kind() != Kind::Marker;
            let args = (!args.is_empty()).then(|| serde_json::Value::Object(args).to_string().into_bytes().into());
            let row_type = text(if is_span { "span" } else { "marker" });
            table.push(Row {
                texts: [
                    row_type,
                    text(span.kind().name()),
                    track.clone(),
                    text(span.name()),
                    text(span.category()),
                    None,
                    args,
                ],
                id,
                start: (span.status() != Status::NoStart).then_some(range.start),
                duration: is_span.then_some(range.duration()),
                depth: lane.depth.map(i64::from),
                device,
                finished: is_span.then_some(span.status().has_duration()),
                route: span.route(),
                stack: span
                    .stack()
                    .and_then(|stack| stacks.entry(stack.id()).or_insert_with(|| text(&stack_text(stack))).clone()),
                purpose: partition.and_then(|partition| PurposeCells::new((partition.purpose)(span))),
                ..Row::default()
            })?;
            for (counter, value) in span.values() {
                table.push(Row {
                    texts: counter_texts("span_value", counter),
                    id,
                    device,
                    value: Some(value),
                    ..Row::default()
                })?;
            }
        }
    }
    for (from, to) in trace.links() {
        let texts = [text("link"), None, None, None, None, None, None];
        table.push(Row { texts, id: Some(from.0 as i64), to_id: Some(to.0 as i64), ..Row::default() })?;
    }
    for id in trace.counter_ids() {
        let texts = counter_texts("sample", id);
        let counter = trace.counter(id);
        for (range, value) in samples_and_gaps(trace, id) {
            let duration = (counter.meaning != Meaning::Level).then_some(range.duration());
            let device = counter.device.map(|device| device.0.into());
            table.push(Row {
                texts: texts.clone(),
                start: Some(range.shifted(offset).start),
                duration,
                device,
                value,
                ..Row::default()
            })?;
        }
    }
    table.flush()?;
    table.file.close().map(drop)
}
