//! `kernscope summary`

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kernscope_formats::{Nanos, TimeRange};

use super::caller::{Caller, Terminal};
use super::gaps;
use super::inputs::Subject;
use crate::analysis::Run;
use crate::analysis::report::{By, Report};
use crate::analysis::summary::{FileByFile, Ranks, Steady, Step, Steps, Summary, Survey};
use crate::view::json::summary::{ActivityJson, PhaseJson, RankJson, StepJson, SummaryJson, TrafficJson};
use crate::view::json::{self, Rows};
use crate::view::report::Columns;
use crate::view::summary::*;
use crate::view::table::{Format, Table};
use crate::view::{steps, traffic};

const SHOWN_ROWS: usize = 12;
const SHOWN_CODE: usize = 5;

/// Find the steps, and split the GPU's time into compute, communication, copies and idle
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope summary ranks/ --by rank --format csv")]
pub struct Args {
    /// Print only this table, with every row; CSV takes `activity` by default
    #[arg(long, value_enum)]
    by: Option<Part>,
    #[command(flatten)]
    subject: Subject,
    /// Read the ranks one at a time, in bounded memory; the default for more than eight files of ranks
    #[arg(long)]
    file_by_file: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Activity,
    Step,
    Phase,
    Rank,
    Collective,
}

enum Source {
    Merged(Run),
    /// With the run that has the summary of the whole job.
    ByFile(Box<FileByFile>, Run),
}

impl Source {
    fn open<C: Caller>(args: &Args, caller: &C) -> Result<(Self, TimeRange)> {
        let subject = &args.subject;
        ensure!(C::NAMES_FILES || !args.file_by_file, "an open run is merged, so it cannot be read file by file");
        let job = match args.file_by_file {
            true => Some(subject.open_job()?),
            // Files that belong together are merged after all, which also reports any other fault.
            false => (C::NAMES_FILES && subject.has_many_files()).then(|| subject.open_job().ok()).flatten(),
        };
        let Some(job) = job else { return subject.open(caller).map(|(run, range)| (Self::Merged(run), range)) };
        caller.with_progress(|progress| {
            let survey = Survey::new(job, progress)?;
            let model = subject.range.apply(survey.model()?)?;
            let files = FileByFile::new(survey, &model, progress)?;
            let whole = files.whole(progress)?;
            let range = subject.range.resolve(&whole, progress)?;
            Ok((Self::ByFile(files.into(), whole), range))
        })
    }

    /// With the run that has its names.
    fn summary(&self, range: TimeRange, caller: &impl Caller) -> Result<(Run, Arc<Summary>)> {
        caller.with_progress(|progress| match self {
            Self::ByFile(files, whole) if !range.covers(whole.trace.range()) => {
                let part = files.within(range, whole.summary(progress)?.steps.as_ref(), progress)?;
                Ok((part.clone(), part.summary(progress)?.clone()))
            }
            Self::Merged(run) | Self::ByFile(_, run) => Ok((run.clone(), Summary::new(run, range, progress)?)),
        })
    }

