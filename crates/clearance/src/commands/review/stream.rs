//! Splits standard input into objects as they arrive.

use std::{
    borrow::Cow,
    io::{self, BufRead, BufReader, Read},
};

use clearance::manifest::Tree;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

const READ_BYTES: usize = 1 << 20;
/// Well above the 3 MB that an API server takes, even with the old object beside the new.
const PENDING_BYTES: usize = 16 << 20;

/// One object as JSON, or why the text there is none.
pub struct Item<'b> {
    pub line: usize,
    pub json: Result<Cow<'b, str>, String>,
}

/// JSON objects one after the other, or YAML documents.
pub struct Stream<R> {
    input: BufReader<R>,
    buffer: Vec<u8>,
    /// How much of the buffer the last batch holds.
    taken: usize,
    /// The line on which the rest starts.
    line: usize,
    /// Whether the input has begun with JSON.
    is_json: bool,
    ended: bool,
}

impl<R: Read> Stream<R> {
    pub fn new(input: R) -> Self {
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
    pub fn next_batch(&mut self) -> io::Result<Option<Vec<Item<'_>>>> {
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
        if !self.is_json && self.buffer.starts_with("\u{feff}".as_bytes()) {
            self.buffer.drain(..3);
        }
        self.is_json |= self.buffer.trim_ascii_start().starts_with(b"{");
        Ok(Some(match (self.is_json, self.ended) {
            (true, _) => self.json_objects(),
            (false, true) => yaml_documents(&text(&self.buffer)),
            (false, false) => Vec::new(),
        }))
    }

    fn json_objects(&mut self) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        loop {
            let unread = &self.buffer[self.taken..];
            let rest = unread.trim_ascii_start();
            let blank = unread.len() - rest.len();
            let line = self.line + lines(&unread[..blank]);
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            let (length, json) = match values.next() {
                Some(Ok(_)) => (values.byte_offset(), Ok(text(&rest[..values.byte_offset()]))),
                // A broken object ends where a line starts with another.
                Some(Err(error)) if self.ended || !error.is_eof() => match memchr::memmem::find(rest, b"\n{") {
                    None if !self.ended => return items,
                    next => (next.unwrap_or(rest.len()), Err(format!("invalid JSON: {error} of this object"))),
                },
                _ => return items,
            };
            items.push(Item { line, json });
            (self.taken, self.line) = (self.taken + blank + length, line + lines(&rest[..length]));
        }
    }
}

fn yaml_documents(text: &str) -> Vec<Item<'static>> {
    let starts: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line = |offset| starts.partition_point(|start| *start < offset) + 1;
    match Tree::parse(text) {
        Ok(tree) => {
            let documents = tree.roots().filter(|root| !root.is_null()).map(|root| {
                let json = Value::deserialize(root).map(|value| value.to_string().into());
                Item { line: line(root.span().start), json: json.map_err(|error| error.to_string()) }
            });
            documents.collect()
        }
        Err(error) => vec![Item { line: line(error.offset), json: Err(error.to_string()) }],
    }
}

/// The strict check is much the faster, and nearly always enough.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hands over a few bytes at a time, as a slow pipe does.
    struct Trickle<'t>(std::slice::Chunks<'t, u8>);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.next().unwrap_or_default().read(buffer)
        }
    }

    #[test]
    fn the_objects_do_not_depend_on_where_reads_end() {
        let text = "\n{\"a\": \"}{é\"}{\"b\":\n 2}\n{\"c\": nope}\n{\"d\": 4}\n{\"e\":";
        for size in 1..=text.len() {
            let (mut stream, mut found) = (Stream::new(Trickle(text.as_bytes().chunks(size))), Vec::new());
            while let Some(batch) = stream.next_batch().unwrap() {
                found
                    .extend(batch.into_iter().map(|item| format!("{} {}", item.line, item.json.unwrap_or("?".into()))));
            }
            assert_eq!(found, ["2 {\"a\": \"}{é\"}", "2 {\"b\":\n 2}", "4 ?", "5 {\"d\": 4}", "6 ?"], "{size}");
        }
    }
}
