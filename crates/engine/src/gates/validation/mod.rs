//! The API server's validation of a pod, as far as it concerns the fields that gates read.

mod containers;
mod context;
mod profiles;
mod sysctls;
mod systems;
mod volumes;

use foldhash::HashSet;

use crate::{
    cluster::Cluster,
    model::{pod::Pod, workload::Workload},
    route::Route,
    wording::quoted,
};

/// A field that makes a pod invalid.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// From the pod.
    pub route: Route,
    /// In the API server's words.
    pub reason: String,
}

/// Why `cluster` refuses `pod`, which admission made of `workload`'s.
pub fn validate(cluster: &Cluster, workload: &Workload, pod: &Pod) -> Vec<Invalid> {
    let mut problems = Problems::default();
    volumes::validate(cluster, workload, pod, &mut problems);
    containers::validate(workload, pod, &mut problems);
    context::validate(cluster, pod, &mut problems);
    profiles::validate(pod, &mut problems);
    sysctls::validate(cluster, pod, &mut problems);
    systems::validate(cluster, pod, &mut problems);
    problems.0
}

/// What is wrong so far. Routes are passed as functions, since most fields are sound.
#[derive(Default)]
struct Problems(Vec<Invalid>);

impl Problems {
    fn add(&mut self, route: Route, reason: impl Into<String>) {
        self.0.push(Invalid { route, reason: reason.into() });
    }

    fn invalid(&mut self, route: Route, value: impl std::fmt::Debug, why: &str) {
        self.add(route, format!("Invalid value: {value:?}: {why}"));
    }

    fn required(&mut self, value: &str, route: impl Fn() -> Route) {
        if value.is_empty() {
            self.add(route(), "Required value");
        }
    }

    fn one_of(&mut self, value: Option<&str>, supported: &[&str], route: impl Fn() -> Route) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.add(route(), format!("Unsupported value: {value:?}: supported values: {}", quoted(supported)));
        }
    }

    /// The name of a container or volume, which must not be among those `seen`.
    fn name<'n>(&mut self, name: &'n str, seen: &mut HashSet<&'n str>, route: impl Fn() -> Route) {
        if name.is_empty() {
            self.add(route(), "Required value");
        } else if name.len() > 63 || !is_word(name, &['-']) {
            let why = "must be an RFC 1123 label: up to 63 lower-case letters, digits and inner dashes";
            self.invalid(route(), name, why);
        } else if !seen.insert(name) {
            self.add(route(), format!("Duplicate value: {name:?}"));
        }
    }

    fn no_backsteps(&mut self, path: &str, route: impl Fn() -> Route) {
        if path.contains("..") && path.split('/').any(|step| step == "..") {
            self.invalid(route(), path, "must not contain '..'");
        }
    }

    /// A path that must stay below where it starts.
    fn descending(&mut self, path: &str, route: impl Fn() -> Route) {
        if path.starts_with('/') {
            self.invalid(route(), path, "must be a relative path");
        }
        self.no_backsteps(path, route);
    }
}

/// Whether `text` is lower-case letters and digits, with `joiners` only between them.
fn is_word(text: &str, joiners: &[char]) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || joiners.contains(&c))
}
