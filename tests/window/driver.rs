//! A user's hands and eyes, by way of egui_kittest.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use eframe::egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, Vec2, pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use kernscope::analysis::metrics::Library;
use kernscope::ui::{App, Session, Source, Startup, Store};
use kernscope::view::names::Naming;
use kernscope_formats::TimeRange;

pub const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const PATIENCE: Duration = Duration::from_secs(120);

/// The command line, kept from the user's cache.
pub fn kernscope() -> std::process::Command {
    let mut command = std::process::Command::new(KERNSCOPE);
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub fn recording(name: &str) -> PathBuf {
    format!("{}/assets/recordings/{name}.kscope", env!("CARGO_MANIFEST_DIR")).into()
}

pub fn fixture(name: &str) -> PathBuf {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")).into()
}

pub fn corpus(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("KERNSCOPE_CORPUS").expect("KERNSCOPE_CORPUS names the corpus")).join(name)
}

pub struct Window(pub Harness<'static, App>);

impl Window {
    pub fn open(files: &[PathBuf]) -> Self {
        Self::with(files, Store::default(), vec2(1440.0, 900.0), 1.0)
    }

    /// The same, turned from any findings to the table of kernels.
    pub fn on_kernels(files: &[PathBuf]) -> Self {
        let mut window = Self::open(files);
        window.click("Kernels");
        window
    }

    pub fn with(files: &[PathBuf], store: Store, size: Vec2, density: f32) -> Self {
        Self::start(files, store, size, density, KERNSCOPE.into())
    }

    /// The window records by running `kernscope`.
    pub fn recording_with(files: &[PathBuf], kernscope: PathBuf) -> Self {
        Self::start(files, Store::default(), vec2(1440.0, 900.0), 1.0, kernscope)
    }

    fn start(files: &[PathBuf], store: Store, size: Vec2, density: f32, kernscope: PathBuf) -> Self {
        let sources = files.iter().map(|file| Source::files([file.clone()])).collect();
        let startup = Startup { library: Library::built_in().unwrap(), sources, store, kernscope };
        let builder = Harness::builder().with_size(size).with_pixels_per_point(density).allow_missing_glyphs();
        let mut window = Self(builder.build_eframe(|creation| App::new(&creation.egui_ctx, startup)));
        window.settle();
        window
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, is_done: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !is_done(self) {
            assert!(began.elapsed() < PATIENCE, "never saw {what}, but:\n{}", self.texts().join("\n"));
            std::thread::sleep(Duration::from_millis(40));
            self.0.step();
        }
    }

    pub fn settle(&mut self) {
        self.0.step();
        loop {
            self.until("the end of the work", |window| !window.0.state().is_busy());
            self.0.step();
            if !self.0.state().is_busy() {
                // That frame may have started a job and taken in its result, without showing it yet.
                return self.0.step();
            }
        }
    }

    pub fn session(&self) -> &Session {
        self.0.state().session.as_ref().unwrap()
    }

    pub fn click(&mut self, label: &str) {
        self.0.get_all_by_label(label).next().unwrap().click();
        self.settle();
    }

    pub fn click_role(&mut self, role: Role, label: &str) {
        self.0.get_by_role_and_label(role, label).click();
        self.settle();
    }

    pub fn press(&mut self, key: Key) {
        self.hold(Modifiers::NONE, key);
    }

    pub fn hold(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.settle();
    }

    /// Into whatever has the focus.
    pub fn write(&mut self, text: &str) {
        self.0.event(Event::Text(text.into()));
        self.settle();
    }

    /// Replaces what a field holds.
    pub fn type_in(&mut self, label: &str, text: &str) {
        self.0.get_by_role_and_label(Role::TextInput, label).focus();
        self.0.step();
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.write(text);
    }

    /// Through the palette.
    pub fn command(&mut self, words: &str) {
        self.hold(Modifiers::COMMAND, Key::K);
        self.write(words);
        self.press(Key::Enter);
    }

    /// All that a screen reader would find, in order.
    pub fn texts(&self) -> Vec<String> {
        let nodes = self.0.root().children_recursive().map(|node| node.accesskit_node());
        let named = nodes.filter(|node| node.role() != Role::TextRun);
        named.filter_map(|node| if node.role() == Role::Label { node.value() } else { node.label() }).collect()
    }

    /// `|` separates texts that follow each other, as a row's cells do.
    pub fn has(&self, text: &str) -> bool {
        self.texts().join("|").contains(text)
    }

    #[track_caller]
    pub fn shows(&self, texts: &[&str]) {
        for text in texts {
            assert!(self.has(text), "`{text}` is not shown in: {}", self.texts().join("|"));
        }
    }

    /// The names of the rows in view, from the top.
    pub fn tracks(&self) -> Vec<String> {
        self.texts().iter().filter_map(|text| text.strip_prefix("Track ")).map(str::to_owned).collect()
    }

    /// The time of launch `index` of a kernel, on the axis.
    pub fn launch(&self, name: &str, index: usize) -> TimeRange {
        let side = self.session().side();
        side.on_axis(side.run.trace.group(side.run.find_group(name).unwrap()).spans.get(index).range())
    }

    pub fn title(&self, track: &str) -> eframe::egui::Rect {
        self.0.get_by_label(&format!("Track {track}")).rect()
    }

    pub fn point(&self, track: &str, time: i64) -> Pos2 {
        let (rect, view) = (self.0.state().timeline_rect(), self.session().view);
        pos2(
            rect.left() + rect.width() * (time - view.start) as f32 / view.duration() as f32,
            self.title(track).center().y,
        )
    }

    pub fn drag(&mut self, from: Pos2, to: Pos2) {
        self.drag_with(Modifiers::NONE, from, to);
    }

    pub fn drag_with(&mut self, modifiers: Modifiers, from: Pos2, to: Pos2) {
        let button = |pos, pressed| Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers };
        for event in [Event::PointerMoved(from), button(from, true), Event::PointerMoved(to), button(to, false)] {
            // Pressing and releasing the modifiers takes frames, and so would make a click too long.
            if modifiers.is_none() {
                self.0.event(event)
            } else {
                self.0.event_modifiers(event, modifiers)
            }
            self.0.step();
        }
        self.0.event(Event::PointerGone);
        self.settle();
    }

    pub fn drop_file(&mut self, path: PathBuf) {
        #[derive(Debug)]
        struct Dropped(PathBuf);
        impl eframe::egui::DroppedFile for Dropped {
            fn path(&self) -> &Path {
                &self.0
            }

            fn bytes(&self) -> Result<Vec<u8>, String> {
                std::fs::read(&self.0).map_err(|error| error.to_string())
            }
        }
        self.0.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path)));
        self.0.step();
    }
}
