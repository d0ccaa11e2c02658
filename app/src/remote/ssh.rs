//! One connection to a relay.

use std::io::{self, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::protocol::{Reply, Request, VERSION};
use super::wire;
use crate::process;

/// A command that ssh runs often lacks the folders of pip and cargo in its `PATH`.
const USUAL_PLACES: &str = r#"kernscope "$HOME/.local/bin/kernscope" "$HOME/.cargo/bin/kernscope""#;
const NOT_FOUND: i32 = 127;
const SSH_FAILED: i32 = 255;
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const REPLIES_AHEAD: usize = 16;

/// How to reach kernscope on another machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    /// As ssh takes it.
    pub host: String,
    /// `None` for the usual places.
    pub kernscope: Option<String>,
}

impl Address {
    /// For `sh`, which reads it from its input. So the login shell sees no more than that word, whichever it is.
    fn script(&self, job: u64) -> Result<String> {
        let places = match self.kernscope.as_deref() {
            None => USUAL_PLACES.into(),
            Some(path) if let Some(rest) = path.strip_prefix("~/") => format!(r#""$HOME"/{}"#, shlex::try_quote(rest)?),
            Some(path) => shlex::try_quote(path)?.into_owned(),
        };
        let start = format!(r#"command -v "$place" >/dev/null && exec "$place" remote --job {job}"#);
        Ok(format!("for place in {places}; do {start}; done; exit {NOT_FOUND}\n"))
    }
}

/// The connection has ended, and another may do better.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(String);

pub struct Connection {
    address: Address,
    ssh: Child,
    requests: ChildStdin,
    replies: Receiver<io::Result<Reply>>,
    is_greeted: bool,
}

impl Connection {
    /// It does not wait. `can_ask` is whether ssh may ask for a password.
    pub fn open(address: &Address, job: u64, can_ask: bool) -> Result<Self> {
        let host = &address.host;
        ensure!(!host.is_empty() && !host.starts_with('-'), "`{host}` is not a host: ssh's options go in its config");
        let mut command = Command::new("ssh");
        // A terminal would change the bytes, and a dead network would otherwise never be noticed.
        command.args(["-T", "-oRemoteCommand=none", "-oServerAliveInterval=15"]);
        command.args((!can_ask).then_some("-oBatchMode=yes"));
        command.args(["--", host, "sh"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        process::shield(&mut command);
        let mut ssh = command.spawn().context("cannot run ssh, which OpenSSH's client installs")?;
        let (mut requests, output) = ssh.stdin.take().zip(ssh.stdout.take()).context("ssh has no pipes")?;
        // If ssh has gone already, its status says why.
        requests.write_all(address.script(job)?.as_bytes()).ok();

        let (arrived, replies) = mpsc::sync_channel(REPLIES_AHEAD);
        let mut output = BufReader::with_capacity(1 << 16, output);
        std::thread::spawn(move || while arrived.send(wire::receive(&mut output)).is_ok() {});
        Ok(Self { address: address.clone(), ssh, requests, replies, is_greeted: false })
    }

    /// Until then `sh` would take a request for more of its script.
    pub fn is_greeted(&self) -> bool {
        self.is_greeted
    }

    /// A failure shows in the next [`Connection::poll`].
    pub fn send(&mut self, request: &Request) {
        wire::send(&mut self.requests, request).ok();
    }

    /// `None` if no reply comes within `limit`.
    pub fn poll(&mut self, limit: Duration) -> Result<Option<Reply>> {
        let host = &self.address.host;
        match self.replies.recv_timeout(limit) {
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Ok(Ok(Reply::Hello { version, release })) if version != VERSION => {
                bail!("kernscope {release} on {host} cannot work with this one, {RELEASE}: install the same on both")
            }
            Ok(Ok(Reply::Failed(reason))) => bail!("on {host}: {reason}"),
            Ok(Ok(reply)) => {
                self.is_greeted = true;
                Ok(Some(reply))
            }
            _ if self.is_greeted => Err(Lost(format!("the connection to {host} was lost")).into()),
            _ => Err(self.why_not_greeted()),
        }
    }

    fn why_not_greeted(&mut self) -> Error {
        let Address { host, kernscope } = &self.address;
        match (self.ssh.wait().ok().and_then(|status| status.code()), kernscope) {
            (Some(NOT_FOUND), Some(path)) => anyhow!("{host} has no program {path}"),
            (Some(NOT_FOUND), None) => anyhow!(
                "kernscope is not installed on {host}: install it there with pip or cargo, as its README says. \
                 If it is in a virtual environment, name it: --ssh-kernscope VENV/bin/kernscope"
            ),
            (Some(SSH_FAILED) | None, _) => Lost(format!("ssh could not connect to {host}")).into(),
            _ => anyhow!("kernscope on {host} did not answer: it must be {RELEASE} or later, on Linux"),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.ssh.kill().and_then(|()| self.ssh.wait()).ok();
    }
}
