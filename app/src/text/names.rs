//! Names from traces are arbitrary text. They are made safe to show, and shortened without merging any two.

use std::borrow::Cow;

use foldhash::HashMap;
use kernscope_formats::names::{base_name, qualified_name};

/// The longest that [`shorten`] makes the part of a name which tells it from its namesakes.
const DETAIL: usize = 36;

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

/// At most `width` characters, with the middle left out.
pub fn elide(text: &str, width: usize) -> Cow<'_, str> {
    let len = text.chars().count();
    if len <= width {
        return text.into();
    }
    let tail = width.saturating_sub(1) / 3;
    text.chars().take(width.saturating_sub(tail + 1)).chain(['…']).chain(text.chars().skip(len - tail)).collect()
}

/// FNV-1a, which unlike the standard hasher never changes.
pub fn stable_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Text to look for, in any case.
pub struct Needle(String);

impl Needle {
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_lowercase())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, text: &str) -> bool {
        match self.0.as_bytes() {
            [] => true,
            needle @ [first, ..] if needle.is_ascii() => {
                let mut places = text.as_bytes().windows(needle.len());
                places.any(|place| place[0].to_ascii_lowercase() == *first && place.eq_ignore_ascii_case(needle))
            }
            _ => text.to_lowercase().contains(&self.0),
        }
    }
}

/// A name that is no C++ signature, such as `Memcpy HtoD (Pageable)`, stays whole.
fn base(name: &str) -> &str {
    let is_signature = name.contains('<') || (name.ends_with(')') && !name.contains(" (")) || name.starts_with("void ");
    Some(base_name(name)).filter(|base| is_signature && !base.is_empty()).unwrap_or(name)
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    qualified_name(name).split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Short names for distinct kernel names: the function's own, with its rarest template words where that is shared.
pub fn shorten(names: &[&str]) -> Vec<String> {
    let mut namesakes: HashMap<&str, usize> = HashMap::default();
    let mut uses: HashMap<(&str, &str), usize> = HashMap::default();
    let distinct_words = |name| {
        let mut seen = foldhash::HashSet::default();
        words(name).filter(move |word| seen.insert(*word))
    };
    names.iter().for_each(|name| *namesakes.entry(base(name)).or_default() += 1);
    for name in names.iter().filter(|name| namesakes[base(name)] > 1) {
        let base = base(name);
        distinct_words(name).for_each(|word| *uses.entry((base, word)).or_default() += 1);
    }
    let mut taken: HashMap<String, usize> = HashMap::default();
    let short = |name| {
        let (base, mut telling) = (base(name), Vec::new());
        if namesakes[base] > 1 {
            telling.extend(distinct_words(name).filter(|word| uses[&(base, *word)] < namesakes[base]));
            telling.sort_by_key(|word| (uses[&(base, *word)], word.len() < 4));
        }
        let detail = telling.iter().take(2).copied().collect::<Vec<_>>().join(", ");
        let short =
            printable(&if detail.is_empty() { base.into() } else { format!("{base}<{}>", elide(&detail, DETAIL)) })
                .into_owned();
        match *taken.entry(short.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => short,
            count => format!("{short} #{count}"),
        }
    };
    names.iter().copied().map(short).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_stay_apart() {
        let names = [
            "copy(float4*, float4 const*)",
            "void at::each<4, at::Add<float> >(int)",
            "void at::each<4, at::Fill<float> >(int)",
            "f(int)",
            "f(long)",
            "Memcpy HtoD (Pageable)",
        ];
        assert_eq!(shorten(&names), ["copy", "each<Add>", "each<Fill>", "f", "f #2", "Memcpy HtoD (Pageable)"]);
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}µ"), "a\\u{1b}[2J\\n\\u{202e}µ");
        assert_eq!(elide("größenordnung", 7), "größ…ng");
    }
}
