//! Stretches in which GPU work was not recorded, which nothing may take for idleness.

use std::sync::Arc;

use kernscope::analysis::compare::{Comparison, Doubt, Verdict};
use kernscope::analysis::findings::Explanation;
use kernscope::analysis::report::{By, Report};
use kernscope::analysis::summary::Summary;
use kernscope::analysis::{Holes, Run};
use kernscope::view::bands::unrecorded_pixels;
use kernscope::view::curves::Axis;
use kernscope_formats::*;

use super::{add_gpu, finish};

fn summary(run: &Run, range: TimeRange) -> Arc<Summary> {
    Summary::new(run, range, &Progress::default()).unwrap()
}

fn add(builder: &mut Builder, track: TrackId, name: &str, kind: Kind, start: Nanos, length: Nanos) -> SpanHandle {
    let label = builder.named(name, kind);
    builder.span(track, label, TimeRange::new(start, start + length), &Args::NONE)
}

#[test]
fn idle_time_and_gaps_match_a_count_of_every_nanosecond() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut builder = Builder::temporary().unwrap();
        let (_, queues) = add_gpu::<2>(&mut builder);
        let mut is_busy = vec![false; 11_000];
        let mut is_hole = vec![false; 11_000];
        builder.cover(TimeRange::new(0, 11_000));
        for index in 0..240 {
            let start = random.usize(0..10_000);
            let length = random.usize(1..80);
            if index % 6 == 0 {
                builder.unrecorded(Unrecorded::new(TimeRange::new(start as Nanos, (start + length) as Nanos), None));
                is_hole[start..start + length].fill(true);
            } else {
                add(&mut builder, queues[index % 2], "k", Kind::Kernel, start as Nanos, length as Nanos);
                is_busy[start..start + length].fill(true);
            }
        }
        let run = finish(builder);
        for asked in [TimeRange::ALL, TimeRange::new(random.i64(2000..5000), random.i64(5001..8000))] {
            let found = summary(&run, asked);
            let count = |range: TimeRange, test: &dyn Fn(usize) -> bool| {
                (range.start..range.end).filter(|&nano| test(nano as usize)).count() as Nanos
            };
            let split = found.split.unwrap();
            assert_eq!(split.idle, count(found.range, &|nano| !is_busy[nano] && !is_hole[nano]));
            assert_eq!(split.unrecorded, count(found.range, &|nano| !is_busy[nano] && is_hole[nano]));
            assert_eq!(split.whole() + split.unrecorded, found.range.duration());
            assert_eq!(found.unrecorded, count(asked.clip(run.trace.range()), &|nano| is_hole[nano]));
            assert_eq!(found.gaps.causes.iter().map(|total| total.nanos).sum::<Nanos>(), split.idle);
        }
        let pixels = unrecorded_pixels(&Holes::of_run(&run.trace), Axis::new(TimeRange::new(0, 11_000), 110));
        let expected = (0..110).filter(|pixel| is_hole[pixel * 100..][..100].contains(&true));
        assert!(pixels.into_iter().flatten().eq(expected), "seed {seed}");
    }
}

/// Forty steps of 1000 ns. A counter counts 2 a nanosecond under `a`, 5 under `b`, and nothing else.
/// From step 11 to step 25 the work is missing, but not its counts.
fn loop_with_a_hole(is_marked: bool) -> Run {
    let hole = TimeRange::new(10_000, 25_000);
    let mut builder = Builder::temporary().unwrap();
    let (device, [queue]) = add_gpu(&mut builder);
    let thread = builder.track(None, TrackKind::Thread, "main");
    let mut counter = Counter::new("bytes", Meaning::Count);
    counter.device = Some(device);
    let counter = builder.counter(counter);
    let mut rates = vec![0_u64; 40_000];
    for start in (0..40_000).step_by(1000) {
        if is_marked {
            add(&mut builder, thread, "step", Kind::Frame, start, 1000);
        }
        for (name, offset, rate) in [("a", 100, 2), ("b", 500, 5)] {
            rates[(start + offset) as usize..][..300].fill(rate);
            if !hole.covers(TimeRange::new(start, start + 1000)) {
                add(&mut builder, queue, name, Kind::Kernel, start + offset, 300);
            }
        }
    }
    for (start, rates) in (0..).step_by(370).zip(rates.chunks(370)) {
        builder.sample(counter, TimeRange::new(start, start + 370), rates.iter().sum::<u64>());
    }
    builder.unrecorded(Unrecorded::new(hole, None));
    finish(builder)
}

#[test]
fn steps_that_touch_a_hole_are_left_out() {
    for (is_marked, left_out) in [(true, 15), (false, 1)] {
        let found = summary(&loop_with_a_hole(is_marked), TimeRange::ALL);
        let steps = found.steps.as_ref().unwrap();
        assert_eq!(steps.lost.len(), left_out);
        let steady = found.steady().unwrap();
        assert_eq!((steady.median, steady.worst.length()), (1000.0, 1000));
        assert!(found.gaps.longest.iter().all(|gap| gap.range.duration() <= 300));
    }
}

