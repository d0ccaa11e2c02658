//! What `report` prints.

use kernscope_formats::{GpuTotals, Kind, Nanos, Warning};
use serde::Serialize;

use super::ByName;
use super::limit::LimitsJson;
use super::origins::CodeRowJson;
use super::stalls::StallsJson;
use crate::analysis::limit::{Limit, Limits};
use crate::analysis::report::{Launched, Report, Row, Transfer};
use crate::analysis::{Estimate, Run};
use crate::view;

#[derive(Serialize)]
pub struct ReportJson<'a> {
    rows: Vec<RowJson<'a>>,
    overall: ByName<'a, ValueJson<'a>>,
    gpu: Option<GpuTotals>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
pub struct RowJson<'a> {
    #[serde(flatten)]
    figures: FiguresJson<'a>,
    metrics: ByName<'a, ValueJson<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum FiguresJson<'a> {
    Name(NameRowJson<'a>),
    Code(CodeRowJson<'a>),
}

#[derive(Serialize)]
struct NameRowJson<'a> {
    name: &'a str,
    kind: Kind,
    count: u64,
    unfinished: u64,
    total_ns: Nanos,
    mean_ns: Option<f64>,
    median_ns: Option<f64>,
    min_ns: Option<Nanos>,
    max_ns: Option<Nanos>,
    limit: Limit,
    #[serde(flatten)]
    limits: Option<Box<LimitsJson>>,
    #[serde(flatten)]
    stalls: Option<Box<StallsJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launched: Option<Launched>,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved: Option<Transfer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<String>,
}

#[derive(Serialize)]
struct ValueJson<'a> {
    #[serde(flatten)]
    estimate: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<&'a str>,
}

fn values<'a>(run: &'a Run, values: &[Estimate]) -> ByName<'a, ValueJson<'a>> {
    let named = run.quantities.all.iter().zip(values).map(|(quantity, &estimate)| {
        let unit = estimate.value.map(|_| quantity.unit.as_str());
        (quantity.name.as_str(), ValueJson { estimate, unit })
    });
    ByName(named.collect())
}

impl<'a> ReportJson<'a> {
    pub fn new(run: &'a Run, report: &'a Report) -> Self {
        Self {
            rows: report.rows.iter().map(|row| RowJson::new(run, row)).collect(),
            overall: values(run, &report.overall),
            gpu: report.gpu,
            warnings: view::report::warnings(run, report),
        }
    }
}

impl<'a> RowJson<'a> {
    pub fn new(run: &'a Run, row: &'a Row) -> Self {
        let figures = match &row.code {
            Some(code) => FiguresJson::Code(CodeRowJson::new(run, row, code)),
            None => FiguresJson::Name(NameRowJson::new(run, row)),
        };
        Self { figures, metrics: values(run, &row.values) }
    }
}

impl<'a> NameRowJson<'a> {
    fn new(run: &'a Run, row: &'a Row) -> Self {
        let group = run.trace.group(row.group);
        let timing = row.timing;
        Self {
            name: group.name,
            kind: group.kind,
            count: timing.count,
            unfinished: timing.unfinished,
            total_ns: timing.total,
            mean_ns: timing.mean,
            median_ns: timing.median,
            min_ns: timing.extremes.map(|(shortest, _)| shortest),
            max_ns: timing.extremes.map(|(_, longest)| longest),
            limit: row.limits.as_ref().map(Limits::limit).unwrap_or_default(),
            limits: row.limits.as_ref().map(|limits| LimitsJson::new(limits).into()),
            stalls: row.stalls.as_ref().map(|stalls| StallsJson::new(stalls).into()),
            launched: row.launched,
            self_ns: row.self_time,
            moved: row.transfer,
            caveat: row.caveat.map(|caveat| view::report::caveat(run, caveat)),
        }
    }
}
