//! Prints the kernels and counters of any file that kernscope reads: `cargo run --example summarise -- FILE...`.

use std::path::PathBuf;

use kernscope_formats::{Kind, Meaning, import};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let inputs: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let trace = import::load(&inputs, &import::Options::default())?;

    // Totals are stored in the file, and a summary reads a few nodes of an index: neither visits every event.
    for kernel in trace.groups().filter(|group| group.kind == Kind::Kernel) {
        println!("{}: {} launches, {} ns", kernel.name.escape_debug(), kernel.count, kernel.total);
    }
    for id in trace.counter_ids() {
        let (counter, Some(summary)) = (trace.counter(id), trace.samples(id).summary(trace.range())) else { continue };
        let value = if counter.meaning == Meaning::Count { summary.integral } else { summary.mean(counter.meaning) };
        println!("{}: {value} {}", counter.name.escape_debug(), counter.unit.escape_debug());
    }
    trace.warnings().iter().for_each(|warning| eprintln!("warning: {}", warning.message.escape_debug()));
    Ok(())
}
