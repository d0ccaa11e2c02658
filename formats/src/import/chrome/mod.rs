use super::source::Source;
use crate::{Builder, Error, Result};

pub(super) fn detect(_bytes: &[u8]) -> bool {
    false
}

pub(super) fn read(source: &Source<'_>, _builder: &mut Builder) -> Result<()> {
    Err(Error::unsupported(source.path, "this format is not read yet"))
}
