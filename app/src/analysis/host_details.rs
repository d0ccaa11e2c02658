//! What a trace tells of the machine and its user, and a copy without that.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use kernscope_formats::{
    Builder, DeviceId, Progress, Properties, Result, Span, TimeRange, Trace, TrackKind, Wording, is_host_detail,
};
use serde::Serialize;

use super::folders::WithoutFolders;
use super::origins::Origins;
use super::{Roles, Vocabulary};

/// Where in a trace a detail is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Run,
    Device,
    Track,
    Warning,
    /// A name, an argument or a frame with folders in it.
    Path,
    /// A line of a kernel's source, or an instruction.
    Code,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HostDetail {
    pub place: Place,
    /// A property's name, or a warning's code.
    pub key: Option<String>,
    pub text: String,
}

/// All that [`without_host_details`] leaves out, each text once.
pub fn host_details(trace: &Trace, progress: &Progress) -> Result<BTreeSet<HostDetail>> {
    Ok(strip(trace, TimeRange::ALL, progress)?.1)
}

/// What overlaps `range`, without the command line, folders, file and host names, device identifiers or warnings' texts.
pub fn without_host_details(trace: &Trace, range: TimeRange, progress: &Progress) -> Result<Trace> {
    strip(trace, range, progress)?.0.finish()
}

/// The copy and the list come from the same pass, so that they cannot disagree.
fn strip(trace: &Trace, range: TimeRange, progress: &Progress) -> Result<(Builder, BTreeSet<HostDetail>)> {
    let mut builder = Builder::temporary()?.with_progress(progress);
    let roles = &Roles::new(trace, &Vocabulary::default());
    let wording = WithoutFolders { roles, origins: &Origins::new(trace, roles, progress)? };
    let stripper = Stripper { wording, removed: RefCell::default() };
    trace.copy_reworded_into(&mut builder, range, &stripper, progress)?;

    for warning in builder.warnings_mut() {
        stripper.replace(Place::Warning, &warning.code, &mut warning.message, warning.code.replace('_', " "));
    }
    stripper.clear(Place::Run, builder.properties_mut());
    for id in (0..trace.devices().len() as u32).map(DeviceId) {
        stripper.clear(Place::Device, &mut builder.device_mut(id).properties);
    }
    for id in trace.track_ids() {
        let track = builder.track_mut(id);
        stripper.clear(Place::Track, &mut track.properties);
        let number = track.number.unwrap_or(id.0.into());
        let name = match track.kind {
            TrackKind::Host => format!("rank {number}"),
            TrackKind::Process => format!("process {number}"),
            _ => stripper.wording.text(&track.name).into(),
        };
        stripper.replace(Place::Track, "name", &mut track.name, name);
    }
    Ok((builder, stripper.removed.into_inner()))
}

/// Takes details out, and notes each.
struct Stripper<'a> {
    wording: WithoutFolders<'a>,
    removed: RefCell<BTreeSet<HostDetail>>,
}

impl Stripper<'_> {
    fn note(&self, place: Place, key: Option<&str>, text: &str) {
        if !text.is_empty() {
            self.removed.borrow_mut().insert(HostDetail { place, key: key.map(Into::into), text: text.into() });
        }
    }

    fn replace(&self, place: Place, key: &str, text: &mut String, neutral: String) {
        if *text != neutral {
            self.note(place, Some(key), text);
            *text = neutral;
        }
    }

    fn clear(&self, place: Place, properties: &mut Properties) {
        for (key, text) in properties.extract_if(.., |key, _| is_host_detail(key)) {
            self.note(place, Some(&key), &text);
        }
    }

    fn shortened<'a>(&self, whole: &str, short: Cow<'a, str>) -> Cow<'a, str> {
        if short != whole {
            self.note(Place::Path, None, whole);
        }
        short
    }
}

impl Wording for Stripper<'_> {
    fn name<'a>(&self, span: Span<'a>) -> Cow<'a, str> {
        self.shortened(span.name(), self.wording.name(span))
    }

    fn file<'a>(&self, path: &'a str) -> Cow<'a, str> {
        self.shortened(path, self.wording.file(path))
    }

    fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.shortened(json, self.wording.json(json))
    }

    fn code<'a>(&self, code: &'a str) -> Option<Cow<'a, str>> {
        self.note(Place::Code, None, code);
        self.wording.code(code)
    }

    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.shortened(text, self.wording.text(text))
    }
}
