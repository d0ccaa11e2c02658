//! This machine's side: it passes signals there and output here, connects again when it must, and saves the traces.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use kernscope_formats::{Progress, export};

use super::protocol::{Content, Launch, PIECE_BYTES, Printed, Reply, Request, Stream};
use super::ssh::{Connection, Lost};
use super::ticket::Ticket;
use crate::process::Signals;

const POLL: Duration = Duration::from_millis(50);
/// Before each further connection.
const PAUSE_SECONDS: [u64; 10] = [1, 2, 4, 8, 15, 30, 30, 30, 30, 30];
/// After a connection that lasted this long, the pauses begin afresh.
const STEADY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Fetched {
    /// What `record` exited with there.
    pub code: u8,
    /// It has none if the program could not be started.
    pub has_trace: bool,
    pub triggered: Vec<PathBuf>,
}

pub struct Client<'a> {
    ticket: Ticket,
    signals: Signals,
    /// Whether ssh may ask for a password.
    can_ask: bool,
    warn: &'a (dyn Fn(&str) + Sync),
    /// While it is false, a signal ends the wait here instead of going to the program.
    passes_signals: bool,
    printed: Printed,
    fetched: Fetched,
}

impl<'a> Client<'a> {
    pub fn new(ticket: Ticket, signals: Signals, can_ask: bool, warn: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { ticket, signals, can_ask, warn, passes_signals: false, printed: [0; 2], fetched: Fetched::default() }
    }

    /// Starts the recording, and stays with it until its traces are here.
    pub fn record(mut self, launch: Launch, progress: &Progress) -> Result<Fetched> {
        let mut connection = self.connect().inspect_err(|_| self.ticket.remove())?;
        connection.send(&Request::Launch(launch));
        // Signals wait until there is a program to take them.
        let answer = std::iter::repeat_with(|| connection.poll(POLL)).find_map(Result::transpose);
        match answer.transpose() {
            Ok(_) => self.stay(Some(connection), progress),
            // It may have started all the same.
            Err(error) if error.is::<Lost>() => self.stay(None, progress),
            Err(error) => {
                self.ticket.remove();
                Err(error)
            }
        }
    }

    /// Takes up a recording that nothing follows any more.
    pub fn fetch(mut self, progress: &Progress) -> Result<Fetched> {
        self.ticket.claim()?;
        let connection = self.connect()?;
        self.stay(Some(connection), progress)
    }

    pub fn set_paused(mut self, is_paused: bool) -> Result<()> {
        let mut connection = self.connect()?;
        connection.send(if is_paused { &Request::Pause } else { &Request::Resume });
        self.next(&mut connection).map(drop)
    }

    /// Writes what the recording has so far.
    pub fn save(mut self, output: &Path, progress: &Progress) -> Result<()> {
        let mut connection = self.connect()?;
        connection.send(&Request::Save);
        let Reply::File { bytes, .. } = self.next(&mut connection)? else { bail!("no trace came") };
        progress.begin("Fetching", bytes);
        self.receive_file(&mut connection, bytes, output, progress)
    }

    fn connect(&mut self) -> Result<Connection> {
        self.passes_signals = false;
        let mut connection = Connection::open(&self.ticket.address, self.ticket.job, self.can_ask)?;
        while !connection.is_greeted() {
            self.poll(&mut connection)?;
        }
        Ok(connection)
    }

    fn poll(&mut self, connection: &mut Connection) -> Result<Option<Reply>> {
        while let Some(signal) = self.signals.take() {
            ensure!(self.passes_signals, "interrupted");
            connection.send(&Request::Signal(signal));
        }
        connection.poll(POLL)
    }

    fn next(&mut self, connection: &mut Connection) -> Result<Reply> {
        loop {
            if let Some(reply) = self.poll(connection)? {
                return Ok(reply);
            }
        }
    }

    fn stay(mut self, connection: Option<Connection>, progress: &Progress) -> Result<Fetched> {
        let followed = self.follow_through_losses(connection, progress);
        let mut connection = followed.map_err(|error| anyhow!("{error:#}. {}", self.ticket.whereabouts()))?;
        self.ticket.remove();
        connection.send(&Request::Forget);
        if let Err(error) = self.next(&mut connection) {
            (self.warn)(&format!("a copy may be left in ~/.local/state/kernscope there: {error:#}"));
        }
        Ok(self.fetched)
    }

