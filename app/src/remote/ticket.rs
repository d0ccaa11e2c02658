//! The folder `RUN.kscope.remote`, which says where a recording is until its trace has been fetched.
//!
//! Other processes ask the client for the latest events through it. So a recording that nobody looks at costs neither
//! the network nor the other machine anything.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kernscope_formats::{Builder, Progress, Trace, export};
use serde::{Deserialize, Serialize};

use super::ssh::Address;
use crate::process;

const TICKET: &str = "ticket.json";
/// Locked by the client.
const FOLLOWED: &str = "followed";
/// Made by whoever wants [`LATEST`] renewed, and removed when it has been.
const WANTED: &str = "wanted";
const LATEST: &str = "latest.kscope";
const POLL: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub address: Address,
    pub job: u64,
    #[serde(skip)]
    pub output: PathBuf,
    #[serde(skip)]
    claim: Option<File>,
}

fn folder_of(output: &Path) -> PathBuf {
    output.with_added_extension("remote")
}

impl Ticket {
    /// Another user's ticket could name any program on any host, so it counts for nothing.
    pub fn exists(output: &Path) -> bool {
        let folder = folder_of(output);
        folder.join(TICKET).exists() && process::is_own(&folder)
    }

    pub fn of(output: &Path) -> Result<Option<Self>> {
        let path = folder_of(output).join(TICKET);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        match Self::exists(output).then(read) {
            Some(Ok(ticket)) => Ok(Some(Self { output: output.into(), ..ticket })),
            Some(Err(error)) if path.exists() => Err(error.context(format!("cannot read {}", path.display()))),
            _ => Ok(None),
        }
    }

    /// Fails if a new recording would take the name of one that is still to be fetched.
    pub fn check_free(output: &Path) -> Result<()> {
        match Self::of(output)? {
            Some(ticket) if ticket.is_followed() => Err(kernscope_capture::Error::InUse(output.into()).into()),
            Some(ticket) => bail!("{}. Or choose another output", ticket.whereabouts()),
            None => Ok(()),
        }
    }

    /// Also checks that the output can be written.
    pub fn create(address: Address, output: &Path) -> Result<Self> {
        drop(Builder::create(output)?);
        let folder = folder_of(output);
        let mut ticket = Self { address, job: fastrand::u64(..), output: output.into(), claim: None };
        process::make_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        ticket.claim()?;
        export::replace_file(&folder.join(TICKET), |out| Ok(serde_json::to_writer(out, &ticket)?))?;
        Ok(ticket)
    }

    fn path(&self, name: &str) -> PathBuf {
        folder_of(&self.output).join(name)
    }

    /// Makes this process the one that follows the recording.
    pub fn claim(&mut self) -> Result<()> {
        let path = self.path(FOLLOWED);
        let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!("another kernscope is following {} already", self.output.display());
        }
        self.claim = Some(file);
        Ok(())
    }

    fn is_followed(&self) -> bool {
        File::open(self.path(FOLLOWED))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// What the user must know of a recording that nothing follows.
    pub fn whereabouts(&self) -> String {
        let name = self.output.display();
        format!(
            "{name} is still on {}: `kernscope control {name} fetch` follows it again and brings it here. \
             To give it up, remove {name}.remote",
            self.address.host
        )
    }

    /// The latest events of the recording. `None` if it has been fetched meanwhile.
    pub fn look(&self, progress: &Progress) -> Result<Option<Trace>> {
        let wanted = self.path(WANTED);
        let latest = self.path(LATEST);
        let wait = || {
            File::create(&wanted)?;
            while wanted.exists() {
                anyhow::ensure!(self.is_followed(), self.whereabouts());
                progress.advance(0)?;
                std::thread::sleep(POLL);
            }
            Ok(Trace::from_bytes(&fs::read(&latest)?, &latest)?)
        };
        match wait() {
            Err(_) if !Self::exists(&self.output) => Ok(None),
            looked => looked.map(Some),
        }
    }

    pub(super) fn is_look_wanted(&self) -> bool {
        self.path(WANTED).exists()
    }

    pub(super) fn latest_path(&self) -> PathBuf {
        self.path(LATEST)
    }

    pub(super) fn note_looked(&self) {
        fs::remove_file(self.path(WANTED)).ok();
    }

    pub(super) fn remove(&mut self) {
        // First, so that nobody takes the end of the claim for a lost connection.
        fs::remove_file(self.path(TICKET)).ok();
        self.claim = None;
        fs::remove_dir_all(folder_of(&self.output)).ok();
    }
}
