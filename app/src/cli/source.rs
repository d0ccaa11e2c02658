//! `kernscope source`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::caller::{Caller, Terminal};
use super::inputs::Subject;
use super::report::SHOWN_ROWS;
use crate::analysis::stalls::{self, KernelStalls, Samples, Wait};
use crate::view::json::stalls::SourceJson;
use crate::view::names::printable;
use crate::view::stalls::{self as words, Listed};
use crate::view::table::{Cell, Format, Heading, Table, markdown};
use crate::view::units::percent;
use crate::view::{Word, json};

const SHOWN_ADDRESSES: usize = 20;
/// The leading reasons get their advice, if they have this many percent.
const ADVISED: usize = 3;
const LEAST_ADVISED: f64 = 5.0;
/// In characters, for all of a kernel's samples.
const BAR_WIDTH: f64 = 20.0;

/// Show why a kernel stalls, by source line or by address
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope record --stalls -- ./app\n  kernscope source run.kscope --kernel triad")]
pub struct Args {
    /// The most sampled kernel with this in its name; without it, all kernels are listed
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    #[command(flatten)]
    subject: Subject,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    answer(args, &mut Terminal).map(|()| ExitCode::SUCCESS)
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<()> {
    let (run, range) = args.subject.open(caller)?;
    let warnings = run.trace.warnings();
    caller.warn(warnings);
    let kernels = caller.with_progress(|progress| stalls::all(&run, range, progress))?;
    ensure!(!kernels.is_empty(), words::none_known(&run));
    let names = words::short_names(&run, &kernels);
    let find = |text: &String| {
        let place = words::matching(&kernels, &names, text).into_iter().next();
        place.with_context(|| {
            format!("no kernel with `{text}` in its name was sampled: leave out --kernel to list them")
        })
    };
    let chosen = args.kernel.as_ref().map(find).transpose()?;
    caller.print(|out| match (chosen, args.format) {
        (_, Format::Json) => {
            let listed = chosen.map_or(&kernels[..], |place| &kernels[place..=place]);
            json::write(&SourceJson::new(listed.iter().map(AsRef::as_ref), warnings), out)
        }
        (Some(place), Format::Csv) => words::places_table(&kernels[place]).write(Format::Csv, out),
        (Some(place), format) => write_kernel(&kernels[place], &names[place], format, out),
        (None, Format::Csv) => words::kernels_table(&kernels, &names).write(Format::Csv, out),
        (None, format) => {
            let sentence = "What each kernel's warps wait for, in percent of their time; --kernel shows where";
            words::kernels_table(&kernels, &names).write_under(
                sentence,
                SHOWN_ROWS,
                "--format csv or json",
                format,
                out,
            )
        }
    })
}

fn write_kernel(kernel: &KernelStalls, name: &str, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let text = |text: &str| if format == Format::Md { markdown(text) } else { printable(text).into_owned() };
    let clause = words::clause(kernel).unwrap_or_else(|| "never waits".into());
    writeln!(out, "{}\n", text(&format!("{name} {clause}. That is from {}.", words::basis(kernel))))?;
    words::reasons_table(kernel).write(format, out)?;

    let leading =
        kernel.shares.reasons.iter().filter(|own| own.share.percent >= LEAST_ADVISED && !own.reason.help.is_empty());
    writeln!(out)?;
    for own in leading.take(ADVISED) {
        writeln!(out, "- {}", text(&format!("{}: {}", own.reason.name, words::advice(&own.reason))))?;
    }

    let listing = words::listing(kernel, SHOWN_ADDRESSES);
    for of_file in listing.chunk_by(|_, next| next.file.is_none()) {
        writeln!(out, "\n{}\n", text(of_file[0].file.unwrap_or("The hottest addresses")))?;
        listing_table(of_file).write(format, out)?;
    }
    let notes = (!listing.is_empty()).then(|| legend(kernel)).into_iter().chain(words::missing_source(kernel));
    notes.into_iter().try_for_each(|note| writeln!(out, "\n{}.", text(&note)))
}

fn listing_table(listing: &[Listed<'_>]) -> Table {
    let mut rows = Vec::new();
    for Listed { file: _, follows_gap, label, text, samples } in listing {
        if *follows_gap {
            rows.push(["…", "", "", "", ""].map(Cell::text).into());
        }
        let share = if samples.count > 0 { format!("{:>7}", percent(samples.percent)) } else { String::new() };
        let reason =
            if samples.percent >= words::LEAST_SHOWN { words::leading_reasons(samples, 1) } else { String::new() };
        rows.push([label.clone(), share, bar(samples), reason, text.clone()].map(Cell::Text).into());
    }
    let place = if listing[0].file.is_some() { "line" } else { "offset" };
    Table { headings: [place, "samples", "", "mostly", ""].map(Heading::plain).into(), rows }
}

fn letter(wait: Wait) -> char {
    match wait {
        Wait::Memory => 'M',
        Wait::OtherWarps => 'W',
        Wait::Arithmetic => 'A',
        Wait::Instructions => 'I',
        Wait::Scheduler => 'S',
        Wait::Other => '?',
        Wait::Issuing => '+',
    }
}

fn bar(samples: &Samples) -> String {
    let mut bar = String::new();
    let mut end = 0.0;
    for own in &samples.shares.waits {
        end += BAR_WIDTH * samples.percent / 100.0 * own.share.percent / 100.0;
        bar.extend(std::iter::repeat_n(letter(own.wait), (end.round() as usize).saturating_sub(bar.len())));
    }
    bar
}

fn legend(kernel: &KernelStalls) -> String {
    let keys = words::shown_waits(&kernel.shares).map(|wait| format!("{} {}", letter(wait), wait.word())).join(", ");
    format!("A letter is {:.0} % of the samples: {keys}", 100.0 / BAR_WIDTH)
}
