//! What every migration comes to.

use std::fmt;

use clearance_model::{Object, Text, edit::Edit, json::text};
use serde::Serialize;
use serde_json::Value;

/// Steps to take in order. A cluster that needs no migration has none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    pub steps: Vec<PlanStep>,
    /// What the proofs take for granted, and what the plan leaves alone.
    pub notes: Vec<String>,
}

impl Plan {
    /// Whether every step is proved to break nothing.
    pub fn is_safe(&self) -> bool {
        self.steps.iter().all(|step| step.breaks.is_empty())
    }
}

/// Actions that belong together. Its proof holds only after all the steps before it.
#[derive(Clone, Debug, Serialize)]
pub struct PlanStep {
    /// A few words with dashes, fit for a file's name.
    pub name: &'static str,
    pub title: String,
    pub actions: Vec<PlanAction>,
    /// What works before the step and would not, or might not, after it.
    pub breaks: Vec<Breakage>,
    /// The same change for the manifests in the input, where they have a place for it.
    #[serde(skip)]
    pub edits: Vec<Edit>,
}

impl PlanStep {
    pub(super) fn new(name: &'static str, title: impl Into<String>, actions: Vec<PlanAction>) -> Self {
        Self { name, title: title.into(), actions, breaks: Vec::new(), edits: Vec::new() }
    }
}

/// One change. Making it twice is the same as making it once.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PlanAction {
    /// Creates the object, or gives the existing one these fields.
    Apply { target: PlanTarget, object: Value },
    /// Changes an object that must exist.
    Patch { target: PlanTarget, patch_type: PatchType, patch: Value },
    /// Deletes the object, if it exists.
    Delete { target: PlanTarget },
    /// Something that the API cannot do, and that later steps depend on.
    Manual { target: Option<PlanTarget>, instruction: String, attachment: Option<Attachment> },
}

impl PlanAction {
    pub(super) fn apply(object: Value) -> Self {
        let metadata = &object["metadata"];
        let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
        Self::Apply {
            target: PlanTarget::new(text(&object["apiVersion"]), text(&object["kind"]), namespace, name),
            object,
        }
    }

    pub(super) fn merge(target: PlanTarget, patch: Value) -> Self {
        Self::Patch { target, patch_type: PatchType::Merge, patch }
    }

    pub(super) fn manual(target: Option<PlanTarget>, instruction: impl Into<String>) -> Self {
        Self::Manual { target, instruction: instruction.into(), attachment: None }
    }
}

/// How a patch is read, named as by `kubectl patch --type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchType {
    /// A JSON merge patch, in which a list replaces a list.
    Merge,
    /// A strategic merge patch, which finds containers by name.
    Strategic,
}

impl fmt::Display for PatchType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A document that a manual action needs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attachment {
    pub file: &'static str,
    pub content: Value,
}

/// An object in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanTarget {
    pub api_version: Text,
    pub kind: Text,
    /// Empty for a cluster-wide object.
    pub namespace: Text,
    pub name: Text,
}

impl PlanTarget {
    pub(super) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub(super) fn of<T>(api_version: &str, object: &Object<T>) -> Self {
        Self::new(api_version, object.kind, object.namespace(), object.name())
    }

    /// The API group; empty for the core one.
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }
}

impl fmt::Display for PlanTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// Something that a step would break.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Breakage {
    /// A workload, or a client of the API server.
    pub subject: String,
    pub certainty: Certainty,
    pub reason: String,
}

impl Breakage {
    pub(super) fn certain(subject: impl fmt::Display, reason: impl Into<String>) -> Self {
        Self { subject: subject.to_string(), certainty: Certainty::Certain, reason: reason.into() }
    }

    pub(super) fn unknown(subject: impl fmt::Display, reason: impl Into<String>) -> Self {
        Self { certainty: Certainty::Unknown, ..Self::certain(subject, reason) }
    }
}

impl fmt::Display for Breakage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.reason)
    }
}

/// How sure a proof is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    Certain,
    /// The input cannot decide it. The reason names what is missing.
    Unknown,
}
