//! Which columns say what, in each of Nsight Compute's layouts.

use crate::import::text::Heading;

const LAUNCH_COLUMNS: [&str; 10] = [
    "id",
    "processid",
    "processname",
    "hostname",
    "kernelname",
    "context",
    "stream",
    "blocksize",
    "gridsize",
    "device",
];

pub(super) struct Layout {
    pub name: usize,
    pub id: Option<usize>,
    pub process: Option<usize>,
    pub stream: Option<usize>,
    pub device: Option<usize>,
    pub capability: Option<usize>,
    pub grid: Option<usize>,
    pub block: Option<usize>,
    /// Only the summary has it.
    pub invocations: Option<usize>,
    pub values: Values,
}

pub(super) enum Values {
    /// The raw page: a row for each launch, and a column for each metric.
    Columns(Vec<usize>),
    /// The details page and the summary: a row for each metric.
    Rows(MetricColumns),
}

pub(super) struct MetricColumns {
    pub section: Option<usize>,
    pub name: usize,
    pub unit: Option<usize>,
    pub value: usize,
    pub rule: Option<usize>,
    pub advice: Option<usize>,
}

impl Layout {
    pub fn of(headings: &[Heading]) -> Option<Self> {
        let find = |key: &str| headings.iter().position(|heading| heading.key == key);
        let name = find("kernelname").or_else(|| find("name"))?;
        let values = if let Some(name) = find("metricname") {
            Values::Rows(MetricColumns {
                section: find("sectionname"),
                name,
                unit: find("metricunit"),
                value: find("metricvalue").or_else(|| find("average"))?,
                rule: find("rulename"),
                advice: find("ruledescription"),
            })
        } else {
            // The metrics come after the launch's own columns, which end with the compute capability.
            let first = find("cc").filter(|_| find("processid").is_some()).map_or(usize::MAX, |last| last + 1);
            let is_extra = |column: usize| column >= first && !LAUNCH_COLUMNS.contains(&headings[column].key.as_str());
            let is_metric = |column: usize| is_extra(column) || headings[column].name.contains("__");
            let metrics: Vec<usize> = (0..headings.len()).filter(|&column| is_metric(column)).collect();
            let has_starts = headings.iter().any(|heading| heading.key.starts_with("start"));
            (!metrics.is_empty() && !has_starts).then_some(Values::Columns(metrics))?
        };
        Some(Self {
            name,
            id: find("id"),
            process: find("processid"),
            stream: find("stream"),
            device: find("device").or_else(|| find("deviceid")),
            capability: find("cc"),
            grid: find("gridsize").or_else(|| find("grid")),
            block: find("blocksize").or_else(|| find("block")),
            invocations: find("invocations"),
            values,
        })
    }

    pub fn value_columns(&self) -> Vec<usize> {
        match &self.values {
            Values::Columns(columns) => columns.clone(),
            Values::Rows(metric) => vec![metric.value],
        }
    }
}
