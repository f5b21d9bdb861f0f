//! A fast path for the YAML that `kubectl` and most people write: block style, without anchors, tags or tabs.
//!
//! It gives up on anything else, errors included, and the full parser then reads the document. A property test holds
//! it to that parser's results.

use std::ops::Range;

use super::{Data, Tree, build::Builder, scalar, yaml};

/// A longer key is no key to the full parser.
const LONGEST_KEY: usize = 1000;

/// The document's tree, or `None` if it takes the full parser.
pub(super) fn parse(text: &str) -> Option<Tree<'_>> {
    let has_controls = text.bytes().fold(false, |found, byte| found | (byte < b' ' && byte != b'\n') | (byte == 0x7f));
    let is_special =
        |c: char| matches!(c, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if has_controls || (!text.is_ascii() && text.contains(is_special)) {
        return None;
    }
    let mut parser = Parser { text, at: 0, line: 0, end: 0, builder: Builder::new(text) };
    parser.next_content();
    if parser.column().is_some() {
        parser.node(None)?;
    }
    parser.column().is_none().then(|| parser.builder.finish())
}

/// Each method that reads a node leaves `at` on the next line's content.
struct Parser<'t> {
    text: &'t str,
    at: usize,
    /// Where the line of `at` starts.
    line: usize,
    /// Where the last node ends.
    end: usize,
    builder: Builder<'t>,
}

impl<'t> Parser<'t> {
    /// The byte at `position`. The text is taken to end with a line break.
    fn byte(&self, position: usize) -> u8 {
        self.text.as_bytes().get(position).copied().unwrap_or(b'\n')
    }

