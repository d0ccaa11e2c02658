use std::collections::BTreeMap;

use fastrand::Rng;
use kernscope::analysis::report::{By, Caveat, Report, Row};
use kernscope::analysis::{Basis, Run};
use kernscope_formats::*;

use crate::{add_gpu, finish, normal};

const PERIOD: i64 = 100_000;

/// One GPU with two queues, and a counter that is sampled from what is launched on them.
struct Gpu {
    queues: [TrackId; 2],
    counter: CounterId,
    samples: Vec<f64>,
}

impl Gpu {
    fn new(builder: &mut Builder) -> Self {
        let ((device, queues), mut counter) = (add_gpu(builder), Counter::new("events", Meaning::Count));
        counter.device = Some(device);
        Self { queues, counter: builder.counter(counter), samples: Vec::new() }
    }

    fn launch(
        &mut self,
        builder: &mut Builder,
        queue: usize,
        (name, kind): (&str, Kind),
        range: TimeRange,
        count: f64,
    ) -> SpanHandle {
        self.samples.resize(self.samples.len().max((range.end / PERIOD) as usize + 1), 0.0);
        for sample in range.start / PERIOD..=range.end / PERIOD {
            let part = range.clip(TimeRange::new(sample * PERIOD, (sample + 1) * PERIOD));
            self.samples[sample as usize] += count * part.duration() as f64 / range.duration() as f64;
        }
        let label = builder.named(name, kind);
        builder.span(self.queues[queue], label, range, &Args::NONE)
    }

    fn sample(self, builder: &mut Builder, value: impl Fn(usize, f64) -> f64) {
        for (at, count) in self.samples.into_iter().enumerate() {
            builder.sample(
                self.counter,
                TimeRange::new(at as i64 * PERIOD, (at as i64 + 1) * PERIOD),
                value(at, count),
            );
        }
    }
}

fn rows(run: &Run, by: By) -> BTreeMap<String, Row> {
    let report = Report::new(run, by, TimeRange::ALL, &Progress::default()).unwrap();
    report.rows.into_iter().map(|row| (run.trace.group(row.group).name.to_owned(), row)).collect()
}

/// A loop of `kinds` kernels and a copy on each of two GPUs, with idle time and work on a second queue.
fn workload(seed: u64, kinds: usize, steps: usize, idle_count: f64) -> (Run, BTreeMap<String, f64>) {
    let (mut random, mut builder, mut truth) = (Rng::with_seed(seed), Builder::temporary().unwrap(), BTreeMap::new());
    for name in ["a", "b"] {
        let (mut gpu, mut time) = (Gpu::new(&mut builder), 0);
        let mut draw = |kind| (format!("{name}{kind}"), 3e3 * 60_f64.powf(random.f64()), 100_f64.powf(random.f64()));
        let kernels: Vec<_> = (0..kinds).map(&mut draw).collect();
        for (index, (name, length, rate)) in kernels.iter().enumerate().cycle().take(steps * kinds) {
            let range = TimeRange::new(time, time + (length * (0.03 * normal(&mut random)).exp()) as i64);
            let count = rate * length * (0.05 * normal(&mut random)).exp();
            gpu.launch(
                &mut builder,
                usize::from(index == 1),
                (name, if index == 0 { Kind::Copy } else { Kind::Kernel }),
                range,
                count,
            );
            *truth.entry(name.clone()).or_default() += count;
            time = if index == 1 { range.start } else { range.end }
                + random.i64(1_000..if index % 7 == 0 { 150_000 } else { 6_000 });
        }
        gpu.sample(&mut builder, |_, count| count + idle_count);
    }
    (finish(builder), truth)
}

