//! Runs a program under the collector, samples beside it, and saves its trace.

pub(crate) mod folder;
mod injection;
mod live;
mod locality;
mod program;
mod signals;
mod survivors;
mod trimming;
pub(crate) mod vulkan;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use kernscope_formats::vendor::Definitions;
use kernscope_formats::{Builder, Progress, Trace, Warning};

use self::folder::Folder;
use self::injection::Injection;
pub(crate) use self::injection::{cycles_are_steady, has_opencl_platform, loader_advice};
pub use self::live::Live;
use self::program::Program;
use self::trimming::Trimmer;
use crate::collector::clock;
use crate::collector::control::Control;
use crate::collector::file::Journal;
use crate::journal::layout::{RANK_FACT, SHAPES_VARIABLE, STACKS_VARIABLE, about};
use crate::sampler::nvidia::find_cupti;
use crate::sampler::other_apis::OtherApis;
use crate::sampler::{Backends, Pacer, Profiler, Ready, Samplers, Schedule, Setup, Sink, StallTurns, Threads};
use crate::{Error, Options, Result};

/// A finished recording.
#[non_exhaustive]
pub struct Outcome {
    /// How the program ended.
    pub status: ExitStatus,
    /// What was recorded, saved under the output's name.
    pub trace: Trace,
}

/// A program that is being recorded. Until it finishes, Ctrl+C and termination go to the program. So do SIGUSR1,
/// SIGUSR2, SIGXCPU and SIGALRM, unless this process handles them.
///
/// Recordings may overlap. Each of their programs then gets the signal, and the handlers of this process come back when
/// the last one ends.
///
/// Dropping it leaves the program running and the journal in place, for [`recover`](crate::recover).
pub struct Recording {
    folder: Folder,
    control: Arc<Control>,
    program: Program,
    samplers: Samplers,
    sink: Sink,
    notes: Vec<Warning>,
    profiler: Option<Box<dyn Profiler>>,
    _injection: Injection,
}

impl Recording {
    /// Checks that the output can be written and the counters sampled, and only then starts the program.
    pub fn start(options: &Options) -> Result<Self> {
        let output = std::path::absolute(&options.output).map_err(Error::io("write", &options.output))?;
        drop(Builder::create(&options.output)?);
        let mut folder = Folder::of(&output);
        let rescued = folder.create(options.journal_folder.as_deref())?;
        let mut recording = Self::launch(options, folder.clone()).inspect_err(|_| folder.remove())?;
        let saved =
            |name: PathBuf| format!("an interrupted recording was in the way, and is saved as {}", name.display());
        recording.notes.extend(rescued.map(|name| Warning::new("earlier_run_recovered", 1, saved(name))));
        Ok(recording)
    }

    fn launch(options: &Options, folder: Folder) -> Result<Self> {
        let control = options.create_control(folder.path())?;
        let steady = cycles_are_steady();
        clock::use_cycles(steady);
        let sink = Sink::new(Journal::create(folder.path()).map_err(Error::io("write in", folder.path()))?);
        let Ready { mut samplers, notes, profiler } = start_backends(options, folder.output(), &sink)?;
        notes.iter().for_each(|note| sink.problem(&note.code, note.count, &note.message));

        let words = profiler.as_ref().map_or_else(|| options.command.clone(), |tool| tool.around(&options.command));
        let name = words.first().cloned().unwrap_or_default();
        let mut command = Command::new(&name);
        command.args(words.iter().skip(1));
        let cupti = find_cupti(options.command.first().map(OsString::as_os_str));
        let injection = Injection::prepare(folder.path(), steady, cupti.first().map(PathBuf::as_path), &mut command)?;
        options.opencl_loader.iter().try_for_each(|loader| injection::preload(loader, &mut command))?;
        command.env(STACKS_VARIABLE, u8::from(options.stacks).to_string());
        command.env(SHAPES_VARIABLE, u8::from(options.shapes).to_string());
        options.vulkan.ask(&mut command);
        samplers.push(Box::new(OtherApis));
        if options.stacks {
            samplers.push(Box::new(Threads::new(folder.clone())));
        }
        if let Some(stalls) = options.stalls {
            samplers.push(Box::new(StallTurns::new(control.clone(), stalls)));
            sink.fact(about::RUN, 0, "wants_stalls", "1");
        }
        if options.keep.is_some() || options.max_size.is_some() {
            samplers.push(Box::new(Trimmer::new(folder.clone(), control.clone(), options.keep)));
        }
        let mut pacer = Pacer::new(control.clone(), options.schedule().is_thinned);
        let run = pacer.run(&sink);
        samplers.push(Box::new(pacer));
        let samplers = Samplers::spawn(samplers, run, &sink);
        let words: Vec<_> = options.command.iter().map(|word| word.to_string_lossy()).collect();
        sink.fact(about::RUN, 0, "command", &words.join(" "));
        if let Some(rank) = options.rank {
            sink.fact(about::RUN, 0, RANK_FACT, &rank.to_string());
        }
        sink.fact(about::RUN, 0, "silence_reason", &injection::silence_reason());

        let program = Program::spawn(&mut command).map_err(|cause| Error::Launch { program: name.into(), cause })?;
        sink.fact(about::RUN, 0, "pid", &program.id().to_string());
        samplers.program_started(program.id());
        Ok(Self { folder, control, program, samplers, sink, notes, profiler, _injection: injection })
    }

