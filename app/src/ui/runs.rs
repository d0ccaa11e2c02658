//! The life of the open runs: loaded, followed, remembered and closed.

use std::time::Duration;

use eframe::egui;

use super::app::App;
use super::opening::Place;
use super::record::Event;
use super::session::{Session, Side};
use super::source::Source;
use super::watch::News;
use crate::view::names::printable;

/// Settings are written this many seconds after the user's last action.
const QUIET: f64 = 2.0;

impl App {
    pub(super) fn load(&mut self, context: &egui::Context, mut sources: Vec<Source>, mut place: Place) {
        if place == Place::Within {
            let own = self.session.as_ref().map_or(&[][..], |session| session.side().source.paths());
            if own.is_empty() {
                return self.messages.add(Err("Files can be added only to a run that was opened from files".into()));
            }
            let paths = own.iter().chain(sources.iter().flat_map(Source::paths)).cloned();
            sources = vec![Source::files(paths)];
            place = Place::Instead;
        }
        self.opening.load(context, sources, place, &self.library);
    }

    pub(super) fn reload(&mut self, context: &egui::Context) {
        let sources = self.session.iter().flat_map(|session| &session.sides).map(|side| side.source.clone()).collect();
        self.load(context, sources, Place::Replace);
    }

    pub(super) fn update_runs(&mut self, ui: &egui::Ui) {
        self.store.notice.take().into_iter().for_each(|notice| self.messages.add(Err(notice)));
        if let Some((paths, place)) = self.opening.chosen(ui) {
            self.load(ui, vec![Source::files(paths)], place);
        }
        match self.recording.update(ui) {
            Some(Event::Show(path, place)) => self.load(ui, vec![Source::files([path])], place),
            Some(Event::Ended(message)) => self.messages.add(message),
            None => {}
        }
        if let Some((place, loaded)) = self.opening.loaded() {
            loaded
                .iter()
                .filter_map(|side| side.as_ref().err())
                .for_each(|error| self.messages.add(Err(error.clone())));
            self.receive(place, loaded.into_iter().flatten().collect());
        }
        for index in (0..self.session.as_ref().map_or(0, |session| session.sides.len())).rev() {
            match self.session.as_mut().and_then(|session| {
                let shows_end = session.shows_end_of(index);
                session.sides[index].news(ui, &self.library, shows_end)
            }) {
                Some(News::Grown(side)) => self.with_session(|session| session.renew(index, *side)),
                Some(News::Note(message)) => self.messages.add(message),
                Some(News::Lost(message)) => {
                    self.messages.add(Err(message));
                    self.close(index);
                }
                None => continue,
            }
            ui.request_repaint();
        }
    }

    /// Tells windows apart in the desktop's lists.
    pub(super) fn update_title(&mut self, context: &egui::Context) {
        let runs = self.session.iter().flat_map(|session| &session.sides).map(|side| printable(&side.run.title));
        let title = itertools::join(runs.chain(["kernscope".into()]), " – ");
        if title != self.title {
            context.send_viewport_cmd(egui::ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }

    fn receive(&mut self, place: Place, mut sides: Vec<Side>) {
        if sides.is_empty() {
            return;
        }
        self.remember_runs();
        if let Some(session) = self.session.as_mut().filter(|_| place == Place::Instead)
            && let Some(side) = sides.pop_if(|side| side.working.overlaps(session.side().working))
        {
            // It is the same run with more in it, so the user keeps their place.
            session.renew(session.active, side);
            return self.forget_panels();
        }
        for side in &mut sides {
            self.store.settings.resume(side.source.paths()).into_iter().for_each(|resume| resume.arrange(side));
        }
        let (mut open, active) = self.session.take().map_or((Vec::new(), 0), |session| (session.sides, session.active));
        match place {
            Place::Beside => _ = open.splice(open.len().min(1).., sides),
            Place::Instead | Place::Within if !open.is_empty() => _ = open.splice(active..=active, sides),
            _ => open = sides,
        }
        let mut open = open.into_iter();
        self.session = open.next().map(Session::new);
        let Some(session) = &mut self.session else { return };
        match (open.next(), self.store.settings.resume(session.side().source.paths())) {
            (Some(second), _) => session.compare_with(second),
            (None, Some(resume)) => session.resume(resume),
            (None, None) => {}
        }
        self.forget_panels();
        self.remember_runs();
        self.touched_at = Some(f64::NEG_INFINITY);
    }

    /// Their caches hold ids of the runs that were open.
    fn forget_panels(&mut self) {
        (self.bottom, self.alignment, self.inspector, self.search, self.timeline) = Default::default();
    }

    pub(super) fn close(&mut self, side: usize) {
        self.remember_runs();
        match &mut self.session {
            Some(session) if session.sides.len() > 1 => session.close_side(side),
            _ => self.session = None,
        }
        self.forget_panels();
    }

    fn remember_runs(&mut self) {
        let (Some(session), settings) = (&self.session, &mut self.store.settings) else { return };
        for (index, side) in session.sides.iter().enumerate() {
            let earlier = settings.resume(side.source.paths()).cloned().unwrap_or_default();
            settings.remember(side.source.paths(), session.resume_of(index, &earlier));
        }
    }

    pub(super) fn save(&mut self) {
        self.remember_runs();
        if let Err(error) = self.store.save() {
            self.messages.add(Err(format!("The settings were not saved: {error:#}")));
        }
    }

    /// Saving as the user goes keeps the place even if the window is killed.
    pub(super) fn save_when_quiet(&mut self, context: &egui::Context) {
        let is_action =
            |event: &egui::Event| !matches!(event, egui::Event::PointerMoved(_) | egui::Event::MouseMoved(_));
        let (now, has_acted) = context.input(|input| (input.time, input.raw.events.iter().any(is_action)));
        let size = context.content_rect().size() * context.zoom_factor();
        self.store.settings.window = Some(size.into());
        self.store.settings.magnification = Some(context.zoom_factor());
        self.touched_at = has_acted.then_some(now).or(self.touched_at);
        match self.touched_at.map(|then| then.max(0.0) + QUIET - now) {
            Some(wait) if wait > 0.0 => context.request_repaint_after(Duration::from_secs_f64(wait + 0.05)),
            Some(_) => {
                self.touched_at = None;
                self.save();
            }
            None => {}
        }
    }
}
