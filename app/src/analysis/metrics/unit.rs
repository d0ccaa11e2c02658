//! Units as products of powers, so that `B / duration` is `B/s` and bytes cannot be added to cycles.

use std::collections::BTreeMap;
use std::fmt;

use super::program::Operator;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A number written in the expression. It takes the unit of what it is added to.
    Literal,
    /// Of a counter whose source gives none. Nothing is checked against it.
    Unknown,
    Powers(BTreeMap<String, i32>),
}

impl Unit {
    /// Reads `B`, `B/s` or `warp*cycle`.
    pub fn parse(text: &str) -> Self {
        if text.is_empty() {
            return Self::Unknown;
        }
        let mut powers = BTreeMap::new();
        for (position, part) in text.split('/').enumerate() {
            let sign = if position == 0 { 1 } else { -1 };
            for name in part.split('*').map(str::trim).filter(|name| !["", "1"].contains(name)) {
                let parts: &[(&str, i32)] = if name == "Hz" { &[("cycle", 1), ("s", -1)] } else { &[(name, 1)] };
                parts.iter().for_each(|&(name, power)| *powers.entry(name.to_owned()).or_default() += sign * power);
            }
        }
        powers.retain(|_, power| *power != 0);
        Self::Powers(powers)
    }

    /// `None` if they are unlike and may not be combined.
    pub fn combine(&self, operator: Operator, other: &Self) -> Option<Self> {
        let sign = match operator {
            Operator::Multiply => 1,
            Operator::Divide => -1,
            _ => {
                return match (self, other) {
                    (Self::Powers(a), Self::Powers(b)) if a != b => None,
                    (Self::Literal, unit) | (Self::Unknown, unit @ Self::Powers(_)) | (unit, _) => Some(unit.clone()),
                };
            }
        };
        let powers = |unit: &Self| if let Self::Powers(powers) = unit { powers.clone() } else { BTreeMap::new() };
        Some(match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Literal, Self::Literal) => Self::Literal,
            _ => {
                let mut all = powers(self);
                powers(other).into_iter().for_each(|(name, power)| *all.entry(name).or_default() += sign * power);
                all.retain(|_, power| *power != 0);
                Self::Powers(all)
            }
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Powers(powers) = self else { return Ok(()) };
        let side = |sign: i32| {
            powers
                .iter()
                .flat_map(move |(name, power)| std::iter::repeat_n(name.as_str(), (power * sign).max(0) as usize))
        };
        write!(out, "{}", side(1).collect::<Vec<_>>().join("*"))?;
        side(-1).try_for_each(|name| write!(out, "/{name}"))
    }
}
