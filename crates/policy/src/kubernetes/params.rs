//! `paramKind` and `paramRef`.

use clearance_cel::value::{Fallible, fail};
use clearance_model::{api_resource::group_and_version, selector::LabelSelector};
use serde::Deserialize;
use serde_json::Value;

use crate::{facts::LookupKind, request::Review, selector};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParamRef {
    pub name: String,
    pub namespace: String,
    selector: LabelSelector,
    parameter_not_found_action: String,
}

/// The parameters with which to evaluate a policy, once each. A policy without any is evaluated with null.
pub(crate) fn collect<'r>(
    kind: Option<&ParamKind>,
    reference: Option<&ParamRef>,
    review: &Review<'r>,
) -> Fallible<Vec<&'r Value>> {
    let Some((kind, reference)) = kind.zip(reference) else { return Ok(vec![&Value::Null]) };
    let sort = LookupKind::Kind { group: group_and_version(&kind.api_version).0, kind: &kind.kind };
    let namespace = if reference.namespace.is_empty() { review.request.namespace } else { &reference.namespace };
    let mut found = Vec::new();
    if reference.name.is_empty() {
        for candidate in sort.look_through(review.facts, namespace)? {
            found.extend(selector::selects(&reference.selector, candidate)?.then_some(candidate));
        }
    } else {
        found.extend(sort.look_up(review.facts, namespace, &reference.name)?);
    }
    if found.is_empty() && reference.parameter_not_found_action != "Allow" {
        fail!("failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction");
    }
    Ok(found)
}
