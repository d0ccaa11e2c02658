//! Copies a trace, or a stretch of it, into a builder. Memory follows the number of labels, not of events.

use std::borrow::Cow;

use crate::*;

const PROGRESS_STEP: u64 = 1 << 14;

/// How the texts of spans and stacks change as they are copied. By default they do not.
pub trait Wording {
    /// A span's name.
    fn name<'a>(&self, span: Span<'a>) -> Cow<'a, str> {
        self.text(span.name())
    }

    /// The path of a frame's source.
    fn file<'a>(&self, path: &'a str) -> Cow<'a, str> {
        self.text(path)
    }

    /// An argument that is a list or an object.
    fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        json.into()
    }

    /// A line of a kernel's source, or an instruction. `None` leaves it out.
    fn code<'a>(&self, code: &'a str) -> Option<Cow<'a, str>> {
        Some(self.text(code))
    }

    /// Any other text.
    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }
}

/// Leaves every text as it is.
pub(crate) struct Verbatim;

impl Wording for Verbatim {}

impl Trace {
    /// Adds everything that overlaps `range` to `builder`; [`TimeRange::ALL`] copies the whole run.
    ///
    /// Spans stay whole, with their arguments and values, and a link is kept if both of its spans are. A level is
    /// carried in from before the range. A count that the range cuts is shared by time, and rounded if it is an
    /// integer. Devices, tracks, counters, properties and warnings are all kept. It fails only if cancelled.
    pub fn copy_into(&self, builder: &mut Builder, range: TimeRange, progress: &Progress) -> Result<()> {
        self.copy_reworded_into(builder, range, &Verbatim, progress)
    }

    /// The same, with other texts for spans and stacks. The builder never sees those that were replaced.
    pub fn copy_reworded_into(
        &self,
        builder: &mut Builder,
        range: TimeRange,
        wording: &dyn Wording,
        progress: &Progress,
    ) -> Result<()> {
        builder.properties_mut().extend(self.properties().clone());
        for warning in self.warnings() {
            builder.warn(&warning.code, warning.count, || warning.message.clone());
        }
        let devices: Vec<DeviceId> = self.devices().iter().map(|device| builder.device(device.clone())).collect();
        progress.begin("Copying", self.event_count(range));
        let transfer = Transfer { trace: self, range, offset: 0, host: None, devices: &devices, wording, progress };
        transfer.run(builder, |_, _, _| {})
    }

    /// The units of progress that copying `range` takes.
    pub(crate) fn event_count(&self, range: TimeRange) -> u64 {
        let spans = self.lanes().map(|lane| lane.spans.candidates(range).len());
        let samples = self.counter_ids().map(|counter| self.samples(counter).candidates(range).len());
        spans.chain(samples).sum::<usize>() as u64
    }
}

/// What to copy of a trace's tracks, counters and events, and where to put it.
pub(crate) struct Transfer<'a> {
    pub trace: &'a Trace,
    /// On the trace's own clock.
    pub range: TimeRange,
    /// Added to every time.
    pub offset: Nanos,
    /// The new parent of top tracks that are not hosts themselves, and the owner of counters that have none.
    pub host: Option<TrackId>,
    /// The builder's id for each of the trace's devices.
    pub devices: &'a [DeviceId],
    pub wording: &'a dyn Wording,
    pub progress: &'a Progress,
}

/// The builder's ids, by the trace's.
struct NewIds {
    tracks: Vec<TrackId>,
    counters: Vec<CounterId>,
    stacks: Vec<Option<StackId>>,
}

