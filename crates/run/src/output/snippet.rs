//! One finding, with the lines that it is about.

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use clearance_manifest::{Excerpt, Location, Sources};
use clearance_rules::finding::Severity;

use super::escape::inert;
use crate::Located;

/// More places than this make a wall of text. The other formats have them all.
const MOST_RELATED: usize = 6;

/// A finding as a compiler would show it.
pub fn render(finding: &Located, sources: &Sources, colour: bool) -> String {
    render_with(finding, None, sources, colour)
}

/// The same with one more note.
pub(super) fn render_with(finding: &Located, more: Option<String>, sources: &Sources, colour: bool) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut elements = vec![place(&finding.location, &finding.label.text, AnnotationKind::Primary, sources)];
    let related =
        finding.related().take(MOST_RELATED).filter(|(_, at)| at.excerpt.is_some() || **at != finding.location);
    elements.extend(related.map(|(label, location)| place(location, &label.text, AnnotationKind::Context, sources)));
    if let Some(more) = finding.related.len().checked_sub(MOST_RELATED).filter(|more| *more > 0) {
        elements.push(Level::NOTE.message(format!("and {more} more")).into());
    }
    elements.extend(finding.notes.iter().chain(&more).map(|note| Level::NOTE.message(inert(note)).into()));
    elements.extend((!finding.help.is_empty()).then(|| Level::HELP.message(inert(&finding.help)).into()));
    let group = level.primary_title(inert(&finding.message)).id(finding.rule.name).elements(elements);
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    // Excerpts are short already, and the renderer would cut the labels' lines.
    renderer.term_width(usize::from(u16::MAX)).render(&[group])
}

fn place<'a>(location: &'a Location, label: &'a str, kind: AnnotationKind, sources: &'a Sources) -> Element<'a> {
    let (path, line) = (inert(sources.file(location)), location.line as usize);
    let Some(Excerpt { text, span }) = location.excerpt.as_deref() else {
        return Origin::path(path).line(line).char_column(location.column as usize).into();
    };
    let shown = |part: &str| inert(&part.replace('\t', " ")).into_owned();
    let (before, marked, after) = (shown(&text[..span.start]), shown(&text[span.clone()]), shown(&text[span.end..]));
    let annotation =
        kind.span(before.len()..before.len() + marked.len()).label((!label.is_empty()).then(|| inert(label)));
    Snippet::source(before + &marked + &after).path(path).line_start(line).annotation(annotation).into()
}
