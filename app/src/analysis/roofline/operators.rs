//! A point for each matrix product or convolution of one shape, over all of the GPU work that its calls launched.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kernscope_formats::{GroupId, Kind, Nanos, Progress, Result, Span, SpanId, TimeRange, Trace};

use super::products::{Cost, Product};
use super::{Measure, Point};
use crate::analysis::attribution::tally::Credit;
use crate::analysis::report::values_of_work;
use crate::analysis::timing::{finished, gpu_totals};
use crate::analysis::{Estimate, Run};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operator {
    pub name: String,
    /// The shapes of the two tensors that it multiplies.
    pub factors: [Vec<u64>; 2],
}

/// Over the calls of one operator.
struct Sums {
    flops: f64,
    /// None if it is not known for some call.
    tensor_bytes: Option<f64>,
    nanos_by_group: BTreeMap<GroupId, f64>,
    work: Vec<SpanId>,
}

impl Sums {
    fn new() -> Self {
        Self { flops: 0.0, tensor_bytes: Some(0.0), nanos_by_group: BTreeMap::new(), work: Vec::new() }
    }

    /// `bandwidth` is what the counters give its work. Without it, the tensors' bytes stand in.
    fn point(&self, operator: Operator, bandwidth: Option<&Estimate>, whole: Nanos) -> Option<Point> {
        let nanos: f64 = self.nanos_by_group.values().sum();
        let rate = self.flops / (nanos / 1e9);
        let intensity = match bandwidth {
            Some(bandwidth) if bandwidth.low == Some(0.0) => return None,
            Some(bandwidth) => rate / bandwidth.value?,
            None => self.flops / self.tensor_bytes?,
        };
        let (&group, _) = self.nanos_by_group.iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let share = (nanos / whole as f64).min(1.0);
        Some(Point { group, operator: Some(operator), at: [intensity.log10(), rate.log10()], share })
    }
}

/// The work that was launched inside `call`, with its times. None if there is none, or some did not finish.
fn launched<'a>(trace: &'a Trace, call: Span<'a>) -> Option<Vec<(Span<'a>, Nanos)>> {
    let around = trace.lanes_of(call.track()).flat_map(|lane| lane.spans.overlapping(call.range()));
    let inside = around.filter(|span| call.range().covers(span.range()));
    let is_its = |launch: Span<'a>, work: &Span<'a>| {
        work.kind().is_gpu_work() && work.launch().is_some_and(|own| own.id() == launch.id())
    };
    let work = inside.flat_map(|launch| launch.effects().filter(move |work| is_its(launch, work)));
    let timed: Vec<_> = work.map(|work| Some((work, finished(work)?.duration()))).collect::<Option<_>>()?;
    timed.iter().any(|(work, _)| work.kind() == Kind::Kernel).then_some(timed)
}

/// Of the calls that begin in `range`, whenever their work ran.
fn sums(trace: &Trace, range: TimeRange, progress: &Progress) -> Result<BTreeMap<Operator, Sums>> {
    let mut all = BTreeMap::new();
    progress.begin("Counting operations", trace.groups().count() as u64);
    for group in trace.groups() {
        progress.advance(1)?;
        // `emit_nvtx` adds fields to a name.
        let name = group.name.split(',').next().unwrap_or(group.name);
        let Some(product) = Product::named(name).filter(|_| !group.is_projected) else { continue };
        for call in group.spans.overlapping(range).filter(|call| call.range().start >= range.start) {
            let Some((Cost { factors, flops, bytes }, work)) = product.cost(call).zip(launched(trace, call)) else {
                continue;
            };
            let sums = all.entry(Operator { name: name.into(), factors }).or_insert_with(Sums::new);
            sums.flops += flops;
            sums.tensor_bytes = sums.tensor_bytes.zip(bytes).map(|(sum, bytes)| sum + bytes);
            for (work, nanos) in work {
                *sums.nanos_by_group.entry(work.group()).or_default() += nanos as f64;
                sums.work.push(work.id());
            }
        }
    }
    Ok(all)
}

/// The most time first.
pub(super) fn points(run: &Run, range: TimeRange, progress: &Progress) -> Result<(Measure, Vec<Point>)> {
    let all = sums(&run.trace, range, progress)?;
    let mut bandwidths = Vec::new();
    if let Some(bandwidth) = run.quantities.find("memory.bandwidth").filter(|_| !all.is_empty()) {
        let of_row = |(row, sums): (usize, &Sums)| sums.work.iter().map(|&work| (work, row)).collect::<Vec<_>>();
        let rows: HashMap<SpanId, usize> = all.values().enumerate().flat_map(of_row).collect();
        let credit = |work: Span<'_>, credits: &mut Vec<Credit>| {
            credits.extend(rows.get(&work.id()).copied().map(Credit::certain));
        };
        let values = values_of_work(run, TimeRange::ALL, all.len(), credit, progress)?;
        bandwidths.extend(values.iter().map(|values| values[bandwidth]));
    }

    let whole = gpu_totals(run, range)?.kernel_sum_ns;
    let point = |(row, (operator, sums)): (usize, (Operator, Sums))| sums.point(operator, bandwidths.get(row), whole);
    let mut points: Vec<Point> = all.into_iter().enumerate().filter_map(point).collect();
    points.retain(|_| !run.quantities.times_are_false);
    points.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok((Measure::ShapedFlops { has_counted_bytes: !bandwidths.is_empty() }, points))
}
