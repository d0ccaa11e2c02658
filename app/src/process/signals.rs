//! The signals that are meant for a recorded program on another machine.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::Receiver;

use serde::{Deserialize, Serialize};
use signal_hook::flag;

use super::system::{PASSED_ON, is_ignored};

/// By name, since the systems number them differently.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    Interrupt,
    Quit,
    Terminate,
    HangUp,
    User1,
    User2,
    Alarm,
    Kill,
}

impl Signal {
    #[cfg(target_os = "linux")]
    pub fn number(self) -> i32 {
        PASSED_ON.iter().find(|(signal, _)| *signal == self).map_or(libc::SIGKILL, |&(_, number)| number)
    }
}

/// While it lives, this process's signals wait to be taken.
pub struct Signals {
    caught: Vec<(Signal, Arc<AtomicBool>)>,
    asked: Option<Receiver<Signal>>,
    is_over: Arc<AtomicBool>,
}

impl Signals {
    /// `asked` gives further ones.
    pub fn catch(asked: Option<Receiver<Signal>>) -> io::Result<Self> {
        let mut signals = Self { caught: Vec::new(), asked, is_over: Arc::default() };
        // What is ignored, as under `nohup`, stays so.
        for &(signal, number) in PASSED_ON.iter().filter(|&&(_, number)| !is_ignored(number)) {
            let has_come = Arc::<AtomicBool>::default();
            flag::register_conditional_default(number, signals.is_over.clone())?;
            flag::register(number, has_come.clone())?;
            signals.caught.push((signal, has_come));
        }
        Ok(signals)
    }

    pub fn take(&self) -> Option<Signal> {
        let caught = self.caught.iter().find(|(_, has_come)| has_come.swap(false, SeqCst));
        caught.map(|&(signal, _)| signal).or_else(|| self.asked.as_ref()?.try_recv().ok())
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.is_over.store(true, SeqCst);
    }
}