    fn kernels(&self, range: TimeRange, caller: &impl Caller) -> Result<Report> {
        match self {
            Self::Merged(run) => Ok(Report::of_totals(run, By::Kernel, range)),
            Self::ByFile(files, _) => Ok(caller.with_progress(|progress| files.kernels(range, progress))?),
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    answer(args, &mut Terminal).map(|()| ExitCode::SUCCESS)
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<()> {
    let (source, range) = Source::open(args, caller)?;
    let (run, summary) = source.summary(range, caller)?;
    caller.warn(&steps::warnings(&run, &summary));
    let page = Page { run: &run, summary: &summary, format: args.format };
    match (args.by, args.format) {
        (None, Format::Json) => {
            let kernels = source.kernels(range, caller)?;
            let steady_kernels = summary.steady().map(|steady| source.kernels(steady.range, caller)).transpose()?;
            caller.print(|out| json::write(&SummaryJson::new(&run, &summary, &kernels, steady_kernels.as_ref()), out))
        }
        (Some(part), Format::Json) => caller.print(|out| page.write_json(part, out)),
        (Some(part), format) => caller.print(|out| page.table(part).write(format, out)),
        (None, Format::Csv) => caller.print(|out| page.table(Part::Activity).write(Format::Csv, out)),
        (None, _) => match summary.steps.as_ref().zip(summary.steady()).filter(|_| !args.subject.range.is_given()) {
            Some((steps, steady)) => {
                let (run, inside) = source.summary(steady.range, caller)?;
                let kernels = source.kernels(steady.range, caller)?;
                caller.print(|out| {
                    Page { run: &run, summary: &inside, ..page }.write_steady(steps, steady, &kernels, out)
                })
            }
            None => {
                let kernels = source.kernels(range, caller)?;
                caller.print(|out| page.write_range(&kernels, out))
            }
        },
    }?;
    if let (None, Format::Table | Format::Md, Some(sentence)) = (args.by, args.format, unrecorded_sentence(&summary)) {
        caller.print(|out| {
            writeln!(out).and_then(|()| Table::default().write_under(&sentence, 0, "", args.format, out))
        })?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Page<'a> {
    run: &'a Run,
    summary: &'a Summary,
    format: Format,
}

impl Page<'_> {
    fn write_json(self, part: Part, out: &mut dyn Write) -> io::Result<()> {
        let Self { run, summary, .. } = self;
        match part {
            Part::Activity => json::write(&Rows { rows: ActivityJson::all(summary) }, out),
            Part::Step => json::write(&Rows { rows: StepJson::all(run, summary) }, out),
            Part::Phase => json::write(&Rows { rows: PhaseJson::all(summary) }, out),
            Part::Rank => json::write(&Rows { rows: RankJson::all(summary) }, out),
            Part::Collective => json::write(&Rows { rows: TrafficJson::all(run, summary) }, out),
        }
    }

    fn table(self, part: Part) -> Table {
        let steps = self.summary.steps.as_ref();
        match part {
            Part::Activity => split_table(self.summary.split.ok()),
            Part::Step => match steps {
                Some(steps) => self.steps_table(steps, &steps.all),
                None => Table { headings: steps::headings(), rows: Vec::new() },
            },
            Part::Phase => steps::phases_table(steps.map_or(&[], |steps| &steps.phases), self.origin()),
            Part::Rank => {
                let ranks = self.summary.ranks.iter().flat_map(Ranks::ranked);
                Table { headings: rank_headings(), rows: ranks.map(rank_cells).collect() }
            }
            Part::Collective => traffic::table(self.run, self.summary),
        }
    }

    fn origin(self) -> Nanos {
        gaps::origin(self.run, self.format)
    }

    /// People see a step whose kernels were lost with a flag. Programs get only those that have figures.
    fn steps_table<'a>(self, steps: &Steps, listed: impl IntoIterator<Item = &'a Step>) -> Table {
        let listed = listed.into_iter().filter(|step| step.is_whole() || self.format != Format::Csv);
        let rows = listed.map(|step| steps::cells(self.run, steps, step, self.origin()));
        Table { headings: steps::headings(), rows: rows.collect() }
    }

    fn section(self, sentence: &str, table: Table, rest: &str, out: &mut dyn Write) -> io::Result<()> {
        table.write_under(sentence, SHOWN_ROWS, rest, self.format, out)?;
        writeln!(out)
    }

    fn write_kernels(self, sentence: &str, kernels: &Report, out: &mut dyn Write) -> io::Result<()> {
        if kernels.rows.is_empty() {
            return Ok(());
        }
        let mut table = Columns::new(self.run, kernels, Vec::new()).table(kernels.rows.iter().take(TOP_KERNELS));
        // Only the name, total, share and count have been worked out.
        table.headings.truncate(4);
        table.rows.iter_mut().for_each(|row| row.truncate(4));
        self.section(sentence, table, "", out)
    }

    fn write_communication(self, out: &mut dyn Write) -> io::Result<()> {
        if !self.summary.traffic.is_empty() {
            self.section(&traffic::sentence(self.summary), self.table(Part::Collective), "--by collective", out)?;
        }
        let Some(ranks) = &self.summary.ranks else { return Ok(()) };
        self.section(&ranks_sentence(ranks), self.table(Part::Rank), "--by rank", out)
    }

    fn write_gaps(self, out: &mut dyn Write) -> io::Result<()> {
        Table::default().write_under(&gaps_sentence(self.summary), 0, "", self.format, out)?;
        gaps::write_idle_code(self.run, self.summary, SHOWN_CODE, self.format, out)
    }

    fn write_range(self, kernels: &Report, out: &mut dyn Write) -> io::Result<()> {
        self.section(&split_sentence(self.summary), self.table(Part::Activity), "", out)?;
        self.write_kernels("The top kernels", kernels, out)?;
        match &self.summary.steps {
            Some(steps) => self.section(&steps::sentence(self.run, steps), self.table(Part::Step), "--by step", out)?,
            None if self.summary.split.is_ok() => self.section(steps::NONE, Table::default(), "", out)?,
            None => {}
        }
        self.write_communication(out)?;
        self.write_gaps(out)
    }

    /// The page's summary is that of the steady range.
    fn write_steady(self, steps: &Steps, steady: &Steady, kernels: &Report, out: &mut dyn Write) -> io::Result<()> {
        let mut one_step = split_table(steady.split.map(|split| split.divided_by(steady.steps)));
        one_step.headings[1].title = "in a step".into();
        let each =
            if self.summary.gpus > 1 { format!(", as a mean over {} GPUs", self.summary.gpus) } else { String::new() };
        self.section(&(steps::steady_sentence(steps, steady) + &each), one_step, "", out)?;
        self.write_kernels("The top kernels of the steady steps", kernels, out)?;
        let listed = steps
            .all
            .iter()
            .filter(|step| step.number >= steady.first && (step.number <= steady.last || !step.is_whole()));
        self.section(&steps::steady_worst(self.run, steps, steady), self.steps_table(steps, listed), "--by step", out)?;
        self.write_communication(out)?;
        self.write_gaps(out)?;
        writeln!(out)?;
        let left_out = steps::left_out(steps).unwrap_or_else(|| "Nothing is left out".into());
        let sentence = format!("{left_out}. For the whole run, add --range all");
        steps::phases_table(&steps.phases, self.origin()).write_under(
            &sentence,
            SHOWN_ROWS,
            "--by phase",
            self.format,
            out,
        )
    }
}
