//! Reads counters around a program's own work: `cargo run --example read -- OUT [--definitions DIR] [COUNTER...]`.
//!
//! The work here is on the CPU, so that it runs anywhere. `read.cu` does the same around CUDA kernels.

use std::hint::black_box;
use std::process::ExitCode;

use kernscope_capture::read::{Result, Session};

const SAMPLES: [(&str, usize); 2] = [("small", 1 << 20), ("large", 256 << 20)];

fn main() -> ExitCode {
    measure().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn measure() -> Result<()> {
    let mut arguments = std::env::args().skip(1).peekable();
    let output = arguments.next();
    let definitions = arguments.next_if_eq("--definitions").and_then(|_| arguments.next()).map(Into::into);
    let mut counters = Vec::from_iter(arguments);
    if counters.is_empty() {
        counters = vec!["host.page_faults".into(), "host.cpu_use".into()];
    }

    let mut session = Session::with_definitions(definitions.as_slice(), None)?;
    counters.iter().try_for_each(|counter| session.enable(counter))?;
    println!("{} of {} counters, in {} passes", counters.len(), session.counters().len(), session.pass_count());
    for _ in 0..session.pass_count() {
        session.begin_pass()?;
        for (name, bytes) in SAMPLES {
            session.sample(name, || black_box(vec![1_u8; bytes]))?;
        }
        session.end_pass()?;
    }

    for (sample, _) in SAMPLES {
        for counter in &counters {
            let reading = session.result(sample, counter)?;
            println!("{sample} {counter} {}{}", reading.value, if reading.is_estimate { " (estimate)" } else { "" });
        }
    }
    output.iter().try_for_each(|path| session.save(path))
}
