//! YAML text to a tree, through a port of libyaml. `kubectl`'s parser is one too, so both accept the same text.

use std::{io::Read, ops::Range, panic, sync::Once};

use data_encoding::BASE64_MIME_PERMISSIVE;
use foldhash::HashMap;
use libyaml_safer::{Encoding, Event, EventData, MappingStyle, Mark, Parser, ScalarStyle, SequenceStyle};

use super::{Data, SyntaxError, Tree, build::Builder, scalar};
use crate::{limits, text::to_text};

/// Parses one document.
pub(super) fn parse(text: &str) -> Result<Tree<'_>, SyntaxError> {
    silence_parser_panics();
    let mut composer = Composer::new(text);
    // `kubectl` ends the last line too, which shows in a block scalar.
    let line_end: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
    let mut parser = Parser::new();
    // Left to guess, it takes any first character from U+F000 to U+FFFF for a broken byte order mark.
    parser.set_encoding(Encoding::Utf8);
    parser.set_input(without_mark(text).as_bytes().chain(line_end));
    loop {
        let next = panic::catch_unwind(panic::AssertUnwindSafe(|| parser.parse()));
        let event = next.map_err(|_| composer.error("invalid YAML: a malformed tag"))?;
        match event.map_err(|error| describe(text, &error))? {
            Event { data: EventData::StreamEnd, .. } => return Ok(composer.builder.finish()),
            event => composer.take(event)?,
        }
    }
}

/// The parser panics on a tag that runs into a comma. That becomes an error above, and needs no second message.
fn silence_parser_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !info.location().is_some_and(|location| location.file().contains("libyaml-safer")) {
                previous(info);
            }
        }));
    });
}

/// A byte order mark starts a document where files were joined.
fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn position(text: &str, mark: Mark) -> usize {
    text.len() - without_mark(text).len().saturating_sub(mark.index as usize)
}

fn describe(text: &str, error: &libyaml_safer::Error) -> SyntaxError {
    // A key without its colon or a quote without its end is noticed only later: show where it began.
    let began = error.problem().starts_with("could not find") || error.problem().contains("end of stream");
    let mark = error.context_mark().filter(|_| began).or(error.problem_mark());
    let unprintable = || text.find(|c: char| c.is_control() && !"\t\n\r\u{85}".contains(c));
    let offset = mark.map(|mark| position(text, mark)).or_else(unprintable).unwrap_or(0);
    let hint = if text.as_bytes().get(offset) == Some(&b'\t') { " (indent with spaces, not tabs)" } else { "" };
    SyntaxError { offset, message: format!("invalid YAML: {}{hint}", error.problem()) }
}

/// How much a node amounts to with its aliases followed.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// Values, with a long string counted as several.
    size: u64,
    depth: usize,
}

struct Collection {
    index: u32,
    is_map: bool,
    flow: bool,
    anchor: Option<String>,
    children: usize,
    /// The `<<` whose value is being read.
    merge_key: Option<u32>,
    extent: Extent,
    /// Where the last child ends.
    end: usize,
}

struct Composer<'t> {
    text: &'t str,
    builder: Builder<'t>,
    open: Vec<Collection>,
    anchors: HashMap<String, (u32, Extent)>,
    /// The size of everything that aliases have added.
    aliased: u64,
    /// The span of the current event.
    span: Range<usize>,
}

