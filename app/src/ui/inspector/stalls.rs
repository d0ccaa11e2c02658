//! Why a kernel's warps wait, and its source with a bar for each line.

use eframe::egui::{self, Align, Label, Layout, Rect, RichText, Sides, vec2};

use super::parts::{LINE, section_of};
use crate::analysis::stalls::{KernelStalls, Share, Shares, Wait};
use crate::ui::style::{faint, theme};
use crate::view::names::{elide, printable};
use crate::view::stalls::{self as words, LEAST_SHOWN, Listed};
use crate::view::units::{counted, percent};

const SHOWN_ADDRESSES: usize = 12;
const LABEL_WIDTH: f32 = 40.0;
const BAR_WIDTH: f32 = 48.0;
const SHARE_WIDTH: f32 = 34.0;
const CODE_SIZE: f32 = 11.0;
const REASONS_IN_TOOLTIP: usize = 5;

pub fn show(ui: &mut egui::Ui, kernel: &KernelStalls) {
    section_of(ui, "Stalls", words::basis(kernel))
        .on_hover_text("Samples are of all launches of this kernel during the turns of stall sampling.");
    if !kernel.shares.waits.is_empty() {
        let (_, area) = ui.allocate_space(vec2(ui.available_width(), 12.0));
        bar(ui, area, &kernel.shares);
    }
    words::shown_waits(&kernel.shares).for_each(|wait| reasons(ui, kernel, wait));
    if let Some(leading) = kernel.shares.reasons.iter().find(|own| !own.reason.help.is_empty()) {
        ui.label(faint(ui, format!("{}: {}", leading.reason.name, words::advice(&leading.reason))).small());
    }
    source(ui, kernel);
}

/// `area` stands for all of the warps' time.
fn bar(ui: &egui::Ui, area: Rect, shares: &Shares) {
    let mut left = area.left();
    for own in &shares.waits {
        let right = (left + area.width() * own.share.percent as f32 / 100.0).min(area.right());
        ui.painter().rect_filled(area.with_min_x(left).with_max_x(right), 0.0, theme(ui).wait(own.wait));
        left = right;
    }
}

fn reasons(ui: &mut egui::Ui, kernel: &KernelStalls, wait: Wait) {
    let title = |ui: &mut egui::Ui| {
        let (_, swatch) = ui.allocate_space(vec2(8.0, 8.0));
        ui.painter().rect_filled(swatch, 2.0, theme(ui).wait(wait));
        ui.label(words::title(wait))
    };
    share_line(ui, kernel, kernel.shares.of_wait(wait), title);
    for own in kernel.shares.reasons_of(wait).filter(|own| own.share.percent >= LEAST_SHOWN) {
        let name = |ui: &mut egui::Ui| {
            ui.add_space(24.0);
            ui.label(faint(ui, printable(&own.reason.name)))
        };
        let name = share_line(ui, kernel, Some(own.share), name);
        if !own.reason.cause.is_empty() {
            name.on_hover_text(words::advice(&own.reason));
        }
    }
}

fn share_line(
    ui: &mut egui::Ui,
    kernel: &KernelStalls,
    share: Option<Share>,
    name: impl FnOnce(&mut egui::Ui) -> egui::Response,
) -> egui::Response {
    let figure = |ui: &mut egui::Ui| {
        let Some(share) = share else { return };
        let figure = ui.label(words::share(kernel, share));
        if share.interval.is_some() {
            figure.on_hover_text(format!("95 % interval: {}", words::interval(share)));
        }
    };
    let (name, ()) = Sides::new().height(LINE).shrink_left().truncate().show(ui, name, figure);
    name
}

fn source(ui: &mut egui::Ui, kernel: &KernelStalls) {
    let listing = words::listing(kernel, SHOWN_ADDRESSES);
    let hottest = listing.iter().map(|listed| listed.samples.percent).fold(0.0, f64::max);
    if kernel.lines.is_empty() && !listing.is_empty() {
        section_of(ui, "Hottest addresses", String::new());
    }
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing = vec2(5.0, 1.0);
        for listed in &listing {
            if let Some(file) = listed.file {
                let name = elide(&printable(words::file_name(file)), 32).into_owned();
                section_of(ui, "Source", name).on_hover_text(elide(&printable(file), 1200));
            } else if listed.follows_gap {
                ui.separator();
            }
            line(ui, listed, hottest);
        }
    });
    if let Some(missing) = words::missing_source(kernel) {
        ui.label(faint(ui, missing + ".").small());
    }
}

/// The hottest line's bar has the whole width.
fn line(ui: &mut egui::Ui, Listed { label, text, samples, .. }: &Listed<'_>, hottest: f64) {
    let size = vec2(ui.available_width(), LINE);
    // Of a long kernel, only the lines in view are laid out.
    if !ui.is_rect_visible(Rect::from_min_size(ui.cursor().min, size)) {
        ui.allocate_space(size);
        return;
    }
    let cell = |ui: &mut egui::Ui, width, text: RichText| {
        ui.allocate_ui_with_layout(vec2(width, LINE), Layout::right_to_left(Align::Center), |ui| {
            ui.set_min_width(width);
            ui.label(text.size(CODE_SIZE));
        });
    };
    let row = ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
        let share = if samples.percent >= LEAST_SHOWN { format!("{:.0} %", samples.percent) } else { String::new() };
        let (_, area) = ui.allocate_space(vec2(BAR_WIDTH, LINE - 5.0));
        bar(ui, area.with_max_x(area.left() + BAR_WIDTH * (samples.percent / hottest) as f32), &samples.shares);
        cell(ui, SHARE_WIDTH, share.into());
        cell(ui, if label.len() > 4 { LABEL_WIDTH } else { LABEL_WIDTH * 0.6 }, faint(ui, label));
        let code = if samples.count > 0 { RichText::new(text) } else { faint(ui, text) };
        ui.add(
            Label::new(code.monospace().size(CODE_SIZE)).truncate().show_tooltip_when_elided(false).selectable(false),
        );
    });
    row.response.on_hover_ui(|ui| {
        ui.monospace(text.trim());
        if samples.count > 0 {
            ui.label(format!("{}, {} of the kernel's", counted(samples.count, "sample"), percent(samples.percent)));
            ui.label(faint(ui, words::leading_reasons(samples, REASONS_IN_TOOLTIP)));
        }
    });
}
