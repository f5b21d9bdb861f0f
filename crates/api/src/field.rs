//! A field under validation. A check of a field that is not set passes, unless it is `required`.

use std::{cell::RefCell, fmt::Debug, hash::Hash};

use clearance_cluster::Cluster;
use clearance_manifest::{Node, Value};
use clearance_model::{
    amount::Amount,
    data::{
        feature::Feature,
        schemas::{Form, Schema},
    },
    names::Fault,
    resources::amount_at,
    route::Step,
    wording::quoted,
};
use foldhash::HashSet;

use crate::{Flaw, FlawKind, way::Way};

/// The validation of one object, which has been decoded.
pub(crate) struct Validation<'v> {
    cluster: &'v Cluster,
    schema: Schema,
    flaws: RefCell<Vec<Flaw>>,
}

impl<'v> Validation<'v> {
    pub fn run<'t>(
        cluster: &'v Cluster,
        schema: Schema,
        object: Node<'t>,
        check: impl FnOnce(&Field<'_, 't>),
    ) -> Vec<Flaw> {
        let validation = Self { cluster, schema, flaws: RefCell::default() };
        check(&Field { node: Some(object), way: Way::Root, validation: &validation });
        validation.flaws.into_inner()
    }
}

pub(crate) struct Field<'w, 't> {
    pub node: Option<Node<'t>>,
    way: Way<'w>,
    validation: &'w Validation<'w>,
}

