//! What warps wait for: a bar for each kernel, or for each line of one.

use std::sync::Arc;

use super::bars::{self, Bar};
use super::canvas::{Canvas, Chart, Style};
use super::theme::Rgb;
use crate::analysis::Run;
use crate::analysis::stalls::{KernelStalls, Shares, Wait};
use crate::view::stalls as words;
use crate::view::units::{counted, percent};

/// Those with `filter` in their names. Where that is one kernel or names one, its lines or addresses are drawn.
pub fn stalls(run: &Run, kernels: &[Arc<KernelStalls>], filter: &str, style: Style) -> Result<Chart, String> {
    let names = words::short_names(run, kernels);
    let matching = words::matching(kernels, &names, filter);
    let &first = matching.first().ok_or_else(|| match kernels {
        [] => words::none_known(run),
        _ => format!("no kernel with `{filter}` in its name was sampled"),
    })?;
    let is_one = !filter.is_empty() && (matching.len() == 1 || names[first] == filter || kernels[first].name == filter);
    if is_one && !kernels[first].addresses.is_empty() {
        return Ok(of_places(run, &kernels[first], &names[first], style));
    }
    let subtitle = format!("{}, the most sampled first", counted(matching.len() as u64, "kernel"));
    let canvas = canvas(style, &format!("What warps wait for in {}", run.title), &subtitle);
    let bar = |&place: &usize| {
        let kernel = &kernels[place];
        let line = kernel.hottest_line().map(|line| format!(", {}", words::place(line))).unwrap_or_default();
        Bar {
            name: names[place].clone(),
            parts: parts(&kernel.shares, 100.0, style),
            note: words::brief(kernel) + &line,
        }
    };
    let bars = Vec::from_iter(matching.iter().take(bars::room(&canvas)).map(bar));
    let axis = match matching.len() - bars.len() {
        0 => "Share of the kernel's warp time".into(),
        rest => format!("Share of the kernel's warp time; {} not shown", counted(rest as u64, "other kernel")),
    };
    Ok(bars::draw_in(canvas, &bars, &axis, "%"))
}

fn of_places(run: &Run, kernel: &KernelStalls, name: &str, style: Style) -> Chart {
    let subtitle =
        format!("It {}; {}", words::clause(kernel).unwrap_or_else(|| "never waits".into()), words::basis(kernel));
    let canvas = canvas(style, &format!("Where {name} stalls in {}", run.title), &subtitle);
    let mut listing = words::listing(kernel, bars::room(&canvas));
    let mut file = "";
    for listed in &mut listing {
        file = listed.file.map_or(file, words::file_name);
        if !file.is_empty() {
            listed.label = format!("{file}:{}", listed.label);
        }
    }
    let mut counts = Vec::from_iter(listing.iter().map(|listed| listed.samples.count));
    counts.sort_unstable_by(|one, other| other.cmp(one));
    let least = counts.get(bars::room(&canvas) - 1).copied().unwrap_or(0).max(1);
    let hottest = listing.iter().filter(|listed| listed.samples.count >= least).take(bars::room(&canvas));
    let bars = hottest.map(|listed| Bar {
        name: listed.label.clone(),
        parts: parts(&listed.samples.shares, listed.samples.percent, style),
        note: format!("{}   {}", percent(listed.samples.percent), listed.text.trim()),
    });
    let bars = Vec::from_iter(bars);
    bars::draw_in(canvas, &bars, "Share of the kernel's samples", "%")
}

fn canvas(style: Style, title: &str, subtitle: &str) -> Canvas {
    let mut canvas = Canvas::new(style, title, subtitle);
    canvas.legend(&Wait::ALL.map(|wait| (words::title(wait), style.theme.wait(wait))));
    canvas
}

/// Reasons that overlap cannot be stacked, so only the largest is drawn.
fn parts(shares: &Shares, length: f64, style: Style) -> Vec<(f64, Rgb)> {
    let mut waits = if shares.waits.is_empty() { Vec::from_iter(shares.leading()) } else { shares.waits.clone() };
    waits.sort_by_key(|own| own.wait);
    waits.iter().map(|own| (length * own.share.percent / 100.0, style.theme.wait(own.wait))).collect()
}
