//! One file whose format is known.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::content::{Content, stage};
use super::format::Format;
use super::source::Source;
use super::{Options, chrome, perfetto};
use crate::{Error, Progress, Result, Trace};

pub(super) struct Input<'a> {
    path: &'a Path,
    format: Format,
    content: Content,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path, progress: &Progress) -> Result<Self> {
        let content = Content::open(path, progress)?;
        Ok(Self { path, format: Format::of(path, &content.bytes)?, content })
    }

    /// Reads the file as a run of its own.
    pub fn into_trace(self, options: &Options) -> Result<Trace> {
        let Self { path, format, content } = self;
        let read = match format {
            Format::Kscope => return open_kscope(path, content, options),
            Format::Chrome => chrome::read,
            Format::Perfetto => perfetto::read,
        };
        let mut builder = options.builder()?;
        if let Some(damage) = content.damage {
            builder.warn(&damage.code, damage.count, || damage.message);
        }
        options.progress.begin(stage("Reading", path), content.bytes.len() as u64);
        read(&Source { path, bytes: &content.bytes, progress: &options.progress }, &mut builder)?;
        // An inflated copy gives its space back before the index needs its own.
        drop(content.bytes);
        builder.finish()
    }
}

fn open_kscope(path: &Path, content: Content, options: &Options) -> Result<Trace> {
    let Some(destination) = &options.save_as else {
        return Trace::from_map(content.bytes, path);
    };
    options.progress.begin("Saving", content.bytes.len() as u64);
    let failed = |cause| Error::io("write", destination)(cause);
    let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Published by rename, as every trace is: the destination may be mapped, even as this very input.
    let copy = tempfile::Builder::new().prefix(".kscope-").make_in(folder, |path| File::create_new(path));
    let mut copy = copy.map_err(failed)?;
    for chunk in content.bytes.chunks(1 << 24) {
        copy.write_all(chunk).map_err(failed)?;
        options.progress.advance(chunk.len() as u64)?;
    }
    Trace::from_map(content.bytes, path)?.verify()?;
    copy.as_file().sync_all().map_err(failed)?;
    copy.persist(destination).map_err(|refusal| failed(refusal.error))?;
    Trace::open(destination)
}