impl<'t> Field<'_, 't> {
    fn below(&self, path: &str) -> Option<Node<'t>> {
        // `split` is slow to start, and most paths are one short key.
        let (mut node, mut rest) = (self.node?, path);
        while let Some(dot) = rest.bytes().position(|byte| byte == b'.') {
            (node, rest) = (node.get(&rest[..dot])?, &rest[dot + 1..]);
        }
        node.get(rest)
    }

    /// The field at `path`, whose keys have dots between them.
    pub fn at<'a>(&'a self, path: &'a str) -> Field<'a, 't> {
        Field { node: self.below(path), way: Way::Path(&self.way, path), validation: self.validation }
    }

    /// The same, if it is set.
    pub fn get<'a>(&'a self, path: &'a str) -> Option<Field<'a, 't>> {
        Some(self.at(path)).filter(Field::is_set)
    }

    pub fn has(&self, path: &str) -> bool {
        self.at(path).is_set()
    }

    /// Checks the field at `path`, if it is set.
    pub fn with(&self, path: &str, check: impl FnOnce(&Field<'_, 't>)) {
        self.get(path).inspect(check);
    }

    /// The items of the list at `path`.
    pub fn items<'a>(&'a self, path: &'a str) -> impl Iterator<Item = Field<'a, 't>> {
        let nodes = self.below(path).into_iter().flat_map(Node::items).enumerate();
        nodes.map(move |(index, node)| self.inner(node, Way::Item(&self.way, path, index)))
    }

    pub fn each(&self, path: &str, mut check: impl FnMut(&Field<'_, 't>)) {
        self.items(path).for_each(|item| check(&item));
    }

    /// The keys and values of the map at `path`.
    pub fn entries<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'t str, Field<'a, 't>)> {
        self.below(path).into_iter().flat_map(Node::entries).map(move |(key, node)| {
            let key = key.as_str().unwrap_or_default();
            (key, self.inner(node, Way::Entry(&self.way, path, key)))
        })
    }

    /// One entry of the map at `path`. Its key may hold dots.
    pub fn entry<'a>(&'a self, path: &'a str, key: &'a str) -> Field<'a, 't> {
        let node = self.below(path).and_then(|map| map.entry(key)).map(|(_, value)| value);
        Field { node, way: Way::Entry(&self.way, path, key), validation: self.validation }
    }

    fn inner<'a>(&'a self, node: Node<'t>, way: Way<'a>) -> Field<'a, 't> {
        Field { node: Some(node), way, validation: self.validation }
    }

    /// As Go sees it: an empty value is none, unless the field is a pointer or an item.
    pub fn is_set(&self) -> bool {
        let Some(node) = self.node else { return false };
        match node.value() {
            Value::List => node.items().next().is_some(),
            Value::Null | Value::String("") | Value::Int(0) | Value::Bool(false) => self.keeps_zero(),
            Value::Map if node.entries().next().is_none() => {
                !matches!(self.validation.schema.along(&self.way.route().0).form, Form::Map(_))
            }
            _ => true,
        }
    }

    /// Whether its type has such a field in this release.
    pub fn has_field(&self, name: &str) -> bool {
        self.validation.schema.along(&self.way.route().0).field(name).is_some()
    }

    fn keeps_zero(&self) -> bool {
        let route = self.way.route();
        let Some((Step::Key(key), way)) = route.0.split_last() else { return true };
        self.validation.schema.along(way).field(key).is_none_or(|field| field.is_pointer)
    }

    pub fn text(&self) -> &'t str {
        self.node.and_then(Node::as_str).unwrap_or_default()
    }

    /// The string, or the API's default for it.
    pub fn text_or(&self, default: &'t str) -> &'t str {
        if self.is_set() { self.text() } else { default }
    }

    pub fn is_text(&self) -> bool {
        self.node.and_then(Node::as_str).is_some()
    }

    pub fn number(&self) -> Option<i64> {
        match self.node?.value() {
            Value::Int(number) => Some(number),
            Value::Float(number) => Some(number as i64),
            Value::Null => Some(0),
            _ => None,
        }
    }

    pub fn amount(&self) -> Option<Amount> {
        amount_at(self.node?).ok()
    }

    pub fn is_true(&self) -> bool {
        self.node.is_some_and(|node| node.value() == Value::Bool(true))
    }

    /// How many items or entries it has.
    pub fn count(&self) -> usize {
        self.node.map_or(0, |node| node.items().count() + node.entries().count())
    }

    pub fn cluster(&self) -> &Cluster {
        self.validation.cluster
    }

    pub fn cluster_has(&self, feature: Feature) -> bool {
        self.validation.cluster.has(feature)
    }

    pub fn flaw(&self, kind: FlawKind, reason: impl Into<String>) {
        self.validation.flaws.borrow_mut().push(Flaw::new(kind, self.way.route(), reason));
    }

    /// Shows the value if it is a scalar.
    pub fn invalid(&self, why: &str) {
        match self.node.map(Node::value) {
            Some(Value::Int(number)) => self.invalid_value(number, why),
            Some(Value::Float(number)) => self.invalid_value(number, why),
            Some(Value::Bool(flag)) => self.invalid_value(flag, why),
            Some(Value::String(text)) => self.invalid_value(text, why),
            Some(Value::Map | Value::List | Value::Null) => {
                self.flaw(FlawKind::Invalid, format!("Invalid value: {why}"))
            }
            None => self.flaw(FlawKind::Missing, format!("Invalid value: {why}")),
        }
    }

    pub fn invalid_value(&self, value: impl Debug, why: &str) {
        self.flaw(FlawKind::Invalid, format!("Invalid value: {value:?}: {why}"));
    }

    pub fn invalid_if(&self, condition: bool, why: &str) -> &Self {
        if condition {
            self.invalid(why);
        }
        self
    }

    pub fn missing(&self, why: &str) {
        self.flaw(
            FlawKind::Missing,
            if why.is_empty() { "Required value".into() } else { format!("Required value: {why}") },
        );
    }

    pub fn required(&self) -> &Self {
        self.required_if(true, "")
    }

    pub fn required_if(&self, condition: bool, why: &str) -> &Self {
        if condition && !self.is_set() {
            self.missing(why);
        }
        self
    }

    /// An item or a pointer that is there must not be empty.
    pub fn not_empty(&self) -> &Self {
        if self.text().is_empty() && self.is_set() {
            self.missing("");
        }
        self
    }

    pub fn forbidden(&self, why: &str) {
        self.flaw(FlawKind::Invalid, format!("Forbidden: {why}"));
    }

    pub fn forbidden_if(&self, condition: bool, why: &str) -> &Self {
        if condition && self.is_set() {
            self.forbidden(why);
        }
        self
    }

    pub fn one_of(&self, supported: &[&str]) -> &Self {
        let value = self.text();
        if !supported.contains(&value) && self.is_set() {
            let reason = format!("Unsupported value: {value:?}: supported values: {}", quoted(supported));
            let flaw = Flaw::new(FlawKind::Invalid, self.way.route(), reason);
            self.validation.flaws.borrow_mut().push(crate::hints::for_choice(flaw, value, supported.iter().copied()));
        }
        self
    }

    /// Holds the string to the form of a name.
    pub fn is(&self, fault: impl FnOnce(&str) -> Fault) -> &Self {
        if let Some(why) = self.node.and_then(|_| fault(self.text())).filter(|_| self.is_set()) {
            self.invalid(why);
        }
        self
    }

    fn bounded(&self, is_sound: impl FnOnce(i64) -> bool, why: impl FnOnce() -> String) -> &Self {
        if self.number().is_some_and(|number| !is_sound(number)) && self.is_set() {
            self.invalid(&why());
        }
        self
    }

    pub fn between(&self, least: i64, most: i64) -> &Self {
        self.bounded(
            |number| (least..=most).contains(&number),
            || format!("must be between {least} and {most}, inclusive"),
        )
    }

    pub fn at_least(&self, least: i64) -> &Self {
        self.bounded(|number| number >= least, || format!("must be greater than or equal to {least}"))
    }

    pub fn at_most(&self, most: i64) -> &Self {
        self.bounded(|number| number <= most, || format!("must be less than or equal to {most}"))
    }

    pub fn at_most_items(&self, most: usize) -> &Self {
        if self.count() > most {
            self.flaw(FlawKind::Invalid, format!("Too many: {}: must have at most {most} items", self.count()));
        }
        self
    }

    pub fn at_most_bytes(&self, size: usize, most: usize) -> &Self {
        if size > most {
            self.flaw(FlawKind::Invalid, format!("Too long: may not be more than {most} bytes"));
        }
        self
    }

    /// Its `key` must not be among those `seen`.
    pub fn unique<K: Hash + Eq + Debug>(&self, seen: &mut HashSet<K>, key: K) -> &Self {
        if seen.contains(&key) {
            self.flaw(FlawKind::Invalid, format!("Duplicate value: {key:?}"));
        }
        seen.insert(key);
        self
    }

    /// Exactly one of `keys` must be set. `what` they are is named in the flaw.
    pub fn exactly_one(&self, keys: &[&str], what: &str) {
        let mut set = keys.iter().filter_map(|key| self.get(key));
        match (set.next(), set.next()) {
            (None, _) => self.missing(&format!("must specify a {what}")),
            (_, Some(second)) => second.forbidden(&format!("may not specify more than 1 {what}")),
            _ => {}
        }
    }

    pub fn all_required(&self, keys: &[&str]) {
        keys.iter().for_each(|key| _ = self.at(key).required());
    }
}
