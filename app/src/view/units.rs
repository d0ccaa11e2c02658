//! Times and values with their units, written and read.

use kernscope_formats::{Nanos, TimeRange};

const TIME_UNITS: [(&str, Nanos); 4] = [("s", 1_000_000_000), ("ms", 1_000_000), ("µs", 1_000), ("ns", 1)];

const LARGE_RATIO: f64 = 10.0;
/// A sum of shares can miss a whole number by this part of it.
const ROUNDING_ERROR: f64 = 1e-12;

/// Four significant digits, without trailing zeros on whole numbers.
fn digits(value: f64) -> String {
    let size = value.abs();
    let is_whole = (value - value.round()).abs() <= ROUNDING_ERROR * size;
    match size {
        _ if is_whole && size < 1e15 => format!("{value:.0}"),
        _ if !(1e-4..1e15).contains(&size) => format!("{value:.2e}"),
        _ => format!("{value:.*}", (3 - (size * 1.00005).log10().floor() as i32).clamp(0, 5) as usize),
    }
}

/// Divides by the largest of `scales` that leaves at least 1 after rounding.
fn scaled<'a>(value: f64, scales: impl IntoIterator<Item = (&'a str, f64)>) -> Option<(String, &'a str)> {
    scales
        .into_iter()
        .find(|&(_, scale)| value.abs() >= scale * 0.99995)
        .map(|(name, scale)| (digits(value / scale), name))
}

pub fn time(nanos: f64) -> String {
    let (number, unit) =
        scaled(nanos, TIME_UNITS.map(|(name, scale)| (name, scale as f64))).unwrap_or_else(|| (digits(nanos), "ns"));
    format!("{number} {unit}")
}

/// A time to as many digits as tell it from one `step` away, in the unit that suits `largest`. No float is involved.
pub fn precise_time(nanos: Nanos, step: Nanos, largest: Nanos) -> String {
    let (unit, scale) = TIME_UNITS.into_iter().find(|&(_, scale)| largest.abs() >= scale).unwrap_or(("ns", 1));
    let places = scale.ilog10().saturating_sub(step.max(1).ilog10()) as usize;
    let sign = if nanos < 0 { "-" } else { "" };
    let fraction = format!("{:0width$}", nanos.abs() % scale, width = scale.ilog10() as usize);
    let groups: Vec<_> = fraction.as_bytes()[..places].chunks(3).map(String::from_utf8_lossy).collect();
    format!("{sign}{}{}{} {unit}", nanos.abs() / scale, if places > 0 { "." } else { "" }, groups.join(" "))
}

/// A value in base units, with a decimal prefix.
pub fn value(value: f64, unit: &str) -> String {
    match unit {
        "ns" => return time(value),
        "s" => return time(value * 1e9),
        "%" => return percent(value),
        _ => {}
    }
    let prefixes = [("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)];
    let takes_prefix = ["B", "FLOP", "Hz", "W", "J"].contains(&unit.split('/').next().unwrap_or(unit));
    let (number, prefix) =
        scaled(value, prefixes).filter(|_| takes_prefix || value.abs() >= 1e4).unwrap_or_else(|| (digits(value), ""));
    let gap = if takes_prefix || prefix.is_empty() || unit.starts_with('/') { "" } else { " " };
    format!("{number} {prefix}{gap}{unit}").trim_end().into()
}

/// The same without the zeros that end a round figure, for a scale.
pub fn round_value(round: f64, unit: &str) -> String {
    let text = value(round, unit);
    let (number, unit) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let has_fraction = number.contains('.') && !number.contains('e');
    format!("{}{unit}", if has_fraction { number.trim_end_matches('0').trim_end_matches('.') } else { number })
}

/// Ten to a `power`, for a logarithmic axis.
pub fn decade(power: i32, unit: &str) -> String {
    if power >= 0 {
        value(10_f64.powi(power), unit)
    } else {
        format!("{:.*} {unit}", -power as usize, 10_f64.powi(power)).trim_end().into()
    }
}

pub fn percent(value: f64) -> String {
    if value != 0.0 && value.abs() < 0.05 { "<0.1 %".into() } else { format!("{value:.1} %") }
}

/// A ratio less one, as a percentage with its sign; or the ratio itself, once it is large.
pub fn change(change: f64) -> String {
    if change + 1.0 >= LARGE_RATIO {
        return format!("{} ×", ratio(change + 1.0));
    }
    format!("{:+.1} %", change * 100.0).replace("-0.0", "+0.0")
}

/// Such as "2.5", "31" and "5,400".
pub fn ratio(ratio: f64) -> String {
    if ratio < LARGE_RATIO { format!("{ratio:.1}") } else { count(ratio.round() as u64) }
}

/// With a comma between thousands.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Such as "1 step" and "1,200 steps".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Reads `100us`, `1.5 ms` or `2min`, exactly.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    let (number, unit) =
        text.trim().split_at(text.trim().find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.trim().len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let units =
        TIME_UNITS.into_iter().chain([("us", 1_000), ("μs", 1_000), ("min", 60_000_000_000), ("h", 3_600_000_000_000)]);
    let parse = || {
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = units
            .clone()
            .find(|(name, _)| *name == unit.trim())
            .map(|(_, scale)| scale)
            .or((digits == 0 && unit.is_empty()).then_some(1))?;
        Nanos::try_from(digits.checked_mul(scale.into())? / 10_i128.checked_pow(fraction.len() as u32)?).ok()
    };
    parse().ok_or_else(|| {
        format!("`{text}` is not a time: write a number and one of ns, us, ms, s, min or h, such as 100us")
    })
}

/// One end of a [`RangeSpec`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bound {
    Open,
    FromStart(Nanos),
    OnClock(Nanos),
}

/// `A..B`. An end with a unit counts from the run's start; a bare integer is on the trace's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RangeSpec(Bound, Bound);

impl std::str::FromStr for RangeSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |end: &str| match end.trim() {
            "" => Ok(Bound::Open),
            end => end.parse().map(Bound::OnClock).or_else(|_| parse_duration(end).map(Bound::FromStart)),
        };
        let (start, end) =
            text.split_once("..").ok_or_else(|| format!("`{text}` is not a range: write A..B, such as 1.5ms..4ms"))?;
        Ok(Self(bound(start)?, bound(end)?))
    }
}