#[test]
fn counts_in_a_hole_are_not_fitted_to_idling() {
    let run = loop_with_a_hole(true);
    let report = Report::new(&run, By::Kernel, TimeRange::ALL, &Progress::default()).unwrap();
    let bytes = run.quantities.find("bytes").unwrap();
    for (name, rate) in [("a", 2.0), ("b", 5.0)] {
        let row = report.rows.iter().find(|row| run.trace.group(row.group).name == name).unwrap();
        let share = row.values[bytes].value.unwrap() / (rate * row.timing.total as f64);
        assert!((0.94..1.02).contains(&share), "{name} has {share} of its counts");
    }
}

#[test]
fn a_process_leaves_holes_only_on_the_gpus_that_it_may_use() {
    let mut builder = Builder::temporary().unwrap();
    let mut add_user = |hole: TimeRange| {
        let (_, [queue]) = add_gpu(&mut builder);
        let process = builder.track(None, TrackKind::Process, "app");
        let thread = builder.track(Some(process), TrackKind::Thread, "main");
        let call = add(&mut builder, thread, "launch", Kind::Call, 0, 5);
        let kernel = add(&mut builder, queue, "k", Kind::Kernel, 10, 990);
        builder.link(call, kernel);
        builder.unrecorded(Unrecorded::new(hole, Some(process)));
        queue
    };
    let queues = [TimeRange::new(100, 101), TimeRange::new(200, 210)].map(&mut add_user);
    let unseen = builder.track(None, TrackKind::Process, "other");
    builder.unrecorded(Unrecorded::new(TimeRange::new(300, 400), Some(unseen)));
    let run = finish(builder);
    assert_eq!(queues.map(|queue| Holes::of_gpu(&run.trace, queue).within(TimeRange::ALL)), [101, 110]);
}

/// Launches of ever other names, so that there are no steps. Those that `hole` covers are missing.
fn without_steps(hole: Option<TimeRange>) -> Run {
    let mut builder = Builder::temporary().unwrap();
    let (_, [queue]) = add_gpu(&mut builder);
    let thread = builder.track(None, TrackKind::Thread, "main");
    for index in 0..100 {
        let start = index * 1_000_000;
        if hole.is_none_or(|hole| !hole.covers(TimeRange::new(start, start + 1_000_000))) {
            let call = add(&mut builder, thread, "cudaLaunchKernel", Kind::Call, start, 5000);
            let kernel = add(&mut builder, queue, &format!("k{index}x"), Kind::Kernel, start + 6000, 990_000);
            builder.link(call, kernel);
        }
    }
    hole.into_iter().for_each(|hole| builder.unrecorded(Unrecorded::new(hole, None)));
    finish(builder)
}

#[test]
fn without_steps_a_hole_is_no_finding_and_no_saving() {
    let progress = &Progress::default();
    let holed = without_steps(Some(TimeRange::new(20_000_000, 60_000_000)));
    let explanation = Explanation::new(&holed, TimeRange::ALL, &[], progress).unwrap();
    assert!(explanation.findings.iter().all(|finding| finding.saves < 1e6), "{:?}", explanation.findings);
    assert_eq!(explanation.replayed.unwrap().window.range.start, 60_000_000);

    let comparison = Comparison::of_runs(&without_steps(None), &holed, progress).unwrap();
    assert_eq!(comparison.overall.change().verdict, Verdict::Unclear);
    assert!(matches!(comparison.overall.doubt(), Some(Doubt::Unrecorded { share }) if (share - 0.4).abs() < 0.01));
    assert!(!comparison.pairs.iter().any(|pair| pair.is_alarm()));
}

/// Each step runs `a` and then `b`. Those with a number in `halved` lose `b` to a hole.
fn with_halved_steps(count: Nanos, halved: &[Nanos]) -> Run {
    let mut builder = Builder::temporary().unwrap();
    let (_, [queue]) = add_gpu(&mut builder);
    let thread = builder.track(None, TrackKind::Thread, "main");
    for number in 1..=count {
        let start = number * 1000;
        add(&mut builder, thread, "step", Kind::Frame, start, 1000);
        add(&mut builder, queue, "a", Kind::Kernel, start + 100, 300);
        if halved.contains(&number) {
            builder.unrecorded(Unrecorded::new(TimeRange::new(start + 450, start + 850), None));
        } else {
            add(&mut builder, queue, "b", Kind::Kernel, start + 500, 300);
        }
    }
    finish(builder)
}

#[test]
fn the_work_of_steps_that_are_left_out_counts_for_no_other_step() {
    let progress = &Progress::default();
    for (count, halved) in [(12, &[3, 6, 7, 10][..]), (4, &[2, 3])] {
        let [base, new] = [&[], halved].map(|halved| with_halved_steps(count, halved));
        let steps = summary(&new, TimeRange::ALL).steps.clone().unwrap();
        assert_eq!(steps.steady_worth(), Some(count as f64 - halved.len() as f64 / 2.0));

        let comparison = Comparison::of_runs(&base, &new, progress).unwrap();
        assert_eq!([comparison.overall.base, comparison.overall.new], [600.0; 2]);
        let launches = comparison.pairs.iter().map(|pair| pair.new.as_ref().unwrap().launches);
        assert_eq!(Vec::from_iter(launches), [1.0; 2]);
    }
}
