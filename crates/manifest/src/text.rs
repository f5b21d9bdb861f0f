//! Bytes as text and as lines.

use std::borrow::Cow;

/// Bytes as text. Like `kubectl`, it replaces what is not UTF-8.
pub(crate) fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// The number of line ends in `bytes`.
pub(crate) fn count_lines(bytes: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', bytes).count() as u32
}
