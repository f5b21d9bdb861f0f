//! The two sides of an update, for the rules of a kind to compare.

use std::cell::RefCell;

use clearance_cluster::Cluster;
use clearance_model::{
    amount::Amount,
    data::schemas::{Form, Schema},
    json::{entries, items},
    route::{Route, Step},
};
use serde_json::Value;

use crate::{Flaw, FlawKind};

pub(crate) const IMMUTABLE: &str = "Invalid value: field is immutable";

/// Both objects have their defaults. Paths have dots between their keys.
pub(crate) struct Changes<'c> {
    pub cluster: &'c Cluster,
    pub schema: Schema,
    pub old: &'c Value,
    pub new: &'c Value,
    /// The old object is a server's, and no manifest.
    pub is_stored: bool,
    /// The keys that the old object lacks, wherever they stand.
    pub redacted: &'c [&'c str],
    pub flaws: RefCell<Vec<Flaw>>,
}

pub(crate) fn at<'v>(value: &'v Value, path: &str) -> &'v Value {
    path.split('.').fold(value, |inner, key| &inner[key])
}

pub(crate) fn route(path: &str) -> Route {
    path.split('.').fold(Route::default(), Route::to)
}

impl Changes<'_> {
    /// The old value and the new one.
    pub fn both(&self, path: &str) -> (&Value, &Value) {
        (at(self.old, path), at(self.new, path))
    }

    /// The first field at or below `path` that differs, apart from those at `except`, in which `*` is any item.
    pub fn first(&self, path: &str, except: &[&str]) -> Option<Route> {
        let (mut route, (old, new)) = (route(path), self.both(path));
        let depth = route.0.len();
        let is_step = |(step, word): (&Step, &str)| word == "*" || matches!(step, Step::Key(key) if key == word);
        let is_excepted = |route: &Route| {
            let is_it = |path: &&str| {
                path.split('.').count() == route.0.len() - depth
                    && route.0[depth..].iter().zip(path.split('.')).all(is_step)
            };
            except.iter().any(is_it)
                || matches!(route.0.last(), Some(Step::Key(key)) if self.redacted.contains(&key.as_str()))
        };
        self.differs(old, new, &mut route, &is_excepted).then_some(route)
    }

    /// If they do, `route` is left at the field.
    fn differs(&self, old: &Value, new: &Value, route: &mut Route, is_excepted: &dyn Fn(&Route) -> bool) -> bool {
        if old == new || is_excepted(route) {
            return false;
        }
        let form = self.schema.along(&route.0).form;
        let mut below = |step: Step, old, new| {
            route.0.push(step);
            self.differs(old, new, route, is_excepted) || route.0.pop().is_none()
        };
        match (old, new, form) {
            (Value::Object(_), Value::Object(_), _) | (_, _, Form::Map(_)) => {
                entries(new).chain(entries(old)).any(|(key, _)| below(key.as_str().into(), &old[key], &new[key]))
            }
            (_, _, Form::List(_)) => {
                (0..items(old).len().max(items(new).len())).any(|index| below(index.into(), &old[index], &new[index]))
            }
            (Value::String(_), Value::String(_), Form::Quantity) => {
                Amount::of_json(old).ok().map(Amount::nanos) != Amount::of_json(new).ok().map(Amount::nanos)
            }
            _ => true,
        }
    }

    pub fn refuse(&self, route: Route, reason: &str) {
        self.flaws.borrow_mut().push(Flaw::new(FlawKind::Immutable, route, reason));
    }

    /// The old object is a manifest, and what the server then gave it decides.
    pub fn undecided(&self, path: &str, missing: &str) {
        self.flaws.borrow_mut().push(Flaw::new(FlawKind::Undecided, route(path), missing));
    }

    pub fn immutable(&self, paths: &[&str]) {
        paths.iter().for_each(|path| self.fixed(path, &[], IMMUTABLE));
    }

    pub fn fixed(&self, path: &str, except: &[&str], reason: &str) {
        self.first(path, except).into_iter().for_each(|route| self.refuse(route, reason));
    }
}
