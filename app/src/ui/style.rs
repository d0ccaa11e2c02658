//! The theme, as egui takes it.

use std::sync::Arc;

use eframe::egui::{self, Color32, FontData, FontDefinitions, FontFamily, FontId, RichText, Stroke, TextStyle};

use crate::chart::FONT;
use crate::chart::theme::{Rgb, Theme};

pub const TEXT: FontId = FontId::proportional(12.5);
pub const SMALL: FontId = FontId::proportional(11.0);

impl From<Rgb> for Color32 {
    fn from(Rgb(red, green, blue): Rgb) -> Self {
        Self::from_rgb(red, green, blue)
    }
}

pub fn theme(ui: &egui::Ui) -> Theme {
    if ui.visuals().dark_mode { Theme::DARK } else { Theme::LIGHT }
}

pub fn faint(ui: &egui::Ui, text: impl Into<String>) -> RichText {
    RichText::new(text).color(theme(ui).faint)
}

pub fn install(context: &egui::Context) {
    let mut fonts = FontDefinitions::default();
    fonts.font_data.insert("Inter".into(), Arc::new(FontData::from_static(FONT)));
    fonts.families.entry(FontFamily::Proportional).or_default().insert(0, "Inter".into());
    context.set_fonts(fonts);
    context.options_mut(|options| options.fallback_theme = egui::Theme::Dark);

    for (mode, theme) in [(egui::Theme::Dark, Theme::DARK), (egui::Theme::Light, Theme::LIGHT)] {
        context.style_mut_of(mode, |style| {
            style.text_styles.extend([(TextStyle::Body, TEXT), (TextStyle::Button, TEXT), (TextStyle::Small, SMALL)]);
            style.text_styles.extend([
                (TextStyle::Heading, FontId::proportional(16.0)),
                (TextStyle::Monospace, FontId::monospace(12.0)),
            ]);
            style.spacing.button_padding = egui::vec2(8.0, 3.0);
            style.interaction.selectable_labels = false;
            let visuals = &mut style.visuals;
            (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) =
                (theme.panel.into(), theme.panel.into(), theme.background.into());
            visuals.faint_bg_color = theme.panel.mix(theme.grid, 0.3).into();
            visuals.selection.bg_fill = theme.accent.mix(theme.panel, 0.68).into();
            visuals.selection.stroke = Stroke::new(1.0, theme.text);
            (visuals.hyperlink_color, visuals.warn_fg_color, visuals.error_fg_color) =
                (theme.accent.into(), theme.warning.into(), theme.worse.into());
            visuals.widgets.noninteractive.bg_stroke = Stroke::new(1.0, theme.grid);
            visuals.widgets.inactive.weak_bg_fill = theme.grid.into();
            for widget in [&mut visuals.widgets.noninteractive, &mut visuals.widgets.inactive] {
                widget.fg_stroke.color = theme.text.into();
            }
        });
    }
}
