//! What to record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, ensure};
use eframe::egui::{self, Grid, ScrollArea, TextEdit};
use kernscope_capture::Offer;
use serde::{Deserialize, Serialize};

use crate::analysis::search::Needle;
use crate::remote::Variables;
use crate::ui::opening::typed_path;
use crate::ui::style::{self, faint};
use crate::view::names::printable;
use crate::view::topics::by_topic;
use crate::view::units::parse_duration;

const LISTED_COUNTERS: usize = 200;
const HOST_HINT: &str = if cfg!(target_os = "linux") {
    "this machine, or one that ssh reaches: user@server"
} else {
    "capture needs Linux: user@server, through ssh"
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    #[default]
    Usual,
    None,
    Chosen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    program: String,
    arguments: String,
    /// They often hold secrets, so they are never saved.
    #[serde(skip)]
    variables: String,
    folder: String,
    output: String,
    period: String,
    definitions: String,
    /// Empty for this machine.
    host: String,
    kernscope_there: String,
    uses_rocprof: bool,
    omits_stacks: bool,
    takes_shapes: bool,
    samples_stalls: bool,
    pub sampling: Sampling,
    counters: BTreeSet<String>,
}

impl Form {
    pub fn is_remote(&self) -> bool {
        !self.host.trim().is_empty()
    }

    /// On this machine.
    fn folder(&self) -> PathBuf {
        if self.is_remote() {
            // The Finder starts a program in the root folder, which is no place for a trace.
            let current = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
            return current.or_else(std::env::home_dir).unwrap_or_default();
        }
        std::path::absolute(Path::new(".").join(typed_path(&self.folder))).unwrap_or_default().components().collect()
    }

    /// With no name given, the first of `run.kscope`, `run-2.kscope` and so on that is free.
    pub fn output(&self) -> PathBuf {
        if !self.output.trim().is_empty() {
            return self.folder().join(typed_path(&self.output));
        }
        let names = std::iter::once("run.kscope".into()).chain((2..).map(|number| format!("run-{number}.kscope")));
        let mut paths = names.map(|name| self.folder().join(name));
        paths.find(|path| !path.exists() && !crate::load::is_unfinished(path)).unwrap_or_default()
    }

    /// The folder of the vendor's definition files, if one on this machine is named.
    pub fn definitions(&self) -> Option<PathBuf> {
        (!self.definitions.trim().is_empty() && !self.is_remote())
            .then(|| self.folder().join(typed_path(&self.definitions)))
    }

    pub fn variables(&self) -> Result<Variables> {
        let words = shlex::split(&self.variables).context("the variables have a quote that is not closed")?;
        let variable = |word: String| {
            let (name, value) = word.split_once('=').filter(|(name, _)| !name.is_empty())?;
            Some((name.into(), value.into()))
        };
        words.into_iter().map(variable).collect::<Option<_>>().context("write each variable as NAME=VALUE")
    }

    pub fn command(&self, kernscope: &Path, output: &Path) -> Result<Command> {
        ensure!(!self.program.trim().is_empty(), "name a program to record");
        ensure!(self.folder().is_dir(), "{} is not a folder", self.folder().display());
        let arguments = shlex::split(&self.arguments).context("the arguments have a quote that is not closed")?;
        let mut command = Command::new(kernscope);
        command.current_dir(self.folder()).arg("record").arg("--output").arg(output);
        if self.is_remote() {
            command.args(self.remote_flags());
        } else {
            ensure!(cfg!(target_os = "linux"), "capture needs Linux: name a Linux host that ssh reaches");
            command.envs(self.variables()?);
        }
        if !self.period.trim().is_empty() {
            command.arg(format!("--period={}ns", parse_duration(&self.period).map_err(Error::msg)?));
        }
        self.definitions().into_iter().for_each(|folder| _ = command.arg("--definitions").arg(folder));
        command.args(self.uses_rocprof.then_some("--rocprof"));
        command.args(self.omits_stacks.then_some("--stacks=none"));
        command.args(self.takes_shapes.then_some("--shapes"));
        command.args(self.samples_stalls.then_some("--stalls"));
        match self.sampling {
            Sampling::Usual => {}
            Sampling::None => _ = command.arg("--counters=none"),
            Sampling::Chosen => {
                ensure!(!self.counters.is_empty(), "choose at least one counter");
                command.arg(format!("--counters={}", itertools::join(&self.counters, ",")));
            }
        }
        let program = if self.is_remote() { self.program.trim().into() } else { typed_path(&self.program) };
        command.arg("--").arg(program).args(arguments);
        Ok(command)
    }

    fn remote_flags(&self) -> impl Iterator<Item = String> {
        let fields = [
            ("ssh", &self.host),
            ("ssh-folder", &self.folder),
            ("ssh-kernscope", &self.kernscope_there),
            ("definitions", &self.definitions),
        ];
        let filled = fields.into_iter().filter(|(_, text)| !text.trim().is_empty());
        filled.map(|(flag, text)| format!("--{flag}={}", text.trim())).chain(["--for-window".into()])
    }

