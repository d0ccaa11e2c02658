//! The first page's chart of steps.

use eframe::egui::{self, Mesh, Rect, Role, Sense, Sides, WidgetInfo, pos2, vec2};

use super::parts::{LINE, figure};
use crate::analysis::summary::{Split, Step, Steps};
use crate::ui::session::Session;
use crate::ui::style::{self, faint, section};
use crate::view::Word;
use crate::view::names::{elide, printable};
use crate::view::steps::{noun, sentence, title};
use crate::view::units::time;

const STEPS_HEIGHT: f32 = 46.0;
const WIDEST_STEP: f32 = 64.0;

pub fn show(ui: &mut egui::Ui, session: &mut Session, steps: &Steps) {
    let run = session.side().run.clone();
    section(ui, &format!("Time per {}", elide(noun(steps), 30)));
    let steady = session.side().steady().filter(|_| !session.shows_whole_run);
    let median = steady.map(|steady| steady.median).or(steps.median);
    let Some((worst, median)) = session.worst_step().zip(median) else {
        ui.label(faint(ui, sentence(&run, steps) + "."));
        return;
    };
    let clicked = step_bars(ui, session, steps, worst.length().max(1) as f32);
    let link = |ui: &mut egui::Ui| ui.link(format!("Worst: {}", printable(&title(&run, steps, &worst))));
    let length = |ui: &mut egui::Ui| ui.label(time(worst.length() as f64));
    let (link, _) = Sides::new().height(LINE).shrink_left().truncate().show(ui, link, length);
    figure(ui, "median", time(median));
    if let Some(frames) = &steps.frames {
        figure(ui, "99 % of frames within", time(frames.p99 as f64));
        if let Some(pace) = frames.pace {
            figure(ui, "pace set by", pace.set_by.word().to_owned());
        }
    }
    if let Some(step) = clicked.or(link.clicked().then_some(worst)) {
        session.go_to_step(step);
    }
}

/// A bar for each step, or for the worst of those that share a pixel. Returns the one that was clicked.
fn step_bars(ui: &mut egui::Ui, session: &Session, steps: &Steps, longest: f32) -> Option<Step> {
    let theme = style::theme(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), STEPS_HEIGHT), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "The time of each step"));
    let together = steps.all.len().div_ceil(rect.width().max(1.0) as usize);
    let bars: Vec<Step> = steps
        .all
        .chunks(together)
        .filter_map(|steps| steps.iter().copied().filter(Step::is_whole).max_by_key(Step::length))
        .collect();
    let width = (rect.width() / bars.len() as f32).min(WIDEST_STEP);
    let mut mesh = Mesh::default();
    let chosen = session.reported_range();
    for (step, left) in bars.iter().zip((0..).map(|index| rect.left() + width * index as f32)) {
        let right = left + width - if width > 3.0 { 1.0 } else { 0.0 };
        let mut bottom = rect.bottom();
        let fading = if chosen.clip(step.range).duration() > 0 { 0.0 } else { 0.55 };
        for (nanos, colour) in
            step.split.map_or([step.length(), 0, 0, 0], Split::parts).into_iter().zip(theme.activities())
        {
            // A long first step is cut off at the top, so that it does not flatten the others.
            let top = (bottom - rect.height() * nanos as f32 / longest).max(rect.top());
            mesh.add_colored_rect(
                Rect::from_min_max(pos2(left, top), pos2(right, bottom)),
                colour.mix(theme.panel, fading).into(),
            );
            bottom = top;
        }
    }
    ui.painter().add(mesh);
    let step = *bars.get(((response.hover_pos()?.x - rect.left()) / width) as usize)?;
    let about = format!("{}: {}", printable(&title(&session.side().run, steps, &step)), time(step.length() as f64));
    response.on_hover_text_at_pointer(about).clicked().then_some(step)
}
