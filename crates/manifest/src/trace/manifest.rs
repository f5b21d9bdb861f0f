//! A field in the manifest or the patch that an object was made from.

use clearance_model::route::Step;

use super::{Field, PLACEHOLDER, Spot, Spotter, for_each_tree, text_at};
use crate::{Node, Tree, span::span_of};

/// A field, or the deepest one on its way.
pub(super) struct NearestField {
    pub(crate) spot: Spot,
    /// How many of the field's steps lead there.
    pub depth: usize,
    /// It is the field itself, with the value that it has in the end.
    pub(crate) is_equal: bool,
}

/// The objects of a tree, those in lists and Templates included.
fn objects<'t>(tree: &'t Tree<'t>) -> impl Iterator<Item = Node<'t>> {
    let inner =
        |root: Node<'t>| ["items", "objects"].into_iter().filter_map(move |key| root.get(key)).flat_map(Node::items);
    tree.roots().flat_map(move |root| inner(root).chain([root]))
}

/// How much of `name` is written in `object`. Renderers add prefixes and suffixes to names.
pub(super) fn likeness(object: Node<'_>, name: &str) -> Option<usize> {
    let part = text_at(object, &["metadata", "name"]).rsplit('}').next().unwrap_or_default().trim_matches(PLACEHOLDER);
    name.contains(part).then_some(part.len())
}

/// The best of what `take` makes of each object of `kind` in `text`: that of the one whose name is most like `name`.
fn best<T>(text: &str, kind: &str, name: &str, take: impl Fn(Node<'_>, Spotter<'_>) -> Option<T>) -> Option<T> {
    let mut best = None;
    for_each_tree(text, &mut |tree, spot| {
        for written in objects(tree).filter(|written| text_at(*written, &["kind"]) == kind) {
            let likeness = likeness(written, name);
            if best.as_ref().is_none_or(|(known, _)| likeness > *known) {
                best = take(written, spot).map(|taken| (likeness, taken)).or(best.take());
            }
        }
    });
    best.map(|(_, taken)| taken)
}

pub(super) fn name_of(text: &str, kind: &str, name: &str) -> Option<Spot> {
    best(text, kind, name, |object, spot| Some(spot(span_of(object, &["metadata".into(), "name".into()]))))
}

fn best_like(text: &str, field: Field<'_>, is_wanted: impl Fn(&NearestField) -> bool) -> Option<NearestField> {
    best(text, text_at(field.object, &["kind"]), text_at(field.object, &["metadata", "name"]), |written, spot| {
        let (steps, reached) = follow(field, written);
        let depth = steps.len() - usize::from(reached.is_none());
        let found = NearestField {
            spot: spot(span_of(written, &steps)),
            depth,
            is_equal: reached.is_some_and(|node| field.equals(node)),
        };
        Some(found).filter(&is_wanted)
    })
}

/// `None` if `text` has no object of that kind.
pub(super) fn find(text: &str, field: Field<'_>) -> Option<NearestField> {
    best_like(text, field, |_| true)
}

/// Where a strategic merge patch or a JSON patch in `text` gives the field its value.
pub(super) fn patch(text: &str, field: Field<'_>) -> Option<Spot> {
    // Any object has a name and a kind, and a patch repeats them.
    field.value().filter(|_| field.steps.first() == Some(&"spec".into()) || field.steps.len() > 2)?;
    best_like(text, field, |found| found.is_equal).map(|found| found.spot).or_else(|| {
        let mut found = None;
        for_each_tree(text, &mut |tree, spot| {
            let operations = tree.nodes().filter(|node| node.get("op").is_some());
            found = operations.filter_map(|operation| in_operation(operation, field)).last().map(spot).or(found);
        });
        found
    })
}

fn in_operation(operation: Node<'_>, field: Field<'_>) -> Option<std::ops::Range<usize>> {
    let segments: Vec<_> = operation.get("path")?.as_str()?.split('/').skip(1).collect();
    let leads = |(segment, step): (&&str, &Step)| match step {
        Step::Key(key) => segment.replace("~1", "/").replace("~0", "~") == *key,
        Step::Index(index) => *segment == "-" || segment.parse() == Ok(*index),
    };
    let (start, rest) =
        field.steps.split_at_checked(segments.len()).filter(|(start, _)| segments.iter().zip(*start).all(leads))?;
    let inner = Field { object: Field { steps: start, ..field }.value()?, steps: rest };
    let (steps, reached) = follow(inner, operation.get("value")?);
    inner.equals(reached?).then(|| span_of(operation, &[&["value".into()], &steps[..]].concat()))
}

/// The field's steps as they lead through `written`, where patches and loops have put list items at other positions,
/// and the node at their end if they all do.
fn follow<'w>(field: Field<'_>, mut written: Node<'w>) -> (Vec<Step>, Option<Node<'w>>) {
    let (mut taken, mut rendered) = (Vec::new(), Some(field.object));
    for step in field.steps {
        let (step, next) = match step {
            Step::Key(key) => {
                rendered = rendered.and_then(|node| node.get(key));
                (step.clone(), written.entry(key).map(|(_, value)| value))
            }
            Step::Index(index) => {
                rendered = rendered.and_then(|node| node.items().nth(*index));
                let name = rendered.map(|item| text_at(item, &["name"])).filter(|name| !name.is_empty());
                let namesake = written.items().position(|other| Some(text_at(other, &["name"])) == name);
                let position = namesake.unwrap_or((*index).min(written.items().count().saturating_sub(1)));
                (position.into(), written.items().nth(position))
            }
        };
        taken.push(step);
        let Some(next) = next else { return (taken, None) };
        written = next;
    }
    (taken, Some(written))
}
