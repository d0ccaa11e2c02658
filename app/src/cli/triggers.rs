//! `record --trigger`: looks at the kept stretch now and then, and saves it when something rare is in it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use kernscope_formats::{Nanos, Progress, export};

use super::console;
use crate::analysis::Run;
use crate::analysis::incidents::{Incident, Incidents};
use crate::analysis::metrics::Library;
use crate::view::units::time;
use crate::{load, save};

/// Whatever happens is then in at least two looks.
const LOOKS_IN_A_STRETCH: u32 = 3;
/// For each trigger, so that a program that is often slow does not fill the disk.
const MOST_SAVES: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Trigger {
    /// A step takes over three times as long as the median one
    SlowStep,
    /// After steps, nothing begins for half of the kept stretch
    Hang,
}

struct Armed {
    trigger: Trigger,
    saves: u32,
}

pub struct Watcher {
    output: PathBuf,
    keep: Duration,
    armed: Vec<Armed>,
    incidents: Incidents,
}

impl Watcher {
    pub fn new(output: &Path, keep: Duration, triggers: &[Trigger]) -> Self {
        let armed = triggers.iter().map(|&trigger| Armed { trigger, saves: 0 }).collect();
        Self { output: output.to_owned(), keep, armed, incidents: Incidents::new(keep.as_nanos() as Nanos / 2) }
    }

    /// Watches until `wait` returns. A failure is told of once, and never ends the recording.
    pub fn during(mut self, wait: impl FnOnce()) {
        std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let mut has_warned = false;
                while ended.recv_timeout(self.keep / LOOKS_IN_A_STRETCH) == Err(RecvTimeoutError::Timeout) {
                    if let Err(error) = self.look()
                        && !std::mem::replace(&mut has_warned, true)
                    {
                        console::say("warning", &format!("a trigger may be missed: {error:#}"));
                    }
                }
            });
            wait();
        });
    }

    fn look(&mut self) -> Result<()> {
        let progress = Progress::default();
        let run = load::run(std::slice::from_ref(&self.output), &Library::standard()?, &progress)?;
        self.incidents.find(&run, &progress)?.into_iter().try_for_each(|incident| self.save(incident, &run))
    }

    fn save(&mut self, incident: Incident, run: &Run) -> Result<()> {
        let (trigger, word, what) = match incident {
            Incident::SlowStep { length, median } => {
                let what = format!("a step took {}, and the median one {}", time(length as f64), time(median));
                (Trigger::SlowStep, "slow-step", what)
            }
            Incident::Hang { length } => {
                (Trigger::Hang, "hang", format!("nothing has begun for {}", time(length as f64)))
            }
        };
        let Some(armed) = self.armed.iter_mut().find(|armed| armed.trigger == trigger && armed.saves < MOST_SAVES)
        else {
            return Ok(());
        };
        let name = save::free_name(&self.output, word);
        export::copy_file(&run.trace, &name, &Progress::default())?;
        armed.saves += 1;
        let last = if armed.saves == MOST_SAVES { ", the last that this trigger saves" } else { "" };
        console::say("kernscope", &format!("{what}: wrote {}{last}", name.display()));
        Ok(())
    }
}
