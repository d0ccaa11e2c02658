//! The passes and samples of a session, written to a journal as a recording would be.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kernscope_formats::{Builder, Nanos, Progress, TimeRange, Trace};
use tempfile::TempDir;

use super::hardware::Hardware;
use super::reading::Window;
use super::{Error, Result};
use crate::collector::file::Journal;
use crate::collector::writer::Writer;
use crate::collector::{clock, process};
use crate::journal::layout::{Begin, End, Fact, NANOS, NextPayload, Record, Subject, about, meaning, value};
use crate::journal::{JournalFile, replay};
use crate::privacy::private_folder_in;
use crate::sampler::{Samplers, Sink};

pub const NO_PASS: Error = Error::OutOfOrder("no pass has begun");
/// How long a counter may take to give its first reading.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Measurement {
    running: Option<Pass>,
    /// The samples of each pass that has ended.
    ended: Vec<HashMap<String, Window>>,
    /// The journal's reader takes counters from a file with no tasks to be the whole machine's.
    counters: Sink,
    tasks: Writer<Arc<Journal>>,
    journals: [Arc<Journal>; 2],
    _folder: TempDir,
}

struct Pass {
    samplers: Samplers,
    /// The wait on each side of a sample.
    margin: Duration,
    samples: HashMap<String, Window>,
    /// Its name, and when the wait before it and its work began.
    open: Option<(String, Nanos, Nanos)>,
}

fn now() -> Nanos {
    clock::monotonic() as Nanos
}

impl Measurement {
    pub fn new() -> Result<Self> {
        let temporary = std::env::temp_dir();
        let create = || {
            let folder = private_folder_in(&temporary)?;
            Ok(([Journal::create(folder.path())?, Journal::create(folder.path())?], folder))
        };
        let (journals, folder) = create().map_err(kernscope_formats::Error::io("write in", &temporary))?;
        let (counters, tasks) = (Sink::new(journals[0].clone()), Writer::new(journals[1].clone()));
        tasks.write_with(&[b"api", b"kernscope"], Subject::NONE, Fact { about: about::PROCESS });
        Ok(Self { running: None, ended: Vec::new(), counters, tasks, journals, _folder: folder })
    }

    pub fn passes_ended(&self) -> usize {
        self.ended.len()
    }

    pub fn window(&self, pass: usize, sample: &str) -> Option<Window> {
        self.ended.get(pass)?.get(sample).copied()
    }

    pub fn begin_pass(&mut self, hardware: &dyn Hardware, counters: &[String], period: Duration) -> Result<()> {
        if self.running.is_some() {
            return Err(Error::OutOfOrder("the last pass has not ended"));
        }
        let first_number = process::next_number();
        let samplers = hardware.start(counters, period, &self.counters)?;
        let deadline = Instant::now() + PATIENCE;
        let longest = loop {
            let read = self.reading_lengths(first_number)?;
            match counters.iter().find(|name| !read.contains_key(*name)) {
                None => break counters.iter().map(|name| read[name]).max().unwrap_or_default(),
                Some(name) if Instant::now() > deadline => {
                    return Err(Error::Unavailable(format!("`{name}` gave no reading: see `kernscope doctor`")));
                }
                Some(_) => std::thread::sleep(Duration::from_millis(10)),
            }
        };
        self.running = Some(Pass { samplers, margin: 2 * longest, samples: HashMap::new(), open: None });
        Ok(())
    }

    /// The counters from `first_number` on that have been read, with the length of a reading if they are counts.
    ///
    /// The journal is the one place where every sampler shows that it has started, and how fast it really is.
    fn reading_lengths(&self, first_number: u32) -> Result<HashMap<String, Duration>> {
        let (mut defined, mut lengths) = (HashMap::new(), HashMap::new());
        let Some(file) = JournalFile::open(self.journals[0].path())? else { return Ok(HashMap::new()) };
        file.scan(|event| match event.record {
            _ if event.subject.name < first_number => {}
            Record::DefineCounter(counter) => {
                defined
                    .insert(event.subject.name, (event.texts.get(0).into_owned(), counter.meaning == meaning::COUNT));
            }
            Record::Set(_) => _ = lengths.insert(event.subject.name, 0),
            // A length in cycles, taken for nanoseconds, only makes the margin wider.
            Record::Sample(sample) => _ = lengths.insert(event.subject.name, sample.end.saturating_sub(sample.start)),
            _ => {}
        });
        let length = |(number, (name, is_count)): (u32, (String, bool))| {
            lengths.get(&number).map(|&nanos| (name, Duration::from_nanos(if is_count { nanos } else { 0 })))
        };
        Ok(defined.into_iter().filter_map(length).collect())
    }

    pub fn end_pass(&mut self) -> Result<()> {
        let Some(mut pass) = self.running.take_if(|pass| pass.open.is_none()) else {
            return Err(if self.running.is_some() { Error::OutOfOrder("a sample has not ended") } else { NO_PASS });
        };
        pass.samplers.stop();
        self.ended.push(pass.samples);
        Ok(())
    }

    pub fn begin_sample(&mut self, name: &str) -> Result<()> {
        let pass = self.running.as_mut().ok_or(NO_PASS)?;
        if pass.open.is_some() {
            return Err(Error::OutOfOrder("the last sample has not ended, and samples do not nest"));
        } else if pass.samples.contains_key(name) {
            return Err(Error::RepeatedSample(name.into()));
        }
        let (name, quiet_from) = (name.to_owned(), now());
        std::thread::sleep(pass.margin);
        pass.open = Some((name, quiet_from, now()));
        Ok(())
    }

    pub fn end_sample(&mut self) -> Result<()> {
        let end = now();
        let pass = self.running.as_mut().ok_or(NO_PASS)?;
        let (name, quiet_from, start) = pass.open.take().ok_or(Error::OutOfOrder("no sample has begun"))?;
        std::thread::sleep(pass.margin);
        let window = Window { work: TimeRange::new(start, end), quiet: TimeRange::new(quiet_from, now()) };
        let number = NextPayload { value_type: value::U64, bits: self.ended.len() as u64 + 1 };
        self.tasks.write_with(&[b"pass"], Subject::NONE, number);
        self.tasks.write_with(&[name.as_bytes()], Subject::NONE, Begin { time: start as u64 | NANOS });
        self.tasks.write(Subject::NONE, End { time: end as u64 | NANOS });
        pass.samples.insert(name, window);
        Ok(())
    }

    pub fn build(&self) -> Result<Trace> {
        let mut builder = Builder::temporary()?;
        replay::run(
            &self.journals.each_ref().map(|journal| journal.path().into()),
            &mut builder,
            &Progress::default(),
        )?;
        builder.properties_mut().insert("source".into(), "the kernscope reading API".into());
        Ok(builder.finish()?)
    }
}

impl Drop for Measurement {
    fn drop(&mut self) {
        self.tasks.close();
    }
}
