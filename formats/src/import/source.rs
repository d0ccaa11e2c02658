//! One input file, as an importer sees it.

use std::path::Path;

use crate::Progress;

pub(crate) struct Source<'a> {
    /// The name to use in messages.
    pub path: &'a Path,
    /// The whole content, mapped, and already inflated if the file was compressed.
    pub bytes: &'a [u8],
    /// A stage of `bytes.len()` units has been begun.
    pub progress: &'a Progress,
}
