//! Sizes such as `500Gi`.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, Unexpected, Visitor},
};

use super::amount::{Amount, BINARY_UNITS};

/// A number of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

impl ByteSize {
    /// Reads the API's notation, rounding up to a whole byte.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<Amount>().ok().map(|amount| Self(amount.units().try_into().unwrap_or(0)))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog(1024);
        let tenths = (self.0 as f64 / 1024_f64.powi(power as i32) * 10.0).round();
        write!(f, "{}{}", tenths / 10.0, BINARY_UNITS[power as usize])
    }
}

impl<'de> Deserialize<'de> for ByteSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Size;

        impl Visitor<'_> for Size {
            type Value = ByteSize;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity such as 10Gi")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<ByteSize, E> {
                ByteSize::parse(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
            }

            fn visit_u64<E: Error>(self, bytes: u64) -> Result<ByteSize, E> {
                Ok(ByteSize(bytes))
            }

            fn visit_i64<E: Error>(self, bytes: i64) -> Result<ByteSize, E> {
                Ok(ByteSize(bytes.try_into().unwrap_or(0)))
            }

            fn visit_f64<E: Error>(self, bytes: f64) -> Result<ByteSize, E> {
                Ok(ByteSize(bytes.ceil() as u64))
            }
        }

        deserializer.deserialize_any(Size)
    }
}

#[cfg(test)]
mod tests {
    use crate::byte_size::ByteSize;

    #[test]
    fn reads_every_notation() {
        for (text, bytes) in [("5", 5), ("1.5Ki", 1536), ("2G", 2_000_000_000), ("1e3", 1000), ("100m", 1)] {
            assert_eq!(ByteSize::parse(text), Some(ByteSize(bytes)), "{text}");
        }
        assert_eq!(["10GB", "Gi", "", "inf"].map(ByteSize::parse), [None; 4]);
        assert_eq!(ByteSize(1536 << 30).to_string(), "1.5Ti");
    }
}
