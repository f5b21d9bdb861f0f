//! From a place, named by keys, to a line and an excerpt.

use std::{ops::Range, sync::Arc};

use clearance_model::route::{Place, SourceId};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::{
    Node, Sources, Tree,
    lines::Lines,
    secrets::unquotable_spans,
    span::span_of,
    trace::{Field, Traced, Tracer, memo::Memo},
};

/// The longest part of a line that an excerpt shows.
const EXCERPT_BYTES: usize = 160;

/// Where a place is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub source: SourceId,
    /// The file that a rendered object came from, in which `line` then counts.
    pub template: Option<Arc<str>>,
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    /// `None` where the text is gone, or could hold a secret.
    pub excerpt: Option<Arc<Excerpt>>,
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
        self.locate_with_notes(places).into_iter().map(|(location, _)| location).collect()
    }

    /// The same, with what else is known of a rendered field, such as the value that it comes from.
    pub fn locate_with_notes(&self, places: &[&Place]) -> Vec<(Location, Vec<String>)> {
        let piece_of = |index: &usize| (places[*index].origin.source, places[*index].origin.offset);
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by_key(piece_of);
        let by_piece = order.par_chunk_by(|a, b| piece_of(a) == piece_of(b));
        let memo = &Memo::default();
        let found = by_piece.flat_map_iter(|indices| {
            let places: Vec<_> = indices.iter().map(|index| places[*index]).collect();
            let located = self
                .originals
                .with_piece(places[0].origin, |text, tree| self.locate_in_piece(text, tree, &places, memo))
                .flatten()
                .unwrap_or_else(|| places.into_iter().map(|place| self.at_origin(place, memo)).collect());
            indices.iter().zip(located)
        });
        let mut ordered = vec![None; places.len()];
        found.collect_vec_list().into_iter().flatten().for_each(|(index, one)| ordered[*index] = Some(one));
        ordered.into_iter().map_while(|one| one).collect()
    }

    fn locate_in_piece(
        &self,
        text: &str,
        tree: &Tree<'_>,
        places: &[&Place],
        memo: &Memo,
    ) -> Option<Vec<(Location, Vec<String>)>> {
        let origin = places.first()?.origin;
        let source = self.get(origin.source)?;
        let (lines, guarded) = (Lines::new(text), unquotable_spans(tree));
        let tracer = source.origins.as_ref().map(|origins| Tracer::new(origins, origin.line, memo));
        let is_secret = source.origins.as_ref().is_some_and(|origins| origins.provenance.holds_secrets);
        // Many findings point at one line.
        let mut excerpts = HashMap::<Range<usize>, Option<Arc<Excerpt>>>::default();
        let locate = |place: &&Place| {
            let object = tree.node(place.origin.node)?;
            let span = span_of(object, &place.route.0);
            let (line, line_span) = lines.around(span.start);
            let first_line = lines.index(object.span().start);
            let excerpt = excerpts.entry(span.clone()).or_insert_with(|| {
                let shown = window(text, &span, line_span.clone(), &guarded).filter(|_| !is_secret)?;
                let span = span.start - shown.start..span.end.min(shown.end) - shown.start;
                Some(Excerpt { span, text: text[shown].into() }.into())
            });
            let location = Location {
                source: origin.source,
                template: None,
                line: (place.origin.line + line).saturating_sub(first_line),
                column: lines.column(line_span.start, span.start),
                excerpt: excerpt.clone(),
            };
            if !source.is_derived() {
                return Some((location, Vec::new()));
            }
            // A stray key is a place of its own, with no route to it.
            let root = tree.roots().take_while(|root| root.index() <= object.index()).last()?;
            let whole = root
                .get("items")
                .and_then(|list| list.items().take_while(|item| item.index() <= object.index()).last());
            let whole = whole.unwrap_or(root);
            let route = whole.route_to(object).join(&place.route);
            Some(match &tracer {
                Some(tracer) => moved(location, tracer.trace(Field { object: whole, steps: &route.0 })),
                None => {
                    let line = 1 + line - lines.index(whole.span().start);
                    (Location { template: Some(live_name(whole).into()), line, ..location }, Vec::new())
                }
            })
        };
        places.iter().map(locate).collect()
    }

    fn at_origin(&self, place: &Place, memo: &Memo) -> (Location, Vec<String>) {
        let (source, line) = (place.origin.source, place.origin.line);
        let tracer =
            self.get(source).and_then(|source| source.origins.as_ref()).map(|origins| Tracer::new(origins, line, memo));
        moved(
            Location { source, template: None, line, column: 1, excerpt: None },
            tracer.and_then(|tracer| tracer.anchor()),
        )
    }
}

fn moved(location: Location, traced: Option<Traced>) -> (Location, Vec<String>) {
    let Some(Traced { file, spot: (line, column), mut notes, rendered_from, is_anchor }) = traced else {
        return (location, Vec::new());
    };
    let quoted =
        location.excerpt.as_ref().filter(|_| is_anchor).map(|one| format!("`{}`", &one.text[one.span.clone()]));
    notes.extend(rendered_from.map(|from| format!("{} is rendered from {from}", quoted.as_deref().unwrap_or("it"))));
    // The rendered line stands for the written one, which may be indented otherwise.
    let indented = |Excerpt { text, span }: Excerpt| match text[..span.start].trim().is_empty()
        && column as usize <= EXCERPT_BYTES
    {
        true => {
            let margin = " ".repeat(column.saturating_sub(1) as usize);
            Excerpt { span: margin.len()..margin.len() + span.len(), text: margin + &text[span.start..] }
        }
        false => Excerpt { text, span },
    };
    let excerpt = location.excerpt.filter(|_| !is_anchor).map(|one| indented(Arc::unwrap_or_clone(one)).into());
    (Location { template: Some(file.into()), line, column, excerpt, ..location }, notes)
}

/// What `kubectl get` takes for the object, and `-o name` prints.
fn live_name(object: Node<'_>) -> String {
    let text = |keys: &[&str]| object.at(keys).and_then(Node::as_str);
    let group = text(&["apiVersion"]).and_then(|version| version.split_once('/')).map(|(group, _)| format!(".{group}"));
    let scope = text(&["metadata", "namespace"]).map(|namespace| format!(" -n {namespace}"));
    let (kind, name) =
        (text(&["kind"]).unwrap_or_default().to_lowercase(), text(&["metadata", "name"]).unwrap_or_default());
    format!("{kind}{}/{name}{}", group.unwrap_or_default(), scope.unwrap_or_default())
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
