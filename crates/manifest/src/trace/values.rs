//! A field among the values of a chart, a release or an application.

use clearance_model::route::Step;

use super::{Field, Spot, for_each_tree, manifest::likeness, text_at};
use crate::Node;

/// The keys under which releases, applications and kustomizations hold values.
const HOLDERS: [&str; 3] = ["values", "valuesObject", "valuesInline"];

/// The key and the spot of the value in `text` that gives `field`. If the template names a `key`, it is that one.
/// Otherwise it is the one with the field's value whose keys end most like the field's.
pub(super) fn find(text: &str, field: Field<'_>, key: Option<&str>, release: Option<&str>) -> Option<(String, Spot)> {
    let field = field.up_to_last_key()?;
    let (mut own_keys, mut names) = (Vec::new(), Vec::new());
    for (position, step) in field.steps.iter().enumerate() {
        match step {
            Step::Key(key) => own_keys.push(key.as_str()),
            Step::Index(_) => names.extend(
                Field { steps: &field.steps[..=position], ..field }.value().map(|item| text_at(item, &["name"])),
            ),
        }
    }
    let mut best = None;
    for_each_tree(text, &mut |tree, spot| {
        for root in tree
            .roots()
            .filter(|root| root.get("spec").is_none() || release.is_none_or(|name| likeness(*root, name).is_some()))
        {
            let is_object = root.get("apiVersion").is_some() || root.get("helmCharts").is_some();
            for_each_entry(root, &mut Vec::new(), &mut |keys, written, value| {
                let start = keys.iter().position(|key| HOLDERS.contains(key)).map(|holder| holder + 1);
                let Some(keys) = (if is_object { start } else { Some(0) }).map(|start| &keys[start..]) else { return };
                let common =
                    keys.iter().rev().zip(own_keys.iter().rev()).take_while(|(one, other)| one == other).count();
                let is_it = key.map_or(common > 0, |key| keys.join(".") == key) && field.equals(value);
                let score = (common, keys.iter().filter(|key| names.contains(key)).count());
                if is_it && best.as_ref().is_none_or(|(known, _)| score > *known) {
                    best = Some((score, (keys.join("."), spot(written.span()))));
                }
            });
        }
    });
    best.map(|(_, found)| found)
}

/// The spot of the last of `keys` in a file of values.
pub(super) fn at_keys(text: &str, wanted: &[String]) -> Option<Spot> {
    let mut found = None;
    for_each_tree(if wanted.is_empty() { "" } else { text }, &mut |tree, spot| {
        for root in tree.roots() {
            for_each_entry(root, &mut Vec::new(), &mut |keys, written, _| {
                found = (keys == wanted).then(|| spot(written.span())).or(found);
            });
        }
    });
    found
}

fn for_each_entry<'t>(node: Node<'t>, keys: &mut Vec<&'t str>, visit: &mut impl FnMut(&[&str], Node<'t>, Node<'t>)) {
    node.items().for_each(|item| for_each_entry(item, keys, visit));
    for (key, value) in node.entries() {
        keys.push(key.as_str().unwrap_or_default());
        visit(keys, key, value);
        for_each_entry(value, keys, visit);
        keys.pop();
    }
}