#[test]
fn intervals_hold_the_truth_and_stay_narrow() {
    let (mut held, mut all, mut wrong, mut width, mut total) = (0, 0, 0.0, 0.0, 0.0);
    for seed in 0..20 {
        let (run, truth) = workload(seed, 15, [30, 150][seed as usize % 2], 0.0);
        for (name, row) in rows(&run, By::Kernel).into_iter().chain(rows(&run, By::Copy)) {
            let (value, (low, high)) = (row.values[0].value.unwrap(), row.values[0].interval().unwrap());
            // Real GPUs need 6 % for bias. These runs have next to none, so they are judged with 2 %.
            let margin = ((high - value).powi(2) - (0.06 * value).powi(2) + (0.02 * value).powi(2)).sqrt();
            let (low, high) = (low.max(value - margin), value + margin);
            (held, all) = (held + u32::from((low..=high).contains(&truth[&name])), all + 1);
            (wrong, width, total) = (wrong + (value - truth[&name]).abs(), width + high - low, total + truth[&name]);
        }
    }
    println!(
        "{held} of {all} intervals hold the truth; error {:.2} %, width {:.2} %",
        100.0 * wrong / total,
        100.0 * width / total
    );
    assert!(held * 100 >= all * 92 && wrong < 0.03 * total && width < 0.17 * total);
}

#[test]
fn the_total_is_conserved_and_idle_counts_go_to_no_kernel() {
    let given = |idle_count| {
        let (run, truth) = workload(7, 15, 100, idle_count);
        let all = rows(&run, By::Kernel).into_values().chain(rows(&run, By::Copy).into_values());
        (all.map(|row| row.values[0].value.unwrap()).sum::<f64>() / truth.values().sum::<f64>(), run)
    };
    assert!((0.995..=1.0 + 1e-9).contains(&given(0.0).0));

    let (_, run) = given(1e6);
    let report = Report::new(&run, By::Kernel, TimeRange::ALL, &Progress::default()).unwrap();
    let to_kernels: f64 = report.rows.iter().map(|row| row.values[0].value.unwrap()).sum();
    assert!(to_kernels < 0.95 * report.overall[0].value.unwrap());
}

#[test]
fn thousands_of_kinds_are_fitted() {
    let (run, truth) = workload(1, 1500, 12, 0.0);
    let wrong: f64 =
        rows(&run, By::Kernel).iter().map(|(name, row)| (row.values[0].value.unwrap() - truth[name]).abs()).sum();
    assert!(wrong < 0.06 * truth.values().sum::<f64>(), "{}", wrong / truth.values().sum::<f64>());
}

#[test]
fn what_the_samples_cannot_show_is_said() {
    let (mut builder, mut random) = (Builder::temporary().unwrap(), Rng::with_seed(5));
    let mut gpu = Gpu::new(&mut builder);
    for start in (0..200).map(|step| step * 370_000) {
        gpu.launch(&mut builder, 0, ("twin", Kind::Kernel), TimeRange::new(start, start + 50_000), 9000.0);
        gpu.launch(&mut builder, 1, ("other twin", Kind::Kernel), TimeRange::new(start, start + 50_000), 1000.0);
        gpu.launch(
            &mut builder,
            0,
            ("usual", Kind::Kernel),
            TimeRange::new(start + 60_000, start + 200_000),
            5e4 * (1.0 + 0.1 * normal(&mut random)),
        );
    }
    gpu.launch(&mut builder, 0, ("once", Kind::Kernel), TimeRange::new(570_000, 572_000), 300.0);
    gpu.sample(&mut builder, |at, count| if at >= 370 { f64::NAN } else { count });
    let rows = rows(&finish(builder), By::Kernel);

    let (twin, usual) = (rows["twin"].values[0], rows["usual"].values[0]);
    assert!(
        rows["twin"].caveat == Some(Caveat::AlwaysRunsWith(rows["other twin"].group))
            && twin.basis == Some(Basis::Shared)
    );
    assert!((twin.value.unwrap() / 5e5 - 1.0).abs() < 0.05 && twin.high > Some(9e5), "{twin:?}");
    assert!(rows["once"].caveat == Some(Caveat::RanOnceBriefly) && rows["usual"].caveat.is_none());
    assert!(usual.coverage == Some(0.5) && (usual.value.unwrap() / 5e6 - 1.0).abs() < 0.05, "a gap is not filled in");
}

