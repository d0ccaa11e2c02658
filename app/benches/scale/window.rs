//! The real window with no display: every frame is laid out and tessellated, and only the GPU's part is left out.

use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use eframe::egui::{self, Event, Key, Modifiers};
use kernscope::analysis::Cache;
use kernscope::analysis::metrics::Library;
use kernscope::ui::{App, Selection, Session, Source, Startup, Store};
use kernscope_formats::TimeRange;

use crate::{Figures, Outcome};

const SIZE: egui::Vec2 = egui::vec2(1920.0, 1080.0);
const PLACES: usize = 5;

struct Window {
    context: egui::Context,
    app: App,
    frames: u32,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Window {
    /// Also returns the milliseconds until the run was first drawn: of the clock, and of CPU on all threads.
    fn open(path: &Path) -> Outcome<(Self, [f64; 2])> {
        Self::open_with(path, None)
    }

    fn open_with(path: &Path, cache: Option<Cache>) -> Outcome<(Self, [f64; 2])> {
        let began = Instant::now();
        let cpu = ProcessTime::now();
        let context = egui::Context::default();
        let sources = vec![Source::files([path.to_owned()])];
        let mut library = Library::built_in()?;
        library.cache = cache;
        let app =
            App::new(&context, Startup { library, sources, store: Store::default(), kernscope: "kernscope".into() });
        let mut window = Self { context, app, frames: 0 };
        while window.app.session.is_none() {
            window.app.is_busy().then(|| window.frame(Vec::new())).ok_or("the run did not open")?;
            std::thread::sleep(Duration::from_millis(window.app.session.is_none().into()));
        }
        let times = [began.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64()];
        Ok((window, times.map(|seconds| seconds * 1e3)))
    }

    /// Returns the milliseconds of CPU that it took on this thread.
    fn frame(&mut self, events: Vec<Event>) -> f64 {
        let cpu = ThreadTime::now();
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, SIZE));
        self.frames += 1;
        let input =
            egui::RawInput { screen_rect, events, time: Some(f64::from(self.frames) / 60.0), ..Default::default() };
        let mut output = self.context.run_ui(input, |ui| self.app.show(ui));
        output.textures_delta.clear();
        std::hint::black_box(self.context.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point));
        cpu.elapsed().as_secs_f64() * 1e3
    }

    fn session(&mut self) -> Outcome<&mut Session> {
        Ok(self.app.session.as_mut().ok_or("the run was closed")?)
    }

    /// Draws until `is_done`. Returns the seconds that took, and the dearest frame.
    fn wait(&mut self, is_done: impl Fn(&App) -> bool) -> (f64, f64) {
        let began = Instant::now();
        let mut dearest = self.frame(Vec::new());
        while !is_done(&self.app) {
            std::thread::sleep((began.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(250)));
            dearest = dearest.max(self.frame(Vec::new()));
        }
        (began.elapsed().as_secs_f64(), dearest)
    }

    /// The median of frames that show `length`, each at a new place.
    fn frame_of(&mut self, length: i64) -> Outcome<f64> {
        let extent = self.session()?.extent();
        let mut random = fastrand::Rng::with_seed(length as u64);
        let frame = |_| {
            let start = extent.start + random.i64(0..=(extent.duration() - length).max(0));
            self.session()?.set_view(TimeRange::new(start, start + length));
            Ok(self.frame(Vec::new()))
        };
        Ok(median((0..PLACES).map(frame).collect::<Outcome<_>>()?))
    }

    /// From the whole run to a microsecond, in halves.
    fn zooms(&mut self) -> Outcome<Vec<f64>> {
        let whole = self.session()?.extent().duration();
        let lengths = std::iter::successors(Some(whole), |length| Some(length / 2).filter(|&half| half > 1000));
        lengths.map(|length| self.frame_of(length)).collect()
    }

    fn unfold_kernels(&mut self) -> Outcome<()> {
        self.session()?
            .side_mut()
            .edit_layout(|layout| _ = layout.folds.insert(kernscope::view::layout::Key::BY_KERNEL, false));
        Ok(())
    }

    fn select_a_third(&mut self, figures: &mut Figures) -> Outcome<()> {
        let extent = self.session()?.extent();
        self.session()?.select(Selection::Range(TimeRange::new(extent.duration() / 3, extent.duration() / 3 * 2)));
        let (totals, first) = self.wait(|app| app.session.as_ref().is_some_and(|session| session.report().is_some()));
        let (rest, second) = self.wait(|app| !app.is_busy());
        figures.extend([
            ("selection: totals, ms", totals * 1e3),
            ("selection: the rest, s", rest),
            ("selection: dearest frame, ms", first.max(second)),
        ]);
        Ok(())
    }
}

