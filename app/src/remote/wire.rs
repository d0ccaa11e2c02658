//! Messages on a stream that others may write to as well, as a login script does.
//!
//! ```text
//! packet:  mark | length u16 | bytes        a message ends with the first packet that is not full
//! ```
//!
//! A pipe takes a packet whole, so others' text can only lie between two. It is passed over.

use std::io::{self, BufRead, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Its first byte occurs in it once, and in no UTF-8.
const MARK: [u8; 8] = *b"\xffkscope\0";
const PIPE_BUF: usize = 4096;
const FULL: usize = PIPE_BUF - MARK.len() - size_of::<u16>();

/// `out` must not be buffered.
pub fn send(out: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    let closing = bytes.len().is_multiple_of(FULL).then_some(&[][..]);
    for part in bytes.chunks(FULL).chain(closing) {
        out.write_all(&[&MARK, &(part.len() as u16).to_le_bytes()[..], part].concat())?;
    }
    Ok(())
}

pub fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut bytes = Vec::new();
    loop {
        pass_mark(input)?;
        let mut length = [0; 2];
        input.read_exact(&mut length)?;
        let start = bytes.len();
        bytes.resize(start + usize::from(u16::from_le_bytes(length)), 0);
        input.read_exact(&mut bytes[start..])?;
        if bytes.len() - start < FULL {
            return postcard::from_bytes(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error));
        }
    }
}

fn pass_mark(input: &mut impl BufRead) -> io::Result<()> {
    let mut matched = 0;
    while matched < MARK.len() {
        let mut byte = [0];
        input.read_exact(&mut byte)?;
        matched = if byte[0] == MARK[matched] { matched + 1 } else { (byte[0] == MARK[0]).into() };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Interrupted(Vec<u8>);

    impl Write for Interrupted {
        fn write(&mut self, packet: &[u8]) -> io::Result<usize> {
            assert!(packet.len() <= PIPE_BUF);
            self.0.extend(b"Welcome\n\xffksc\xff");
            self.0.write(packet)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn messages_of_any_length_arrive_whole_among_other_text() {
        let message = |length| Vec::from_iter(MARK.into_iter().cycle().take(length));
        let lengths = || (0..3).chain(FULL - 4..FULL + 2).chain([3 * FULL]);
        let mut stream = Interrupted(Vec::new());
        lengths().for_each(|length| send(&mut stream, &message(length)).unwrap());
        let mut input = &stream.0[..];
        lengths().for_each(|length| assert_eq!(receive::<Vec<u8>>(&mut input).unwrap(), message(length)));
        assert_eq!(receive::<Vec<u8>>(&mut input).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
