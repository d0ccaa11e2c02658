//! Names from traces are arbitrary text. They are made safe to show, and shortened without merging any two.

use std::borrow::Cow;

use foldhash::HashMap;
use kernscope_formats::{Group, GroupId, Kind, Span, Trace};

use super::kernel_names::shorten;
use crate::analysis::search::Needle;
use crate::analysis::{Run, stem};

/// So much of a name's start, or of its arguments, is worth showing.
const LEAST_HEAD: usize = 4;

/// A run's names, as people see them.
pub trait Naming {
    /// A name that is safe to show. Kernels' are shortened, and stay distinct.
    fn short_name(&self, id: GroupId) -> Cow<'_, str>;

    /// What is written on a span.
    fn span_title(&self, span: Span<'_>) -> Cow<'_, str> {
        let name = self.short_name(span.group());
        if span.status().has_duration() { name } else { format!("{name} (unfinished)").into() }
    }

    /// The kernel, or else the task, that best matches `text`: an exact name, or the one with the most time.
    fn find_group(&self, text: &str) -> Option<GroupId>;

    /// What to take for the mark of a step: an exact name, or else a task before a marker before a kernel.
    fn find_mark(&self, text: &str) -> Option<GroupId>;
}

impl Naming for Run {
    fn short_name(&self, id: GroupId) -> Cow<'_, str> {
        let kernels = self.short_names().get_or_init(|| short_kernel_names(&self.trace));
        kernels.get(&id).map_or_else(|| printable(self.trace.group(id).name), |name| name.into())
    }

    fn find_group(&self, text: &str) -> Option<GroupId> {
        let wanted = text.to_lowercase();
        let is_match = |group: &Group<'_>| group.kind != Kind::Marker && group.name.to_lowercase().contains(&wanted);
        let preference = |group: &Group<'_>| {
            let is_exact = group.name == text || self.short_name(group.id) == text;
            (is_exact, group.kind == Kind::Kernel, !group.is_projected, group.total)
        };
        self.trace.groups().filter(is_match).max_by_key(preference).map(|group| group.id)
    }

    fn find_mark(&self, text: &str) -> Option<GroupId> {
        let needle = Needle::new(text);
        let preference = |group: &Group<'_>| {
            let is_exact = stem(group.name) == text || group.name == text || self.short_name(group.id) == text;
            let is_task = matches!(group.kind, Kind::Task | Kind::Frame);
            (is_exact, is_task, group.kind == Kind::Marker, group.kind == Kind::Kernel, group.total)
        };
        let matching = self.trace.groups().filter(|group| !group.is_projected && needle.is_in(group.name));
        matching.max_by_key(preference).map(|group| group.id)
    }
}

fn short_kernel_names(trace: &Trace) -> HashMap<GroupId, String> {
    let kernels = trace.groups().filter(|group| group.kind == Kind::Kernel);
    let (ids, names): (Vec<GroupId>, Vec<&str>) = kernels.map(|group| (group.id, group.name)).unzip();
    ids.into_iter().zip(shorten(&names)).collect()
}

/// Escapes what would move a terminal's cursor, reorder a line or break an XML file.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    text.chars().map(|c| if unsafe_char(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// At most `width` characters, with the middle left out. A gap that is there already widens, and template arguments at
/// the end stay if they leave room for the start.
pub fn elide(text: &str, width: usize) -> Cow<'_, str> {
    let len = text.chars().count();
    if len <= width {
        return text.into();
    }
    let room = width.saturating_sub(1);
    let length_from = |at: usize| text[at..].chars().count();
    let tail = match (text.find('…'), text.find('<').map(length_from)) {
        (Some(gap), _) => {
            let after = length_from(gap) - 1;
            after.min(room * 2 / 3).max(room.saturating_sub(len - after - 1))
        }
        (None, Some(arguments)) if arguments + LEAST_HEAD <= room => arguments,
        (None, Some(arguments)) if len - arguments + LEAST_HEAD <= room => 0,
        _ => room / 3,
    };
    text.chars().take(room - tail).chain(['…']).chain(text.chars().skip(len - tail)).collect()
}

/// FNV-1a, which unlike the standard hasher never changes.
pub fn stable_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}µ"), "a\\u{1b}[2J\\n\\u{202e}µ");
    }

    #[test]
    fn a_name_is_elided_once_and_keeps_its_details() {
        assert_eq!(elide("größenordnung", 7), "größ…ng");
        assert_eq!(elide("vectorized_elementwise<add, bf16>", 20), "vectoriz…<add, bf16>");
        assert_eq!(elide("elementwise<direct_copy, bf16>", 20), "elementwise<direct_…");
        assert_eq!(elide("sm90_xmma_wgrad_implicit…tile64x64", 20), "sm90_xmma_…tile64x64");
        assert_eq!(elide("ab…cdefghijklmnopqrstuvwxyz", 10), "ab…tuvwxyz");
    }
}