impl<'t> Composer<'t> {
    fn new(text: &'t str) -> Self {
        Self {
            text,
            builder: Builder::new(text),
            open: Vec::new(),
            anchors: HashMap::default(),
            aliased: 0,
            span: 0..0,
        }
    }

    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset: self.span.start, message: message.into() }
    }

    fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.is_map && parent.children % 2 == 0)
    }

    fn take(&mut self, event: Event) -> Result<(), SyntaxError> {
        self.span = position(self.text, event.start_mark)..position(self.text, event.end_mark);
        match event.data {
            EventData::DocumentStart { .. } if self.builder.next_index() > 0 => Err(self
                .error("kubectl ignores this document: separate documents with a line `---` that ends in LF or CRLF")),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let tag = tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or("str"));
                if let Some(problem) = self.refused_by_kubectl(&value, tag, style) {
                    return Err(self.error(format!("invalid YAML: {problem}")));
                }
                let value = if tag == Some("binary") { self.binary(&value)? } else { value };
                self.scalar(anchor, tag, &value, style == ScalarStyle::Plain)
            }
            EventData::Alias { anchor } => self.alias(&anchor),
            EventData::MappingStart { anchor, style, .. } => self.open(Data::Map, anchor, style == MappingStyle::Flow),
            EventData::SequenceStart { anchor, style, .. } => {
                self.open(Data::List, anchor, style == SequenceStyle::Flow)
            }
            EventData::MappingEnd | EventData::SequenceEnd => self.close(),
            _ => Ok(()),
        }
    }

    /// `kubectl` has an older libyaml, and then needs a value that JSON can hold.
    fn refused_by_kubectl(&self, value: &str, tag: Option<&str>, style: ScalarStyle) -> Option<&'static str> {
        let in_flow = || self.open.last().is_some_and(|parent| parent.flow);
        let escapes_slash = || self.text[self.span.clone()].split(r"\\").any(|part| part.contains(r"\/"));
        match style {
            ScalarStyle::Plain if value.contains('?') && in_flow() => {
                Some("in brackets or braces, text with `?` needs quotes")
            }
            ScalarStyle::Plain if tag.is_none() && scalar::is_unbounded(value) && !self.expects_key() => {
                Some("JSON has no infinity and no NaN: add quotes")
            }
            ScalarStyle::DoubleQuoted if escapes_slash() => Some(r"found unknown escape character `\/`"),
            _ => None,
        }
    }

    fn binary(&self, base64: &str) -> Result<String, SyntaxError> {
        let bytes = BASE64_MIME_PERMISSIVE.decode(base64.as_bytes());
        Ok(to_text(&bytes.map_err(|_| self.error("invalid YAML: !!binary value contains invalid base64 data"))?).into())
    }

    fn scalar(
        &mut self,
        anchor: Option<String>,
        tag: Option<&str>,
        text: &str,
        plain: bool,
    ) -> Result<(), SyntaxError> {
        let index = self.builder.next_index();
        let typed = match (tag, scalar::resolve(text)) {
            (None, typed) => typed.filter(|_| plain),
            (Some("null"), typed @ Some(Data::Null))
            | (Some("bool"), typed @ Some(Data::Bool(_)))
            | (Some("int" | "float"), typed @ Some(Data::Int(_)))
            | (Some("float"), typed @ Some(Data::Float(_))) => typed,
            (Some(tag @ ("null" | "bool" | "int" | "float")), _) => {
                return Err(self.error(format!("invalid YAML: cannot decode this value as a !!{tag}")));
            }
            (Some(_), _) => None,
        };
        if self.expects_key() {
            self.key(typed, text)?;
            if let Some(map) = self.open.last_mut() {
                map.merge_key = (text == "<<" && (plain && tag.is_none() || tag == Some("merge"))).then_some(index);
            }
        } else {
            let data = typed.unwrap_or_else(|| self.builder.tree.hold(text));
            self.builder.leaf(data, self.span.clone());
        }
        self.finished(index, anchor, Extent { size: 1 + text.len() as u64 / 64, depth: 0 }, self.span.end)
    }

    /// Adds a key. JSON has only strings for keys, so `kubectl` turns `on` into `"true"`.
    fn key(&mut self, typed: Option<Data>, text: &str) -> Result<(), SyntaxError> {
        let spelt = match typed {
            None => None,
            Some(Data::Bool(value)) => Some(value.to_string()),
            Some(Data::Int(value)) => Some(value.to_string()),
            Some(Data::Float(value)) => Some(value.to_string()),
            Some(_) => return Err(self.error("invalid YAML: a key must be a string, a number or a boolean")),
        };
        self.builder.key(spelt.as_deref().unwrap_or(text), self.span.clone());
        Ok(())
    }

    fn alias(&mut self, anchor: &str) -> Result<(), SyntaxError> {
        // The name is left out: an unquoted password that starts with `*` looks like one.
        let &(target, extent) = self.anchors.get(anchor).ok_or_else(|| self.error(UNKNOWN_ANCHOR))?;
        self.builder.check_nesting(extent.depth, self.span.start)?;
        self.aliased += extent.size;
        let written = 100 + self.span.start as u64 / 8;
        if self.aliased > limits::ALIAS_VALUES.min(written * limits::ALIAS_FACTOR) {
            let (factor, values) = (limits::ALIAS_FACTOR, limits::ALIAS_VALUES);
            return Err(
                self.error(format!("aliases expand past the limit of {factor} times the document, or {values} values"))
            );
        }
        let index = self.builder.next_index();
        if self.expects_key() {
            let data = self.builder.tree.slots[target as usize].data;
            let text = self.builder.tree.string(data).map(String::from);
            self.key(text.is_none().then_some(data), &text.unwrap_or_default())?;
        } else {
            self.builder.leaf(Data::Alias(target), self.span.clone());
        }
        self.finished(index, None, extent, self.span.end)
    }

    fn open(&mut self, data: Data, anchor: Option<String>, flow: bool) -> Result<(), SyntaxError> {
        if self.expects_key() {
            return Err(self.error("invalid YAML: a key must be a string, a number or a boolean"));
        }
        let (index, is_map, end) = (self.builder.next_index(), data == Data::Map, self.span.end);
        let extent = Extent { size: 1, depth: 1 };
        self.open.push(Collection { index, is_map, flow, anchor, children: 0, merge_key: None, extent, end });
        self.builder.open(data, self.span.start, flow)
    }

    fn close(&mut self) -> Result<(), SyntaxError> {
        let Some(closed) = self.open.pop() else { return Ok(()) };
        // The event that ends a block stands at the next token, past any comments.
        let end = if closed.flow { self.span.end } else { closed.end };
        self.builder.close(end);
        self.finished(closed.index, closed.anchor, closed.extent, end)
    }

    /// Records a complete node with its parent and under its anchor.
    fn finished(&mut self, index: u32, anchor: Option<String>, extent: Extent, end: usize) -> Result<(), SyntaxError> {
        if let Some(anchor) = anchor {
            self.builder.tree.slots[index as usize].anchored = true;
            self.anchors.insert(anchor, (index, extent));
        }
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        parent.children += 1;
        parent.end = end;
        parent.extent =
            Extent { size: parent.extent.size + extent.size, depth: parent.extent.depth.max(extent.depth + 1) };
        match parent.merge_key.take_if(|_| parent.children % 2 == 0) {
            Some(key) => self.builder.merge(key),
            None => Ok(()),
        }
    }
}

const UNKNOWN_ANCHOR: &str = "invalid YAML: unknown anchor referenced";

impl SyntaxError {
    /// Whether the text may be sound together with the text before it.
    pub(crate) fn is_unknown_anchor(&self) -> bool {
        self.message == UNKNOWN_ANCHOR
    }
}
