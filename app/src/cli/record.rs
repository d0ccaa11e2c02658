//! `kernscope record`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use kernscope_capture::{Job, Options, Outcome, Recording, Stalls};
use kernscope_formats::{Kind, TimeRange, Trace};

use super::triggers::{Trigger, Watcher};
use super::{console, output_pattern, ssh, window};
use crate::analysis::Run;
use crate::analysis::findings::Explanation;
use crate::analysis::metrics::Library;
use crate::process;
use crate::remote::Ticket;
use crate::view::findings::page::brief;
use crate::view::units::{self, parse_duration};

/// With more spans, the findings would keep the user from the prompt for over a few seconds.
const MOST_EXPLAINED: u64 = 5_000_000;
/// In less, a few threads' chunks would leave no room for events.
const LEAST_SIZE: ByteSize = ByteSize::mb(4);

/// Run a program and capture its kernels, tasks and counters. Exits with the program's status
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope record -o base.kscope --delay 10s --duration 2s -- python3 train.py")]
pub struct Args {
    #[command(flatten)]
    passed: ssh::PassedFlags,
    /// The trace to write [default: run.kscope, or run-RANK.kscope in a job of several ranks]
    #[arg(short, long, value_name = "RUN.kscope")]
    output: Option<PathBuf>,
    /// The same, with %r for the rank, %p the recorder's process id, %h the host, %q{NAME} a variable and %% for %
    #[arg(short = 'O', long, value_name = "PATTERN", conflicts_with = "output", value_parser = output_pattern::expand)]
    output_pattern: Option<PathBuf>,
    /// Hardware counters in place of the default set, or `none`; `kernscope counters` lists them. For Intel, a metric set
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    counters: Option<Vec<String>>,
    /// The time between hardware samples throughout, from 2us to 100ms [default: 100us, coarser while NVIDIA work repeats]
    #[arg(long, value_name = "T", value_parser = period)]
    period: Option<Duration>,
    /// Start sampling hardware counters this long after the program
    #[arg(long, value_name = "T", default_value = "0", value_parser = duration)]
    delay: Duration,
    /// Stop sampling them after this long; the program runs on, and is still traced
    #[arg(long, value_name = "T", value_parser = duration)]
    duration: Option<Duration>,
    /// Which calls get the stack that they were made from. With `none`, threads are not sampled either
    #[arg(long, value_enum, default_value_t = Stacks::All)]
    stacks: Stacks,
    /// Also record PyTorch's operators with their input shapes; a step that the host bounds takes about twice as long
    #[arg(long)]
    shapes: bool,
    #[command(flatten)]
    stalls: StallArgs,
    /// Keep only the latest stretch of this length
    #[arg(long, value_name = "T", value_parser = positive_duration)]
    keep: Option<Duration>,
    /// The most disk that the journal may take, such as 2GB; the oldest events go first
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Record nothing until `kernscope control`, cudaProfilerStart or the marking API starts the recording
    #[arg(long)]
    paused: bool,
    /// Save the kept stretch as RUN.EVENT-N.kscope whenever one of these happens
    #[arg(long, value_enum, value_name = "EVENT,...", value_delimiter = ',', requires = "keep")]
    trigger: Vec<Trigger>,
    /// A local folder for the journal [default: beside the trace, or the temporary folder if that is on a network]
    #[arg(long, value_name = "DIR")]
    journal_folder: Option<PathBuf>,
    /// What else to record of Vulkan's work; each changes how that work runs
    #[arg(long, value_enum, value_name = "A,B", value_delimiter = ',')]
    vulkan: Vec<VulkanExtra>,
    /// Preload this OpenCL loader, where the program's own has no layers; `kernscope doctor` says when
    #[arg(long, value_name = "LIBRARY")]
    opencl_loader: Option<PathBuf>,
    /// A folder of Intel's or Arm's definition files; Intel's are needed to program its hardware
    #[arg(long, value_name = "DIR")]
    definitions: Vec<PathBuf>,
    /// Run the program under AMD's rocprofv3, for its kernels and their counters; kernels then run one at a time
    #[arg(long)]
    rocprof: bool,
    /// Exit with the program, and leave the trace to be built from the journal when it is first opened
    #[arg(long, conflicts_with_all = ["open", "rocprof"])]
    save_later: bool,
    /// Open the trace in the window afterwards
    #[arg(long)]
    open: bool,
    /// Leave it to the client of `--ssh` to say what was written and found
    #[arg(long, hide = true)]
    for_client: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    remote: ssh::Args,
}

