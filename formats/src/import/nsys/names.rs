//! The export's numbered strings, each read and interned once.

use foldhash::HashMap;

use crate::import::database::{Field, Strings};
use crate::{Builder, StrId};

pub(super) struct Names<'a> {
    strings: Strings<'a>,
    interned: HashMap<i64, Option<StrId>>,
}

impl<'a> Names<'a> {
    pub fn new(strings: Strings<'a>) -> Self {
        Self { strings, interned: HashMap::default() }
    }

    /// The text that a field refers to, without making it part of the trace.
    pub fn text(&self, id: i64, builder: &mut Builder) -> Option<String> {
        self.strings.get(id, builder)
    }

    /// The name that a field refers to. One that the export lacks is counted.
    pub fn get(&mut self, table: &str, field: Field<'_>, builder: &mut Builder) -> StrId {
        let name = field.int().and_then(|id| {
            let read = || self.strings.get(id, builder).map(|name| builder.intern(without_version(table, &name)));
            *self.interned.entry(id).or_insert_with(read)
        });
        name.unwrap_or_else(|| {
            builder.warn("name_missing", 1, || format!("events have no name in the export, first in {table}"));
            builder.intern("(unnamed)")
        })
    }
}

/// CUPTI adds the release that brought a function, as in `cudaLaunchKernel_v7000`.
fn without_version<'t>(table: &str, name: &'t str) -> &'t str {
    let is_release = |digits: &str| digits.len() >= 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
    match name.rsplit_once("_v") {
        Some((function, release)) if table == super::calls::RUNTIME && is_release(release) => function,
        _ => name,
    }
}