    /// Returns whether Enter was pressed in a field.
    pub fn show(&mut self, ui: &mut egui::Ui, takes_focus: bool) -> bool {
        let is_remote = self.is_remote();
        let output = self.output();
        let (folder, output) = if is_remote {
            ("the home folder there".into(), output.to_string_lossy())
        } else {
            (self.folder().display().to_string(), output.file_name().unwrap_or_default().to_string_lossy())
        };
        let width = ui.available_width() - 110.0;
        let mut is_entered = false;
        Grid::new("record").spacing([12.0, 8.0]).show(ui, |ui| {
            let fields = [
                ("Program", &mut self.program, "python3"),
                ("Arguments", &mut self.arguments, "train.py --steps 20"),
                ("Variables", &mut self.variables, "CUDA_VISIBLE_DEVICES=0, for this sitting only"),
                ("Working folder", &mut self.folder, &folder),
                ("Save as", &mut self.output, &output),
                ("Sample every", &mut self.period, "100us"),
                ("Definitions", &mut self.definitions, "for Intel and Mali: the folder of the vendor's files"),
                ("Host", &mut self.host, HOST_HINT),
            ];
            let there = ("kernscope there", &mut self.kernscope_there, "if it is not on the PATH: venv/bin/kernscope");
            for (index, (name, text, hint)) in fields.into_iter().chain(is_remote.then_some(there)).enumerate() {
                let label = ui.label(name);
                let field = ui
                    .add(TextEdit::singleline(text).hint_text(hint).min_size(egui::vec2(width, 0.0)))
                    .labelled_by(label.id);
                if takes_focus && index == 0 {
                    field.request_focus();
                }
                is_entered |= style::is_entered(&field);
                ui.end_row();
            }
            ui.label("Code");
            ui.horizontal(|ui| {
                let mut takes_stacks = !self.omits_stacks;
                ui.checkbox(&mut takes_stacks, "Stacks")
                    .on_hover_text("The code behind each launch, and what the host does between them");
                self.omits_stacks = !takes_stacks;
                ui.checkbox(&mut self.takes_shapes, "PyTorch's input shapes")
                    .on_hover_text("This slows the program down");
                ui.checkbox(&mut self.samples_stalls, "Stalls").on_hover_text(
                    "Why CUDA kernels wait, and on which line. GPU work is not recorded for short turns",
                );
            });
            ui.end_row();
            ui.label("GPU counters");
            ui.horizontal(|ui| {
                for (sampling, name) in
                    [(Sampling::Usual, "The usual set"), (Sampling::None, "None"), (Sampling::Chosen, "Chosen")]
                {
                    ui.radio_value(&mut self.sampling, sampling, name);
                }
                ui.checkbox(&mut self.uses_rocprof, "Under AMD's rocprofv3");
            });
        });
        is_entered
    }

    pub fn choose_counters(&mut self, ui: &mut egui::Ui, offers: &[Offer], filter: &mut String) {
        // The host's counters are always recorded.
        let offers = || offers.iter().filter(|offer| offer.group != "Host");
        if self.is_remote() {
            ui.label(faint(ui, "`kernscope counters` lists them there. Enter adds any name."));
        } else if offers().next().is_none() {
            ui.label(faint(
                ui,
                "This machine lists no GPU counters; `kernscope doctor` says why. Enter adds any name.",
            ));
        }
        ui.horizontal_wrapped(|ui| {
            let field =
                style::named_field(ui, TextEdit::singleline(filter).desired_width(160.0), "Find or add a counter");
            if style::is_entered(&field) && !filter.trim().is_empty() {
                self.counters.insert(std::mem::take(filter).trim().into());
                field.request_focus();
            }
            self.counters.retain(|name| !ui.small_button(format!("{} ×", printable(name))).clicked());
        });
        let needle = Needle::new(filter);
        let found = offers().filter(|offer| needle.is_in(&offer.name) || needle.is_in(&offer.description));
        ScrollArea::vertical().id_salt("counters").max_height(180.0).auto_shrink([false, true]).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (topic, offers) in by_topic(found, |offer| &offer.group) {
                style::section(ui, topic);
                for offer in offers.iter().take(LISTED_COUNTERS) {
                    let mut is_chosen = self.counters.contains(&offer.name);
                    if ui
                        .checkbox(&mut is_chosen, printable(&offer.name))
                        .on_hover_text(printable(&offer.description))
                        .changed()
                    {
                        _ = if is_chosen {
                            self.counters.insert(offer.name.clone())
                        } else {
                            self.counters.remove(&offer.name)
                        };
                    }
                }
                if offers.len() > LISTED_COUNTERS {
                    ui.label(faint(ui, format!("{} more: type a part of the name", offers.len() - LISTED_COUNTERS)));
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_becomes_the_record_command() {
        let saved = r#"{"program": "my app", "arguments": "-n 'a b' $HOME", "folder": "/", "period": "1 ms",
                        "definitions": "oa", "omits_stacks": true, "takes_shapes": true, "sampling": "chosen", "counters": ["b", "a"]}"#;
        let mut form: Form = serde_json::from_str(saved).unwrap();
        let command = form.command(Path::new("kernscope"), Path::new("/run.kscope")).unwrap();
        assert_eq!(
            itertools::join(command.get_args().map(|word| word.display()), "|"),
            "record|--output|/run.kscope|--period=1000000ns|--definitions|/oa|--stacks=none|--shapes|--counters=a,b|--|my app|-n|a b|$HOME"
        );
        form.variables = "TOKEN='s e=t' N=".into();
        assert_eq!(form.variables().unwrap(), [("TOKEN".into(), "s e=t".into()), ("N".into(), String::new())]);
        assert!(!serde_json::to_string(&form).unwrap().contains("TOKEN"));
        form.arguments = "'open".into();
        assert!(form.command(Path::new("kernscope"), Path::new("run")).unwrap_err().to_string().contains("quote"));
    }
}
