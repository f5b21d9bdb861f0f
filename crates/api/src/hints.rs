//! What the author of an unknown field, or of a value of the wrong type, will have meant.

use clearance_manifest::Node;
use clearance_model::{
    data::schemas::{Form, Schema},
    edit::Change,
    names::nearest,
    route::{Route, Step},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Flaw, FlawKind};

/// The fields that an object may have, whoever defines them.
pub(crate) trait Layout<'s>: Copy {
    fn names(self) -> Vec<&'s str>;

    fn step(self, step: &Step) -> Option<Self>;

    /// Through any lists, the mapping that a field holds.
    fn mapping(self, name: &str) -> Option<Self>;

    fn along(self, steps: &[Step]) -> Option<Self> {
        steps.iter().try_fold(self, Self::step)
    }
}

impl Layout<'static> for Schema {
    fn names(self) -> Vec<&'static str> {
        self.fields().map(|field| field.name).collect()
    }

    fn step(self, step: &Step) -> Option<Self> {
        Some(Schema::along(self, std::slice::from_ref(step)))
    }

    fn mapping(self, name: &str) -> Option<Self> {
        let inner = self.at(name);
        Some(if matches!(inner.form, Form::List(_)) { inner.item() } else { inner })
    }
}

/// The flaw of the key at `route`, which `root` does not have there.
pub(crate) fn unknown_field<'s>(root: impl Layout<'s>, object: Node<'_>, route: Route) -> Flaw {
    let flaw = Flaw::new(FlawKind::UnknownField, route.clone(), "unknown field");
    let Some((Step::Key(key), way)) = route.0.split_last() else { return flaw };
    let Some(holder) = root.along(way) else { return flaw };
    let (names, written) = (holder.names(), object.along(way));
    let is_free = |name: &str| written.is_none_or(|written| written.entry(name).is_none());
    if let Some(meant) = names.iter().find(|name| name.eq_ignore_ascii_case(key)) {
        let value = object.along(&route.0).and_then(|value| Value::deserialize(value).ok()).filter(|_| is_free(meant));
        let rename =
            |value| vec![(Route(way.to_vec()).to(*meant), Change::Set(value)), (route.clone(), Change::Remove)];
        return flaw.cured(format!("did you mean `{meant}`?"), value.map(rename).unwrap_or_default());
    }
    let near = nearest(key, names.iter().copied());
    match (near.filter(|name| is_free(name)), home(root, way, key), near) {
        (Some(meant), ..) | (_, None, Some(meant)) => flaw.help(format!("did you mean `{meant}`?")),
        (_, Some(home), _) if home.0.is_empty() => flaw.help(format!("`{key}` belongs at the top of the object")),
        (_, Some(home), _) => flaw.help(format!("`{key}` belongs under `{home}`: check its indentation")),
        (None, None, None) => flaw,
    }
}

/// The nearest mapping that has a field `key`: a level or two in, out, or in a neighbour of the holder.
fn home<'s, L: Layout<'s>>(root: L, way: &[Step], key: &str) -> Option<Route> {
    let holders = (0..=way.len()).rev().map(|length| &way[..length]);
    let holders: Vec<_> = holders.filter_map(|way| Some((Route(way.to_vec()), root.along(way)?))).collect();
    let inside = |(route, layout): &(Route, L)| -> Vec<(Route, L)> {
        let names = layout.names().into_iter().filter(|name| !matches!(*name, "status" | "managedFields"));
        names.filter_map(|name| Some((route.clone().to(name), layout.mapping(name)?))).collect()
    };
    let (outer, children) =
        (|| holders.iter().skip(1).filter(|(_, one)| !one.names().is_empty()), inside(holders.first()?));
    let grandchildren = children.iter().flat_map(inside);
    let near = outer().take(1).cloned().chain(children.iter().cloned());
    let mut all =
        near.chain(outer().skip(1).take(2).cloned()).chain(grandchildren).chain(outer().take(1).flat_map(inside));
    all.find(|(_, layout)| layout.names().contains(&key)).map(|(route, _)| route)
}

/// For a value that is none of the `supported` ones.
pub(crate) fn for_choice<'k>(flaw: Flaw, value: &str, supported: impl IntoIterator<Item = &'k str>) -> Flaw {
    let Some(meant) = nearest(value, supported) else { return flaw };
    let edit = meant.eq_ignore_ascii_case(value).then(|| (flaw.route.clone(), Change::Set(meant.into())));
    flaw.cured(format!("did you mean `{meant}`?"), edit.into_iter().collect())
}

/// For a scalar where a string must be, or a string where a number or a boolean must be. It shows no value, which
/// may be a credential.
pub(crate) fn for_quotes(flaw: Flaw, node: Node<'_>, wanted: &str) -> Flaw {
    let unquoted = node.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let (help, value) = match (wanted, unquoted) {
        ("string", _) if let Some(written) = node.bare_scalar() => ("put the value in quotes", written.into()),
        ("integer", Some(value)) if value.is_i64() => ("remove the quotes", value),
        ("boolean", Some(value)) if value.is_boolean() => ("remove the quotes", value),
        _ => return flaw,
    };
    let edits = vec![(flaw.route.clone(), Change::Set(value))];
    flaw.cured(help, edits)
}
