//! ValidatingPolicy, MutatingPolicy and ImageValidatingPolicy, and their namespaced forms.

use clearance_cel::{
    Bindings, Budget, Dialect, Environment,
    value::{Fault, json},
};
use clearance_model::{Text, route::Place};
use serde_json::{Value, json};

use super::{
    CelException,
    rules::{self, exception::with_heeded},
    scope::template_keys,
};
use crate::{
    field::{Compiled, PolicyField},
    kubernetes::{body::Body, matching::MatchResources},
    request::{PolicyRequest, Review},
    selector,
    verdict::{Action, Author, Engine, Mutated, PolicyObjection, PolicyVerdict},
    webhooks,
};

/// The controllers for which a policy on pods is rewritten, by the kind whose shape they share.
const CONTROLLERS: [(&str, &[&str]); 2] =
    [("Deployment", &["daemonsets", "deployments", "replicasets", "statefulsets", "jobs"]), ("CronJob", &["cronjobs"])];

pub(crate) struct CelPolicy {
    kind: Text,
    name: Text,
    namespace: Text,
    action: Action,
    ignores_errors: bool,
    pub is_reinvoked: bool,
    is_stored: bool,
    place: Place,
    /// The policy as it is written, and then as it is rewritten for controllers.
    variants: Vec<(MatchResources, Body)>,
}

impl CelPolicy {
    /// Nothing for a policy that takes no part in admission.
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Option<Self>> {
        let (spec, kind) = (document.get("spec"), document.text("kind"));
        if spec.get("evaluation").text("mode") == "JSON" || spec.find("targetMatchConstraints").is_some() {
            return Ok(None);
        }
        let is_admitting = spec.value["evaluation"]["admission"]["enabled"] != false;
        if !is_admitting && kind.ends_with("MutatingPolicy") {
            return Ok(None);
        }
        let constraints: MatchResources = spec.get("matchConstraints").read()?;
        let environment = Environment { dialect: Dialect::Kyverno, has_params: false, variables: Vec::new() };
        // Only the conditions of a policy on signatures can be evaluated.
        let conditions = json!({"matchConditions": spec.value["matchConditions"]});
        let written = if kind.ends_with("ImageValidatingPolicy") { &conditions } else { spec.value };
        let mut variants = vec![(constraints.clone(), Body::of(&spec.standing_for(written), environment.clone())?)];
        let chosen: Option<Vec<String>> = spec.get("autogen").get("podControllers").get("controllers").read()?;
        for (shape, resources) in CONTROLLERS.into_iter().filter(|_| is_only_for_pods(&constraints)) {
            let mut constraints = constraints.clone();
            let rule = &mut constraints.resource_rules[0];
            rule.api_groups = vec!["apps".into(), "batch".into()];
            rule.resources = resources.iter().map(ToString::to_string).collect();
            rule.resources.retain(|resource| chosen.as_ref().is_none_or(|chosen| chosen.contains(resource)));
            let rewritten = for_controllers(written, template_keys(shape).unwrap_or_default());
            variants.push((constraints, Body::of(&spec.standing_for(&rewritten), environment.clone())?));
        }
        Ok(Some(Self {
            kind: kind.into(),
            name: document.name().into(),
            namespace: if kind.starts_with("Namespaced") { document.namespace() } else { "" }.into(),
            action: if is_admitting {
                Action::strongest(&spec.get("validationActions"))?.unwrap_or(Action::Deny)
            } else {
                Action::Audit
            },
            ignores_errors: spec.text("failurePolicy") == "Ignore",
            is_reinvoked: spec.text("reinvocationPolicy") == "IfNeeded",
            is_stored: !document.get("metadata").text("uid").is_empty(),
            place: spec.place,
            variants,
        }))
    }

    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.variants.iter().any(|(constraints, _)| constraints.is_for(request))
    }

    pub fn mutates(&self) -> bool {
        self.kind.ends_with("MutatingPolicy")
    }

    fn author(&self) -> Author<'_> {
        Author {
            engine: Engine::Kyverno,
            policy: &self.name,
            part: "",
            action: self.action,
            ignores_errors: self.ignores_errors,
        }
    }

    /// The body that applies to the request, and what exceptions allow it.
    fn selected(
        &self,
        review: &Review<'_>,
        exceptions: &[&CelException],
    ) -> Result<Option<(&Body, Value)>, PolicyObjection> {
        let kind = if self.mutates() { webhooks::MUTATING } else { webhooks::VALIDATING };
        if !self.namespace.is_empty() && self.namespace != review.request.namespace
            || !super::filters::is_called(kind, self.is_stored, review)
        {
            return Ok(None);
        }
        let mut matching =
            self.variants.iter().map(|(constraints, body)| Ok(constraints.matches(review)?.then_some(body)));
        let body = matching
            .find_map(Result::transpose)
            .transpose()
            .map_err(|fault| PolicyObjection::fault(fault, &self.place))?;
        let Some(body) = body else { return Ok(None) };
        let (mut images, mut values, mut is_excepted) = (Vec::new(), Vec::new(), false);
        for exception in exceptions {
            if exception.body.applies(review, Bindings::new(&[], &Value::Null))? {
                is_excepted = true;
                images.extend_from_slice(&exception.images);
                values.extend_from_slice(&exception.values);
            }
        }
        Ok(match (is_excepted, images.is_empty() && values.is_empty()) {
            (true, true) => None,
            (false, _) => Some((body, Value::Null)),
            (true, false) => Some((body, json!({"allowedImages": images, "allowedValues": values}))),
        })
    }

    fn own<'e>(&self, exceptions: &'e [CelException]) -> impl Iterator<Item = (&'e CelException, &'e str)> {
        let is_own =
            |one: &&CelException| one.policies.iter().any(|(kind, name)| *kind == self.kind && *name == self.name);
        exceptions.iter().filter(is_own).map(|one| (one, one.namespace.as_str()))
    }

    pub fn validate(&self, review: &Review<'_>, exceptions: &[CelException]) -> Option<PolicyVerdict> {
        let objection = with_heeded(review, self.own(exceptions), |heeded| self.objection(review, heeded));
        let objection = objection.unwrap_or_else(|fault| Some(PolicyObjection::fault(fault, &self.place)))?;
        // `failurePolicy` excuses an error in a condition, and no other.
        let is_of_condition = || {
            let selected = self.selected(review, &[]).ok().flatten();
            selected
                .is_some_and(|(body, _)| body.applies(review, Bindings::new(&body.variables, &Value::Null)).is_err())
        };
        Some(Author { ignores_errors: self.ignores_errors && is_of_condition(), ..self.author() }.verdict(objection))
    }

    fn objection(&self, review: &Review<'_>, exceptions: &[&CelException]) -> Option<PolicyObjection> {
        self.selected(review, exceptions).transpose()?.map_or_else(Some, |(body, allowed)| {
            let bindings = Bindings::new(&body.variables, &Value::Null).allowing(&allowed);
            if self.kind.ends_with("ImageValidatingPolicy") {
                let unknown =
                    || PolicyObjection::fault(Fault::needs("a registry, for the image's signatures"), &self.place);
                return body.applies(review, bindings).map_or_else(Some, |applies| applies.then(unknown));
            }
            PolicyObjection::decisive(body.objections(review, bindings, Budget::Unlimited))
        })
    }

    /// An error in any patch undoes the earlier ones.
    pub fn mutate(&self, received: &Review<'_>, exceptions: &[CelException], mutated: &mut Mutated) {
        let original = received.request.object;
        let patched = |review: &Review<'_>, exceptions: &[&CelException]| {
            let Some((body, allowed)) = self.selected(review, exceptions)? else { return Ok(None) };
            let (bindings, mut latest) = (Bindings::new(&body.variables, &Value::Null).allowing(&allowed), None);
            for patch in if body.applies(review, bindings)? { &body.patches[..] } else { &[] } {
                let object = latest.as_ref().unwrap_or(review.request.object);
                latest = patch.apply(&review.of(object), bindings)?.or(latest);
            }
            Ok(latest)
        };
        let result = with_heeded(received, self.own(exceptions), |heeded| {
            patched(&received.of(mutated.latest(original)), heeded)
        });
        let result = result.unwrap_or_else(|fault| Err(PolicyObjection::fault(fault, &self.place)));
        mutated.record(self.author(), &self.place, original, result);
    }
}

