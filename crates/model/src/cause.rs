//! A field that a gate objects to, and what would satisfy the gate.

use serde_json::Value;

use crate::{
    Object,
    edit::{Change, Edit, Fix},
    route::{Route, Step},
    workload::Workload,
};

/// What to do about a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Cure {
    /// The workload plainly needs it: only a wider grant helps.
    Grant,
    /// An edit, and how it can change the way the program runs.
    Edit { change: Change, risk: Option<&'static str> },
}

/// A field of a pod that a gate objects to. It may be absent.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// From the pod.
    pub route: Route,
    pub cure: Cure,
}

impl Cause {
    /// A field that no edit should take away.
    pub fn needed(route: Route) -> Self {
        Self { route, cure: Cure::Grant }
    }

    /// A field that must have this value.
    pub fn set(route: Route, value: impl Into<Value>, risk: impl Into<Option<&'static str>>) -> Self {
        Self { route, cure: Cure::Edit { change: Change::Set(value.into()), risk: risk.into() } }
    }

    /// A list that must hold this value.
    pub fn append(route: Route, value: impl Into<Value>, risk: &'static str) -> Self {
        Self { route, cure: Cure::Edit { change: Change::Append(value.into()), risk: Some(risk) } }
    }

    /// A field that must go.
    pub fn remove(route: Route, risk: impl Into<Option<&'static str>>) -> Self {
        Self { route, cure: Cure::Edit { change: Change::Remove, risk: risk.into() } }
    }

    /// The cure as an edit of `workload`, unless it takes a grant.
    pub fn fix(&self, workload: &Object<Workload>) -> Option<Fix> {
        let Cure::Edit { change, risk } = &self.cure else { return None };
        let edits = match workload.built() {
            Some(built) => built.edits(&self.route, change)?,
            None => vec![(workload.pod_route(&self.route), change.clone())],
        };
        let edits = edits.into_iter().map(|(route, change)| Edit { place: workload.place(route), change });
        Some(Fix { edits: edits.collect(), risk: *risk })
    }

    /// What an edit must leave in the field, as in `securityContext.runAsNonRoot: true`.
    pub fn wanted(&self) -> Option<String> {
        let (value, brackets) = match &self.cure {
            Cure::Edit { change: Change::Set(value), .. } => (value, false),
            Cure::Edit { change: Change::Append(value), .. } => (value, true),
            _ => return None,
        };
        let value = value.as_str().map_or_else(|| value.to_string(), String::from);
        Some(if brackets { format!("{}: [{value}]", self.field()) } else { format!("{}: {value}", self.field()) })
    }

    /// The cure in words, unless it takes a grant.
    pub fn advice(&self) -> Option<String> {
        let holder = if self.container_steps() > 0 { "the container" } else { "the pod" };
        match (&self.cure, self.wanted()) {
            (Cure::Grant, _) => None,
            (_, Some(wanted)) => Some(format!("set `{wanted}` on {holder}")),
            (_, None) => Some(format!("remove `{}` from {holder}", self.field())),
        }
    }

    /// The field's short name, such as `hostPath` or `capabilities.add`.
    pub fn field_name(&self) -> String {
        let lists = ["securityContext", "volumes", "ports", "volumeMounts"].map(Step::from);
        let steps = self.field().0.into_iter().filter(|step| matches!(step, Step::Key(_)) && !lists.contains(step));
        Route(steps.collect()).to_string()
    }

    /// The field, from its container or from the pod's `spec`.
    fn field(&self) -> Route {
        let spec_steps = usize::from(self.route.0.first() == Some(&"spec".into()));
        Route(self.route.0[self.container_steps().max(spec_steps)..].to_vec())
    }

    /// How many steps of the route lead to a container; 0 for a field of the pod.
    fn container_steps(&self) -> usize {
        match self.route.0.as_slice() {
            [_, Step::Key(list), Step::Index(_), _, ..] if list.ends_with("ontainers") => 3,
            _ => 0,
        }
    }
}

/// How common edits can change the way a program runs.
pub mod risk {
    pub const ROOT_IMAGE: &str =
        "the container will not start if its image runs as root or names its user; --images or --pull would decide it";
    pub const OTHER_USER: &str = "the program will run as another user, and may lose access to its files";
    pub const OTHER_GROUP: &str = "the program will run with other groups, and may lose access to its files";
    pub const CAPABILITIES: &str =
        "the program loses default capabilities, such as changing owners or users; --images or --pull would decide it";
    pub const CAPABILITIES_IN_USE: &str = "the program loses capabilities that it holds as root or from a file";
    pub const SETUID: &str = "set-user-ID programs such as sudo stop working; --images or --pull would decide it";
    pub const SETUID_IN_IMAGE: &str = "the image's set-user-ID programs, such as su, stop working";
    pub const SYSCALLS: &str = "the runtime's default profile blocks some system calls";
    pub const CONFINEMENT: &str = "the program will be confined, and may be denied what it did before";
    pub const UNFILTERED: &str = "the program will run without a seccomp filter";
    pub const NO_TOKEN: &str = "the program can no longer call the API server";
    pub const LOWER_LIMIT: &str = "the program is slowed or killed if it needs more";
    pub const OTHER_NODES: &str = "the pod will run on other nodes";
    pub const READ_ONLY: &str = "the program can no longer write there";
}
