//! What is wrong with a pod, and the checks that many fields share.

use clearance_model::{names::dns_label, route::Route, wording::quoted};
use foldhash::HashSet;

use crate::{Flaw, FlawKind};

/// A field that makes a pod invalid.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// From the pod.
    pub route: Route,
    /// In the API server's words.
    pub reason: String,
}

impl Invalid {
    pub fn into_flaw(self) -> Flaw {
        Flaw::new(FlawKind::Invalid, self.route, self.reason)
    }
}

/// What is wrong so far. Routes are passed as functions, since most fields are sound.
#[derive(Default)]
pub(super) struct Problems(pub Vec<Invalid>);

impl Problems {
    pub fn add(&mut self, route: Route, reason: impl Into<String>) {
        self.0.push(Invalid { route, reason: reason.into() });
    }

    pub fn invalid(&mut self, route: Route, value: impl std::fmt::Debug, why: &str) {
        self.add(route, format!("Invalid value: {value:?}: {why}"));
    }

    pub fn required(&mut self, value: &str, route: impl Fn() -> Route) {
        if value.is_empty() {
            self.add(route(), "Required value");
        }
    }

    pub(crate) fn one_of(&mut self, value: Option<&str>, supported: &[&str], route: impl Fn() -> Route) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.add(route(), format!("Unsupported value: {value:?}: supported values: {}", quoted(supported)));
        }
    }

    /// The name of a container or volume, which must not be among those `seen`.
    pub fn name<'n>(&mut self, name: &'n str, seen: &mut HashSet<&'n str>, route: impl Fn() -> Route) {
        if name.is_empty() {
            self.add(route(), "Required value");
        } else if let Some(why) = dns_label(name) {
            self.invalid(route(), name, why);
        } else if !seen.insert(name) {
            self.add(route(), format!("Duplicate value: {name:?}"));
        }
    }

    pub(crate) fn no_backsteps(&mut self, path: &str, route: impl Fn() -> Route) {
        if path.contains("..") && path.split('/').any(|step| step == "..") {
            self.invalid(route(), path, "must not contain '..'");
        }
    }

    /// A path that must stay below where it starts.
    pub(crate) fn descending(&mut self, path: &str, route: impl Fn() -> Route) {
        if path.starts_with('/') {
            self.invalid(route(), path, "must be a relative path");
        }
        self.no_backsteps(path, route);
    }
}
