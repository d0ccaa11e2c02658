//! A recording that outlives any connection, and its folder under `~/.local/state/kernscope/jobs`.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gethostname::gethostname;
use kernscope_capture::Live;
use libc::pid_t;

use crate::process::{self, Signal};
use crate::remote::protocol::{Launch, Stream};

/// Names the machine, and is locked while the keeper lives.
const HOST: &str = "host";
/// The recorder's process id, which is also that of the program's group.
pub(super) const RECORDER: &str = "recorder";
/// What the recorder exited with.
pub(super) const CODE: &str = "code";
pub(super) const TRACE: &str = "run.kscope";
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Job {
    folder: PathBuf,
}

impl Job {
    pub fn numbered(number: u64) -> Result<Self> {
        let state = dirs::state_dir().context("there is no home folder")?;
        Ok(Self { folder: state.join("kernscope/jobs").join(number.to_string()) })
    }

    pub fn launch(&self, launch: Launch) -> Result<()> {
        let from_home = Path::new(&launch.folder).strip_prefix("~").unwrap_or(Path::new(&launch.folder));
        let working_folder = std::env::home_dir().unwrap_or_default().join(from_home);
        ensure!(working_folder.is_dir(), "{} is not a folder", working_folder.display());
        let mut keeper = Command::new(std::env::current_exe()?);
        keeper.args(["remote", "--keep"]).arg(&self.folder).arg("--");
        keeper.args(launch.words.iter().map(|word| OsStr::from_bytes(word)));
        keeper.current_dir(working_folder).envs(launch.variables);

        process::make_private_folder(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))?;
        self.start_keeper(keeper).inspect_err(|_| _ = self.remove()).context("cannot start the recorder")
    }

    fn start_keeper(&self, mut keeper: Command) -> std::io::Result<()> {
        fs::write(self.folder.join(HOST), gethostname().as_bytes())?;
        let life = File::options().read(true).write(true).open(self.folder.join(HOST))?;
        life.lock()?;
        // The lock goes with the descriptor.
        keeper.stdin(life);
        keeper.stdout(File::create(self.printed(Stream::Output))?);
        keeper.stderr(File::create(self.printed(Stream::Error))?);
        // SAFETY: the hook makes one call, which is allowed after a fork.
        unsafe { keeper.pre_exec(|| if libc::setsid() < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }) };
        keeper.spawn().map(drop)
    }

    /// One name may stand for several machines that share their home folders.
    pub fn check_reach(&self) -> Result<()> {
        let host =
            fs::read(self.folder.join(HOST)).with_context(|| format!("cannot read {}", self.folder.display()))?;
        let host = OsStr::from_bytes(&host);
        ensure!(host == gethostname() || self.code().is_some(), "this recording runs on {}", host.display());
        Ok(())
    }

    pub fn trace(&self) -> PathBuf {
        self.folder.join(TRACE)
    }

    /// Each with its event, such as `hang` for `run.hang-1.kscope`.
    pub fn triggered(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut found = Vec::new();
        for entry in self.folder.read_dir()? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let middle = name.strip_prefix("run.").and_then(|rest| rest.strip_suffix(".kscope"));
            if let Some((event, _)) = middle.and_then(|middle| middle.rsplit_once('-')) {
                found.push((event.to_owned(), path.clone()));
            }
        }
        // So that 10 comes after 9.
        found.sort_by_key(|(_, path)| (path.as_os_str().len(), path.clone()));
        Ok(found)
    }

    pub fn printed(&self, stream: Stream) -> PathBuf {
        self.folder.join(match stream {
            Stream::Output => "stdout",
            Stream::Error => "stderr",
        })
    }

    /// A program whose recorder was killed runs on, and so does its journal.
    pub fn is_running(&self) -> bool {
        let is_locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(self.folder.join(HOST)).is_ok_and(is_locked) || Live::find(&self.trace()).is_ok()
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        fs::read_to_string(self.folder.join(name)).ok()?.parse().ok()
    }

    /// `None` also if the keeper was killed.
    pub fn code(&self) -> Option<u8> {
        self.number(CODE)
    }

    pub fn signal(&self, signal: Signal) {
        while self.is_running() {
            match self.number(RECORDER).filter(|&pid| pid > 1) {
                Some(recorder) => return deliver(signal, recorder),
                None => std::thread::sleep(POLL),
            }
        }
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::remove_dir_all(&self.folder)
    }
}

/// A terminal gives its keys' signals to each process of the group, once. So those go round the recorder, which would
/// pass on one more to the program.
fn deliver(signal: Signal, recorder: pid_t) {
    // SAFETY: the call touches no memory.
    let is_other = |&pid: &pid_t| pid != recorder && unsafe { libc::getpgid(pid) } == recorder;
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let others =
        Vec::from_iter(processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_other));
    let targets = match signal {
        Signal::Kill => vec![-recorder],
        Signal::Interrupt | Signal::Quit if !others.is_empty() => others,
        _ => vec![recorder],
    };
    for target in targets {
        // SAFETY: the call touches no memory.
        unsafe { libc::kill(target, signal.number()) };
    }
}