impl RangeSpec {
    pub fn resolve(self, run: TimeRange) -> Result<TimeRange, String> {
        let place = |bound, open| match bound {
            Bound::Open => open,
            Bound::FromStart(offset) => run.start.saturating_add(offset),
            Bound::OnClock(time) => time,
        };
        let range = TimeRange::new(place(self.0, run.start), place(self.1, run.end));
        if range.duration() > 0 && range.overlaps(run) {
            return Ok(range);
        }
        let fault = if range.duration() == 0 && self.1 != Bound::Open { "is empty" } else { "lies outside the run" };
        Err(format!(
            "the range {fault}: the run lasts {} ({}..{} on its own clock)",
            time(run.duration() as f64),
            run.start,
            run.end
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_four_digits_and_a_unit() {
        assert_eq!(
            [0.0, 999.0, 734_527.0, 999_999.0, -1.5e9].map(time),
            ["0 ns", "999 ns", "734.5 µs", "1.000 ms", "-1.500 s"]
        );
        assert_eq!(value(4.29e10, "B"), "42.90 GB");
        assert_eq!(value(4.4e12, "B/s"), "4.400 TB/s");
        assert_eq!(value(4096.0, ""), "4096");
        assert_eq!(value(2.5e6, "cycle"), "2.500 M cycle");
        assert_eq!(value(40.5, "°C"), "40.50 °C");
        assert_eq!(count(1_020_002), "1,020,002");
        assert_eq!([round_value(2.5e12, "B/s"), round_value(100.0, "%")], ["2.5 TB/s", "100 %"]);
        assert_eq!([-0.25, 4.0, 5452.377].map(change), ["-25.0 %", "+400.0 %", "5,453 ×"]);
    }

    #[test]
    fn ruler_times_are_exact() {
        assert_eq!(precise_time(1_234_567_891, 1, 1_300_000_000), "1.234 567 891 s");
        assert_eq!(precise_time(-2_500_000, 500_000, 4_000_000), "-2.5 ms");
        assert_eq!(precise_time(20_000, 10_000, 90_000), "20 µs");
    }

    #[test]
    fn durations_and_ranges_are_read_exactly() {
        assert_eq!(
            ["100us", "1.5 ms", "0", "2min", "9007199254.740993s"].map(parse_duration),
            [100_000, 1_500_000, 0, 120_000_000_000, 9_007_199_254_740_993_000].map(Ok)
        );
        assert!(["100", "", "-1s", "1.2.3s", "99999999999h", "fast"].iter().all(|text| parse_duration(text).is_err()));
        let resolve = |text: &str| text.parse::<RangeSpec>()?.resolve(TimeRange::new(5_000, 9_000));
        assert_eq!(resolve("1us.."), Ok(TimeRange::new(6_000, 9_000)));
        assert_eq!(resolve("..7000"), Ok(TimeRange::new(5_000, 7_000)));
        assert!(
            resolve("2us..1us").unwrap_err().contains("empty") && resolve("1s..2s").unwrap_err().contains("outside")
        );
    }
}
