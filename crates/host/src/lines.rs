//! A text of any size, line by line.

use std::io::{self, BufRead, BufReader, Read};

use crate::log_text;

/// An audit event may hold an object twice, and a webhook's batch many events.
pub(crate) const LINE_BYTES: usize = 64 << 20;

/// Each line of a [`log_text`] with its number, from 1. What is not UTF-8 is replaced.
pub(crate) fn numbered<'i>(
    input: impl Read + 'i,
) -> io::Result<impl Iterator<Item = io::Result<(usize, String)>> + 'i> {
    let mut text = BufReader::new(log_text::open(input)?);
    Ok((1..).map_while(move |number| {
        let mut line = Vec::new();
        match text.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(..=LINE_BYTES) => Some(Ok((number, String::from_utf8_lossy(line.trim_ascii_end()).into()))),
            Ok(_) => Some(Err(io::Error::other(format!(
                "line {number} is longer than the limit of {} MiB",
                LINE_BYTES >> 20
            )))),
            Err(error) => Some(Err(error)),
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_without_end_is_refused() {
        let error = numbered(b"a\r\n".chain(io::repeat(b'a'))).unwrap().find_map(Result::err).unwrap();
        assert_eq!(error.to_string(), "line 2 is longer than the limit of 64 MiB");
    }
}