#[test]
fn a_task_gets_the_work_that_it_launched_and_one_launch_its_own() {
    let mut builder = Builder::temporary().unwrap();
    let (mut gpu, thread) = (Gpu::new(&mut builder), builder.track(None, TrackKind::Thread, "main"));
    for (step, name) in ["light", "heavy"].into_iter().cycle().take(100).enumerate() {
        let start = step as i64 * 1_030_000;
        let [task, call] = [(name, Kind::Task), ("launch", Kind::Call)].map(|(name, kind)| builder.named(name, kind));
        builder.span(thread, task, TimeRange::new(start, start + 1_000_000), &Args::NONE);
        let call = builder.span(thread, call, TimeRange::new(start + 10, start + 20), &Args::NONE);
        // Each kernel runs during the next task.
        let kernel = gpu.launch(
            &mut builder,
            0,
            (name, Kind::Kernel),
            TimeRange::new(start + 1_100_000, start + 1_400_000),
            if name == "light" { 10.0 } else { 1000.0 },
        );
        builder.link(call, kernel);
    }
    gpu.sample(&mut builder, |_, count| count);
    let run = finish(builder);
    let counts = ["light", "heavy"].map(|name| rows(&run, By::Task)[name].values[0].value.unwrap().round());
    assert_eq!(counts, [500.0, 50_000.0]);
    for span in run.trace.spans().filter(|span| span.name() == "heavy").step_by(7) {
        assert_eq!(
            Row::of_span(&run, span.id(), &Progress::default()).unwrap().values[0].value.unwrap().round(),
            1000.0
        );
    }
}

#[test]
fn kernels_in_no_order_are_told_from_what_the_gaps_between_them_count() {
    for idle_rate in [0.0, 1.0] {
        let mut builder = Builder::temporary().unwrap();
        let mut random = Rng::with_seed(3);
        let mut gpu = Gpu::new(&mut builder);
        let kernels = Vec::from_iter((0..100).map(|name| (name.to_string(), random.i64(5_000..35_000), random.f64())));
        let mut truth = BTreeMap::<&str, f64>::new();
        let mut time = 0;
        for _ in 0..10_000 {
            let (name, length, rate) = &kernels[random.usize(..kernels.len())];
            let range = TimeRange::new(time, time + length + random.i64(0..length / 30));
            gpu.launch(&mut builder, 0, (name, Kind::Kernel), range, rate * range.duration() as f64);
            *truth.entry(name).or_default() += (rate + idle_rate) * range.duration() as f64;
            time = range.end + 1500;
        }
        gpu.sample(&mut builder, |_, count| count + idle_rate * PERIOD as f64);
        let rows = rows(&finish(builder), By::Kernel);
        let wrong: f64 = truth.iter().map(|(&name, count)| (rows[name].values[0].value.unwrap() - count).abs()).sum();
        let error = wrong / truth.values().sum::<f64>();
        assert!(error < 0.002, "{error} where idle time counts {idle_rate}");
    }
}

