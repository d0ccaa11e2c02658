//! What PyTorch's profiler says of a collective. Only this module knows how it is spelled.

use super::Span;
use crate::{Number, Value};

pub(crate) const OPERATION_KEY: &str = "Collective name";
pub(crate) const GROUP_KEY: &str = "Process Group Name";

/// The bytes of an element, by the names of PyTorch's scalar types and by those of C++.
const ELEMENTS: [(&[&str], u64); 5] = [
    (&["byte", "char", "bool", "signed char", "unsigned char"], 1),
    (&["half", "bfloat16", "short", "short int", "uint16"], 2),
    (&["float", "int", "uint32", "complexhalf"], 4),
    (&["double", "long", "long int", "uint64", "complexfloat"], 8),
    (&["complexdouble"], 16),
];

/// How a collective moves its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Exchange {
    /// Every rank gets the sum of all inputs.
    AllReduce,
    /// Every rank gets all inputs.
    AllGather,
    /// Every rank gets a part of the sum.
    ReduceScatter,
    /// Every rank sends a part to every other.
    AllToAll,
    /// One rank sends its input to all.
    Broadcast,
    /// One rank gets the sum.
    Reduce,
    /// One rank gets all inputs.
    Gather,
    /// One rank sends a part to every other.
    Scatter,
    /// One rank sends to one other.
    PointToPoint,
    /// The ranks only wait for each other.
    Barrier,
}

impl Exchange {
    /// The longer of two words that hold one another comes first.
    const WORDS: [(&str, Self); 11] = [
        ("barrier", Self::Barrier),
        ("allreduce", Self::AllReduce),
        ("allgather", Self::AllGather),
        ("reducescatter", Self::ReduceScatter),
        ("alltoall", Self::AllToAll),
        ("broadcast", Self::Broadcast),
        ("reduce", Self::Reduce),
        ("gather", Self::Gather),
        ("scatter", Self::Scatter),
        ("send", Self::PointToPoint),
        ("recv", Self::PointToPoint),
    ];

    fn named(name: &str) -> Option<Self> {
        let name = name.replace('_', "");
        Self::WORDS.into_iter().find(|(word, _)| name.contains(word)).map(|(_, exchange)| exchange)
    }
}

/// The ranks that take part in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ProcessGroup<'a> {
    /// The program's name for it; empty if the file has none.
    pub name: &'a str,
    /// Its members as the file lists them, such as `[0, 1]`. A long list is abridged, and a missing one empty.
    pub members: &'a str,
}

/// A collective, as far as its source describes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collective<'a> {
    /// How it moves its data.
    pub exchange: Option<Exchange>,
    /// Who takes part.
    pub group: Option<ProcessGroup<'a>>,
    /// How many ranks take part.
    pub ranks: Option<u64>,
    /// The larger of a rank's input and its output.
    pub bytes: Option<u64>,
    /// Its number among its group's collectives, which is the same on every rank.
    pub sequence: Option<u64>,
}

impl<'a> Span<'a> {
    /// What it says of a collective that it is or, as an operator, launches.
    pub fn collective(self) -> Option<Collective<'a>> {
        self.stated_collective().or_else(|| self.annotated_collective())
    }

    fn stated_collective(self) -> Option<Collective<'a>> {
        let mut collective = Collective::default();
        let mut group = ProcessGroup { name: "", members: "" };
        let mut elements = None;
        let mut element = None;
        for (key, value) in self.args() {
            match key {
                OPERATION_KEY => collective.exchange = Exchange::named(text(value)),
                GROUP_KEY => group.name = text(value),
                "Process Group Ranks" if text(value) != "[]" => group.members = text(value),
                "Group size" => collective.ranks = whole(value),
                "In msg nelems" | "Out msg nelems" => elements = elements.max(whole(value)),
                "dtype" => element = element_bytes(text(value)),
                "Seq" => collective.sequence = whole(value),
                _ => {}
            }
        }
        collective.group = Some(group).filter(|group| !group.name.is_empty() || !group.members.is_empty());
        collective.exchange.map(drop).or(collective.group.map(drop))?;
        let listed = || serde_json::from_str::<Vec<u64>>(group.members).ok().map(|members| members.len() as u64);
        collective.ranks = collective.ranks.or_else(listed).filter(|&ranks| ranks > 0);
        collective.bytes = elements.zip(element).and_then(|(elements, element)| elements.checked_mul(element));
        Some(collective)
    }

    /// Older versions only have a range such as `nccl:all_reduce`, with the shape of its input.
    fn annotated_collective(self) -> Option<Collective<'a>> {
        let exchange = Exchange::named(self.name().strip_prefix("nccl:")?)?;
        let input = || {
            let [shape]: [Vec<u64>; 1] = serde_json::from_str(text(self.arg("Input Dims")?)).ok()?;
            let [element]: [&str; 1] = serde_json::from_str(text(self.arg("Input type")?)).ok()?;
            shape.into_iter().try_fold(element_bytes(element)?, u64::checked_mul)
        };
        let is_input_whole = !matches!(exchange, Exchange::AllGather | Exchange::Gather | Exchange::Scatter);
        Some(Collective {
            exchange: Some(exchange),
            bytes: input().filter(|_| is_input_whole),
            ..Collective::default()
        })
    }
}

fn text(value: Value<'_>) -> &str {
    if let Value::Text(text) | Value::Json(text) = value { text } else { "" }
}

fn whole(value: Value<'_>) -> Option<u64> {
    if let Value::Number(Number::U64(number)) = value { Some(number) } else { text(value).parse().ok() }
}

fn element_bytes(name: &str) -> Option<u64> {
    let name = name.trim_start_matches("c10::").to_ascii_lowercase();
    let listed = ELEMENTS.iter().find(|(names, _)| names.contains(&name.as_str()));
    listed.map(|&(_, bytes)| bytes).or(name.starts_with("float8").then_some(1))
}
