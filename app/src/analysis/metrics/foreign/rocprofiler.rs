//! ROCm's `counter_defs.yaml`.

use kernscope_formats::vendor::TextFile;
use serde::Deserialize;

use super::{definition, group};
use crate::analysis::metrics::pack::{KnownCounter, Pack};
use crate::analysis::metrics::parse::{Term, parse};
use crate::analysis::metrics::program::Operator;
use crate::analysis::metrics::{Definition, MetricError};

/// In KiB in the file, and in bytes in a trace.
const SIZES: [&str; 4] = ["FETCH_SIZE", "WRITE_SIZE", "FetchSize", "WriteSize"];
/// What the file calls the device's constants, as formulas of ours.
const CONSTANTS: [(&str, &str); 6] = [
    ("simd_count", "(cores * simds_per_core)"),
    ("simd_per_cu", "simds_per_core"),
    ("array_count", "shader_engines"),
    ("simd_arrays_per_engine", "1"),
    ("wave_front_size", "wave_size"),
    ("CU_NUM", "cores"),
];

#[derive(Deserialize)]
struct File {
    #[serde(rename = "rocprofiler-sdk")]
    sdk: Sdk,
}

#[derive(Deserialize)]
struct Sdk {
    counters: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    description: Option<String>,
    definitions: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    architectures: Vec<String>,
    /// The hardware's own counters have none.
    expression: Option<String>,
}

pub fn read(file: &TextFile) -> Result<Pack, MetricError> {
    let parsed: File = serde_norway::from_str(&file.text)
        .map_err(|fault| MetricError::Other(format!("{}: {fault}", file.path.display())))?;
    let mut pack = Pack::default();
    for Entry { name, description, definitions } in parsed.sdk.counters {
        let description = description.unwrap_or_default();
        let unit = unit(&name, &description).to_owned();
        let group = group(&name).to_owned();
        // An empty list would stand for every GPU.
        let mut known = KnownCounter { unit, group, description, on: vec!["none".into()], ..KnownCounter::default() };
        for Variant { architectures, expression } in definitions {
            // A counter's sum is the counter itself here.
            let is_sum = |text: &str| {
                name.strip_suffix("_sum").is_some_and(|bare| text.replace(' ', "") == format!("reduce({bare},sum)"))
            };
            match expression {
                None => known.on.extend(architectures),
                Some(expression) if is_sum(&expression) => {}
                Some(expression) => {
                    let metric = definition(&name, &known, &expression, terms(&name, &expression));
                    pack.metric.push(Definition { on: architectures, ..metric });
                }
            }
        }
        if name.starts_with("SQ_") && name.contains("_LEVEL") {
            let description = format!("{name}, added up at every cycle.");
            // The profiler cannot be asked for it by this name.
            let accumulated = KnownCounter { description, on: vec!["none".into()], ..known.clone() };
            pack.counter.entry(format!("{name}_ACCUM")).or_insert(accumulated);
        }
        pack.counter.insert(name, known);
    }
    Ok(pack)
}

/// The file has units only in its prose.
fn unit(name: &str, description: &str) -> &'static str {
    match description.to_lowercase() {
        _ if SIZES.contains(&name) => "B",
        text if text.contains("percent") && name != "AvgNumActiveThreads" => "%",
        _ => "",
    }
}

fn terms(name: &str, expression: &str) -> Result<Vec<Term>, String> {
    let mut terms = Vec::new();
    let kibibytes = |operator| [Term::Number(1024.0), Term::Apply(operator)];
    for (term, _) in parse(&plain(expression)?).map_err(|fault| fault.message)? {
        let is_size = matches!(&term, Term::Name(name) if SIZES.contains(&name.as_str()));
        terms.push(if term == Term::Apply(Operator::Divide) { Term::Apply(Operator::DivideOrZero) } else { term });
        terms.extend(kibibytes(Operator::Divide).into_iter().filter(|_| is_size));
    }
    terms.extend(kibibytes(Operator::Multiply).into_iter().filter(|_| SIZES.contains(&name)));
    Ok(terms)
}

/// The expression in our language. A trace has a counter's sum under its name, and its maximum as `NAME_max`.
fn plain(expression: &str) -> Result<String, String> {
    if expression.contains("select") {
        return Err("only the profiler can compute it, so ask for it by name".into());
    }
    let expression: String = expression.split_whitespace().collect();
    let expression = replace_calls(&expression, "accumulate(", accumulation)?;
    let expression = replace_calls(&expression, "reduce(", reduction)?;
    Ok(CONSTANTS.iter().fold(expression, |text, (own, ours)| text.replace(own, ours)))
}

/// The calls' arguments hold no brackets.
fn replace_calls(text: &str, opening: &str, replace: fn(&str) -> Result<String, String>) -> Result<String, String> {
    let mut parts = text.split(opening);
    let mut replaced = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (arguments, rest) = part.split_once(')').ok_or("a bracket is never closed")?;
        replaced += &replace(arguments)?;
        replaced += rest;
    }
    Ok(replaced)
}

/// Only the hardware can add up a level, and a trace has the result as `LEVEL_ACCUM`.
fn accumulation(arguments: &str) -> Result<String, String> {
    match arguments.split_once(',') {
        Some((level, "HIGH_RES")) => Ok(format!("{level}_ACCUM")),
        // It adds at every fourth cycle.
        Some((level, "LOW_RES")) => Ok(format!("{level}_ACCUM/4")),
        _ => Err(format!("accumulate({arguments}) has no known resolution")),
    }
}

fn reduction(arguments: &str) -> Result<String, String> {
    match arguments.split_once(',') {
        Some((sum, "sum")) => Ok(format!("({sum})")),
        // Every die counts these alike.
        Some(("GRBM_GUI_ACTIVE", "max")) => Ok("gpu.cycles".into()),
        Some(("GRBM_COUNT", "max")) => Ok("gpu.elapsed_cycles".into()),
        Some((name, how @ ("max" | "min" | "avr"))) => Ok(format!("{name}_{how}")),
        _ => Err(format!("reduce({arguments}) needs the instances, which the profiler has added up")),
    }
}
