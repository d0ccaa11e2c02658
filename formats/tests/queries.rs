//! Every indexed query against a plain scan of the events that went in.
#![allow(clippy::unwrap_used)]

use fastrand::Rng;
use kernscope_formats::*;

struct Given {
    track: usize,
    name: String,
    range: TimeRange,
}

fn random_range(random: &mut Rng, horizon: i64, longest: i64) -> TimeRange {
    let start = random.i64(-50..horizon);
    TimeRange::new(start, start + random.i64(0..=longest))
}

fn random_spans(random: &mut Rng) -> (Trace, Vec<Given>) {
    let mut builder = Builder::temporary().unwrap();
    let tracks: Vec<TrackId> = (0..3).map(|n| builder.track(None, TrackKind::Queue, format!("q{n}"))).collect();
    let given: Vec<Given> = (0..random.usize(0..6000))
        .map(|_| {
            let longest = if random.u8(0..200) == 0 { 30_000 } else { 20 };
            let range = random_range(random, 100_000, longest);
            Given { track: random.usize(0..3), name: format!("k{}", random.u8(0..4)), range }
        })
        .collect();
    for span in &given {
        let label = builder.named(&span.name, Kind::Kernel);
        builder.span(tracks[span.track], label, span.range, &Args::NONE);
    }
    (builder.finish().unwrap(), given)
}

fn sorted(ranges: impl Iterator<Item = TimeRange>) -> Vec<(i64, i64)> {
    let mut ranges: Vec<_> = ranges.map(|range| (range.start, range.end)).collect();
    ranges.sort_unstable();
    ranges
}

#[test]
fn lanes_hold_every_span_without_overlap() {
    for seed in 0..8 {
        let (trace, given) = random_spans(&mut Rng::with_seed(seed));
        for track in trace.track_ids() {
            let kept =
                trace.lanes_of(track).flat_map(|lane| lane.spans.iter()).inspect(|s| assert_eq!(s.track(), track));
            let expected = given.iter().filter(|span| span.track == track.index());
            assert_eq!(sorted(kept.map(Span::range)), sorted(expected.map(|span| span.range)));
        }
        for lane in trace.lanes() {
            assert!(lane.spans.iter().zip(lane.spans.iter().skip(1)).all(|(a, b)| a.range().end <= b.range().start));
        }
        let busy = (-50..140_000).step_by(1).fold((0, sorted(given.iter().map(|span| span.range)), 0, i64::MIN), {
            |(busy, spans, mut next, mut until), time| {
                while spans.get(next).is_some_and(|span| span.0 <= time) {
                    until = spans[next].1.max(until);
                    next += 1;
                }
                (busy + i64::from(time < until), spans, next, until)
            }
        });
        assert_eq!(trace.gpu_totals().busy_ns, busy.0);
    }
}

#[test]
fn group_queries_match_a_scan() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let (trace, given) = random_spans(&mut random);
        for group in trace.groups() {
            let own = || given.iter().filter(|span| span.name == group.name).map(|span| span.range);
            let mut durations: Vec<i64> = own().map(TimeRange::duration).collect();
            durations.sort_unstable();
            let n = durations.len();
            assert_eq!((group.count, group.total), (n as u64, durations.iter().sum()));
            assert_eq!(group.median, Some((durations[(n - 1) / 2] + durations[n / 2]) as f64 / 2.0));
            assert_eq!(group.extremes, Some((durations[0], durations[n - 1])));

            for _ in 0..20 {
                let view = random_range(&mut random, 100_000, 50_000);
                let expected = sorted(own().filter(|range| range.overlaps(view)));
                assert_eq!(sorted(group.spans.overlapping(view).map(Span::range)), expected);
                let inside = expected.iter().map(|&(start, end)| TimeRange::new(start, end).clip(view).duration());
                assert_eq!(group.spans.totals(view), (expected.len() as u64, inside.sum()));
                let indexes = group.spans.candidates(view);
                let read = group.spans.read(indexes.clone());
                let read = read.map(|row| (row.span.id(), row.range, row.label, row.kind, row.status));
                let asked = indexes.map(|index| group.spans.get(index));
                assert!(read.eq(asked.map(|span| (span.id(), span.range(), span.label(), span.kind(), span.status()))));
            }

            let (mut count, mut total) = (0, 0);
            group.spans.pieces(TimeRange::ALL, 9000, |piece| match piece {
                Piece::Span(span) => (count, total) = (count + 1, total + span.range().duration()),
                Piece::Dense { count: more, busy, range, .. } => {
                    assert!(range.duration() <= 9000);
                    (count, total) = (count + more, total + busy);
                }
            });
            assert_eq!((count, total), (n, group.total), "nothing vanishes when zoomed out");
        }
    }
}

#[test]
fn strokes_cover_every_span_and_little_else() {
    for seed in 0..4 {
        let (trace, _) = random_spans(&mut Rng::with_seed(seed));
        for spans in trace.groups().map(|group| group.spans).chain(trace.lanes().map(|lane| lane.spans)) {
            for resolution in [10, 400, 9000] {
                let (mut painted, mut total) = (Vec::new(), 0);
                spans.strokes(TimeRange::ALL, resolution, |stroke| {
                    let (range, busy, group) = match stroke {
                        Stroke::Span(span) => (span.range(), span.range().duration(), span.group()),
                        Stroke::Band { range, busy, group } => (range, busy, group),
                    };
                    let near = |time| TimeRange::new(time - resolution - 1, time + resolution + 1);
                    assert!(spans.overlapping(near(range.start).hull(range)).any(|span| span.group() == group));
                    assert!(spans.overlapping(near(range.start.midpoint(range.end))).next().is_some());
                    painted.push(TimeRange::new(range.start - 1, range.end + 1));
                    total += busy;
                });
                assert!(spans.iter().step_by(7).all(|span| painted.iter().any(|range| range.covers(span.range()))));
                assert!(total.abs_diff(spans.totals(TimeRange::ALL).1) <= painted.len() as u64);
            }
        }
    }
}