#[test]
fn each_of_many_counters_is_split_as_it_is_alone_and_ranges_add_up() {
    let run_of = |counters: std::ops::Range<u64>| {
        let mut builder = Builder::temporary().unwrap();
        let (device, queues) = add_gpu::<2>(&mut builder);
        let mut random = Rng::with_seed(1);
        for launch in 0..300 {
            let label = builder.named(&random.u8(..5).to_string(), Kind::Kernel);
            let range = TimeRange::new(0, random.i64(1..140_000)).shifted(launch * 70_000);
            builder.span(queues[launch as usize % 2], label, range, &Args::NONE);
        }
        for seed in counters {
            let mut random = Rng::with_seed(seed);
            let counter = builder.counter(Counter::new(format!("c{seed}"), Meaning::Count));
            builder.counter_mut(counter).device = Some(device);
            for sample in 0..200 {
                builder.sample(counter, TimeRange::new(0, PERIOD).shifted(sample * PERIOD), random.u64(..1000));
            }
        }
        finish(builder)
    };
    let together = run_of(0..6);
    let whole = rows(&together, By::Kernel);
    for counter in 0..6 {
        for (name, alone) in rows(&run_of(counter..counter + 1), By::Kernel) {
            assert_eq!(alone.values[0], whole[&name].values[counter as usize]);
        }
    }
    let halves = [TimeRange::new(0, 7_654_321), TimeRange::new(7_654_321, MAX_TIME)];
    for row in whole.values() {
        let count = |range| Row::of_group(&together, row.group, range, &Progress::default()).unwrap().values[5].value;
        let sum: f64 = halves.into_iter().map(|half| count(half).unwrap()).sum();
        assert!((sum / row.values[5].value.unwrap() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn only_a_gpu_whose_launches_are_asked_about_is_fitted() {
    let mut builder = Builder::temporary().unwrap();
    for (name, start) in [("early", 0), ("late", 10 * PERIOD)] {
        let mut gpu = Gpu::new(&mut builder);
        gpu.launch(&mut builder, 0, (name, Kind::Kernel), TimeRange::new(start, start + PERIOD / 2), 1.0);
        let unsampled = builder.named("unsampled", Kind::Copy);
        builder.span(gpu.queues[0], unsampled, TimeRange::new(20 * PERIOD, 21 * PERIOD), &Args::NONE);
        gpu.sample(&mut builder, |_, count| count);
    }
    let run = finish(builder);
    let fitted_after = |by, range| {
        Report::new(&run, by, range, &Progress::default()).unwrap();
        run.attribution().fitted()
    };
    assert_eq!([By::Copy, By::Task, By::Marker].map(|by| fitted_after(by, TimeRange::ALL)), [0; 3]);
    assert_eq!(fitted_after(By::Kernel, TimeRange::new(2 * PERIOD, 9 * PERIOD)), 0);
    assert_eq!(fitted_after(By::Kernel, TimeRange::new(0, 9 * PERIOD)), 1);
    assert_eq!(fitted_after(By::Kernel, TimeRange::ALL), 2);
}

#[test]
fn coarse_samples_are_split_by_the_rates_of_fine_ones() {
    const FINE: usize = 3000;
    const MERGED: usize = 750;
    let (mut builder, mut random) = (Builder::temporary().unwrap(), Rng::with_seed(8));
    let mut gpu = Gpu::new(&mut builder);
    let kernels = Vec::from_iter((0..30).map(|kind| (format!("k{kind}"), random.i64(10_000..60_000), kind % 5 * 9)));
    let (mut time, mut truth) = (0, BTreeMap::<String, f64>::new());
    for (name, length, rate) in kernels.iter().cycle().take(150_000) {
        let count = f64::from(1 + rate) * *length as f64 * (0.05 * normal(&mut random)).exp();
        gpu.launch(&mut builder, 0, (name, Kind::Kernel), TimeRange::new(time, time + length), count);
        *truth.entry(name.clone()).or_default() += count;
        time += length + random.i64(1_000..30_000);
    }
    let (fine, rest) = gpu.samples.split_at(FINE);
    let mut start = 0;
    for counts in fine.chunks(1).chain(rest.chunks(MERGED)) {
        let range = TimeRange::new(start, start + counts.len() as i64 * PERIOD);
        builder.sample(gpu.counter, range, counts.iter().sum::<f64>());
        start = range.end;
    }
    let found = rows(&finish(builder), By::Kernel);
    let wrong: f64 = found.iter().map(|(name, row)| (row.values[0].value.unwrap() - truth[name]).abs()).sum();
    println!("error {:.2} %", 100.0 * wrong / truth.values().sum::<f64>());
    assert!(wrong < 0.015 * truth.values().sum::<f64>());
}
