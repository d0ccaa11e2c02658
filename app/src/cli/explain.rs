//! `kernscope explain`

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result};
use kernscope_formats::Kind;

use super::caller::{Caller, Terminal};
use super::inputs::Subject;
use crate::analysis::Run;
use crate::analysis::findings::{Explanation, WhatIf};
use crate::chart;
use crate::view::findings::{page, warnings};
use crate::view::json;
use crate::view::json::findings::ExplanationJson;
use crate::view::names::Naming;
use crate::view::table::Format;

/// Say what to fix first, and how much of a step that would save
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope explain run.kscope --if-faster gemm=2")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// What if the kernel with TEXT in its name were N times as fast? Of several, the one with the most time
    #[arg(long, value_name = "TEXT=N")]
    if_faster: Vec<Speedup>,
    /// What if launches cost the host nothing?
    #[arg(long)]
    if_free_launches: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write one self-contained page, with charts, for someone who has no kernscope
    #[arg(short, long, value_name = "OUT.html", value_parser = html_path)]
    output: Option<PathBuf>,
}

/// Any other name is likely a slip, and may be that of a trace.
fn html_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    (extension == "html" || extension == "htm").then_some(path).ok_or("the page's name must end in .html")
}

#[derive(Clone)]
struct Speedup {
    kernel: String,
    times: f64,
}

impl FromStr for Speedup {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kernel, times) =
            text.rsplit_once('=').ok_or("write a part of a kernel's name and a factor, as in gemm=2")?;
        let times = times.trim().parse().ok().filter(|times| (0.001..=f64::INFINITY).contains(times));
        Ok(Self { kernel: kernel.into(), times: times.ok_or("the factor must be a number, 0.001 or more")? })
    }
}

impl Speedup {
    fn resolve(&self, run: &Run) -> Result<WhatIf> {
        let kernel = run.find_group(&self.kernel).filter(|&group| run.trace.group_kind(group) == Kind::Kernel);
        let kernel =
            kernel.with_context(|| format!("{} has no kernel with `{}` in its name", run.title, self.kernel))?;
        Ok(WhatIf::Faster { kernel, times: self.times })
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    answer(args, &mut Terminal).map(|()| ExitCode::SUCCESS)
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<()> {
    let (run, range) = args.subject.open(caller)?;
    let mut what_if: Vec<WhatIf> = args.if_faster.iter().map(|speedup| speedup.resolve(&run)).collect::<Result<_>>()?;
    what_if.extend(args.if_free_launches.then_some(WhatIf::FreeLaunches));
    let explanation = caller.with_progress(|progress| Explanation::new(&run, range, &what_if, progress))?;
    caller.warn(&warnings(&run, &explanation));
    if let Some(path) = &args.output {
        let page = caller.with_progress(|progress| chart::html_report(&run, &explanation, progress))?;
        chart::write_whole(path, page.as_bytes())?;
    }
    caller.print(|out| match args.format {
        Format::Table => page::write_text(&run, &explanation, out),
        Format::Md => page::write_markdown(&run, &explanation, out),
        Format::Json => json::write(&ExplanationJson::new(&run, &explanation), out),
        Format::Csv => page::table(&run, &explanation).write(Format::Csv, out),
    })
}
