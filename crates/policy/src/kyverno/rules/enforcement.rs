//! Audit or Enforce, and the namespaces in which that is overridden.

use clearance_cel::{notation::wildcard, value::Fallible};
use clearance_model::selector::LabelSelector;
use serde::Deserialize;

use crate::{
    field::{Compiled, PolicyField},
    request::Review,
    verdict::Action,
};

pub(super) struct Enforcement {
    is_enforced: bool,
    overrides: Vec<Override>,
    /// What is done where it is not enforced.
    otherwise: Action,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Override {
    action: String,
    namespaces: Vec<String>,
    namespace_selector: Option<LabelSelector>,
}

impl Enforcement {
    /// A rule's own settings come before those of the policy's `spec`.
    pub fn compile(spec: &PolicyField<'_>, rule: &PolicyField<'_>) -> Compiled<Self> {
        let own = rule.find("validate").unwrap_or_else(|| rule.standing_for(&rule.value["verifyImages"][0]));
        let action = own.find("failureAction").unwrap_or_else(|| spec.get("validationFailureAction"));
        let is_enforced = match action.value.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("enforce") => true,
            Some("audit") | None => false,
            Some(_) => return Err(action.invalid("expected `Audit` or `Enforce`")),
        };
        let overrides = own
            .find("failureActionOverrides")
            .unwrap_or_else(|| spec.get("validationFailureActionOverrides"))
            .read()?;
        let otherwise = if spec.value["emitWarning"] == true { Action::Warn } else { Action::Audit };
        if spec.value["admission"] == false {
            return Ok(Self { is_enforced: false, overrides: Vec::new(), otherwise: Action::Audit });
        }
        Ok(Self { is_enforced, overrides, otherwise })
    }

    pub fn may_deny(&self) -> bool {
        self.is_enforced || !self.overrides.is_empty()
    }

    pub fn action(&self, review: &Review<'_>) -> Fallible<Action> {
        let mut is_enforced = self.is_enforced;
        for Override { action, namespaces, namespace_selector } in &self.overrides {
            let is_listed = wildcard::matches_any(namespaces, review.request.namespace);
            let applies = match namespace_selector {
                Some(selector) => (is_listed || namespaces.is_empty()) && review.is_in_namespace(selector)?,
                None => is_listed,
            };
            if applies {
                is_enforced = action.eq_ignore_ascii_case("enforce");
                break;
            }
        }
        Ok(if is_enforced { Action::Deny } else { self.otherwise })
    }
}
