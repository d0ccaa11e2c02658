//! Writes a small synthetic trace: `cargo run --example write -- OUT.kscope`.

use kernscope_formats::{Args, Builder, Counter, Device, Kind, Meaning, TimeRange, TrackKind};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Builder::create(std::env::args().nth(1).ok_or("usage: write OUT.kscope")?)?;
    builder.properties_mut().insert("source".into(), "synthetic".into());

    let thread = builder.track(None, TrackKind::Thread, "main");
    let gpu = builder.track(None, TrackKind::Gpu, "GPU 0");
    let device = builder.device(Device::new("Example", "Synthetic GPU"));
    builder.track_mut(gpu).device = Some(device);
    let queue = builder.track(Some(gpu), TrackKind::Queue, "queue 0");

    let mut bytes_read = Counter::new("bytes read", Meaning::Count).with_unit("B");
    bytes_read.device = Some(device);
    let bytes_read = builder.counter(bytes_read);

    let (launch, copy) = (builder.named("launch", Kind::Call), builder.named("copy", Kind::Kernel));
    let batch = builder.intern("batch");
    // Events may come in any order. Times are nanoseconds.
    for number in (0..100_i64).rev() {
        let start = number * 10_000;
        let running = TimeRange::new(start + 2_000, start + 9_000);
        let call = builder.span(thread, launch, TimeRange::new(start, start + 1_000), &Args::NONE);
        let kernel = builder.span(queue, copy, running, Args::default().push(batch, number));
        builder.link(call, kernel);
        builder.sample(bytes_read, running, 1_u64 << 20);
    }

    // The file gets its name only now, when it is whole.
    println!("{} spans", builder.finish()?.span_count());
    Ok(())
}