    fn follow_through_losses(&mut self, mut connection: Option<Connection>, progress: &Progress) -> Result<Connection> {
        let mut pauses = PAUSE_SECONDS.iter();
        loop {
            let began = Instant::now();
            let connected = connection.take().map_or_else(|| self.connect(), Ok);
            let loss = match connected.and_then(|connection| self.follow(connection, progress)) {
                Err(error) if error.is::<Lost>() => error,
                ended => return ended,
            };
            if self.passes_signals && began.elapsed() > STEADY {
                pauses = PAUSE_SECONDS.iter();
            }
            let Some(&seconds) = pauses.next() else { return Err(loss) };
            (self.warn)(&format!("{loss}. Nothing is lost there: trying again in {seconds} s"));
            let retry = Instant::now() + Duration::from_secs(seconds);
            while Instant::now() < retry {
                ensure!(self.signals.take().is_none(), "interrupted with no connection, so the program runs on");
                std::thread::sleep(POLL);
            }
        }
    }

    fn follow(&mut self, mut connection: Connection, progress: &Progress) -> Result<Connection> {
        connection.send(&Request::Follow(self.printed));
        self.passes_signals = true;
        let mut is_looking = false;
        let mut triggered = 0;
        loop {
            if !is_looking && self.ticket.is_look_wanted() {
                connection.send(&Request::Look);
                is_looking = true;
            }
            match self.poll(&mut connection)? {
                Some(Reply::Printed(stream, bytes)) => self.print(stream, &bytes),
                Some(Reply::Warning(message)) => (self.warn)(&message),
                Some(Reply::Ended(code)) => {
                    self.fetched.code = code;
                    self.passes_signals = false;
                }
                Some(Reply::File { content: Content::Latest, bytes }) => {
                    self.receive_file(&mut connection, bytes, &self.ticket.latest_path(), &Progress::default())?;
                    self.ticket.note_looked();
                    is_looking = false;
                }
                Some(Reply::File { content: Content::Trace, bytes }) => {
                    progress.begin("Fetching", bytes);
                    self.receive_file(&mut connection, bytes, &self.ticket.output.clone(), progress)?;
                    self.fetched.has_trace = true;
                }
                Some(Reply::File { content: Content::Triggered(event), bytes }) => {
                    let path = self.triggered_path(triggered, &event)?;
                    progress.begin("Fetching", bytes);
                    self.receive_file(&mut connection, bytes, &path, progress)?;
                    triggered += 1;
                }
                Some(Reply::Done) => return Ok(connection),
                _ => {}
            }
        }
    }

    /// A file that comes again, over a later connection, keeps its name.
    fn triggered_path(&mut self, index: usize, event: &str) -> Result<PathBuf> {
        ensure!(event.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-'), "{event} is no trigger");
        if index == self.fetched.triggered.len() {
            self.fetched.triggered.push(crate::save::free_name(&self.ticket.output, event));
        }
        Ok(self.fetched.triggered[index].clone())
    }

    /// A reader that has gone is no reason to end the recording.
    fn print(&mut self, stream: Stream, bytes: &[u8]) {
        let out: &mut dyn Write = match stream {
            Stream::Output => &mut io::stdout(),
            Stream::Error => &mut io::stderr(),
        };
        let written = out.write_all(bytes).or_else(|error| match error.kind() {
            // The console of Windows takes only text.
            io::ErrorKind::InvalidData => out.write_all(String::from_utf8_lossy(bytes).as_bytes()),
            _ => Err(error),
        });
        written.and_then(|()| out.flush()).ok();
        self.printed[stream as usize] += bytes.len() as u64;
    }

    /// An earlier file of that name stays until this one is whole.
    fn receive_file(
        &mut self,
        connection: &mut Connection,
        bytes: u64,
        path: &Path,
        progress: &Progress,
    ) -> Result<()> {
        let mut failure = None;
        let written = export::replace_file(path, |out| {
            let mut received = 0;
            while received < bytes {
                let piece = self.next_piece(connection).map_err(|error| failure = Some(error));
                let piece = piece.map_err(|()| io::ErrorKind::ConnectionAborted)?;
                out.write_all(&piece)?;
                received += piece.len() as u64;
                progress.advance(piece.len() as u64).map_err(io::Error::other)?;
            }
            Ok(())
        });
        failure.map_or_else(|| Ok(written?), Err)
    }

    fn next_piece(&mut self, connection: &mut Connection) -> Result<Vec<u8>> {
        let Reply::Piece(packed) = self.next(connection)? else { bail!("a file broke off") };
        Ok(zstd::bulk::decompress(&packed, PIECE_BYTES)?)
    }
}
