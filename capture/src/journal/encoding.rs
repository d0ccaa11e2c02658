//! Puts a record and its texts into words. The collector is compiled with it, so it uses only std.

use std::sync::atomic::{AtomicU64, Ordering};

use super::layout::*;

#[inline(always)]
fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Empty text still takes a record, to keep its place.
    text[..text.len().min(MAX_TEXT)].chunks(TEXT_PIECE).chain(text.is_empty().then_some(text))
}

#[inline(always)]
pub fn encoded_words(texts: &[&[u8]], payload: &[u64]) -> usize {
    let text_words: usize = texts.iter().flat_map(|text| pieces(text)).map(|piece| 1 + piece.len().div_ceil(8)).sum();
    text_words + 1 + payload.len()
}

/// Fills `out`, which is [`encoded_words`] long.
#[inline(always)]
pub fn encode(texts: &[&[u8]], tag: u8, subject: Subject, payload: &[u64], mut out: &[AtomicU64]) {
    for text in texts {
        for (index, piece) in pieces(text).enumerate() {
            let words = piece.len().div_ceil(8);
            for (slot, bytes) in out[1..].iter().zip(piece.chunks(8)) {
                let mut word = [0; 8];
                word[..bytes.len()].copy_from_slice(bytes);
                slot.store(u64::from_le_bytes(word), Ordering::Relaxed);
            }
            let about = Subject { domain: (index > 0).into(), name: piece.len() as u32 };
            out[0].store(head(TEXT, words, about), Ordering::Release);
            out = &out[1 + words..];
        }
    }
    encode_record(tag, subject, payload, out);
}

#[inline(always)]
pub fn encode_record(tag: u8, subject: Subject, payload: &[u64], out: &[AtomicU64]) {
    out[1..].iter().zip(payload).for_each(|(slot, &word)| slot.store(word, Ordering::Relaxed));
    out[0].store(head(tag, payload.len(), subject), Ordering::Release);
}

/// A record and its texts, as the words that a chunk would hold.
pub fn encoded<P: Payload>(texts: &[&[u8]], subject: Subject, payload: P) -> Vec<u64> {
    encoded_as(P::TAG, texts, subject, payload.words().as_ref())
}

/// The same for a record whose type is known only at run time.
pub fn encoded_as(tag: u8, texts: &[&[u8]], subject: Subject, words: &[u64]) -> Vec<u64> {
    let out: Vec<AtomicU64> = (0..encoded_words(texts, words)).map(|_| AtomicU64::new(0)).collect();
    encode(texts, tag, subject, words, &out);
    out.into_iter().map(AtomicU64::into_inner).collect()
}
