//! The writer through which every output passes. It hides Secrets' values, and spells out characters that reorder text.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use clearance_model::wording::is_active;

use super::mask::{MARK, Mask};

const BUFFER_BYTES: usize = 64 << 10;
/// How the line starts that holds a page's data.
pub(super) const PAGE_DATA: &str = r#"<script type="application/json" id="data">"#;
/// A shorter number is more likely a line, a port or an ID.
const SECRET_DIGITS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Text,
    Json,
    Page,
    /// The user's own input, on its way to the next program.
    Unchanged,
}

/// It writes whole lines, and the rest when it is flushed.
pub struct Screen<'s, W> {
    out: W,
    mask: &'s Mask,
    syntax: Syntax,
    held: Vec<u8>,
}

impl<'s, W: Write> Screen<'s, W> {
    pub fn new(out: W, mask: &'s Mask, syntax: Syntax) -> Self {
        Self { out, mask, syntax, held: Vec::new() }
    }

    fn pass(&mut self, end: usize) -> io::Result<()> {
        let bytes = &self.held[..end];
        // Every character that reorders text starts with this byte.
        if self.syntax == Syntax::Unchanged || (self.mask.is_empty() && memchr::memchr(0xe2, bytes).is_none()) {
            self.out.write_all(bytes)?;
        } else {
            let text = String::from_utf8_lossy(bytes);
            let screened: String = text.split_inclusive('\n').map(|line| self.screened(line)).collect();
            self.out.write_all(screened.as_bytes())?;
        }
        self.held.drain(..end);
        Ok(())
    }

    fn screened(&self, line: &str) -> String {
        let hidden = match self.syntax {
            Syntax::Text => self.mask.hide(line),
            Syntax::Json => hide_in_json(line, self.mask),
            Syntax::Page => line
                .strip_prefix(PAGE_DATA)
                .map_or(line.into(), |data| format!("{PAGE_DATA}{}", hide_in_json(data, self.mask)).into()),
            Syntax::Unchanged => line.into(),
        };
        let reorders = |character: char| character > '\u{ff}' && is_active(character);
        if !hidden.contains(reorders) {
            return hidden.into();
        }
        let escape = |character: char| match self.syntax {
            _ if !reorders(character) => character.to_string(),
            Syntax::Text => character.escape_unicode().to_string(),
            _ => format!("\\u{:04x}", u32::from(character)),
        };
        hidden.chars().map(escape).collect()
    }
}

/// Changes only what is in strings, and long numbers, so that the line is still JSON with the same keys.
fn hide_in_json<'l>(line: &'l str, mask: &Mask) -> Cow<'l, str> {
    if mask.is_empty() {
        return line.into();
    }
    let (mut hidden, mut rest) = (String::with_capacity(line.len()), line);
    while let Some(start) = rest.find(|c: char| c == '"' || c.is_ascii_digit()) {
        hidden.push_str(&rest[..start]);
        let (token, after) = rest[start..].split_at(token_length(&rest[start..]));
        let masked = match serde_json::from_str::<String>(token) {
            Ok(key) if after.starts_with(':') && key.bytes().all(|byte| byte.is_ascii_alphabetic()) => None,
            Ok(text) => Some(mask.hide(&text).into_owned()).filter(|masked| *masked != text),
            Err(_) => (token.len() >= SECRET_DIGITS && !hidden.ends_with(['-', '.']) && mask.hides(token))
                .then(|| MARK.into()),
        };
        // Without a `<`, no text can end a page's element.
        let quoted = masked.map(|text| serde_json::Value::from(text).to_string().replace('<', r"\u003c"));
        hidden.push_str(quoted.as_deref().unwrap_or(token));
        rest = after;
    }
    (hidden + rest).into()
}

/// Of the string or the digits with which `text` starts.
fn token_length(text: &str) -> usize {
    if !text.starts_with('"') {
        return text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    }
    let mut is_escaped = false;
    let is_end = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().skip(1).position(is_end).map_or(text.len(), |inner| inner + 2)
}

impl<W: Write> Write for Screen<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = self.held.len();
        self.held.extend_from_slice(bytes);
        if let Some(end) = (self.held.len() >= BUFFER_BYTES).then(|| memchr::memrchr(b'\n', bytes)).flatten() {
            self.pass(start + end + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass(self.held.len()).and_then(|()| self.out.flush())
    }
}

/// What `write` makes, as it may be shown or stored.
pub fn screened(
    mask: &Mask,
    syntax: Syntax,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Vec<u8>> {
    let mut screen = Screen::new(Vec::new(), mask, syntax);
    write(&mut screen).and_then(|()| screen.flush()).map(|()| screen.out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_stays_json_with_its_own_keys() {
        let secrets = ["zebra", "pa\"ss\\word", "48151623"].map(String::from).into();
        let mask = Mask::new(secrets, std::iter::empty(), std::iter::empty());
        let shown = serde_json::json!({"zebra": "a zebra", "b": "is pa\"ss\\word\u{202e}", "uid": 48151623, "line": 7});
        let bytes = screened(&mask, Syntax::Json, |out| write!(out, "{shown}")).unwrap();
        assert_eq!(String::from_utf8(bytes).unwrap(), r#"{"zebra":"a ***","b":"is ***\u202e","uid":"***","line":7}"#);
    }
}
