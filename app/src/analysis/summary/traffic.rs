//! Collectives by kind, group and size: how long they wait, and how fast they transfer.

use std::collections::BTreeMap;

use itertools::Itertools;
use kernscope_formats::{Exchange, GroupId, Nanos};
use serde::{Deserialize, Serialize};

use super::meetings::{Call, Likeness, Members};

/// Collectives that are alike. Times are means over their kernels on all ranks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Traffic {
    pub kernel: GroupId,
    pub exchange: Option<Exchange>,
    /// The name of the process group.
    pub group: Option<String>,
    pub ranks: Option<u64>,
    pub bytes: Option<u64>,
    pub count: u64,
    pub mean: f64,
    /// The part of `mean` after the last rank came. It is known only where they were paired with other ranks'.
    pub transfer: Option<f64>,
}

impl Traffic {
    /// The most time first.
    pub(super) fn all(calls: &[Vec<Call>]) -> Vec<Self> {
        let mut alike = BTreeMap::<(&Likeness, bool), Vec<&Call>>::new();
        for call in calls.iter().flatten() {
            alike.entry((&call.likeness, call.transfer.is_some())).or_default().push(call);
        }
        let all = alike.into_iter().map(|((likeness, is_paired), calls)| Self::new(likeness, is_paired, &calls));
        all.sorted_by(|a, b| b.total().total_cmp(&a.total())).collect()
    }

    fn new(likeness: &Likeness, is_paired: bool, calls: &[&Call]) -> Self {
        let mean =
            |part: fn(&Call) -> Nanos| calls.iter().map(|call| part(call) as f64).sum::<f64>() / calls.len() as f64;
        let title = |group: &Members| if group.name.is_empty() { group.list.clone() } else { group.name.clone() };
        Self {
            kernel: likeness.kernel,
            exchange: likeness.exchange,
            group: likeness.group.as_ref().map(title),
            ranks: likeness.ranks,
            bytes: likeness.bytes,
            count: calls.len() as u64,
            mean: mean(|call| call.range.duration()),
            transfer: is_paired.then(|| mean(|call| call.transfer.unwrap_or(0))),
        }
    }

    fn total(&self) -> f64 {
        self.mean * self.count as f64
    }

    pub fn waiting(&self) -> Option<f64> {
        Some(self.mean - self.transfer?)
    }

    /// In bytes a second. Where the transfer is not known, it is over the whole time, and so a lower bound.
    pub fn algorithm_bandwidth(&self) -> Option<f64> {
        let nanos = Some(self.transfer.unwrap_or(self.mean)).filter(|&nanos| nanos > 0.0)?;
        let bytes = self.bytes.filter(|_| self.exchange != Some(Exchange::Barrier))?;
        Some(bytes as f64 * 1e9 / nanos)
    }

    /// What each rank's link carries, with the factors of NVIDIA's `nccl-tests`.
    pub fn bus_bandwidth(&self) -> Option<f64> {
        use Exchange::*;
        let others = self.ranks.map(|ranks| (ranks as f64 - 1.0) / ranks as f64);
        let factor = match self.exchange? {
            AllReduce => 2.0 * others?,
            AllGather | ReduceScatter | AllToAll | Gather | Scatter => others?,
            Broadcast | Reduce | PointToPoint => 1.0,
            _ => return None,
        };
        Some(factor * self.algorithm_bandwidth()?)
    }
}