    fn find(&self, from: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
        let rest = self.text.as_bytes().get(from..).unwrap_or_default();
        from + rest.iter().position(|byte| is_wanted(*byte)).unwrap_or(rest.len())
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |found| from + found)
    }

    fn skip_spaces(&mut self) {
        self.at = self.find(self.at, |byte| byte != b' ');
    }

    /// `None` at the end of the text, which is left of every column.
    fn column(&self) -> Option<usize> {
        (self.at < self.text.len()).then(|| self.at - self.line)
    }

    fn is_indicator(&self, position: usize, indicator: u8) -> bool {
        self.byte(position) == indicator && matches!(self.byte(position + 1), b' ' | b'\n')
    }

    /// Moves to the next content. Returns the number of line breaks on the way, or `None` if there was a comment.
    fn next_content(&mut self) -> Option<usize> {
        let mut breaks = Some(0);
        loop {
            self.skip_spaces();
            match self.text.as_bytes().get(self.at) {
                Some(b'#') => (self.at, breaks) = (self.line_end(self.at), None),
                Some(b'\n') => (self.at, self.line, breaks) = (self.at + 1, self.at + 1, breaks.map(|count| count + 1)),
                _ => return breaks,
            }
        }
    }

    /// Skips spaces, and tells whether only a comment is left on the line.
    fn line_is_done(&mut self) -> bool {
        self.skip_spaces();
        self.byte(self.at) == b'\n' || (self.byte(self.at) == b'#' && self.byte(self.at - 1) == b' ')
    }

    fn leaf(&mut self, data: Data, span: Range<usize>) {
        self.end = span.end;
        self.builder.leaf(data, span);
    }

    fn node(&mut self, parent: Option<usize>) -> Option<()> {
        let column = self.column()?;
        if self.is_indicator(self.at, b'-') {
            return self.list(column);
        }
        match self.key() {
            Some(first) => self.mapping(column, first),
            None => self.value(parent?),
        }
    }

    fn list(&mut self, column: usize) -> Option<()> {
        self.builder.open(Data::List, self.at, false).ok()?;
        while self.column() == Some(column) && self.is_indicator(self.at, b'-') {
            self.at += 1;
            let after_dash = self.at;
            self.next_content();
            if self.column() > Some(column) {
                self.node(Some(column))?
            } else {
                self.leaf(Data::Null, after_dash..after_dash)
            }
        }
        self.builder.close(self.end);
        (self.column() <= Some(column)).then_some(())
    }

    /// The key that starts here and its span, if a colon follows at once.
    fn key(&self) -> Option<(&'t str, Range<usize>)> {
        let (name, end) = match self.byte(self.at) {
            b'"' | b'\'' => self.verbatim_quoted()?,
            _ => self
                .plain_line(self.at)
                .filter(|(name, _)| self.starts_plain() && *name != "<<" && scalar::resolve(name).is_none())?,
        };
        (self.is_indicator(end, b':') && end - self.at < LONGEST_KEY).then_some((name, self.at..end))
    }

    fn mapping(&mut self, column: usize, first: (&'t str, Range<usize>)) -> Option<()> {
        self.builder.open(Data::Map, self.at, false).ok()?;
        let (mut name, mut span) = first;
        loop {
            let after_colon = span.end + 1;
            self.builder.key(name, span);
            self.at = after_colon;
            if self.line_is_done() {
                self.next_content();
                let is_list = self.column() == Some(column) && self.is_indicator(self.at, b'-');
                if is_list || self.column() > Some(column) {
                    self.node(Some(column))?
                } else {
                    self.leaf(Data::Null, after_colon..after_colon)
                }
            } else {
                self.value(column)?;
            }
            if self.column() != Some(column) {
                self.builder.close(self.end);
                return (self.column() < Some(column)).then_some(());
            }
            (name, span) = self.key()?;
        }
    }

    /// A scalar or flow collection, inside a block at the column `parent`.
    fn value(&mut self, parent: usize) -> Option<()> {
        match self.byte(self.at) {
            b'|' | b'>' => return self.block_scalar(parent),
            b'"' | b'\'' => self.quoted()?,
            b'[' | b'{' => self.flow()?,
            _ => return self.plain(parent),
        }
        self.line_is_done().then_some(())?;
        self.next_content();
        Some(())
    }

    fn starts_plain(&self) -> bool {
        match self.byte(self.at) {
            b'-' | b'.' => self.at > self.line && !matches!(self.byte(self.at + 1), b' ' | b'\n'),
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'\'' | b'"'
            | b'%' | b'@' | b'`' | b'\n' => false,
            _ => true,
        }
    }

    /// The text without quotes from `start` to a colon, a comment or the line's end, and where it ends.
    fn plain_line(&self, start: usize) -> Option<(&'t str, usize)> {
        let mut stop = start;
        loop {
            stop = self.find(stop, |byte| matches!(byte, b':' | b'#' | b'\n'));
            if self.byte(stop) == b'\n'
                || self.is_indicator(stop, b':')
                || (self.byte(stop) == b'#' && self.byte(stop.checked_sub(1)?) == b' ')
            {
                let part = self.text.get(start..stop)?.trim_ascii_end();
                return Some((part, start + part.len()));
            }
            stop += 1;
        }
    }

    fn plain(&mut self, parent: usize) -> Option<()> {
        let start = self.starts_plain().then_some(self.at)?;
        let (first, mut end) = self.plain_line(start)?;
        let mut folded = String::new();
        loop {
            self.at = end;
            self.line_is_done().then_some(())?;
            let Some(breaks) = self.next_content().filter(|_| self.column() > Some(parent)) else { break };
            let (part, part_end) = self.plain_line(self.at).filter(|(part, _)| !part.is_empty())?;
            folded.push_str(if folded.is_empty() { first } else { "" });
            folded.push_str(if breaks == 1 { " " } else { "" });
            folded.extend(std::iter::repeat_n('\n', breaks - 1));
            folded.push_str(part);
            end = part_end;
        }
        self.plain_leaf(if folded.is_empty() { first } else { &folded }, start..end)
    }

    fn plain_leaf(&mut self, text: &str, span: Range<usize>) -> Option<()> {
        let data = scalar::resolve(text).unwrap_or_else(|| self.builder.tree.hold(text));
        self.leaf(data, span);
        (!scalar::is_unbounded(text)).then_some(())
    }

    /// The inside of the quotes that open here and where they end, if it is on one line and has no escape.
    fn verbatim_quoted(&self) -> Option<(&'t str, usize)> {
        let quote = self.byte(self.at);
        let stop = self.find(self.at + 1, |byte| byte == quote || byte == b'\\' || byte == b'\n');
        (self.byte(stop) == quote && self.byte(stop + 1) != quote).then(|| (&self.text[self.at + 1..stop], stop + 1))
    }

    fn quoted(&mut self) -> Option<()> {
        if let Some((inside, end)) = self.verbatim_quoted() {
            let data = self.builder.tree.hold(inside);
            self.leaf(data, self.at..end);
            self.at = end;
            return Some(());
        }
        let quote = self.byte(self.at);
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut stop = self.at + 1;
        loop {
            stop = self.find(stop, |byte| byte == quote || byte == escape);
            match self.text.as_bytes().get(stop)? {
                b'\'' if self.byte(stop + 1) == b'\'' => stop += 2,
                b'\\' => stop += 2,
                _ => break,
            }
        }
        self.delegate(self.at..stop + 1)?;
        self.at = stop + 1;
        Some(())
    }

    /// Has the full parser read one scalar.
    fn delegate(&mut self, span: Range<usize>) -> Option<()> {
        let tree = yaml::parse(self.text.get(span.clone())?).ok()?;
        let data = self.builder.tree.hold(tree.roots().next()?.as_str()?);
        self.leaf(data, span);
        Some(())
    }

    fn block_scalar(&mut self, parent: usize) -> Option<()> {
        let start = self.at;
        self.at += if matches!(self.byte(start + 1), b'-' | b'+') { 2 } else { 1 };
        let header = &self.text[start..self.at];
        let mut line = self.line_is_done().then(|| self.line_end(self.at) + 1)?;
        let indent = self.find(line, |byte| byte != b' ') - line;
        (indent > parent && self.byte(line + indent) != b'\n').then_some(())?;
        let mut content = String::new();
        while line < self.text.len() {
            let (first, end) = (self.find(line, |byte| byte != b' '), self.line_end(line));
            if first < end && first - line < indent {
                break;
            }
            content.push_str(&self.text[end.min(line + indent)..end]);
            content.push('\n');
            line = end + 1;
        }
        (self.at, self.line) = (line.min(self.text.len()), line.min(self.text.len()));
        if let "|" | "|-" = header {
            let data =
                self.builder.tree.hold(&content[..content.trim_end_matches('\n').len() + usize::from(header == "|")]);
            self.leaf(data, start..self.at);
        } else {
            self.delegate(start..self.at)?;
        }
        self.next_content();
        Some(())
    }

    /// A collection in brackets or braces on one line, or a scalar inside one.
    fn flow(&mut self) -> Option<()> {
        let (data, closer) = match self.byte(self.at) {
            b'[' => (Data::List, b']'),
            b'{' => (Data::Map, b'}'),
            b'"' | b'\'' => return self.verbatim_quoted().and_then(|_| self.quoted()),
            _ => {
                let stop = self.find(self.at, |byte| {
                    matches!(byte, b',' | b'[' | b']' | b'{' | b'}' | b':' | b'?' | b'#' | b'\n')
                });
                let text = self.text.get(self.at..stop).filter(|_| self.starts_plain())?.trim_ascii_end();
                self.plain_leaf(text, self.at..self.at + text.len())?;
                self.at = stop;
                return Some(());
            }
        };
        self.builder.open(data, self.at, true).ok()?;
        self.at += 1;
        self.skip_spaces();
        while self.byte(self.at) != closer {
            if data == Data::Map {
                let (name, span) = self.key().filter(|(name, _)| !name.contains([',', '[', ']', '{', '}', '?']))?;
                self.at = span.end + 1;
                self.builder.key(name, span);
                self.skip_spaces();
            }
            self.flow()?;
            self.skip_spaces();
            self.at += match self.byte(self.at) {
                b',' => 1,
                byte if byte == closer => 0,
                _ => return None,
            };
            self.skip_spaces();
        }
        self.at += 1;
        self.end = self.at;
        self.builder.close(self.at);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed, TestRunner},
    };

    use super::*;

    fn documents() -> impl Strategy<Value = String> {
        let indent = prop::sample::select(&["", "", "", "  ", "  ", "    ", " "][..]);
        let lead = prop::sample::select(
            &["a: ", "b: ", "c:", "a:", "é f: ", "'q': ", "- ", "- a: ", "-", "- - ", "", "", "on: "][..],
        );
        let values = &[
            "",
            "",
            "",
            "x",
            "x y",
            "yes",
            "0644",
            ".inf",
            "-1",
            "a:b",
            "a #c",
            "a#c",
            "# c",
            "'s'",
            "''",
            "'it''s'",
            "\"d\\n\"",
            "\"open",
            "end\"",
            "|",
            "|-",
            ">",
            ">-",
            "|+",
            "[]",
            "{}",
            "[a, 'b', 1,]",
            "{k: v, l: [m]}",
            "[a b , -c]",
            "x: y",
            "...",
            "é",
            "x ",
            "  ",
        ];
        let value = prop_oneof![8 => prop::sample::select(&values[..]).prop_map(String::from), 1 => "[-:#\\[\\]{},'\"\\\\ a.|?]{1,5}"];
        let line = (indent, lead, value).prop_map(|(indent, lead, value)| format!("{indent}{lead}{value}"));
        (prop::collection::vec(line, 1..6), any::<bool>())
            .prop_map(|(lines, ended)| lines.join("\n") + if ended { "\n" } else { "" })
    }

    #[test]
    fn whatever_it_reads_the_full_parser_reads_the_same() {
        let accepted = std::cell::Cell::new(0);
        let config =
            Config { cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&documents(), |text| {
            accepted.set(accepted.get() + usize::from(Tree::assert_block_agrees(&text)));
            Ok(())
        });
        outcome.unwrap();
        assert!(accepted.get() > 3000, "only {} documents took the fast path", accepted.get());
    }
}