impl Transfer<'_> {
    /// `on_span` is told each span's id in the trace and its handle in the builder.
    pub fn run(&self, builder: &mut Builder, on_span: impl FnMut(&mut Builder, SpanId, SpanHandle)) -> Result<()> {
        let tracks = self.copy_tracks(builder);
        let counters = self.copy_counters(builder, &tracks);
        self.run_onto(tracks, counters, builder, on_span)
    }

    /// The same, where the builder already has these tracks and counters for the trace's.
    pub fn run_onto(
        &self,
        tracks: Vec<TrackId>,
        counters: Vec<CounterId>,
        builder: &mut Builder,
        on_span: impl FnMut(&mut Builder, SpanId, SpanHandle),
    ) -> Result<()> {
        let whole = self.trace.range();
        // The range of a trace without events is a placeholder.
        if whole.overlaps(self.range) && (whole != TimeRange::default() || self.trace.event_count(whole) > 0) {
            builder.cover(whole.clip(self.range).shifted(self.offset));
        }
        let mut ids = NewIds { tracks, counters, stacks: vec![None; self.trace.stack_count()] };
        self.copy_spans(builder, &mut ids, on_span)?;
        self.copy_host_samples(builder, &mut ids);
        self.copy_unrecorded(builder, &ids);
        self.copy_stalls(builder);
        self.trace.counter_ids().try_for_each(|id| self.copy_samples(builder, id, ids.counters[id.index()]))
    }

    pub fn device(&self, id: Option<DeviceId>) -> Option<DeviceId> {
        id.map(|id| self.devices[id.index()])
    }

    fn copy_tracks(&self, builder: &mut Builder) -> Vec<TrackId> {
        let mut ids: Vec<TrackId> = Vec::new();
        for track in self.trace.tracks() {
            let host = self.host.filter(|_| track.kind != TrackKind::Host);
            let parent = track.parent.map(|parent| ids[parent.index()]).or(host);
            let id = builder.track(parent, track.kind, "");
            *builder.track_mut(id) = Track { parent, device: self.device(track.device), ..track.clone() };
            ids.push(id);
        }
        ids
    }

    fn copy_counters(&self, builder: &mut Builder, tracks: &[TrackId]) -> Vec<CounterId> {
        let copy = |counter: &Counter| {
            let host = self.host.filter(|_| counter.device.is_none());
            let track = counter.track.map(|track| tracks[track.index()]).or(host);
            builder.counter(Counter { track, device: self.device(counter.device), ..counter.clone() })
        };
        self.trace.counters().iter().map(copy).collect()
    }

    /// Only the stacks that are used are copied, so that a part of a run says nothing of the rest.
    fn copy_stack(&self, stack: Stack<'_>, copies: &mut [Option<StackId>], builder: &mut Builder) -> Option<StackId> {
        let outwards = std::iter::successors(Some(stack), |stack| stack.parent());
        let missing = Vec::from_iter(outwards.take_while(|stack| copies[stack.id().index()].is_none()));
        for stack in missing.into_iter().rev() {
            let parent = stack.parent().and_then(|parent| copies[parent.id().index()]);
            let frame = stack.frame();
            let function = &self.wording.text(frame.function);
            let file = &self.wording.file(frame.file);
            let library = &self.wording.text(frame.library);
            copies[stack.id().index()] = Some(builder.stack(parent, &StackFrame { function, file, library, ..frame }));
        }
        copies[stack.id().index()]
    }

    fn copy_host_samples(&self, builder: &mut Builder, ids: &mut NewIds) {
        for track in self.trace.track_ids() {
            for sample in self.trace.host_samples(track).overlapping(self.range).iter() {
                let stack = sample.stack.and_then(|id| self.copy_stack(self.trace.stack(id), &mut ids.stacks, builder));
                builder.host_sample(HostSample {
                    track: ids.tracks[track.index()],
                    range: sample.range.clip(self.range).shifted(self.offset),
                    state: sample.state,
                    stack,
                });
            }
        }
    }

    fn copy_unrecorded(&self, builder: &mut Builder, ids: &NewIds) {
        for stretch in self.trace.unrecorded().filter(|stretch| stretch.range.overlaps(self.range)) {
            builder.unrecorded(Unrecorded {
                range: stretch.range.clip(self.range).shifted(self.offset),
                process: stretch.process.map(|process| ids.tracks[process.index()]),
            });
        }
    }

    /// Lanes come in order of depth, which keeps a parent above a child with the very same times.
    fn copy_spans(
        &self,
        builder: &mut Builder,
        NewIds { tracks, counters, stacks }: &mut NewIds,
        mut on_span: impl FnMut(&mut Builder, SpanId, SpanHandle),
    ) -> Result<()> {
        let mut labels = vec![None; self.trace.label_count()];
        let mut scopes = LinkScopes { plain: builder.link_scope(), stated: Vec::new() };
        let mut args = Args::default();
        let mut count = 0;
        for lane in self.trace.lanes() {
            for span in lane.spans.overlapping(self.range) {
                let label = match self.stack_of_lost_launch(span) {
                    None => *labels[span.label().index()]
                        .get_or_insert_with(|| self.copy_label(span, span.stack(), stacks, builder)),
                    stack => self.copy_label(span, stack, stacks, builder),
                };
                args.clear();
                for (key, value) in span.args() {
                    let key = builder.intern(&self.wording.text(key));
                    match value {
                        Value::Text(text) => args.push(key, Value::Text(&self.wording.text(text))),
                        Value::Json(json) => args.push(key, Value::Json(&self.wording.json(json))),
                        value => args.push(key, value),
                    };
                }
                let handle = builder.span(tracks[lane.track.index()], label, span.range().shifted(self.offset), &args);
                span.values().for_each(|(counter, value)| builder.span_value(counters[counter.index()], handle, value));
                scopes.copy_links(span, handle, builder);
                on_span(builder, span.id(), handle);
                self.count_event(&mut count)?;
            }
        }
        self.progress.advance(count)
    }

    /// Work whose launch lies before the range takes over that launch's stack.
    fn stack_of_lost_launch<'a>(&self, span: Span<'a>) -> Option<Stack<'a>> {
        let may_need_one = self.trace.stack_count() > 0 && span.kind().is_gpu_work() && span.stack().is_none();
        may_need_one.then(|| span.launch())?.filter(|launch| !launch.range().overlaps(self.range))?.stack()
    }

    fn copy_label(
        &self,
        span: Span<'_>,
        stack: Option<Stack<'_>>,
        stacks: &mut [Option<StackId>],
        builder: &mut Builder,
    ) -> LabelId {
        let name = builder.intern(&self.wording.name(span));
        let category = builder.intern(&self.wording.text(span.category()));
        let label = Label::new(name, span.kind()).with_category(category);
        let label = label.with_shape(span.shape()).with_status(span.status()).with_scope(span.scope());
        let stack = stack.and_then(|stack| self.copy_stack(stack, stacks, builder));
        builder.label(Label { role: span.stated_role(), stack, route: span.route(), ..label })
    }

    fn copy_samples(&self, builder: &mut Builder, id: CounterId, copy: CounterId) -> Result<()> {
        let samples = self.trace.samples(id);
        let meaning = self.trace.counter(id).meaning;
        let mut count = 0;
        let mut kept = samples.candidates(self.range).filter(|&at| samples.range(at).overlaps(self.range)).peekable();
        while let Some(index) = kept.next() {
            let whole = samples.range(index);
            let value = samples.value(index);
            let part = whole.clip(self.range);
            let placed = part.shifted(self.offset);
            match meaning {
                Meaning::Level => {
                    builder.level(copy, placed.start, value);
                    // The last level holds to the end of its run, however long that becomes.
                    let holds_on = match kept.peek() {
                        Some(&next) => samples.range(next).start == part.end,
                        None => part.end == self.trace.range().end,
                    };
                    if !holds_on {
                        builder.gap(copy, placed.end);
                    }
                }
                Meaning::Count if part != whole => builder.sample(copy, placed, share(value, part, whole)),
                _ => builder.sample(copy, placed, value),
            }
            self.count_event(&mut count)?;
        }
        self.progress.advance(count)
    }

    fn count_event(&self, unreported: &mut u64) -> Result<()> {
        *unreported += 1;
        if *unreported == PROGRESS_STEP { self.progress.advance(std::mem::take(unreported)) } else { Ok(()) }
    }
}

