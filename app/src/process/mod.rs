//! What differs between the systems about processes, their signals and their user.

mod signals;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use self::signals::{Signal, Signals};
pub use self::system::{interrupt, is_own, kill_job, make_private_folder, set_apart, shell_code, shield};
