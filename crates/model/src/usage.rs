//! What audit logs show of each user, in a size that does not depend on theirs.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    rbac::{PolicyRule, RoleRef},
    right::Right,
    user::User,
};
use crate::{Text, access_request::AccessRequest, wording::counted};

/// More names than this are no fixed set.
const MOST_NAMES: usize = 8;

#[derive(Debug, Default)]
pub struct Usage {
    /// One for each user and set of groups, in order.
    pub activities: Vec<Activity>,
    pub coverage: Coverage,
}

/// How much the logs hold, of any user.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub events: u64,
    /// The events that their delivery has cut short.
    pub unreadable: u64,
    /// The times of the first event and the last, as logged.
    pub from: Option<String>,
    pub to: Option<String>,
    pub seconds: Option<u64>,
    /// Some logs have no `get` or `list` by design, as AKS's `kube-audit-admin` and GKE's Admin Activity.
    #[serde(rename = "hasReads")]
    pub has_reads: bool,
    /// The audit policies of EKS, GKE and OpenShift leave out the requests for Events.
    #[serde(rename = "hasEventRequests")]
    pub has_event_requests: bool,
}

impl Coverage {
    /// The reads that `right` allows, if the log could show none.
    pub fn unseen_reads(&self, right: &Right) -> Vec<Right> {
        let reads = ["get", "list", "watch"].into_iter().filter(|verb| right.verb == *verb || right.verb == "*");
        reads.filter(|_| !self.has_reads).map(|verb| right.with_verb(verb)).collect()
    }

    /// The same for the requests for Events. Of a wildcard, those with which a controller records them.
    pub fn unseen_events(&self, right: &Right) -> Vec<Right> {
        let groups = ["", "events.k8s.io"].into_iter().filter(|group| right.group == *group || right.group == "*");
        let verbs = match (right.resource.as_str(), right.verb.as_str()) {
            _ if self.has_event_requests || right.is_url => vec![],
            ("events", verb) => vec![verb],
            ("*", held) => ["create", "patch"].into_iter().filter(|verb| held == *verb || held == "*").collect(),
            _ => vec![],
        };
        let events = |(group, verb): (&str, &str)| Right {
            group: group.into(),
            resource: "events".into(),
            ..right.with_verb(verb)
        };
        itertools::iproduct!(groups, verbs).map(events).collect()
    }
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let events = counted(self.events as usize, "event");
        let (Some(from), Some(to), Some(seconds)) = (&self.from, &self.to, self.seconds) else {
            return write!(f, "{events} of an unknown time");
        };
        let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
        let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2 * size).unwrap_or((1, "second"));
        write!(f, "{events} in {}, from {from} to {to}", counted((seconds / size) as usize, unit))
    }
}

#[derive(Debug, Default)]
pub struct Activity {
    pub user: User,
    pub uses: Vec<Use>,
    /// Each with whether its request was refused.
    pub writes: BTreeSet<(LoggedWrite, bool)>,
}

/// The requests that differ only in the object's name.
#[derive(Clone, Debug)]
pub struct Use {
    /// Without a name.
    pub right: Right,
    pub is_denied: bool,
    pub names: UsedNames,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UsedNames {
    Few(Vec<Text>),
    Many,
    /// Some request named no object.
    Any,
}

impl UsedNames {
    pub fn add(&mut self, name: &str) {
        match self {
            _ if name.is_empty() => *self = Self::Any,
            Self::Few(known) if known.iter().any(|one| one == name) => {}
            Self::Few(known) if known.len() < MOST_NAMES => known.push(name.into()),
            Self::Few(_) => *self = Self::Many,
            Self::Many | Self::Any => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        match other {
            Self::Few(names) => names.iter().for_each(|name| self.add(name)),
            _ if *self == Self::Any => {}
            wider => *self = wider,
        }
    }
}

/// What a request wrote that takes more than the request's own permission. `namespace` is empty across the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoggedWrite {
    Role {
        namespace: Text,
        name: Text,
        rules: Vec<PolicyRule>,
    },
    Binding {
        namespace: Text,
        role_kind: Text,
        role_name: Text,
    },
    /// A role or binding whose content was not logged.
    Unlogged {
        namespace: Text,
        is_role: bool,
        name: Text,
    },
    /// A right that the server may have asked about beside the request's own, without logging that.
    Checked(Right),
    /// An update whose content was not logged. If it set an owner reference, it took this right.
    MayHaveOwner(Right),
    /// An owner reference that blocks its owner's deletion.
    Owner {
        namespace: Text,
        group: Text,
        kind: Text,
    },
}

impl LoggedWrite {
    pub fn binding(namespace: &str, role: &RoleRef) -> Self {
        Self::Binding { namespace: namespace.into(), role_kind: role.kind.clone(), role_name: role.name.clone() }
    }
}

/// The verbs that no request has: admission and other servers ask about them on a user's behalf.
const UNLOGGED_VERBS: [&str; 6] = ["approve", "attest", "bind", "escalate", "sign", "use"];

/// The subresources of which the same holds.
const UNLOGGED_RESOURCES: [&str; 17] = [
    "builds/custom",
    "builds/docker",
    "builds/source",
    "certificatesigningrequests/nodeclient",
    "certificatesigningrequests/selfnodeclient",
    "endpoints/restricted",
    "imagestreams/layers",
    "nodes/configz",
    "nodes/healthz",
    "nodes/log",
    "nodes/metrics",
    "nodes/pods",
    "nodes/proxy",
    "nodes/spec",
    "nodes/stats",
    "resourceclaims/binding",
    "routes/custom-host",
];

/// Whether `right` can be in use without a trace in the log. A path may be that of any server that asks the cluster.
pub fn is_unlogged(right: &Right) -> bool {
    (right.is_url && right.resource != "*")
        || UNLOGGED_VERBS.contains(&right.verb.as_str())
        || UNLOGGED_RESOURCES.contains(&right.resource.as_str())
        || (right.resource.ends_with("/finalizers") && ["update", "*"].contains(&right.verb.as_str()))
}

/// A request that the API server allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoggedRequest {
    pub user: User,
    pub verb: Text,
    pub group: Text,
    pub resource: Text,
    pub subresource: Text,
    pub namespace: Text,
    pub name: Text,
    /// The path of a request that is for no resource.
    pub url: Option<Text>,
    /// The nodes that its field selector names.
    pub selected_nodes: Vec<Text>,
    /// What [`LoggedRequest::with_body`] kept of the object.
    pub body: Option<Value>,
}

impl LoggedRequest {
    /// Keeps as much of the request's object as NodeRestriction can judge without the object before it.
    #[must_use]
    pub fn with_body(self, body: Option<Value>) -> Self {
        let body = body.filter(|body| body.is_object() && self.user.as_node().is_some());
        let body = body.and_then(|body| match (self.verb.as_str(), self.resource.as_str()) {
            ("create", "pods" | "nodes" | "serviceaccounts" | "certificatesigningrequests" | "resourceslices") => {
                Some(body)
            }
            ("patch", "nodes") => Some(
                json!({"metadata": {"labels": body["metadata"]["labels"]}, "spec": {"taints": body["spec"]["taints"]}}),
            ),
            _ => None,
        });
        Self { body, ..self }
    }

    pub fn request(&self) -> AccessRequest<'_> {
        let Self { verb, group, resource, subresource, namespace, selected_nodes, .. } = self;
        // The log has the name of a new object, which no authorizer sees.
        let name = if verb == "create" && subresource.is_empty() { "" } else { &self.name };
        AccessRequest { verb, group, resource, subresource, namespace, name, url: self.url.as_deref(), selected_nodes }
    }
}