fn is_only_for_pods(constraints: &MatchResources) -> bool {
    let [rule] = &constraints.resource_rules[..] else { return false };
    (rule.api_groups == [""]
        && rule.api_versions == ["v1"]
        && rule.resources == ["pods"]
        && rule.resource_names.is_empty())
        && constraints.exclude_resource_rules.is_empty()
        && selector::is_empty(&constraints.namespace_selector)
        && selector::is_empty(&constraints.object_selector)
}

/// Kyverno rewrites the text. Of a mutating policy it leaves the variables and JSON patches as they are.
fn for_controllers(spec: &Value, keys: &[&str]) -> Value {
    let moved = |text: &str, fields: &[&str]| rules::moved(text, &["object", "oldObject"], fields, keys);
    if spec.get("mutations").is_none() {
        return json::rewrite_text(spec, &|text| moved(text, &["spec", "metadata"]));
    }
    let converted = |text: &str| moved(text, &["spec", "metadata.labels", "metadata.annotations"]);
    let mut spec = spec.clone();
    spec["matchConditions"] = json::rewrite_text(&spec["matchConditions"], &converted);
    for mutation in spec["mutations"].as_array_mut().into_iter().flatten() {
        if let Some(Value::String(expression)) = mutation.pointer_mut("/applyConfiguration/expression") {
            *expression = converted(expression);
            if expression.trim_start().starts_with("Object{") {
                *expression =
                    keys.iter().rev().fold(expression.clone(), |inner, key| format!("Object{{{key}: {inner}\n}}"));
            }
        }
    }
    spec
}