pub fn first_frame(path: &Path) -> Outcome<Figures> {
    let (_, [wall, cpu]) = Window::open(path)?;
    Ok(vec![("first frame, ms", wall), ("first frame, CPU ms", cpu)])
}

/// The same once the system has forgotten the file's pages.
#[allow(unsafe_code)]
pub fn first_frame_from_disk(path: &Path) -> Outcome<Figures> {
    let file = std::fs::File::open(path)?;
    // SAFETY: the descriptor is open, and the call is only advice.
    unsafe { libc::posix_fadvise(std::os::fd::AsRawFd::as_raw_fd(&file), 0, 0, libc::POSIX_FADV_DONTNEED) };
    Ok(vec![("first frame from disk, ms", Window::open(path)?.1[0])])
}

fn sweep(window: &mut Window, figures: &mut Figures) -> Outcome<()> {
    window.unfold_kernels()?;
    let zooms = window.zooms()?;
    let dearest = zooms.iter().copied().fold(0.0, f64::max);
    figures.extend([
        ("frame: whole run, ms", zooms[0]),
        ("frame: dearest zoom, ms", dearest),
        ("frame: a second, ms", window.frame_of(1_000_000_000)?),
        ("frame: a millisecond, ms", window.frame_of(1_000_000)?),
        ("frame: median zoom, ms", median(zooms)),
    ]);
    Ok(())
}

pub fn frames(path: &Path) -> Outcome<Figures> {
    let (mut window, _) = Window::open(path)?;
    let summary =
        window.wait(|app| app.session.as_ref().is_some_and(|session| session.side().summary.get().is_some())).0;
    let mut figures =
        vec![("summary, s", summary), ("counters of every kernel, s", summary + window.wait(|app| !app.is_busy()).0)];
    sweep(&mut window, &mut figures)?;
    window.select_a_third(&mut figures)?;
    Ok(figures)
}

/// The second opening, from its start.
pub fn reopening(path: &Path) -> Outcome<Figures> {
    let folder = tempfile::tempdir()?;
    let cache = Cache::new(folder.path().into(), u64::MAX)?;
    Window::open_with(path, Some(cache.clone()))?.0.wait(|app| !app.is_busy());
    let began = Instant::now();
    let (mut window, _) = Window::open_with(path, Some(cache))?;
    let has_both = |session: &Session| session.summary().is_some() && session.results.report.get().is_some();
    window.wait(|app| app.session.as_ref().is_some_and(has_both));
    let both = began.elapsed().as_secs_f64();
    window.wait(|app| !app.is_busy());
    Ok(vec![("again: summary and counters, s", both), ("again: findings too, s", began.elapsed().as_secs_f64())])
}

/// What a user does to a run with very many tracks, names and counters. Each figure is the dearest frame.
pub fn actions(path: &Path) -> Outcome<Figures> {
    let (mut window, [_, first]) = Window::open(path)?;
    let mut figures = vec![("first frame, CPU ms", first), ("opening, ms", window.wait(|app| !app.is_busy()).1)];
    let names: Vec<String> =
        window.session()?.side().run.quantities.all.iter().map(|quantity| quantity.name.clone()).collect();
    window.session()?.side_mut().edit_layout(|layout| layout.plotted = names);
    sweep(&mut window, &mut figures)?;
    let key = |modifiers, key| Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
    let plain = |pressed| key(Modifiers::NONE, pressed);
    let control = |pressed| key(Modifiers::COMMAND, pressed);
    let text = |text: &str| Event::Text(text.into());
    let scripts = [
        ("walking and folding tracks, ms", [Key::ArrowDown, Key::C, Key::ArrowDown, Key::C, Key::P].map(plain).into()),
        (
            "filtering tracks, ms",
            vec![
                control(Key::T),
                text("9"),
                text("9"),
                plain(Key::Backspace),
                plain(Key::Backspace),
                plain(Key::Escape),
            ],
        ),
        ("sorting the table, ms", vec![plain(Key::O), plain(Key::O), plain(Key::J)]),
        (
            "searching, ms",
            vec![
                control(Key::F),
                text("fused"),
                plain(Key::Enter),
                plain(Key::Enter),
                plain(Key::Escape),
                plain(Key::Escape),
            ],
        ),
        ("the palette, ms", vec![control(Key::K), text("show metrics"), plain(Key::Enter)]),
    ];
    for (name, events) in scripts {
        let costs = events.into_iter().map(|event| window.frame(vec![event]).max(window.wait(|app| !app.is_busy()).1));
        figures.push((name, costs.fold(0.0, f64::max)));
    }
    window.select_a_third(&mut figures)?;
    Ok(figures)
}
