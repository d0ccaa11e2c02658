//! Marks a program's own work. Run it as `kernscope record -- target/debug/examples/mark`.

use kernscope_capture::mark::{self, Counter, Range, Task};
use kernscope_capture::task;
use tracing_subscriber::layer::SubscriberExt;

static WAITING: Counter<i64> = Counter::new("waiting", "batch");
static CHECKSUM: Counter<u64> = Counter::new("checksum", "");

#[tracing::instrument(skip(values), fields(sum))]
fn add_up(batch: u64, values: &[u64]) -> u64 {
    let sum = values.iter().sum();
    tracing::Span::current().record("sum", sum);
    tracing::info!(batch, "added up");
    sum
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(mark::Layer::new()))?;
    println!("recording: {}", mark::is_recording());

    let _all = task!("all batches");
    WAITING.set(3);
    for batch in 0..3 {
        let task = Task::begin(&format!("batch {batch}"));
        task.argument("values", 1000_u64);
        let in_flight = Range::begin("in flight");
        let worker = std::thread::spawn(move || {
            CHECKSUM.add(add_up(batch, &Vec::from_iter(0..1000)));
            WAITING.add(-1);
            drop(in_flight);
        });
        worker.join().map_err(|_| "the worker panicked")?;
    }
    mark::marker("done");
    Ok(())
}
