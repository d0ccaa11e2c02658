use std::fmt;

/// A number that keeps the exact value it was given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An unsigned integer.
    U64(u64),
    /// A signed integer.
    I64(i64),
    /// A float.
    F64(f64),
}

impl Number {
    /// The nearest float.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::U64(value) => value as f64,
            Self::I64(value) => value as f64,
            Self::F64(value) => value,
        }
    }

    /// The value, if it is an integer.
    #[inline]
    pub fn to_i128(self) -> Option<i128> {
        match self {
            Self::U64(value) => Some(value.into()),
            Self::I64(value) => Some(value.into()),
            Self::F64(_) => None,
        }
    }

    /// The sum, exact while it is an integer that fits 64 bits.
    pub fn plus(self, other: Self) -> Self {
        let exact = self.to_i128().zip(other.to_i128()).and_then(|(a, b)| {
            u64::try_from(a + b).map(Self::U64).or_else(|_| i64::try_from(a + b).map(Self::I64)).ok()
        });
        exact.unwrap_or(Self::F64(self.to_f64() + other.to_f64()))
    }
}

macro_rules! number_from {
    ($($variant:ident: $($source:ty),*;)*) => {$($(
        impl From<$source> for Number {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

number_from! {
    U64: u64, u32;
    I64: i64, i32;
    F64: f64;
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::U64(value) => value.fmt(out),
            Self::I64(value) => value.fmt(out),
            Self::F64(value) => value.fmt(out),
        }
    }
}

impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::U64(value) => out.serialize_u64(value),
            Self::I64(value) => out.serialize_i64(value),
            Self::F64(value) => out.serialize_f64(value),
        }
    }
}
