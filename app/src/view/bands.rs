//! Lanes reduced to the pixels that show them. The cost follows the number of pixels, not of events.

use kernscope_formats::{GroupId, Kind, Nanos, Piece, Span, SpanSeries, Stroke, TimeRange};

use super::curves::Axis;
use crate::analysis::Holes;

/// A span this many pixels wide is drawn as itself.
const OWN_BOX: f64 = 2.0;
/// However little a band holds, it is this many points high.
const LEAST_HEIGHT: f32 = 4.0;

pub const NOT_RECORDED: &str = "not recorded";

/// Spans too narrow to tell apart, in one pixel.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// The share of the pixel's time that they fill.
    pub busy: f32,
    /// What gives the pixel its colour: the group of its largest part.
    pub group: GroupId,
    largest: f32,
}

pub struct LanePicture<'a> {
    pub boxes: Vec<Span<'a>>,
    /// One for each pixel.
    pub bands: Vec<Option<Band>>,
    /// A lane has only markers, or none.
    pub has_markers: bool,
}

impl<'a> LanePicture<'a> {
    pub fn new(series: impl IntoIterator<Item = SpanSeries<'a>>, axis: Axis) -> Self {
        let mut picture = Self { boxes: Vec::new(), bands: vec![None; axis.pixels], has_markers: false };
        let per_pixel = axis.nanos_per_pixel();
        let per_nano = axis.nanos_per_pixel().recip();
        let place = |range: TimeRange| [range.start, range.end].map(|time| (time - axis.view.start) as f64 * per_nano);
        for spans in series {
            picture.has_markers |= spans.iter().next().is_some_and(|span| span.kind() == Kind::Marker);
            spans.strokes(axis.view, per_pixel as Nanos, |stroke| match stroke {
                Stroke::Span(span) => match place(span.range()) {
                    [left, right] if right - left >= OWN_BOX => picture.boxes.push(span),
                    ends => picture.spread(ends, 1.0, || span.group()),
                },
                Stroke::Band { range, busy, group } => {
                    picture.spread(place(range), busy as f64 / range.duration().max(1) as f64, || group)
                }
            });
        }
        picture
    }

    /// In a lane that is so many points high.
    pub fn height_of(&self, band: Band, lane: f32) -> f32 {
        if self.has_markers { lane } else { (band.busy * lane).max(LEAST_HEIGHT).min(lane) }
    }

    #[inline]
    fn spread(&mut self, [left, right]: [f64; 2], density: f64, group: impl Fn() -> GroupId) {
        let mut pixel = (left as usize).min(self.bands.len() - 1);
        while let Some(slot) = self.bands.get_mut(pixel) {
            let edge = pixel as u32 as f64;
            let busy = ((right.min(edge + 1.0) - left.max(edge)).max(0.0) * density) as f32;
            match slot {
                Some(band) if busy <= band.largest => band.busy += busy,
                _ => {
                    *slot =
                        Some(Band { busy: busy + slot.map_or(0.0, |band| band.busy), group: group(), largest: busy })
                }
            }
            if right <= edge + 1.0 {
                break;
            }
            pixel += 1;
        }
    }
}

/// The runs of pixels in which work was not recorded. However short a hole is, it gets one.
pub fn unrecorded_pixels(holes: &Holes, axis: Axis) -> Vec<std::ops::Range<usize>> {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    let mut rest = axis.view;
    while let Some(hole) = holes.overlapping(rest).first().filter(|_| rest.duration() > 0) {
        let shown = hole.clip(rest);
        let start = axis.x(shown.start) as usize;
        let end = (axis.x(shown.end).ceil() as usize).max(start + 1);
        match runs.last_mut() {
            Some(last) if start <= last.end => last.end = end,
            _ => runs.push(start..end),
        }
        rest = TimeRange::new(shown.end.max(axis.time(end as f64)), rest.end);
    }
    runs
}

/// The span that holds `time`, or else the longest within `reach` of it.
pub fn span_near<'a>(series: &[SpanSeries<'a>], time: Nanos, reach: Nanos) -> Option<Span<'a>> {
    let near = TimeRange::new(time.saturating_sub(reach), time.saturating_add(reach));
    let mut found = Vec::new();
    for spans in series {
        spans.pieces(near, reach / 2, |(Piece::Span(span) | Piece::Dense { longest: span, .. })| found.push(span));
    }
    let distance = |range: TimeRange| (range.start - time).max(time - range.end).max(0);
    // A span of a visible width wins only under the pointer; among specks the longest stands for all.
    found.into_iter().min_by_key(|span| {
        (distance(span.range()) * 3 / reach.max(1), distance(span.range()) > 0, -span.range().duration())
    })
}