/// Links are keyed by their causes' old ids, so the builder joins them on disk and no map of handles is needed.
struct LinkScopes {
    plain: u32,
    stated: Vec<(LinkKind, u32)>,
}

impl LinkScopes {
    fn key(&mut self, cause: Span<'_>, effect: Span<'_>, builder: &mut Builder) -> LinkKey {
        let scope = match cause.stated_link_kind(effect) {
            None => self.plain,
            Some(kind) if let Some(&(_, scope)) = self.stated.iter().find(|(known, _)| *known == kind) => scope,
            Some(kind) => {
                let scope = builder.link_scope_of(kind);
                self.stated.push((kind, scope));
                scope
            }
        };
        LinkKey { scope, id: cause.id().0 }
    }

    fn copy_links(&mut self, span: Span<'_>, copy: SpanHandle, builder: &mut Builder) {
        for cause in span.causes() {
            let key = self.key(cause, span, builder);
            builder.link_end(key, LinkRole::To, 0, Anchor::Span(copy));
        }
        let mut previous = None;
        for effect in span.effects() {
            let key = self.key(span, effect, builder);
            if previous.replace(key) != Some(key) {
                builder.link_end(key, LinkRole::From, 0, Anchor::Span(copy));
            }
        }
    }
}

/// An integer stays one, since a single float would turn its whole series into floats.
fn share(count: Number, part: TimeRange, whole: TimeRange) -> Number {
    let part = i128::from(part.duration());
    let whole = i128::from(whole.duration().max(1));
    let rounded = |count: i128| (count * part + count.signum() * whole / 2) / whole;
    match count {
        Number::U64(count) => Number::U64(rounded(count.into()) as u64),
        Number::I64(count) => Number::I64(rounded(count.into()) as i64),
        Number::F64(count) => Number::F64(count * part as f64 / whole as f64),
    }
}
