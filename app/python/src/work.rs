//! Runs analysis without the GIL, and turns its errors and warnings into Python's.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kernscope::cli::script::WrongUsage;
use kernscope::view::names::printable;
use kernscope_formats::{Progress, Warning};
use pyo3::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

pyo3::import_exception!(kernscope._errors, Error);
pyo3::import_exception!(kernscope._errors, UsageError);

/// How soon Ctrl-C is noticed.
const POLL: Duration = Duration::from_millis(50);
/// That of a main thread, on which the command does this work.
const STACK_BYTES: usize = 8 << 20;

/// Waits for `work`, and cancels it if a signal's handler raises.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce(&Progress) -> Result<T> + Send) -> PyResult<T> {
    let progress = &Progress::default();
    py.detach(|| {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().spawn_scoped(scope, move || {
                let _running = running;
                in_own_pool(|| work(progress))
            })?;
            let mut signals = Ok(());
            while signals.is_ok() && ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                signals =
                    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(())).inspect_err(|_| progress.cancel());
            }
            let result = worker.join().unwrap_or_else(|_| Err(anyhow!("kernscope has a bug: see its standard error")));
            signals?;
            result.map_err(|error| exception(&error))
        })
    })
}

/// The threads of rayon's global pool would not survive a fork, and a child would wait for them for ever.
fn in_own_pool<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    threads.build_scoped(ThreadBuilder::run, |pool| pool.install(work)).context("cannot start threads")?
}

/// Messages quote names from traces, and notebooks obey a terminal's control codes.
pub fn harmless(message: &str) -> String {
    Vec::from_iter(message.lines().map(printable)).join("\n")
}

fn exception(error: &anyhow::Error) -> PyErr {
    let message = harmless(&format!("{error:#}"));
    if error.is::<WrongUsage>() { UsageError::new_err(message) } else { Error::new_err(message) }
}

pub fn warn<'a>(py: Python<'_>, warnings: impl IntoIterator<Item = &'a Warning>) -> PyResult<()> {
    let errors = py.import("kernscope._errors")?;
    for Warning { code, count, message, .. } in warnings {
        errors.call_method1("warn", (printable(message), printable(code), count))?;
    }
    Ok(())
}
