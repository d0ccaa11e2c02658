//! Recording on another machine, through the user's own ssh.
//!
//! ```text
//!  here                                     there
//!  client ---- ssh ---- kernscope remote (the relay) ...... keeper - recorder - program
//!    |                                       |                 |
//!  RUN.kscope.remote/ (the ticket)           +-- the job's folder: output, status, trace
//! ```
//!
//! The keeper has a session of its own and keeps everything in files, so the end of a relay means nothing to it. The job's
//! folder is removed only once the client has saved the trace.

mod client;
mod protocol;
#[cfg(target_os = "linux")]
pub mod server;
mod ssh;
mod ticket;
pub mod wire;

pub use self::client::{Client, Fetched};
pub use self::protocol::{Launch, Variables};
pub use self::ssh::Address;
pub use self::ticket::Ticket;
