//! Writes protobuf by field number, for Perfetto tests.

#[derive(Clone, Default)]
pub struct Proto(pub Vec<u8>);

pub fn proto() -> Proto {
    Proto::default()
}

impl AsRef<[u8]> for Proto {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Proto {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub fn int(self, number: u64, value: u64) -> Self {
        self.varint(number << 3).varint(value)
    }

    pub fn fixed(self, number: u64, value: u64) -> Self {
        let mut out = self.varint(number << 3 | 1);
        out.0.extend(value.to_le_bytes());
        out
    }

    /// A string or a message.
    pub fn with(self, number: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut out = self.varint(number << 3 | 2).varint(bytes.as_ref().len() as u64);
        out.0.extend(bytes.as_ref());
        out
    }
}

/// A packet of sequence 1.
pub fn packet(time: u64) -> Proto {
    proto().int(8, time).int(10, 1)
}

pub fn framed(packets: impl IntoIterator<Item = Proto>) -> Vec<u8> {
    packets.into_iter().fold(proto(), |trace, packet| trace.with(1, packet)).0
}
