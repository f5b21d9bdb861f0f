//! A policy's rules, run in order.

use std::cell::Cell;

use clearance_cel::{
    Bindings, Dialect, Environment,
    value::{Fallible, Meter},
};
use clearance_model::{Text, version::KubeVersion};
use serde_json::Value;

use super::{
    Exclusion, autogen,
    rule::{Rule, Work},
    status::Status,
    validate::Validation,
};
use crate::{
    field::{Compiled, PolicyField},
    kubernetes::body::Body,
    kyverno::{
        filters,
        rules::exception::{RuleException, with_heeded},
        scope::Scope,
    },
    request::{PolicyRequest, Review},
    verdict::{Action, Author, Engine, Mutated, Outcome, PolicyObjection, PolicyVerdict},
    webhooks,
};

pub(crate) struct RulePolicy {
    pub name: Text,
    /// Empty for a ClusterPolicy.
    namespace: Text,
    /// What an exception calls it.
    key: String,
    ignores_errors: bool,
    is_stored: bool,
    /// The `matchConditions` of its webhook.
    conditions: Body,
    /// `applyRules: One`.
    stops_at_first: bool,
    pub mutates: bool,
    pub may_deny: bool,
    rules: Vec<Rule>,
}

impl RulePolicy {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let (spec, controllers) = (document.get("spec"), autogen::controllers(document.value));
        let rules = spec.get("rules").each(|rule| {
            let mut rules = Vec::from_iter(Rule::compile(&spec, &rule, &[])?);
            for generated in autogen::generate(rule.value, &controllers) {
                rules.extend(Rule::compile(&spec, &rule.standing_for(&generated.rule), generated.template)?);
            }
            Ok(rules)
        })?;
        let (name, namespace) =
            (document.name(), if document.text("kind") == "Policy" { document.namespace() } else { "" });
        let failure_policy =
            spec.get("webhookConfiguration").find("failurePolicy").unwrap_or_else(|| spec.get("failurePolicy"));
        Ok(Self {
            name: name.into(),
            namespace: namespace.into(),
            key: if namespace.is_empty() { name.into() } else { format!("{namespace}/{name}") },
            ignores_errors: failure_policy.value == "Ignore",
            is_stored: !document.get("metadata").text("uid").is_empty(),
            conditions: Body::of(
                &spec.get("webhookConfiguration"),
                Environment {
                    dialect: Dialect::Kubernetes(KubeVersion::NEWEST),
                    has_params: false,
                    variables: Vec::new(),
                },
            )?,
            stops_at_first: spec.text("applyRules") == "One",
            mutates: rules.iter().flatten().any(|rule| matches!(rule.work, Work::Mutate(_))),
            may_deny: rules.iter().flatten().any(|rule| matches!(&rule.work, Work::Validate(_, own) if own.may_deny())),
            rules: rules.into_iter().flatten().collect(),
        })
    }

    /// The positions of the mutating rules, or the validating ones, that could match an object of the request's kind.
    pub fn rules_for(&self, request: &PolicyRequest<'_>, mutating: bool) -> Vec<usize> {
        let is_wanted = |rule: &Rule| matches!(rule.work, Work::Mutate(_)) == mutating && rule.matching.is_for(request);
        (0..self.rules.len()).filter(|position| is_wanted(&self.rules[*position])).collect()
    }

    fn author<'p>(&'p self, rule: &'p Rule, action: Action) -> Author<'p> {
        Author {
            engine: Engine::Kyverno,
            policy: &self.name,
            part: &rule.name,
            action,
            ignores_errors: self.ignores_errors,
        }
    }

    /// Whether `rule` is to run, and if so which controls of Pod Security are excepted.
    fn opens<'a>(
        &self,
        rule: &'a Rule,
        exceptions: &[&'a RuleException],
        scope: &mut Scope<'a>,
    ) -> Fallible<Option<Vec<&'a Exclusion>>> {
        let is_in_namespace = self.namespace.is_empty() || self.namespace == scope.review.request.namespace;
        if !is_in_namespace {
            return Ok(None);
        }
        // Preconditions that do not hold decide, even where it is unknown whether the rule matches.
        let matches = rule.matches(scope.review);
        if matches == Ok(false) || !rule.prelude.passes(scope).or_else(|fault| matches.clone().and(Err(fault)))? {
            return Ok(None);
        }
        matches?;
        let mut controls = Vec::new();
        for exception in exceptions {
            if exception.covers(&self.key, &rule.name, scope)? {
                if exception.controls.is_empty()
                    || !matches!(&rule.work, Work::Validate(check, _) if matches!(**check, Validation::PodSecurity(_)))
                {
                    return Ok(None);
                }
                controls.extend(&exception.controls);
            }
        }
        Ok(Some(controls))
    }

    fn own<'e>(&self, exceptions: &'e [RuleException]) -> impl Iterator<Item = (&'e RuleException, &'e str)> {
        exceptions.iter().filter(|one| one.names(&self.key)).map(|one| (one, one.namespace.as_str()))
    }

    /// Whether the API server sends the request to this policy's webhook.
    fn is_called(&self, kind: &str, review: &Review<'_>) -> Result<bool, PolicyObjection> {
        Ok(filters::is_called(kind, self.is_stored, review)
            && self.conditions.applies(review, Bindings::new(&[], &Value::Null))?)
    }

    fn status(&self, rule: &Rule, check: &Validation, review: &Review<'_>, exceptions: &[RuleException]) -> Status {
        let is_run = Cell::new(false);
        let objection = with_heeded(review, self.own(exceptions), |heeded| {
            let meter = Meter::default();
            let mut scope = Scope::new(review, &meter);
            match self
                .opens(rule, heeded, &mut scope)
                .map(|own| own.map(|controls| check.run(&mut scope, &rule.name, &controls)))
            {
                Ok(Some(Status::Objects(objection))) => Some(objection),
                Ok(status) => {
                    is_run.set(matches!(status, Some(Status::Pass)));
                    None
                }
                Err(fault) => Some(PolicyObjection::fault(fault, &rule.place).into()),
            }
        });
        match objection {
            Err(fault) => Status::fault(fault, &rule.place),
            Ok(Some(objection)) => Status::Objects(objection),
            Ok(None) if is_run.get() => Status::Pass,
            Ok(None) => Status::Skip,
        }
    }

    /// Whether this is an update of an object that would fail the rule if it were created.
    fn failed_before(
        &self,
        rule: &Rule,
        check: &Validation,
        review: &Review<'_>,
        exceptions: &[RuleException],
    ) -> bool {
        let PolicyRequest { operation: "UPDATE", old_object: object @ Value::Object(_), .. } = review.request else {
            return false;
        };
        let creation = Review::new(
            PolicyRequest { operation: "CREATE", object, old_object: &Value::Null, ..review.request },
            review.facts,
        );
        matches!(self.status(rule, check, &creation, exceptions), Status::Objects(old) if old.outcome == Outcome::Fail)
    }

    pub fn validate(
        &self,
        positions: &[usize],
        review: &Review<'_>,
        exceptions: &[RuleException],
        verdicts: &mut Vec<PolicyVerdict>,
    ) {
        let is_called = self.is_called(webhooks::VALIDATING, review);
        for rule in positions.iter().map(|position| &self.rules[*position]).filter(|_| is_called != Ok(false)) {
            let Work::Validate(check, enforcement) = &rule.work else { continue };
            let objection = match (self.status(rule, check, review, exceptions), &is_called) {
                (Status::Skip, _) => continue,
                (Status::Objects(_), Err(doubt)) => doubt.clone(),
                (Status::Objects(objection), Ok(_)) => *objection,
                (Status::Pass, Err(error)) if error.outcome == Outcome::Error => error.clone(),
                (Status::Pass, _) if self.stops_at_first => break,
                (Status::Pass, _) => continue,
            };
            let verdict = match enforcement.action(review) {
                Ok(action) => self.author(rule, action).verdict(objection),
                Err(fault) => self.author(rule, Action::Deny).verdict(PolicyObjection::fault(fault, &rule.place)),
            };
            let is_spared = rule.allows_existing && verdict.outcome == Outcome::Fail && verdict.action == Action::Deny;
            if !(is_spared && self.failed_before(rule, check, review, exceptions)) {
                verdicts.push(verdict);
            }
            if self.stops_at_first {
                break;
            }
        }
    }

    pub fn mutate(
        &self,
        positions: &[usize],
        received: &Review<'_>,
        exceptions: &[RuleException],
        mutated: &mut Mutated,
    ) {
        let (original, before) = (received.request.object, mutated.mutations.len());
        let is_called = self.is_called(webhooks::MUTATING, received);
        for rule in positions.iter().map(|position| &self.rules[*position]).filter(|_| is_called != Ok(false)) {
            let Work::Mutate(change) = &rule.work else { continue };
            let result = with_heeded(received, self.own(exceptions), |heeded| {
                let (review, meter) = (received.of(mutated.latest(original)), Meter::default());
                let mut scope = Scope::new(&review, &meter);
                let opens = self.opens(rule, heeded, &mut scope);
                opens.and_then(|opens| opens.map(|_| change.applied(&mut scope)).transpose())
            });
            let result = match result.flatten() {
                Ok(None) => Ok(None),
                result => is_called.clone().and(result.map_err(|fault| PolicyObjection::fault(fault, &rule.place))),
            };
            mutated.record(self.author(rule, Action::Deny), &rule.place, original, result);
            if self.stops_at_first && mutated.mutations.len() > before {
                break;
            }
        }
    }
}
