//! A failed check, and the phrases that the API server builds its words from.

use std::{collections::BTreeSet, fmt};

use clearance_model::{
    cause::Cause,
    pod::{Container, ContainerSlot, pod_context},
    route::Route,
    wording::{plural, quoted},
};
use serde_with::SerializeDisplay;

/// One failed check. It is displayed as the API server words it: `reason (detail)`.
#[derive(Clone, Debug, PartialEq, SerializeDisplay)]
pub struct Violation {
    pub reason: &'static str,
    pub detail: String,
    /// The fields at fault; at least one.
    pub causes: Vec<Cause>,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

/// Whose security context a field is in.
#[derive(Clone, Copy)]
pub(super) enum ContextOwner<'p> {
    Pod,
    Container(ContainerSlot, &'p str),
}

impl ContextOwner<'_> {
    pub fn context(self, field: &str) -> Route {
        match self {
            Self::Pod => pod_context(field),
            Self::Container(slot, _) => slot.context(field),
        }
    }
}

/// What a check has objected to so far.
#[derive(Default)]
pub(super) struct Offences<'p> {
    pod: bool,
    pub containers: Vec<&'p str>,
    /// Sorted and without repeats, as the API server lists them.
    pub values: BTreeSet<String>,
    pub causes: Vec<Cause>,
}

impl<'p> Offences<'p> {
    pub fn add(&mut self, holder: ContextOwner<'p>, cause: Cause) {
        match holder {
            ContextOwner::Pod => self.pod = true,
            ContextOwner::Container(_, name) if self.containers.last() == Some(&name) => {}
            ContextOwner::Container(_, name) => self.containers.push(name),
        }
        self.causes.push(cause);
    }

    pub(crate) fn add_value(&mut self, holder: ContextOwner<'p>, value: impl ToString, cause: Cause) {
        self.values.insert(value.to_string());
        self.add(holder, cause);
    }

    /// Blames containers that lack a setting, which `cause` gives to the pod for all of them.
    pub fn inherit(
        &mut self,
        lacking: impl Iterator<Item = (ContextOwner<'p>, &'p Container)>,
        cause: impl FnOnce() -> Cause,
    ) {
        self.containers.extend(lacking.map(|(_, container)| container.name.as_str()));
        self.causes.extend((!self.containers.is_empty()).then(cause));
    }

    /// `pod`, `container "a"`, or `pod and containers "a", "b"`.
    pub fn who(&self) -> String {
        let containers = || named(&self.containers, "container", "containers");
        match (self.pod, self.containers.is_empty()) {
            (true, true) => "pod".into(),
            (true, false) => format!("pod and {}", containers()),
            (false, true) => String::new(),
            (false, false) => containers(),
        }
    }

    /// `container "a" uses`, or `containers "a", "b" use`.
    pub(crate) fn who_uses(&self) -> String {
        format!("{} {}", self.who(), plural(self.containers.len(), "uses", "use"))
    }

    /// The violation, if there was any offence.
    pub fn violation(self, reason: &'static str, detail: impl FnOnce(&Self) -> String) -> Option<Violation> {
        (!self.causes.is_empty()).then(|| Violation { reason, detail: detail(&self), causes: self.causes })
    }
}

/// `volume "a"`, or `volumes "a", "b"`.
pub(super) fn named<T: fmt::Display>(
    names: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    one: &str,
    many: &str,
) -> String {
    let names = names.into_iter();
    format!("{} {}", plural(names.len(), one, many), quoted(names))
}
