//! A copy of a run with its ranks' clocks brought together.

use kernscope_formats::{Builder, Progress, Result, TimeRange, Trace};

// Programs written against 0.1.0 find it here.
pub use super::host_details::without_host_details;
use super::summary::Rank;

/// Moves each rank that has a clock of its own, so that its collectives end with the first rank's.
pub fn aligned_on_collectives<'a>(
    trace: &Trace,
    ranks: impl Iterator<Item = &'a Rank> + Clone,
    progress: &Progress,
) -> Result<Trace> {
    let mut builder = Builder::temporary()?.with_progress(progress);
    for track in trace.track_ids() {
        let rank = ranks.clone().find(|rank| rank.host.is_some() && rank.host == trace.ancestors(track).last());
        builder.delay(track, -rank.and_then(|rank| rank.clock).map_or(0, |clock| clock.ahead));
    }
    trace.copy_into(&mut builder, TimeRange::ALL, progress)?;
    builder
        .warn("clocks_aligned", 1, || "each rank was moved so that its collectives end with the first rank's".into());
    builder.finish()
}
