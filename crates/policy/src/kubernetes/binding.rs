//! A policy with its bindings. Without one it does nothing.

use clearance_cel::{Dialect, Environment, value::json};
use clearance_model::{Text, route::Place, version::KubeVersion};
use serde_json::Value;

use super::{
    body::Body,
    matching::MatchResources,
    params::{self, ParamKind, ParamRef},
};
use crate::{
    field::{Compiled, PolicyField},
    request::Review,
    selector::all,
    verdict::{Action, Author, Engine, PolicyObjection},
};

pub(crate) struct BoundPolicy {
    pub name: Text,
    pub constraints: MatchResources,
    pub(crate) param_kind: Option<ParamKind>,
    pub body: Body,
    ignores_errors: bool,
    pub is_reinvoked: bool,
    pub bindings: Vec<Binding>,
}

pub(crate) struct Binding {
    pub name: Text,
    pub policy: Text,
    resources: MatchResources,
    pub(crate) param_ref: Option<ParamRef>,
    action: Action,
    place: Place,
}

impl BoundPolicy {
    pub fn compile(document: &PolicyField<'_>, server: KubeVersion) -> Compiled<Self> {
        let spec = document.get("spec");
        // A server takes in a new policy only what the release before it had, and runs whatever it has stored.
        let is_stored = !json::text(document.value, &["metadata", "uid"]).is_empty();
        let dialect = Dialect::Kubernetes(if is_stored { KubeVersion::NEWEST } else { KubeVersion(server.0 - 1) });
        let constraints: MatchResources = spec.get("matchConstraints").read()?;
        if constraints.resource_rules.is_empty() {
            return Err(spec
                .get("matchConstraints")
                .get("resourceRules")
                .invalid("`matchConstraints.resourceRules` is required"));
        }
        let param_kind: Option<ParamKind> = spec.get("paramKind").read()?;
        Ok(Self {
            name: document.name().into(),
            constraints,
            body: Body::of(&spec, Environment { dialect, has_params: param_kind.is_some(), variables: Vec::new() })?,
            param_kind,
            ignores_errors: spec.text("failurePolicy") == "Ignore",
            is_reinvoked: spec.text("reinvocationPolicy") == "IfNeeded",
            bindings: Vec::new(),
        })
    }

    pub(super) fn author<'p>(&'p self, engine: Engine, binding: &'p Binding) -> Author<'p> {
        Author {
            engine,
            policy: &self.name,
            part: &binding.name,
            action: binding.action,
            ignores_errors: self.ignores_errors,
        }
    }

    /// The parameters with which `binding` applies the policy to the request: none if it does not match.
    pub(super) fn invocations<'r>(
        &self,
        binding: &Binding,
        review: &Review<'r>,
    ) -> Result<Vec<&'r Value>, PolicyObjection> {
        let invocations =
            all([self.constraints.matches(review), binding.resources.matches(review)]).and_then(|matches| {
                if matches {
                    params::collect(self.param_kind.as_ref(), binding.param_ref.as_ref(), review)
                } else {
                    Ok(Vec::new())
                }
            });
        invocations.map_err(|fault| PolicyObjection::fault(fault, &binding.place))
    }
}

impl Binding {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let spec = document.get("spec");
        let actions = spec.get("validationActions");
        let action = match Action::strongest(&actions)? {
            Some(action) => action,
            None if document.text("kind").starts_with("Mutating") => Action::Deny,
            None => return Err(actions.invalid("`validationActions` is required")),
        };
        Ok(Self {
            name: document.name().into(),
            policy: spec.get("policyName").required_text()?.into(),
            resources: spec.get("matchResources").read()?,
            param_ref: spec.get("paramRef").read()?,
            action,
            place: spec.place,
        })
    }
}

impl Action {
    /// The strongest of a list of `validationActions`.
    pub(crate) fn strongest(actions: &PolicyField<'_>) -> Compiled<Option<Self>> {
        let actions = actions.each(|action| match action.value.as_str() {
            Some("Deny") => Ok(Self::Deny),
            Some("Warn") => Ok(Self::Warn),
            Some("Audit") => Ok(Self::Audit),
            _ => Err(action.invalid("expected `Deny`, `Warn` or `Audit`")),
        });
        Ok(actions?.into_iter().max())
    }
}