#[test]
fn a_file_that_shrinks_under_a_watched_trace_reads_as_zeros() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.kscope");
    let mut builder = Builder::create(&path).unwrap();
    random_spans(&mut Rng::with_seed(1)).0.copy_into(&mut builder, TimeRange::ALL, &Progress::default()).unwrap();
    let trace = builder.finish().unwrap();
    assert!(trace.is_unchanged() && trace.byte_len() > 20_000);
    std::fs::File::options().write(true).open(&path).unwrap().set_len(100).unwrap();
    assert!(trace.spans().skip(10).all(|span| span.range() == TimeRange::default() && span.track().index() < 3));
    assert!(!trace.is_unchanged());
}

#[test]
fn counter_summaries_match_a_scan() {
    for (seed, meaning) in [Meaning::Level, Meaning::Count, Meaning::Mean].into_iter().enumerate() {
        let mut random = Rng::with_seed(seed as u64);
        let mut builder = Builder::temporary().unwrap();
        let counter = builder.counter(Counter::new("c", meaning));
        let mut per_nano: Vec<Option<f64>> = Vec::new();
        let mut given = Vec::new();
        for _ in 0..5000 {
            let range = TimeRange::new(per_nano.len() as i64, per_nano.len() as i64 + random.i64(1..9));
            let value = (random.u8(0..20) > 0).then(|| random.f64() * 100.0);
            let share = if meaning == Meaning::Count { range.duration() as f64 } else { 1.0 };
            per_nano.resize(range.end as usize, value.map(|value| value / share));
            given.push((range, value.unwrap_or(f64::NAN)));
        }
        random.shuffle(&mut given);
        given.iter().for_each(|&(range, value)| builder.sample(counter, range, value));
        let trace = builder.finish().unwrap();

        for _ in 0..300 {
            let longest = [30, 20_000][random.usize(0..2)];
            let range = random_range(&mut random, per_nano.len() as i64, longest);
            let known: Vec<f64> = (range.start..range.end).filter_map(|time| *per_nano.get(time as usize)?).collect();
            assert_eq!(trace.samples(counter).next_summary(&mut 0, range), trace.samples(counter).summary(range));
            match trace.samples(counter).summary(range).filter(|_| range.duration() > 0) {
                None => assert!(known.is_empty()),
                Some(summary) => {
                    let scale = if meaning == Meaning::Count { 1e9 } else { 1.0 };
                    assert_eq!(summary.covered, known.len() as i64);
                    assert!((summary.integral - known.iter().sum::<f64>()).abs() < 1e-6);
                    assert!((summary.max / scale - known.iter().copied().fold(0.0, f64::max)).abs() < 1e-9);
                }
            }
        }
    }
}

#[test]
fn deltas_are_summed_in_time_order_and_stay_exact() {
    let mut builder = Builder::temporary().unwrap();
    let counter = builder.counter(Counter::new("bytes", Meaning::Level));
    builder.adjust(counter, 30, -1);
    builder.level(counter, 20, u64::MAX);
    builder.adjust(counter, 10, 5);
    let trace = builder.finish().unwrap();
    let values: Vec<Number> = trace.samples(counter).iter().map(|sample| sample.value).collect();
    assert_eq!(values, [5, u64::MAX, u64::MAX - 1].map(Number::U64));
}

#[test]
fn links_join_by_key_and_by_place() {
    let mut builder = Builder::temporary().unwrap();
    let [host, queue] = [TrackKind::Thread, TrackKind::Queue].map(|kind| builder.track(None, kind, "t"));
    let mut add = |track, name, start, end| {
        let label = builder.named(name, Kind::Task);
        builder.span(track, label, TimeRange::new(start, end), &Args::NONE)
    };
    add(host, "outer", 0, 100);
    add(host, "launch", 10, 20);
    let early = add(queue, "early", 5, 8);
    add(queue, "late", 50, 60);
    let key = LinkKey { scope: builder.link_scope(), id: u64::MAX };
    builder.link_end(key, LinkRole::To, 40, Anchor::Next(queue));
    builder.link_end(key, LinkRole::To, 5, Anchor::Span(early));
    builder.link_end(key, LinkRole::From, 12, Anchor::Enclosing(host));
    builder.link_end(key, LinkRole::To, 500, Anchor::Enclosing(queue));
    let trace = builder.finish().unwrap();

    let names: Vec<_> = trace.links().map(|(from, to)| (trace.span(from).name(), trace.span(to).name())).collect();
    assert_eq!(names, [("launch", "early"), ("launch", "late")]);
    let late = trace.spans().find(|span| span.name() == "late").unwrap();
    assert_eq!(late.causes().map(Span::name).collect::<Vec<_>>(), ["launch"]);
    assert_eq!((trace.warnings()[0].code.as_str(), trace.warnings()[0].count), ("link_without_span", 1));
}

#[test]
fn a_span_takes_at_most_32_bytes_even_beside_spans_with_arguments() {
    let mut builder = Builder::temporary().unwrap();
    let track = builder.track(None, TrackKind::Queue, "q");
    let (label, key) = (builder.named("k", Kind::Kernel), builder.intern("bytes"));
    builder.span(track, label, TimeRange::new(-5, 0), Args::default().push(key, 7));
    for start in 0..100_000 {
        builder.span(track, label, TimeRange::new(start, start + 1), &Args::NONE);
    }
    assert!(builder.finish().unwrap().byte_len() <= 32 * 100_000);
}
