//! Strings, with their escapes, their encoding and their stray quotes repaired. All results are valid UTF-8.

use std::borrow::Cow;
use std::fmt::Write;

use memchr::memchr2;

use super::{Cursor, Fault, Limit, MAX_STRING_BYTES, Scan, starts_list_item};

/// How far past a quote to look for the next key.
const LOOKAHEAD: usize = 512;

impl<'a> Cursor<'a> {
    /// Reads a member's value, from after its opening quote.
    #[inline(always)]
    pub(super) fn member_string(&mut self) -> Scan<Cow<'a, [u8]>> {
        if self.guessing { self.string_to_likely_quote() } else { self.string_to_first_quote() }
    }

    #[inline(always)]
    pub(super) fn string_to_first_quote(&mut self) -> Scan<Cow<'a, [u8]>> {
        let rest = self.rest();
        match plain_len(rest) {
            Some(len) => {
                self.at += len + 1;
                Ok(Cow::Borrowed(&rest[..len]))
            }
            None => self.escaped_string(),
        }
    }

    #[cold]
    fn escaped_string(&mut self) -> Scan<Cow<'a, [u8]>> {
        let rest = self.rest();
        let len = closing_quote(&rest[..rest.len().min(MAX_STRING_BYTES + 1)]).ok_or_else(|| self.unclosed())?;
        Ok(self.decode(len, false))
    }

    /// Passes a string of any length, from after its opening quote.
    pub(super) fn skip_string(&mut self) -> Scan<()> {
        let len = closing_quote(self.rest());
        self.at = len.map_or(self.bytes.len(), |len| self.at + len + 1);
        len.map(drop).ok_or(Fault::End)
    }

    /// A quote closes the string only where the object plainly ends or goes on.
    #[cold]
    fn string_to_likely_quote(&mut self) -> Scan<Cow<'a, [u8]>> {
        let rest = self.rest();
        let mut stray_quotes = false;
        for index in memchr::memchr2_iter(b'"', b'{', &rest[..rest.len().min(MAX_STRING_BYTES + 1)]) {
            if rest[index] == b'{' {
                if starts_list_item(rest, index) {
                    self.at += index;
                    return Err(Fault::Syntax);
                }
                continue;
            }
            let escaped = rest[..index].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
            if ends_member(&rest[index + 1..rest.len().min(index + LOOKAHEAD)], escaped) {
                return Ok(self.decode(index, stray_quotes));
            }
            stray_quotes |= !escaped;
        }
        Err(self.unclosed())
    }

    fn unclosed(&mut self) -> Fault {
        if self.rest().len() > MAX_STRING_BYTES {
            return Fault::Limit(Limit::StringLength);
        }
        self.at = self.bytes.len();
        Fault::End
    }

    /// Takes `len` bytes and the closing quote.
    fn decode(&mut self, len: usize, mut repaired: bool) -> Cow<'a, [u8]> {
        let raw = &self.rest()[..len];
        self.at += len + 1;
        let mut text = String::from_utf8_lossy(raw);
        repaired |= matches!(text, Cow::Owned(_)) || raw.iter().any(|&byte| byte < b' ');
        if raw.contains(&b'\\') {
            // One illegal escape shows that the writer escaped nothing, so the `\n` of `C:\new` is no newline.
            match unescape(&text, &mut repaired) {
                Some(unescaped) => text = unescaped.into(),
                None => repaired = true,
            }
        }
        self.repairs.strings += u64::from(repaired);
        match text {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        }
    }
}

/// The length up to the closing quote, if all before it is printable ASCII with no escape. Tests a word at a time.
#[inline(always)]
fn plain_len(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut len = 0;
    while len < MAX_STRING_BYTES {
        let word = u64::from_le_bytes(*bytes.get(len..)?.first_chunk()?);
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        // A borrow can only set false bits above the first true one.
        let special = (equal(b'"') | equal(b'\\') | word.wrapping_sub(ONES * 0x20) | word) & (ONES * 0x80);
        if special != 0 {
            len += special.trailing_zeros() as usize / 8;
            return (bytes[len] == b'"').then_some(len);
        }
        len += 8;
    }
    None
}

fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let mut len = 0;
    loop {
        len += memchr2(b'"', b'\\', bytes.get(len..)?)?;
        if bytes[len] == b'"' {
            return Some(len);
        }
        len += 2;
    }
}

/// Whether what follows a quote is the end of an object or the next key.
fn ends_member(after: &[u8], escaped: bool) -> bool {
    let mut cursor = Cursor::new(after, 0);
    let mut closes_object = false;
    while cursor.eat(b'}') == Ok(true) {
        closes_object = true;
    }
    let comma = cursor.eat(b',') == Ok(true);
    if closes_object && !escaped {
        return comma || matches!(cursor.peek(), Ok(b']' | b'{') | Err(_));
    }
    // An escaped quote may end a path such as `C:\`, but is more often part of JSON inside the string.
    match cursor.peek() {
        Ok(b']') if closes_object => matches!(cursor.rest()[1..].trim_ascii(), b"" | b"}"),
        Ok(b'{') if closes_object => cursor.expect(b'{').and_then(|()| cursor.key()).is_ok(),
        Ok(b'}') => comma && !escaped,
        _ => (comma || cursor.at > 0) && cursor.key().is_ok(),
    }
}

/// Gives nothing if an escape is illegal.
fn unescape(text: &str, repaired: &mut bool) -> Option<String> {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.push_str(plain);
        let (letter, after) = escape.split_at_checked(1)?;
        rest = after;
        out.push(match letter {
            "\"" => '"',
            "\\" => '\\',
            "/" => '/',
            "b" => '\u{8}',
            "f" => '\u{c}',
            "n" => '\n',
            "r" => '\r',
            "t" => '\t',
            "u" => {
                let first = code_unit(rest)?;
                rest = &rest[4..];
                let second = rest.strip_prefix("\\u").and_then(code_unit);
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?;
                if decoded.as_ref().is_ok_and(|letter| letter.len_utf16() == 2) {
                    rest = &rest[6..];
                }
                *repaired |= decoded.is_err();
                decoded.unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            _ => return None,
        });
    }
    out.push_str(rest);
    Some(out)
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..4).filter(|digits| !digits.starts_with('+'))?, 16).ok()
}

/// Appends `text` as a JSON string.
pub(in crate::import) fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\n' => out.push_str("\\n"),
            ..' ' => _ = write!(out, "\\u{:04x}", u32::from(letter)),
            _ => out.push(letter),
        }
    }
    out.push('"');
}
