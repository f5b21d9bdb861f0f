//! A field under validation, which knows its own route.

use std::{cell::RefCell, fmt::Debug, ops::RangeInclusive};

use clearance_model::{
    data::feature::Feature,
    fields::{Fields, Held},
    resources::amount_at,
    route::{Route, Step},
    wording::quoted,
};

use crate::validation::Flaw;

/// The flaws of one object.
pub(super) struct Flaws {
    is_of_controller: bool,
    flaws: RefCell<Vec<Flaw>>,
}

impl Flaws {
    pub fn new(is_of_controller: bool) -> Self {
        Self { is_of_controller, flaws: RefCell::default() }
    }

    pub(crate) fn into_flaws(self) -> impl Iterator<Item = Flaw> {
        self.flaws.into_inner().into_iter()
    }
}

/// The way back to the root, on the stack.
#[derive(Clone, Copy)]
enum Way<'w> {
    Root,
    Key(&'w Way<'w>, &'w str),
    Index(&'w Way<'w>, usize),
}

impl Way<'_> {
    fn route(&self) -> Route {
        match *self {
            Self::Root => Route::default(),
            Self::Key(back, key) => back.route().to(key),
            Self::Index(back, index) => back.route().to(Step::Index(index)),
        }
    }
}

pub(super) struct Field<'w, N> {
    pub node: N,
    way: Way<'w>,
    found: &'w Flaws,
}

impl<'t, 'w, N: Fields<'t>> Field<'w, N> {
    pub fn root(node: N, found: &'w Flaws) -> Self {
        Self { node, way: Way::Root, found }
    }

    pub fn has(&self, key: &str) -> bool {
        self.node.field(key).is_some()
    }

    /// Checks the field `key`, if it is there.
    pub fn with(&self, key: &str, check: impl FnOnce(&Field<'_, N>)) {
        if let Some(node) = self.node.field(key) {
            check(&Field { node, way: Way::Key(&self.way, key), found: self.found });
        }
    }

    /// Checks each item of the list at `key`.
    pub fn each(&self, key: &str, mut check: impl FnMut(&Field<'_, N>)) {
        self.with(key, |list| {
            if list.node.held() != Held::List {
                list.flaw("", "Invalid value: must be a list");
            }
            for (index, node) in list.node.elements().enumerate() {
                check(&Field { node, way: Way::Index(&list.way, index), found: self.found });
            }
        });
    }

    /// Records a flaw of the field `key`, or of this one if that is empty.
    pub fn flaw(&self, key: &str, reason: impl Into<String>) {
        self.flaw_unless(None, key, reason);
    }

    pub(crate) fn flaw_unless(&self, unless: impl Into<Option<Feature>>, key: &str, reason: impl Into<String>) {
        let route = if key.is_empty() { self.way.route() } else { self.way.route().to(key) };
        let flaw =
            Flaw { route, is_of_controller: self.found.is_of_controller, reason: reason.into(), unless: unless.into() };
        self.found.flaws.borrow_mut().push(flaw);
    }

    pub fn invalid(&self, key: &str, value: impl Debug, why: &str) {
        self.flaw(key, format!("Invalid value: {value:?}: {why}"));
    }

    /// The string at `key`. The value of another type is not shown, since it may be a variable's.
    pub fn text(&self, key: &str) -> &'t str {
        match self.node.field(key).map(N::held) {
            Some(Held::Text(text)) => return text,
            Some(_) => self.flaw(key, "Invalid value: must be a string (add quotes)"),
            None => {}
        }
        ""
    }

    pub fn required(&self, key: &str) -> &'t str {
        if self.node.field(key).is_none_or(|node| node.held() == Held::Text("")) {
            self.flaw(key, "Required value");
        }
        self.text(key)
    }

    /// The string at `key`, which must be empty or `supported`.
    pub(crate) fn one_of(&self, key: &str, supported: &[&str]) -> &'t str {
        let value = self.text(key);
        if !value.is_empty() && !supported.contains(&value) {
            self.flaw(key, format!("Unsupported value: {value:?}: supported values: {}", quoted(supported)));
        }
        value
    }

    /// The string at `key`, which must be empty or be without `fault`.
    pub fn formed(&self, key: &str, fault: fn(&str) -> Option<&'static str>) -> &'t str {
        let value = self.text(key);
        if let Some(why) = fault(value).filter(|_| !value.is_empty()) {
            self.invalid(key, value, why);
        }
        value
    }

    /// The whole number at `key`, which must be absent or in `range`.
    pub fn within(&self, key: &str, range: RangeInclusive<i64>) -> Option<i64> {
        let number = match self.node.field(key)?.held() {
            Held::Int(number) => number,
            _ => {
                self.flaw(key, "Invalid value: must be a whole number");
                return None;
            }
        };
        match (*range.start(), *range.end()) {
            _ if range.contains(&number) => {}
            (least, i64::MAX) => self.invalid(key, number, &format!("must be greater than or equal to {least}")),
            (least, most) => self.invalid(key, number, &format!("must be between {least} and {most}, inclusive")),
        }
        Some(number)
    }

    /// Checks the quantity at `key`.
    pub fn quantity(&self, key: &str) {
        if let Some(Err(error)) = self.node.field(key).map(amount_at) {
            self.flaw(key, format!("Invalid value: {error}"));
        }
    }

    /// Checks that exactly one of `keys` is set. `what` they are is named in the flaw.
    pub fn exactly_one(&self, keys: &[&str], what: &str) {
        let mut set = keys.iter().filter(|key| self.has(key));
        match (set.next(), set.next()) {
            (None, _) => self.flaw("", format!("Required value: must specify a {what}")),
            (_, Some(second)) => self.flaw(second, format!("Forbidden: may not specify more than 1 {what}")),
            _ => {}
        }
    }
}
