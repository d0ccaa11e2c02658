//! Text that is not UTF-8: UTF-16, as PowerShell and spreadsheets save it, and single bytes from Windows.

/// UTF-16 text without its byte order mark.
pub(in crate::import) struct Utf16<'a> {
    pairs: &'a [[u8; 2]],
    unit: fn([u8; 2]) -> u16,
}

impl<'a> Utf16<'a> {
    /// Goes by the byte order mark, or else by a start that is plain ASCII in one of the orders.
    pub fn detect(bytes: &'a [u8]) -> Option<Self> {
        const TELLING_UNITS: usize = 8;
        let (pairs, _) = bytes.as_chunks();
        [u16::from_le_bytes, u16::from_be_bytes].into_iter().find_map(|unit| {
            if unit(*pairs.first()?) == 0xfeff {
                return Some(Self { pairs: &pairs[1..], unit });
            }
            let is_ascii = |&pair| matches!(unit(pair), 0x09 | 0x0a | 0x0d | 0x20..0x7f);
            pairs.get(..TELLING_UNITS)?.iter().all(is_ascii).then_some(Self { pairs, unit })
        })
    }

    /// The characters; `None` for half of a surrogate pair.
    pub fn chars(&self) -> impl Iterator<Item = Option<char>> {
        char::decode_utf16(self.pairs.iter().copied().map(self.unit)).map(Result::ok)
    }
}

/// Appends `bytes`, and says whether they needed repair. Stray bytes are taken for Windows-1252 where that is likely.
pub(super) fn push_repaired(out: &mut String, bytes: &[u8]) -> bool {
    const FROM_0X80: &str = "€\u{fffd}‚ƒ„…†‡ˆ‰Š‹Œ\u{fffd}Ž\u{fffd}\u{fffd}‘’“”•–—˜™š›œ\u{fffd}žŸ";
    if let Ok(text) = str::from_utf8(bytes) {
        out.push_str(text);
        return false;
    }
    let is_legacy = bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii());
    for chunk in bytes.utf8_chunks() {
        out.push_str(chunk.valid());
        out.extend(chunk.invalid().iter().map(|&byte| match byte {
            0x80..0xa0 if is_legacy => FROM_0X80.chars().nth(usize::from(byte - 0x80)).unwrap_or('\u{fffd}'),
            // The last two bytes are far more often filler than letters.
            0xa0..0xfe if is_legacy => char::from(byte),
            _ => char::REPLACEMENT_CHARACTER,
        }));
    }
    true
}
