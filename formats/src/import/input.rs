//! Reads one file as a run of its own.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::content::{Content, stage};
use super::format::Format;
use super::source::Source;
use super::{Options, chrome, ncu, nsys, perfetto, table};
use crate::{Error, Result, Trace};

pub(super) fn read(path: &Path, options: &Options) -> Result<Trace> {
    let content = Content::open(path, &options.progress)?;
    let (read, bytes): (fn(&Source<'_>, &mut _) -> _, _) = match Format::of(path, &content.bytes)? {
        Format::Kscope => return open_kscope(path, content, options),
        Format::Chrome => (chrome::read, &content.bytes[..]),
        Format::Perfetto => (perfetto::read, &content.bytes[..]),
        Format::NsightSystems if content.in_place => (nsys::read, &content.bytes[..]),
        Format::NsightSystems => (nsys::read_copy, &content.bytes[..]),
        Format::NsightCompute => (ncu::read, content.whole_lines()),
        Format::Table => (table::read, content.whole_lines()),
    };
    let mut builder = options.builder()?;
    for warning in &content.warnings {
        builder.warn(&warning.code, warning.count, || warning.message.clone());
    }
    options.progress.begin(stage("Reading", path), bytes.len() as u64);
    read(&Source { path, bytes, progress: &options.progress }, &mut builder)?;
    // An inflated copy gives its space back before the index needs its own.
    drop(content);
    builder.finish()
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
