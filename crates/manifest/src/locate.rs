//! From a place, named by keys, to a line and an excerpt.

use std::ops::Range;

use clearance_engine::route::{Place, SourceId};
use rayon::prelude::*;

use crate::{Sources, Tree, lines::Lines, secrets::unquotable_spans, span::span_of, template::Template, text::to_text};

/// The longest part of a line that an excerpt shows.
const EXCERPT_BYTES: usize = 160;

/// Where a place is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub source: SourceId,
    /// The file that a rendered object came from, in which `line` then counts.
    pub template: Option<Box<str>>,
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    /// `None` where the text is gone, or could hold a secret.
    pub excerpt: Option<Excerpt>,
}

/// A line of the input, or a part of a long one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    /// The bytes of `text` that the place covers.
    pub span: Range<usize>,
}

impl Sources {
    /// The location of each place. Every piece of the input that they name is parsed once.
    pub fn locate(&self, places: &[&Place]) -> Vec<Location> {
        let piece_of = |index: &usize| (places[*index].origin.source, places[*index].origin.offset);
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by_key(piece_of);
        let by_piece = order.par_chunk_by(|a, b| piece_of(a) == piece_of(b));
        let found = by_piece.flat_map_iter(|indices| {
            let places: Vec<_> = indices.iter().map(|index| places[*index]).collect();
            let located = self.locate_in_piece(&places).unwrap_or_else(|| places.into_iter().map(at_origin).collect());
            indices.iter().zip(located)
        });
        let mut found: Vec<_> = found.collect();
        found.sort_unstable_by_key(|(index, _)| **index);
        found.into_iter().map(|(_, location)| location).collect()
    }

    fn locate_in_piece(&self, places: &[&Place]) -> Option<Vec<Location>> {
        let origin = places.first()?.origin;
        let mut input = self.get(origin.source)?.content.window();
        let range = origin.offset..origin.offset + u64::from(origin.length);
        let text = to_text(input.read(range).ok()?);
        let (tree, _) = Tree::parse_prefix(&text);
        let lines = Lines::new(&text);
        let guarded = unquotable_spans(&tree);
        let template = Template::of(self.get(origin.source)?, origin.line);
        let locate = |place: &&Place| {
            let object = tree.node(place.origin.node)?;
            let span = span_of(object, &place.route.0);
            let (line, line_span) = lines.around(span.start);
            let shown = window(&text, &span, line_span.clone(), &guarded);
            let location = Location {
                source: origin.source,
                template: None,
                line: (place.origin.line + line).saturating_sub(lines.around(object.span().start).0),
                column: lines.column(line_span.start, span.start),
                excerpt: shown.map(|shown| Excerpt {
                    span: span.start - shown.start..span.end.min(shown.end) - shown.start,
                    text: text[shown].into(),
                }),
            };
            Some(match &template {
                Some(template) => template.relocate(location, object, &place.route.0),
                None => location,
            })
        };
        places.iter().map(locate).collect()
    }
}

fn at_origin(place: &Place) -> Location {
    Location { source: place.origin.source, template: None, line: place.origin.line, column: 1, excerpt: None }
}

/// The part of `line` to show around `span`, which stops short of anything guarded.
fn window(text: &str, span: &Range<usize>, line: Range<usize>, guarded: &[Range<usize>]) -> Option<Range<usize>> {
    let next = guarded.partition_point(|guard| guard.end <= span.start);
    let mut start = next.checked_sub(1).map_or(line.start, |previous| guarded[previous].end.max(line.start));
    let mut end = guarded.get(next).map_or(line.end, |guard| guard.start.min(line.end));
    if end.saturating_sub(start) > EXCERPT_BYTES {
        start = if span.start - start > EXCERPT_BYTES / 2 { span.start } else { start };
        end = text.floor_char_boundary(end.min(start + EXCERPT_BYTES));
    }
    (span.start < end).then_some(start..end)
}
