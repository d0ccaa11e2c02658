//! Answers one client, for as long as its connection lasts.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, bail};
use kernscope_capture::Live;
use kernscope_formats::{Progress, Trace};

use super::job::Job;
use crate::remote::protocol::{Content, PIECE_BYTES, Printed, Reply, Request, Stream, VERSION};
use crate::remote::wire;

const POLL: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAILED_LOOK: Duration = Duration::from_secs(5);
const QUICKEST_PACKING: i32 = 1;

struct Relay {
    job: Job,
    requests: Receiver<Request>,
    /// Standard output, without std's buffer.
    out: File,
}

pub fn serve(job: u64) -> Result<()> {
    let job = Job::numbered(job)?;
    let out = io::stdout().as_fd().try_clone_to_owned()?.into();
    let mut relay = Relay { requests: listen(job.clone()), job, out };
    relay.send(Reply::Hello { version: VERSION, release: env!("CARGO_PKG_VERSION").into() })?;
    while let Ok(request) = relay.requests.recv() {
        let reply = relay.answer(request).unwrap_or_else(|error| Some(Reply::Failed(format!("{error:#}"))));
        reply.into_iter().try_for_each(|reply| relay.send(reply))?;
    }
    Ok(())
}

/// A signal does not wait for a file that is being sent.
fn listen(job: Job) -> Receiver<Request> {
    let (arrived, requests) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(request) = wire::receive(&mut io::stdin().lock()) {
            match request {
                Request::Signal(signal) => job.signal(signal),
                request => _ = arrived.send(request),
            }
        }
    });
    requests
}

impl Relay {
    fn send(&mut self, reply: Reply) -> Result<()> {
        Ok(wire::send(&mut self.out, &reply)?)
    }

    fn answer(&mut self, request: Request) -> Result<Option<Reply>> {
        if !matches!(request, Request::Launch(_)) {
            self.job.check_reach()?;
        }
        match request {
            Request::Launch(launch) => self.job.launch(launch)?,
            Request::Resume => Live::find(&self.job.trace())?.start()?,
            Request::Pause => Live::find(&self.job.trace())?.stop()?,
            Request::Save => self.send_so_far()?,
            Request::Follow(printed) => {
                self.follow(printed)?;
                self.send_traces()?;
            }
            Request::Forget => self.job.remove()?,
            // They came as the program ended.
            Request::Look | Request::Signal(_) => return Ok(None),
        }
        Ok(Some(Reply::Done))
    }

    fn follow(&mut self, mut printed: Printed) -> Result<()> {
        let mut is_look_wanted = false;
        let mut live = None;
        loop {
            // It is asked first, so that the last of the output is not missed.
            let is_running = self.job.is_running();
            self.send_printed(&mut printed)?;
            if !is_running {
                return Ok(());
            }
            match self.requests.recv_timeout(POLL) {
                Ok(request) => is_look_wanted |= matches!(request, Request::Look),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => bail!("the client has gone"),
            }
            if is_look_wanted && let Some(latest) = self.look(&mut live)? {
                self.send_trace(Content::Latest, &latest)?;
                is_look_wanted = false;
            }
        }
    }

    /// `None` before the journal is there, and once it has gone.
    fn look(&mut self, live: &mut Option<Live>) -> Result<Option<Trace>> {
        let Ok(found) = Live::find(&self.job.trace()) else { return Ok(None) };
        match live.get_or_insert(found).latest(&Progress::default()) {
            Err(error) if Live::find(&self.job.trace()).is_ok() => {
                self.send(Reply::Warning(format!("the latest events cannot be shown: {error}")))?;
                std::thread::sleep(PAUSE_AFTER_FAILED_LOOK);
                Ok(None)
            }
            latest => Ok(latest.ok()),
        }
    }

    /// What is there now, and no more: a program may print faster than this sends.
    fn send_printed(&mut self, printed: &mut Printed) -> Result<()> {
        for stream in [Stream::Output, Stream::Error] {
            let file = File::open(self.job.printed(stream))?;
            let end = file.metadata()?.len();
            let sent = &mut printed[stream as usize];
            while *sent < end {
                let mut piece = vec![0; PIECE_BYTES.min((end - *sent) as usize)];
                file.read_exact_at(&mut piece, *sent)?;
                *sent += piece.len() as u64;
                self.send(Reply::Printed(stream, piece))?;
            }
        }
        Ok(())
    }

    fn send_so_far(&mut self) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let trace = Live::find(&self.job.trace())?.save(&folder.path().join("so-far.kscope"), &Progress::default())?;
        self.send_trace(Content::Trace, &trace)
    }

    fn send_traces(&mut self) -> Result<()> {
        let code = self.job.code();
        if code.is_none() {
            self.send(Reply::Warning("how the program ended is not known: its keeper was killed".into()))?;
        }
        self.send(Reply::Ended(code.unwrap_or(1)))?;
        let path = self.job.trace();
        if kernscope_capture::has_journal(&path) {
            self.send_trace(Content::Trace, &kernscope_capture::recover(&path, &Progress::default())?)?;
        } else if path.exists() {
            self.send_trace(Content::Trace, &Trace::open(&path)?)?;
        }
        for (event, path) in self.job.triggered()? {
            self.send_trace(Content::Triggered(event), &Trace::open(&path)?)?;
        }
        Ok(())
    }

    fn send_trace(&mut self, content: Content, trace: &Trace) -> Result<()> {
        self.send(Reply::File { content, bytes: trace.byte_len() })?;
        for piece in trace.file_bytes().chunks(PIECE_BYTES) {
            self.send(Reply::Piece(zstd::bulk::compress(piece, QUICKEST_PACKING)?))?;
        }
        Ok(())
    }
}
