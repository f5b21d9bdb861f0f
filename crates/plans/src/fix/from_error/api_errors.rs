//! What the API server and its clients say of an object that cannot be stored.

use clearance_model::{data::kinds::BuiltInKind, version::KubeVersion};

use super::known::{Explanation, KnownError, steps};

const SHOW_LINE: &str = "`clearance check --cluster` on the manifest shows the line";
const MEND: &str =
    "`clearance check` on the manifest shows the line and what was meant, and `clearance fix` edits what it can";

pub(super) static ERRORS: &[KnownError] = &[
    KnownError {
        gate: "Validation",
        word: "matches",
        pattern: r#"no matches for kind "(\w+)" in version "([^"]+)""#,
        explain: |parts| {
            let (kind, api_version) = (parts.get(1), parts.get(2));
            steps(format!("the cluster does not serve {kind} in `{api_version}`"), [unserved(&kind, &api_version)])
        },
    },
    KnownError {
        gate: "Validation",
        word: "unknown",
        pattern: r#"unknown field "([^"]+)""#,
        explain: |parts| unknown_field(&parts.get(1)),
    },
    KnownError {
        gate: "Validation",
        word: "declared",
        pattern: r"\.([^\s:]+): field not declared in schema",
        explain: |parts| unknown_field(&parts.get(1)),
    },
    KnownError {
        gate: "Validation",
        word: "unmarshal",
        pattern: r"cannot unmarshal (\w+)(?: \S+)? into Go struct field \w*\.(\S+) of type ([\w.\[\]]*\w)",
        explain: |parts| {
            let (given, field, wanted) = (parts.get(1), parts.get(2), parts.get(3));
            let step = if wanted == "string" {
                "put its value in quotes".into()
            } else {
                format!("give it a value of type {wanted}")
            };
            steps(format!("`{field}` may not be of type {given}"), [step, MEND.into()])
        },
    },
    KnownError {
        gate: "Validation",
        word: "forbidden",
        pattern: r"updates to statefulset spec for fields other than",
        explain: |_| {
            let replace = "or delete the StatefulSet with `--cascade=orphan`, which keeps its pods and claims, and apply it again";
            steps(
                "a field of the StatefulSet cannot change",
                ["undo the change".into(), replace.into(), SHOW_LINE.into()],
            )
        },
    },
    KnownError {
        gate: "Validation",
        word: "immutable",
        pattern: r"([\w.\[\]]+): (?:Invalid value|Forbidden): (?s:.)*?(?:field|spec) is immutable",
        explain: |parts| immutable(&parts.get(1)),
    },
    KnownError {
        gate: "Validation",
        word: "change",
        pattern: r"cannot change (roleRef)|([\w.\[\]]+): Invalid value: \S+ may not change once set|(spec): Forbidden: pod updates may not change",
        explain: |parts| immutable(&parts.any()),
    },
    KnownError {
        gate: "PodNodeSelector",
        word: "selector",
        pattern: r"pod node label selector (?:conflicts with|labels conflict with|does not extend) (?:its )?(?:namespace|project)",
        explain: |_| {
            let step =
                "remove from `nodeSelector` the labels that the namespace's node selector sets or does not allow";
            steps("the pod's `nodeSelector` conflicts with its namespace's", [step.into(), SHOW_LINE.into()])
        },
    },
    KnownError {
        gate: "ResourceQuota",
        word: "insufficient",
        pattern: r"insufficient quota to (?:consume|match these scopes):",
        explain: |parts| {
            steps(
                "the cluster allows this only where a quota covers it",
                [format!("have a ResourceQuota made for: {}", parts.rest)],
            )
        },
    },
    KnownError {
        gate: "Validation",
        word: "annotations",
        pattern: r"metadata\.annotations: Too long",
        explain: |_| {
            let step = "apply it with `--server-side`, or in Argo CD with `ServerSideApply=true`";
            steps("the object is too large for the copy that client-side apply keeps in an annotation", [step.into()])
        },
    },
];

fn unserved(kind: &str, api_version: &str) -> String {
    let Some(old) = BuiltInKind::find(api_version, kind) else {
        return "install its CustomResourceDefinition first, or correct `apiVersion` and `kind`".into();
    };
    let is_newer = |new: &BuiltInKind| new.is_in(KubeVersion::NEWEST) && !new.is_optional && !new.is_of_openshift();
    match (old.removed_by(KubeVersion::NEWEST), BuiltInKind::named(kind).filter(is_newer).last()) {
        (Some(release), Some(new)) => format!("Kubernetes {release} removed it: use `{}`", new.api_version),
        (Some(release), None) => format!("Kubernetes {release} removed it"),
        (None, _) if old.is_of_openshift() => "only OpenShift serves it".into(),
        (None, _) => format!("it comes with Kubernetes {}", old.first_release()),
    }
}

fn unknown_field(field: &str) -> Explanation {
    steps(
        format!("the object's kind has no field `{field}`"),
        ["correct its spelling or its indentation".into(), MEND.into()],
    )
}

fn immutable(field: &str) -> Explanation {
    let replace = "or delete the object and apply it again";
    let cost = "`clearance check --cluster` on the manifest shows the line, and what replacing the object costs";
    steps(
        format!("`{field}` cannot change once the object exists"),
        ["undo the change".into(), replace.into(), cost.into()],
    )
}
