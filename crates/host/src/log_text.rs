//! A log as text, be it rotated and compressed, or in UTF-16.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const GZIP: &[u8] = b"\x1f\x8b";
/// How much is looked at to tell text from anything else.
const HEAD_BYTES: u64 = 4096;
/// How files start that a log may be kept in, and the program that turns each into text.
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (GZIP, "zcat"),
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"\xfd7zXZ", "xzcat"),
    (b"BZh91AY", "bzcat"),
    (b"\x04\x22\x4d\x18", "lz4cat"),
    (b"PK\x03\x04", "unzip -p"),
    (b"LPKSHHRH", "journalctl --file"),
];

/// The text in `input`. Anything else is an error, since a reader would find nothing in it and say that all is well.
pub fn open<'i>(input: impl Read + 'i) -> io::Result<impl Read + 'i> {
    let (head, whole) = peek(input)?;
    let (head, plain) = peek::<Box<dyn Read + 'i>>(match head.starts_with(GZIP) {
        true => Box::new(MultiGzDecoder::new(whole)),
        false => Box::new(whole),
    })?;
    if let Some((_, program)) = OTHER_FORMATS.iter().find(|(start, _)| head.starts_with(start)) {
        return Err(io::Error::other(format!("it is neither text nor gzip: read it through `{program}`")));
    }
    let (head, text) = peek(DecodeReaderBytesBuilder::new().strip_bom(true).build(plain))?;
    if is_binary(&head) {
        return Err(io::Error::other("it is neither text nor gzip"));
    }
    Ok(text)
}

fn peek<R: Read>(mut input: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(input)))
}

/// A log has a few control characters: colours, auditd's separator, and the hole that `copytruncate` leaves at its start.
fn is_binary(head: &[u8]) -> bool {
    let written = &head[head.iter().take_while(|byte| **byte == 0).count()..];
    let is_odd = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && !b"\x1b\x1d".contains(byte);
    written.iter().filter(is_odd).count() * 32 > written.len()
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, read::GzEncoder};

    use super::*;

    fn text(bytes: &[u8]) -> Result<String, String> {
        open(bytes).and_then(io::read_to_string).map_err(|error| error.to_string())
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        GzEncoder::new(bytes, Compression::fast()).read_to_end(&mut packed).unwrap();
        packed
    }

    #[test]
    fn every_member_of_a_gzip_file_is_read_and_a_cut_one_is_an_error() {
        let both = [gzip(b"one\n"), gzip(b"two\n")].concat();
        assert_eq!(text(&both).unwrap(), "one\ntwo\n");
        assert!(text(&both[..both.len() - 6]).is_err());
    }

    #[test]
    fn only_text_is_taken() {
        assert!(text(b"\x28\xb5\x2f\xfd....").unwrap_err().contains("zstdcat"));
        for binary in [b"\x7fELF\x02\x01\x01\0\0\0".to_vec(), gzip(b"audit.log\0\0\0\0\0\0ustar"), gzip(&gzip(b"a"))] {
            assert!(text(&binary).unwrap_err().contains("neither text nor gzip"));
        }
        assert_eq!(text(b"\xff\xfea\0\n\0").unwrap(), "a\n");
        assert!(text(b"\0\0\0\0type=AVC\x1dUID=root\n").is_ok());
    }
}
