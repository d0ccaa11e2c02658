//! The keyboard, and the help that lists it.

use eframe::egui::{self, Event, Key, KeyboardShortcut, Modifiers, RichText};

use super::app::App;
use super::commands::{self, Command, MENUS};
use super::style::{self, faint};

const DIGITS: [Key; 9] =
    [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];
const ARROWS: [Key; 4] = [Key::ArrowUp, Key::ArrowDown, Key::ArrowLeft, Key::ArrowRight];

const OTHER_INPUT: [(&str, &str); 14] = [
    ("Zoom at the pointer", "Ctrl+wheel, pinch"),
    ("Pan", "Shift+wheel, right-drag"),
    ("Select a range", "drag"),
    ("Select a span", "click"),
    ("Fit the selection", "double-click"),
    ("Measure between spans", "Ctrl+drag"),
    ("Move one of two runs", "Alt+drag"),
    ("Fold a track", "click its name"),
    ("Move a track", "drag its name"),
    ("Resize a track", "drag its lower edge"),
    ("Pin or hide a track", "right-click its name"),
    ("Compare with a file", "Shift+drop"),
    ("Go to a bookmark", "1 to 9"),
    ("Next control", "Tab"),
];

/// What had the keyboard when the last frame ended. Escape has taken it away by the time this one starts.
#[derive(Clone, Copy, Default)]
pub struct Focus {
    is_typing: bool,
    is_on_control: bool,
    is_in_popup: bool,
}

impl Focus {
    pub fn of(context: &egui::Context) -> Self {
        Self {
            is_typing: context.text_edit_focused(),
            is_on_control: context.memory(|memory| memory.focused().is_some()),
            is_in_popup: context.any_popup_open(),
        }
    }

    /// Whether a key is the window's, and not the focused control's.
    fn leaves(self, key: Key, modifiers: Modifiers) -> bool {
        let is_for_control = key == Key::Escape || (modifiers.is_none() && ARROWS.contains(&key));
        match self {
            _ if modifiers.command || [Key::F1, Key::F3, Key::F5].contains(&key) => true,
            Self { is_typing: true, .. } | Self { is_in_popup: true, .. } => false,
            Self { is_on_control, .. } => !(is_on_control && is_for_control),
        }
    }
}

fn matches(shortcut: &KeyboardShortcut, key: Key, held: Modifiers) -> bool {
    // Many layouts need Shift for a sign.
    let is_sign = matches!(key.symbol_or_name().as_bytes(), [sign] if sign.is_ascii_punctuation());
    let wanted = shortcut.modifiers;
    (shortcut.logical_key, wanted.command, wanted.alt) == (key, held.command, held.alt)
        && (is_sign || wanted.shift == held.shift)
}

pub fn handle(app: &mut App, context: &egui::Context, focus: Focus) {
    if app.has_dialog() {
        return;
    }
    let mut asked = Vec::new();
    let mut bookmark = None;
    context.input_mut(|input| {
        input.events.retain(|event| {
            let &Event::Key { key, pressed: true, modifiers, .. } = event else { return true };
            if !focus.leaves(key, modifiers) {
                return true;
            }
            bookmark = bookmark.or(DIGITS.iter().position(|&digit| digit == key && modifiers.is_none()));
            let command = commands::all().find(|command| command.keys.iter().any(|keys| matches(keys, key, modifiers)));
            asked.extend(command);
            command.is_none()
        });
    });
    for command in asked {
        command.run(app, context);
        // The next command must not meet results that were for the selection before this one.
        app.with_session(|session| session.update(context));
    }
    bookmark.into_iter().for_each(|index| app.with_session(|session| session.go_to_bookmark(index)));
}

/// `text` with the names that this system has for Ctrl and Alt.
pub fn in_own_names(context: &egui::Context, text: &str) -> String {
    if context.os().is_mac() { text.replace("Ctrl+", "Cmd+").replace("Alt+", "Option+") } else { text.into() }
}

/// Its first keys as people write them; empty if it has none.
pub fn text_of(context: &egui::Context, command: &Command) -> String {
    let Some(&KeyboardShortcut { modifiers, logical_key }) = command.keys.first() else { return String::new() };
    let held = [(modifiers.command, "Ctrl+"), (modifiers.alt, "Alt+"), (modifiers.shift, "Shift+")];
    let key = match logical_key {
        Key::Escape => "Esc",
        Key::Comma => "comma",
        Key::Period => "full stop",
        key => {
            ARROWS.iter().position(|&arrow| arrow == key).map_or(key.symbol_or_name(), |at| ["↑", "↓", "←", "→"][at])
        }
    };
    let names = held.into_iter().filter_map(|(is_held, name)| is_held.then_some(name)).chain([key]);
    in_own_names(context, &String::from_iter(names))
}

pub fn show_help(ui: &egui::Ui, is_open: &mut bool) {
    if !*is_open {
        return;
    }
    let keyed = |groups: &[&[Command]]| {
        let commands = groups.iter().copied().flatten().filter(|command| !command.keys.is_empty());
        commands.map(|command| (command.name.trim_end_matches('…'), text_of(ui, command))).collect::<Vec<_>>()
    };
    let mut lists: Vec<_> = MENUS.iter().map(|(name, groups)| (*name, keyed(groups))).collect();
    lists.push(("Pointer and more", OTHER_INPUT.map(|(action, input)| (action, in_own_names(ui, input))).into()));
    let shown = style::dialog(ui, "Keys and pointer", 1020.0, |ui| {
        let count = (ui.available_width() / 300.0).clamp(1.0, 3.0) as usize;
        ui.spacing_mut().item_spacing = egui::vec2(28.0, 2.0);
        ui.columns(count, |columns| {
            for (index, (name, list)) in lists.iter().enumerate() {
                let ui = &mut columns[index % count];
                style::section(ui, name);
                for (action, input) in list {
                    let input = faint(ui, input);
                    egui::Sides::new().height(15.0).show(
                        ui,
                        |ui| ui.label(RichText::new(*action)),
                        |ui| ui.label(input),
                    );
                }
            }
        });
    });
    *is_open = !shown.should_close();
}
