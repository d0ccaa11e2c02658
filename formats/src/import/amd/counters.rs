//! What AMD's counters mean, which its files do not say, and the folding of a counter's instances.

use foldhash::HashMap;
use itertools::Itertools;

use crate::import::pass::Counters;
use crate::vendor::ARCHITECTURE;
use crate::{Builder, Counter, CounterId, DeviceId, Meaning, Number};

const SIZES: [&str; 4] = ["FETCH_SIZE", "WRITE_SIZE", "FetchSize", "WriteSize"];
const PERCENT_ENDINGS: &str = "Busy Stalled Stalls Hit Miss Util Utilization _UTIL _UTILIZATION Rate Percent Pct Culled \
    Accepted LDSBankConflict StalledByLDS OnRasterizer PostZQuads _WAIT Wait WaveExec KernelOccupancy";
const MEAN_ENDINGS: &str = "Insts InstCount Latency Duration PerCU PerActiveCU PerWave Ratio Threads GroupSize Anisotropy \
    LdsBankConflict _PER_SIMDCYCLE BANDWIDTH_EA _NUM MAX_WAVE_SIZE";
/// The hardware's own counters start with their block, and all add up.
const BLOCKS: &str = "SQ SQC SQG SPI TA TD TCP TCC TCA TCX CPC CPF CPG GRBM GDS GL1C GL2C";

fn is_size(name: &str) -> bool {
    SIZES.iter().any(|size| size.eq_ignore_ascii_case(name))
}

/// `stated` is the unit in the file, if it gives one.
pub(super) fn describe(name: &str, stated: &str) -> Counter {
    let is_hardware =
        name.split_once('_').is_some_and(|(block, _)| BLOCKS.split(' ').any(|known| known.eq_ignore_ascii_case(block)));
    // Only letter case tells `LDSBankConflict` from `LdsBankConflict`, so it counts unless a spreadsheet has changed it.
    let has_own_case = name.chars().tuple_windows().any(|(a, b)| a.is_lowercase() && b.is_uppercase())
        || name.chars().tuple_windows().any(|(a, b, c)| a.is_uppercase() && b.is_uppercase() && c.is_lowercase());
    let cased = |text: &str| if has_own_case { text.to_owned() } else { text.to_ascii_lowercase() };
    let ends_in = |endings: &str| {
        let own = cased(name);
        !is_hardware && !name.contains(' ') && cased(endings).split_whitespace().any(|ending| own.ends_with(ending))
    };
    let unit = match stated {
        "" if is_size(name) => "B",
        "" if ends_in(PERCENT_ENDINGS) || cased(name).contains(&cased("LimitedBy")) => "%",
        stated => stated,
    };
    let is_mean = matches!(unit, "%" | "Hz") || unit.contains('/') || (unit.is_empty() && ends_in(MEAN_ENDINGS));
    Counter::new(name, if is_mean { Meaning::PerSpanMean } else { Meaning::PerSpan }).with_unit(unit)
}

/// `SQ_ACCUM_PREV_HIRES` adds up the level that is listed before it, at every cycle. So it is another counter in each
/// pass, which this names as rocprofiler-compute does.
pub(super) fn accumulated(before: &str, name: &str) -> Option<String> {
    let follows_level = name.eq_ignore_ascii_case("SQ_ACCUM_PREV_HIRES") && before.to_uppercase().contains("_LEVEL");
    follows_level.then(|| format!("{before}_ACCUM"))
}

/// ROCm and CodeXL give sizes in KiB, and say so nowhere.
pub(super) fn in_bytes(name: &str, value: Number) -> Number {
    if is_size(name) { (value.to_f64() * 1024.0).into() } else { value }
}

/// A value of one of a counter's instances, or of all.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    name: usize,
    /// Of several passes that measured it, only the first counts.
    pass: i64,
    value: Number,
}

/// The counters of ROCm's tools.
#[derive(Default)]
pub(super) struct Measurements {
    names: Vec<String>,
    numbers: HashMap<String, usize>,
    counters: Counters,
}

impl Measurements {
    /// `name` may end in an instance, as `TCC_HIT[17]` does.
    pub fn reading(&mut self, name: &str, pass: i64, value: Number) -> Reading {
        let name = name.strip_suffix(']').and_then(|name| name.split_once('[')).map_or(name, |(name, _)| name);
        let number = self.numbers.get(name).copied().unwrap_or_else(|| {
            self.names.push(name.into());
            *self.numbers.entry(name.into()).or_insert(self.names.len() - 1)
        });
        Reading { name: number, pass, value }
    }

    /// One launch's values. A counter with instances gives their sum, and their maximum as `NAME_max`.
    pub fn fold(
        &mut self,
        mut readings: Vec<Reading>,
        device: DeviceId,
        builder: &mut Builder,
    ) -> Vec<(CounterId, Number)> {
        readings.sort_by_key(|reading| reading.name);
        let mut values = Vec::new();
        for all in readings.chunk_by(|a, b| a.name == b.name) {
            let name = &self.names[all[0].name];
            let instances = || all.iter().filter(|reading| reading.pass == all[0].pass).map(|reading| reading.value);
            let mut add = |name: &str, value: Option<Number>, builder: &mut Builder| {
                let counter = self.counters.id(builder, Some(device), name, || describe(name, ""));
                values.extend(value.map(|value| (counter, in_bytes(name, value))));
            };
            add(name, instances().reduce(Number::plus), builder);
            let highest = format!("{name}_max");
            if instances().nth(1).is_some() && !self.numbers.contains_key(&highest) {
                add(&highest, instances().max_by(|a, b| a.to_f64().total_cmp(&b.to_f64())), builder);
            }
        }
        values
    }

    /// Warns where AMD's formula for the bytes fetched is known to give half of them.
    pub fn check_fetch_size(&self, device: DeviceId, builder: &mut Builder) {
        let has = |names: &[&str]| names.iter().any(|name| self.numbers.contains_key(*name));
        let message = match builder.device_mut(device).properties.get(ARCHITECTURE).map(String::as_str) {
            Some("gfx950" | "gfx1151") if has(&["FETCH_SIZE", "FetchSize"]) => {
                "on this GPU, ROCm's FETCH_SIZE has been seen to give half of the bytes that were read"
            }
            None if has(&["TCC_BUBBLE", "TCC_BUBBLE_sum"]) => {
                "the GPU is not named: the bytes read are right for MI300, but half of the truth for MI350"
            }
            _ => return,
        };
        builder.warn("fetch_size_doubtful", 1, || message.into());
    }
}
