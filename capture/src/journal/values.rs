//! The text of a [`Samples`](super::layout::Samples) record: each counter's number, value type and bits, as varints.

use bincode::config::standard;
use kernscope_formats::Number;

use super::layout::MAX_TEXT;
use super::{decode, encode};

/// Bounds what a damaged length can make the decoder allocate.
const MOST_DECODED: usize = 16 * MAX_TEXT;

pub fn pack(values: impl Iterator<Item = (u32, Number)>) -> Vec<u8> {
    let encoded = Vec::from_iter(values.map(|(counter, value)| (counter, encode(value))));
    bincode::encode_to_vec(encoded, standard()).unwrap_or_default()
}

pub fn unpack(bytes: &[u8]) -> Option<impl Iterator<Item = (u32, Number)> + use<>> {
    let config = standard().with_limit::<MOST_DECODED>();
    let (encoded, _): (Vec<(u32, (u64, u64))>, _) = bincode::decode_from_slice(bytes, config).ok()?;
    Some(encoded.into_iter().map(|(counter, (value_type, bits))| (counter, decode(value_type, bits))))
}
