//! A constraint: a template, its parameters, what it matches and what follows.

use std::{cell::OnceCell, sync::Arc};

use clearance_cel::{
    Bindings, Budget,
    value::{Fault, json},
};
use clearance_model::{Text, route::Place};
use serde_json::{Value, json};

use super::{
    matching::{Match, Source},
    rego::input_for,
    template::{Code, Template},
};
use crate::{
    field::{Compiled, PolicyField},
    inventory::{Input, converted},
    request::Review,
    verdict::{Action, Author, Engine, Outcome, PolicyObjection},
};

pub(super) struct Constraint {
    name: Text,
    kind: Text,
    pub matching: Match,
    action: Action,
    template: Option<Arc<Template>>,
    /// The constraint as CEL sees it, and its parameters as Rego does.
    params: (Value, Input),
    place: Place,
}

pub(super) fn action_named(name: &str) -> Action {
    match name {
        "" | "deny" => Action::Deny,
        "warn" => Action::Warn,
        _ => Action::Audit,
    }
}

/// What the webhook does. A scoped constraint that is not for the webhook is only audited.
fn action(spec: &Value) -> Action {
    let is_for_admission = |scoped: &&Value| {
        let mut points = json::items(scoped, &["enforcementPoints"]).iter().map(|point| json::text(point, &["name"]));
        points.any(|name| ["*", "validation.gatekeeper.sh", "vap.k8s.io"].contains(&name))
    };
    match json::text(spec, &["enforcementAction"]) {
        "scoped" => (json::items(spec, &["scopedEnforcementActions"]).iter().filter(is_for_admission))
            .map(|scoped| action_named(json::text(scoped, &["action"])))
            .fold(Action::Audit, Ord::max),
        name => action_named(name),
    }
}

impl Constraint {
    pub fn compile(document: &PolicyField<'_>, template: Option<Arc<Template>>) -> Compiled<Self> {
        let (spec, kind) = (document.get("spec"), document.text("kind"));

        let parameters =
            template.as_ref().map_or(Value::Null, |template| template.completed(spec.get("parameters").value));
        let for_rego = if parameters.is_null() { converted(&json!({})) } else { converted(&parameters) };
        Ok(Self {
            name: document.name().into(),
            kind: kind.into(),
            matching: spec.get("match").read()?,
            action: action(spec.value),
            template,
            params: (json!({"metadata": document.value["metadata"], "spec": {"parameters": parameters}}), for_rego),
            place: spec.find("parameters").unwrap_or(spec).place,
        })
    }

    pub(crate) fn reads_inventory(&self) -> bool {
        matches!(self.template.as_deref(), Some(Template { code: Code::Rego(module), .. }) if module.reads_inventory)
    }

    pub fn author(&self) -> Author<'_> {
        let ignores_errors =
            matches!(self.template.as_deref(), Some(Template { code: Code::Cel { ignores_errors: true, .. }, .. }));
        Author { engine: Engine::Gatekeeper, policy: &self.name, part: &self.kind, action: self.action, ignores_errors }
    }

    /// `input` is the review for Rego, which is made once for all constraints.
    pub fn objections(&self, review: &Review<'_>, source: Source, input: &OnceCell<Input>) -> Vec<PolicyObjection> {
        let fault = |fault| vec![PolicyObjection::fault(fault, &self.place)];
        let template = match (self.matching.matches(review, source), &self.template) {
            (Ok(false), _) => return Vec::new(),
            (Ok(true), Some(template)) => template,
            (Ok(true), None) => return fault(Fault::needs(format_args!("the ConstraintTemplate of {}", self.kind))),
            (Err(unknown), _) => return fault(unknown),
        };
        match &template.code {
            Code::Cel { body, ignores_errors } => {
                let mut objections =
                    body.objections(review, Bindings::new(&body.variables, &self.params.0), Budget::Policy);
                // Gatekeeper reports an expression's error as a violation.
                let errors =
                    objections.iter_mut().filter(|objection| objection.outcome == Outcome::Error && !ignores_errors);
                errors.for_each(|objection| objection.outcome = Outcome::Fail);
                objections
            }
            Code::Rego(module) => {
                match module.violations(review, input.get_or_init(|| input_for(review)), &self.params.1) {
                    Ok(messages) => messages
                        .into_iter()
                        .map(|message| PolicyObjection::failure(message, &self.place, None))
                        .collect(),
                    Err(unknown) => vec![PolicyObjection::fault(unknown, &template.place)],
                }
            }
        }
    }
}