#[derive(clap::Args)]
struct StallArgs {
    /// Also sample why CUDA kernels stall, and on which line; GPU work and counters are not recorded meanwhile
    #[arg(long, value_enum, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "turns")]
    stalls: Option<StallMode>,
    /// How long each turn of stall sampling is [default: 250ms, or 2s with --stalls=only]
    #[arg(long, value_name = "T", requires = "stalls", value_parser = positive_duration)]
    stall_turn: Option<Duration>,
    /// The longest time between turns [default: 20s]
    #[arg(long, value_name = "T", requires = "stalls", value_parser = positive_duration)]
    stall_rest: Option<Duration>,
    /// Take no more than this many turns
    #[arg(long, value_name = "N", requires = "stalls", value_parser = clap::value_parser!(u32).range(1..))]
    max_stall_turns: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum StallMode {
    /// In short turns, spread over an otherwise ordinary recording
    Turns,
    /// All the time
    Only,
}

impl StallArgs {
    fn resolve(&self, options: &Options) -> Result<Option<Stalls>> {
        let mut stalls = match self.stalls {
            None => return Ok(None),
            Some(StallMode::Turns) => Stalls::IN_TURNS,
            Some(StallMode::Only) => {
                let names_counters = options.counters.as_ref().is_some_and(|names| !names.is_empty());
                ensure!(
                    !names_counters && self.stall_rest.is_none(),
                    "--stalls=only leaves no time for --counters or --stall-rest"
                );
                Stalls::ALONE
            }
        };
        stalls.turn = self.stall_turn.unwrap_or(stalls.turn);
        stalls.rest = self.stall_rest.unwrap_or(stalls.rest);
        stalls.most_turns = self.max_stall_turns;
        Ok(Some(stalls))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stacks {
    All,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum VulkanExtra {
    /// The time of each draw
    Draws,
    /// Invocations and primitives, for each span
    Statistics,
    /// Keep work on a queue from overlapping
    Barriers,
}

fn duration(text: &str) -> Result<Duration, String> {
    parse_duration(text).map(|nanos| Duration::from_nanos(nanos as u64))
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "it must be more than 0".into())
}

fn period(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|period| Options::PERIODS.contains(period))
        .ok_or_else(|| "the period must be from 2us to 100ms".into())
}

fn size(text: &str) -> Result<u64, String> {
    let size = text.parse::<ByteSize>().map_err(|_| "give a size such as 500MB or 2GiB")?;
    (size >= LEAST_SIZE).then(|| size.as_u64()).ok_or_else(|| "it must be at least 4MB".into())
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let rank = Job::of_this_process().filter(|job| job.ranks > 1).map(|job| job.rank);
    let by_default = || rank.map_or("run.kscope".into(), |rank| format!("run-{rank}.kscope").into());
    let output = args.output.clone().or_else(|| args.output_pattern.clone()).unwrap_or_else(by_default);
    Ticket::check_free(&output)?;
    if let Some(host) = &args.remote.ssh {
        let fetched = ssh::record(&args.remote, host, &args.passed, &args.command, &output)?;
        return ssh::conclude(&fetched, &output, args.open);
    }
    let mut options = Options::new(&args.command, &output);
    options.rank = rank;
    options.counters = args
        .counters
        .as_ref()
        .map(|names| names.iter().map(|name| name.trim().to_owned()).filter(|name| name != "none").collect());
    options.period = args.period.unwrap_or(options.period);
    options.thinning = args.period.is_none();
    options.delay = args.delay;
    options.duration = args.duration;
    options.opencl_loader.clone_from(&args.opencl_loader);
    options.definitions = args.definitions.clone();
    options.rocprof = args.rocprof;
    options.stacks = args.stacks == Stacks::All;
    options.shapes = args.shapes;
    options.vulkan.draws = args.vulkan.contains(&VulkanExtra::Draws);
    options.vulkan.statistics = args.vulkan.contains(&VulkanExtra::Statistics);
    options.vulkan.barriers = args.vulkan.contains(&VulkanExtra::Barriers);
    options.stalls = args.stalls.resolve(&options)?;
    options.keep = args.keep;
    options.max_size = args.max_size;
    options.paused = args.paused;
    options.journal_folder.clone_from(&args.journal_folder);
    if args.save_later {
        let status = start(&options, &args.trigger)?.leave()?;
        let name = output.display();
        console::say(
            "kernscope",
            &format!("left {name}.journal: opening {name}, as `kernscope summary` does, saves it"),
        );
        return Ok(exit_code(status));
    }
    let Outcome { status, trace, .. } = capture(&options, &args.trigger)?;
    if !args.for_client {
        announce(&output, trace, &args.definitions, args.open);
    }
    Ok(exit_code(status))
}

/// Says what was written and what to fix first. The recording stands whatever happens here.
pub(super) fn announce(output: &Path, trace: Trace, definitions: &[PathBuf], opens: bool) {
    console::say("kernscope", &format!("wrote {}: {}", output.display(), summary(&trace)));
    follow_up(output, trace, definitions, opens).unwrap_or_else(|error| console::say("warning", &format!("{error:#}")));
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(process::shell_code(status))
}

fn follow_up(output: &Path, trace: Trace, definitions: &[PathBuf], opens: bool) -> Result<()> {
    let has_gpu_work = trace.groups().any(|group| group.kind.is_gpu_work());
    if !has_gpu_work && !opens {
        return Ok(());
    }
    let mut library = Library::standard()?;
    library.set_definitions(definitions)?;
    let run = Run::new(crate::load::title(&[output.into()]), trace, &library)?;
    if has_gpu_work {
        say_findings(&run, output)?;
    }
    if opens {
        window::show(library, Some(run), &[])?;
    }
    Ok(())
}

fn say_findings(run: &Run, path: &Path) -> Result<()> {
    let command = format!("`kernscope explain {}`", path.display());
    if run.trace.span_count() > MOST_EXPLAINED {
        console::say("kernscope", &format!("{command} says what to fix first"));
        return Ok(());
    }
    let explanation = console::with_progress(|progress| Explanation::new(run, TimeRange::ALL, &[], progress))?;
    let more = if explanation.findings.is_empty() { "what was checked" } else { "why, and how" };
    console::say("kernscope", &format!("{}\n  {command} says {more}.", brief(run, &explanation)));
    Ok(())
}

/// With triggers, it returns only once the program has ended.
fn start(options: &Options, triggers: &[Trigger]) -> Result<Recording> {
    let recording = Recording::start(options)?;
    console::warn(recording.notes());
    if let Some(keep) = options.keep.filter(|_| !triggers.is_empty()) {
        Watcher::new(&options.output, keep, triggers).during(|| recording.wait());
    }
    Ok(recording)
}

/// Records, giving each warning once: before the run if it is known by then.
pub fn capture(options: &Options, triggers: &[Trigger]) -> Result<Outcome> {
    let recording = start(options, triggers)?;
    let notes = recording.notes().to_vec();
    let outcome = console::with_progress(|progress| recording.finish(progress))?;
    console::warn(outcome.trace.warnings().iter().filter(|warning| notes.iter().all(|note| note.code != warning.code)));
    Ok(outcome)
}

pub(super) fn summary(trace: &Trace) -> String {
    let count = |kind| units::count(trace.groups().filter(|group| group.kind == kind).map(|group| group.count).sum());
    let length = units::time(trace.range().duration() as f64);
    let size = units::value(trace.byte_len() as f64, "B");
    format!(
        "{} kernels, {} tasks and {} counters over {length}, in {size}",
        count(Kind::Kernel),
        count(Kind::Task),
        trace.counters().len()
    )
}
