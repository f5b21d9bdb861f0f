//! The words for an object or a key that a pod names, and that is not there.

use clearance_node::data::{MissingKey, MissingReference};

use crate::finding::Finding;

/// `finding` with the label and the cure of `missing`.
pub(crate) fn explained(finding: Finding, missing: &MissingReference) -> Finding {
    let MissingReference { kind, namespace, name, .. } = missing;
    let optional =
        if *kind == clearance_model::references::CLAIM { "" } else { ", or mark the reference `optional: true`" };
    let Some(MissingKey { name: key, listed_at, nearest, is_binary_data, .. }) = &missing.key else {
        let label = format!("namespace `{namespace}` has no such {kind}, and the input creates none");
        return finding.label(label).help(format!("create it{optional}"));
    };
    let finding = finding.related(
        listed_at.clone(),
        format!(
            "{kind} `{name}` gets its keys from {}",
            if listed_at.origin.is_built_in() { "the cluster" } else { "here" }
        ),
    );
    match (is_binary_data, nearest) {
        (true, _) => finding
            .label("an environment variable cannot read a key of `binaryData`")
            .help(format!("move `{key}` to `data`, or mount it as a file")),
        (_, Some(nearest)) => finding
            .label(format!("{kind} `{name}` has no such key; the nearest is `{nearest}`"))
            .help(format!("write `{nearest}`, or add `{key}` to the {kind}")),
        _ => finding.label(format!("{kind} `{name}` has no such key")).help(format!("add it{optional}")),
    }
}
