//! Splits a stream into objects as they arrive, for a caller that waits for each answer.

use std::{
    borrow::Cow,
    io::{self, BufRead, BufReader, Read},
};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    documents::for_each_document,
    text::{count_lines, to_text},
};

const READ_BYTES: usize = 1 << 20;
/// Well above the 3 MB that an API server takes, even with the old object beside the new.
const PENDING_BYTES: usize = 16 << 20;

/// One object as JSON, or why the text there is none.
#[derive(Debug)]
pub struct Arrived<'b> {
    /// From 1.
    pub line: u32,
    pub json: Result<Cow<'b, str>, String>,
}

/// JSON objects one after the other, or YAML documents.
pub struct Stream<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    buffer: Vec<u8>,
    /// How much of the buffer the last batch holds.
    taken: usize,
    /// The line on which the rest starts.
    line: u32,
    /// Whether the input has begun with JSON.
    is_json: bool,
    ended: bool,
}

impl<R: Read> Stream<R> {
    /// A stream in UTF-8, or in UTF-16 with a byte order mark.
    pub fn new(input: R) -> Self {
        let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self {
            input: BufReader::with_capacity(READ_BYTES, input),
            buffer: Vec::new(),
            taken: 0,
            line: 1,
            is_json: false,
            ended: false,
        }
    }

    /// The objects that one more read completes, which may be none. `None` at the end.
    pub fn next_batch(&mut self) -> io::Result<Option<Vec<Arrived<'_>>>> {
        if self.ended {
            return Ok(None);
        }
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let pending = self.buffer.len();
        if pending > PENDING_BYTES {
            return Err(io::Error::other(format!(
                "line {}: larger than the limit of {} MiB",
                self.line,
                PENDING_BYTES >> 20
            )));
        }
        let arrived = self.input.fill_buf()?;
        self.buffer.extend_from_slice(arrived);
        self.ended = arrived.is_empty();
        self.input.consume(self.buffer.len() - pending);
        self.is_json |= self.buffer.trim_ascii_start().starts_with(b"{");
        Ok(Some(match (self.is_json, self.ended) {
            (true, _) => self.json_objects(),
            (false, true) => yaml_documents(&to_text(&self.buffer)),
            (false, false) => Vec::new(),
        }))
    }

    fn json_objects(&mut self) -> Vec<Arrived<'_>> {
        let mut items = Vec::new();
        loop {
            let unread = &self.buffer[self.taken..];
            let rest = unread.trim_ascii_start();
            let blank = unread.len() - rest.len();
            let line = self.line.saturating_add(count_lines(&unread[..blank]));
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            let (length, json) = match values.next() {
                Some(Ok(_)) => (values.byte_offset(), Ok(to_text(&rest[..values.byte_offset()]))),
                // A broken object ends where a line starts with another.
                Some(Err(error)) if self.ended || !error.is_eof() => match memchr::memmem::find(rest, b"\n{") {
                    None if !self.ended => return items,
                    next => (next.unwrap_or(rest.len()), Err(format!("invalid JSON: {error} of this object"))),
                },
                _ => return items,
            };
            items.push(Arrived { line, json });
            (self.taken, self.line) = (self.taken + blank + length, line.saturating_add(count_lines(&rest[..length])));
        }
    }
}

fn yaml_documents(text: &str) -> Vec<Arrived<'static>> {
    let mut items = Vec::new();
    for_each_document(text, |document| {
        let line = |offset: usize| document.line + count_lines(&document.text.as_bytes()[..offset]);
        items.extend(document.tree.roots().filter(|root| !root.is_null()).map(|root| {
            let json = Value::deserialize(root).map(|value| value.to_string().into());
            Arrived { line: line(root.span().start), json: json.map_err(|error| error.to_string()) }
        }));
        items.extend(document.error.map(|error| Arrived { line: line(error.offset), json: Err(error.message) }));
    });
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hands over a few bytes at a time, as a slow pipe does.
    struct Trickle<'t>(std::slice::Chunks<'t, u8>, &'t [u8]);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if self.1.is_empty() {
                self.1 = self.0.next().unwrap_or_default();
            }
            self.1.read(buffer)
        }
    }

    fn objects(bytes: &[u8], read_size: usize) -> Vec<String> {
        let (mut stream, mut found) = (Stream::new(Trickle(bytes.chunks(read_size), &[])), Vec::new());
        while let Some(batch) = stream.next_batch().unwrap() {
            found.extend(batch.into_iter().map(|item| format!("{} {}", item.line, item.json.unwrap_or("?".into()))));
        }
        found
    }

    #[test]
    fn the_objects_do_not_depend_on_where_reads_end() {
        let text = "\n{\"a\": \"}{é\"}{\"b\":\n 2}\n{\"c\": nope}\n{\"d\": 4}\n{\"e\":";
        let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, size) in
            [text.as_bytes(), &wide].into_iter().flat_map(|bytes| (1..60).map(move |size| (bytes, size)))
        {
            assert_eq!(
                objects(bytes, size),
                ["2 {\"a\": \"}{é\"}", "2 {\"b\":\n 2}", "4 ?", "5 {\"d\": 4}", "6 ?"],
                "{size}"
            );
        }
    }

    #[test]
    fn each_yaml_document_is_an_object_and_a_broken_one_hides_no_other() {
        assert_eq!(objects(b"---\na: 1\n---\nb: [\n---\n# c\nc: 3\n", 7), ["2 {\"a\":1}", "5 ?", "7 {\"c\":3}"]);
    }
}
