//! Adds up the samples of some turns by kernel, line and address. It reads each sample once.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{AddressId, CodeAddress, StallTurnId, StrId, Trace};

use super::shares::Found;
use super::{Address, KernelStalls, Line, Reason, ReasonShare, Samples, Share, Shares, Source, Wait, WaitShare};

/// Samples by the reason's place in [`Reasons`].
#[derive(Clone, Default)]
struct Counts(Vec<u64>);

impl Counts {
    fn add(&mut self, reason: usize, count: u64) {
        self.0.resize(self.0.len().max(reason + 1), 0);
        self.0[reason] = self.0[reason].saturating_add(count);
    }

    fn add_all(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(reason, &count)| self.add(reason, count));
    }

    fn sum(&self, is_wanted: impl Fn(usize) -> bool) -> u64 {
        let wanted = self.0.iter().enumerate().filter(|&(reason, _)| is_wanted(reason));
        wanted.map(|(_, &count)| count).fold(0, u64::saturating_add)
    }

    fn total(&self) -> u64 {
        self.sum(|_| true)
    }
}

#[derive(Default)]
struct Reasons {
    all: Vec<Cow<'static, Reason>>,
    places: HashMap<StrId, usize>,
}

impl Reasons {
    /// No GPU has so many. A damaged trace could, and each address has a count for every one.
    const MOST: usize = 64;
    const REST: &str = "misc";

    fn place(&mut self, trace: &Trace, name: StrId) -> usize {
        *self.places.entry(name).or_insert_with(|| {
            let reason = Reason::named(if self.all.len() < Self::MOST { trace.text(name) } else { Self::REST });
            self.all.iter().position(|known| *known == reason).unwrap_or_else(|| {
                self.all.push(reason);
                self.all.len() - 1
            })
        })
    }

    fn shares(&self, share: impl Fn(&dyn Fn(usize) -> bool) -> Share) -> Shares {
        let of_reason = |(place, reason): (usize, &Cow<'static, Reason>)| ReasonShare {
            reason: reason.clone(),
            share: share(&|other| other == place),
        };
        let of_wait = |wait| WaitShare { wait, share: share(&|place| self.all[place].wait == wait) };
        Shares::new(self.all.iter().enumerate().map(of_reason).collect(), Wait::ALL.map(of_wait).into())
    }

    fn samples(&self, counts: &Counts, of_kernel: u64) -> Samples {
        let count = counts.total();
        let seen = counts.0.iter().zip(&self.all).filter(|&(&part, _)| part > 0);
        let share = |(&part, reason): (&u64, &Cow<'static, Reason>)| ReasonShare {
            reason: reason.clone(),
            share: Share { percent: 100.0 * part as f64 / count as f64, interval: None },
        };
        let percent = 100.0 * count as f64 / of_kernel as f64;
        Samples { count, percent, shares: Shares::adding_up(seen.map(share).collect()) }
    }
}

#[derive(Default)]
struct Tally<'a> {
    by_turn: BTreeMap<StallTurnId, Counts>,
    /// One name can stand for several builds of a kernel, so an offset alone is no key.
    by_address: HashMap<CodeAddress<'a>, Counts>,
}

/// The most sampled first.
pub(super) fn kernels(trace: &Trace, turns: &[StallTurnId]) -> Vec<KernelStalls> {
    let mut reasons = Reasons::default();
    let mut tallies: Vec<Tally<'_>> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::default();
    let mut addresses: HashMap<AddressId, (usize, Counts)> = HashMap::default();
    for &turn in turns {
        for sample in trace.address_samples(turn).filter(|sample| sample.count > 0) {
            let reason = reasons.place(trace, sample.reason);
            let (kernel, counts) = addresses.entry(sample.address).or_insert_with(|| {
                let kernel = *places.entry(trace.code_address(sample.address).kernel).or_insert(tallies.len());
                tallies.resize_with(places.len(), Tally::default);
                (kernel, Counts::default())
            });
            counts.add(reason, sample.count);
            tallies[*kernel].by_turn.entry(turn).or_default().add(reason, sample.count);
        }
    }
    for (id, (kernel, counts)) in addresses {
        tallies[kernel].by_address.entry(trace.code_address(id)).or_default().add_all(&counts);
    }
    let texts = trace.source_lines().map(|line| ((line.file, line.line), line.text)).collect();
    let kernels = places.into_iter().sorted().map(|(name, place)| tallies[place].finish(name, &reasons, &texts));
    kernels.sorted_by_key(|kernel| Reverse(kernel.samples())).collect()
}

type Texts<'a> = BTreeMap<(&'a str, u32), &'a str>;

impl Tally<'_> {
    /// Only so many are shown or printed, and a library's kernel has thousands.
    const MOST_ADDRESSES: usize = 100;
    /// Lines on each side of a sampled one.
    const CONTEXT: u32 = 2;

    fn finish(&self, name: &str, reasons: &Reasons, texts: &Texts<'_>) -> KernelStalls {
        let samples = self.by_turn.values().map(Counts::total).fold(0, u64::saturating_add);
        let shares = reasons.shares(|is_wanted| {
            let found = |counts: &Counts| Found { part: counts.sum(is_wanted) as f64, whole: counts.total() as f64 };
            Share::of_turns(&Vec::from_iter(self.by_turn.values().map(found)))
        });
        let hottest = self.by_address.iter().k_smallest_by_key(Self::MOST_ADDRESSES, |(address, counts)| {
            (Reverse(counts.total()), address.offset, address.file, address.line, address.instruction)
        });
        let address = |(address, counts): (&CodeAddress<'_>, _)| Address {
            offset: address.offset,
            instruction: address.instruction.into(),
            samples: reasons.samples(counts, samples),
        };
        KernelStalls {
            name: name.into(),
            source: Source::Samples { samples, turns: self.by_turn.len() },
            shares,
            lines: self.lines(reasons, samples, texts),
            addresses: hottest.map(address).collect(),
        }
    }

    fn lines(&self, reasons: &Reasons, of_kernel: u64, texts: &Texts<'_>) -> Vec<Line> {
        let mut by_line: BTreeMap<(&str, u32), Counts> = BTreeMap::new();
        for (address, counts) in &self.by_address {
            let Some(line) = address.line else { continue };
            by_line.entry((address.file, line)).or_default().add_all(counts);
            let near =
                (address.file, line.saturating_sub(Self::CONTEXT))..=(address.file, line.saturating_add(Self::CONTEXT));
            texts.range(near).for_each(|(&place, _)| _ = by_line.entry(place).or_default());
        }
        let line = |((file, number), counts): ((&str, u32), Counts)| Line {
            file: file.into(),
            number,
            text: texts.get(&(file, number)).map(|&text| text.into()),
            samples: reasons.samples(&counts, of_kernel),
        };
        by_line.into_iter().map(line).collect()
    }
}
