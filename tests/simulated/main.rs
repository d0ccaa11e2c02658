//! Synthetic runs whose truth is known, to check what the statistics promise.
#![allow(clippy::unwrap_used)]

mod attribution;
mod cache;
mod comparison;
mod explain;
mod frames;
mod holes;
mod layers;
mod limits;
mod nesting;
mod origins;
mod roofline;
mod steps;
mod summary;

use kernscope::analysis::Run;
use kernscope::analysis::metrics::Library;
use kernscope_formats::{Builder, Device, DeviceId, TrackId, TrackKind};

/// A standard normal number.
fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

fn add_gpu<const QUEUES: usize>(builder: &mut Builder) -> (DeviceId, [TrackId; QUEUES]) {
    let (device, gpu) = (builder.device(Device::default()), builder.track(None, TrackKind::Gpu, "synthetic GPU"));
    builder.track_mut(gpu).device = Some(device);
    (device, [(); QUEUES].map(|()| builder.track(Some(gpu), TrackKind::Queue, "queue")))
}

fn finish(builder: Builder) -> Run {
    Run::new("synthetic".into(), builder.finish().unwrap(), &Library::default()).unwrap()
}