    /// What the user should know now and not only after the run, such as counters that were refused.
    pub fn notes(&self) -> &[Warning] {
        &self.notes
    }

    /// Waits for the program to end. [`Recording::finish`] does that too.
    pub fn wait(&self) {
        self.program.wait_for_exit();
    }

    /// Waits for the program to end, and leaves the journal for [`recover`](crate::recover) to make the trace of.
    /// What a profiler of the GPU's maker measured is not in it.
    pub fn leave(mut self) -> Result<ExitStatus> {
        let status = self.end()?;
        self.control.note_ended();
        Ok(status)
    }

    fn end(&mut self) -> Result<ExitStatus> {
        self.program.wait_for_exit();
        self.sink.problem(
            "processes_still_running",
            survivors::wait(self.program.id(), &self.folder) as u64,
            "processes outlived the program, and their later events are missing: to record a daemon, keep it in the foreground",
        );
        self.samplers.stop();
        let status = self.program.reap().map_err(Error::io("wait for the program of", self.folder.output()))?;
        self.sink.fact(about::RUN, 0, "exit", &status.to_string());
        let message =
            "the recording was paused and never started: use `kernscope control RUN start`, or cudaProfilerStart";
        self.sink.problem("never_started", self.control.was_never_started().into(), message);
        Ok(status)
    }

    /// Waits for the program to end, and saves the trace.
    pub fn finish(mut self, progress: &Progress) -> Result<Outcome> {
        let status = self.end()?;
        let measured = self.profiler.take().and_then(|tool| tool.collect(&self.sink, progress));
        let builder = Builder::create(self.folder.output()).map_err(|cause| self.folder.not_saved(cause))?;
        let trace = self.folder.save(builder, None, progress)?;
        let trace = match measured {
            Some(measured) => measured.join(trace, self.folder.output(), progress)?,
            None => trace,
        };
        Ok(Outcome { status, trace })
    }
}

impl Options {
    fn schedule(&self) -> Schedule {
        let is_throughout = self.delay.is_zero() && self.duration.is_none();
        Schedule {
            period: self.period,
            delay: self.delay,
            duration: self.duration,
            has_turns: self.stalls.is_some(),
            is_thinned: self.thinning && is_throughout && self.period == Schedule::DEFAULT_PERIOD,
            is_shared: is_throughout && self.stalls.is_none(),
        }
    }

    fn create_control(&self, folder: &Path) -> Result<Arc<Control>> {
        let control = Control::create(folder).map_err(Error::io("write in", folder))?;
        self.max_size.iter().for_each(|&most| control.limit_bytes(most));
        if self.paused {
            control.begin_paused();
        }
        Ok(control.into())
    }
}

fn start_backends(options: &Options, output: &Path, sink: &Sink) -> Result<Ready> {
    let backends = Backends::new(Setup {
        definitions: Definitions::load(&options.definitions)?,
        program: options.command.first().cloned(),
        output_folder: output.parent().unwrap_or(Path::new(".")).to_owned(),
        rocprof: options.rocprof,
        ..Setup::default()
    });
    let has_only_stalls = options.stalls.is_some_and(|stalls| stalls.are_alone());
    let counters = if has_only_stalls { Some(&[][..]) } else { options.counters.as_deref() };
    backends.start(backends.resolve(counters)?, options.schedule(), sink)
}
