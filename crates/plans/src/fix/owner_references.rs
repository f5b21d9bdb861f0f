//! The rule that an operator lacks when the API server refuses an owner reference.

use clearance_model::{access_request::AccessRequest, rbac::PolicyRule};

use super::from_error::ErrorRemedy;

/// The cure for each refusal by OwnerReferencesPermissionEnforcement that `log` has. The message names neither the user
/// nor the owner, so the rule has blanks.
pub fn remedies(log: &str) -> Vec<ErrorRemedy> {
    if !log.contains("ownerRef") {
        return Vec::new();
    }
    let words = log.split_whitespace().collect::<Vec<_>>().join(" ");
    let rule = |verb, resource| PolicyRule::least_for(&AccessRequest::new(verb, "GROUP", resource));
    let of_owner = (
        "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on",
        "the operator may not make its resource the owner of what it creates",
        vec![
            format!(
                "add to the operator's role, with the group and plural of the owner: {}",
                rule("update", "RESOURCE/finalizers")
            ),
            "`clearance check --platform openshift` on the operator's manifests fills those in".into(),
        ],
    );
    let of_child = (
        "cannot set an ownerRef on a resource you can't delete",
        "the operator may not change the owners of an object",
        vec![format!(
            "add to the operator's role, with the group and plural of that object: {}",
            rule("delete", "RESOURCE")
        )],
    );
    let found = [of_owner, of_child].into_iter().filter(|(message, ..)| words.contains(message));
    let remedy = |(_, problem, steps): (_, &str, _)| ErrorRemedy {
        gate: "OwnerReferencesPermissionEnforcement",
        problem: problem.into(),
        steps,
        objects: Vec::new(),
    };
    found.map(remedy).collect()
}
