use fastrand::Rng;
use kernscope::analysis::Run;
use kernscope::analysis::compare::{Comparison, Verdict};
use kernscope_formats::*;

use crate::{add_gpu, finish, normal};

const TRIALS: u64 = 200;

/// Twelve kernels over 40 steps. Runs differ by 0.5 % and each kernel by 0.5 % more; the clock wanders by 1 %;
/// launches jitter by 2 %, one in 200 takes twice as long, and the first step is cold.
fn simulate(random: &mut Rng, slowdown: f64) -> Run {
    let mut builder = Builder::temporary().unwrap();
    let ((_, [queue]), run_noise) = (add_gpu(&mut builder), 0.005 * normal(random));
    let lengths: Vec<f64> =
        (0..12).map(|kernel| 8e5 * 0.6_f64.powi(kernel) * (1.0 + run_noise + 0.005 * normal(random))).collect();
    let (mut time, mut clock) = (0, 0.0);
    for step in 0..40 {
        clock = 0.7 * clock + 0.01 * 0.51_f64.sqrt() * normal(random);
        for (kernel, length) in lengths.iter().enumerate() {
            let rare = if random.u32(..200) == 0 || step == 0 { 2.0 } else { 1.0 };
            let length =
                length * rare * (1.0 + clock + 0.02 * normal(random)) * if kernel == 0 { slowdown } else { 1.0 };
            let label = builder.named(&format!("k{kernel}"), Kind::Kernel);
            builder.span(queue, label, TimeRange::new(time, time + length as i64), &Args::NONE);
            time += length as i64 + 2000;
        }
    }
    finish(builder)
}

fn how_often(runs_a_side: usize, slowdown: f64, test: impl Fn(&Comparison) -> bool) -> u64 {
    let trial = |seed: &u64| {
        let mut random = Rng::with_seed(*seed);
        let [base, new] = [1.0, slowdown]
            .map(|slowdown| (0..runs_a_side).map(|_| simulate(&mut random, slowdown)).collect::<Vec<_>>());
        test(&Comparison::new(&base, &new, None, &Progress::default()).unwrap())
    };
    let count = (0..TRIALS).filter(trial).count() as u64;
    println!("{count} of {TRIALS} with {runs_a_side} runs a side and a slowdown of {slowdown}");
    count
}

#[test]
fn identical_runs_rarely_raise_any_alarm() {
    let raises_alarm = |comparison: &Comparison| {
        comparison.overall.verdict != Verdict::Same || comparison.pairs.iter().any(|pair| pair.is_alarm())
    };
    [1, 3].into_iter().for_each(|runs| assert!(how_often(runs, 1.0, raises_alarm) <= TRIALS / 20));
}

#[test]
fn a_major_kernel_that_is_a_tenth_slower_is_found() {
    let is_found = |comparison: &Comparison| {
        comparison.pairs.iter().any(|pair| pair.name() == "k0" && pair.change.verdict == Verdict::Slower)
    };
    [1, 3].into_iter().for_each(|runs| assert!(how_often(runs, 1.1, is_found) >= TRIALS * 19 / 20));
}
