//! One rule: whom it is for, and what must hold before it runs.

use clearance_cel::value::Fallible;
use clearance_model::{Text, route::Place};

use super::{enforcement::Enforcement, mutate::RuleMutation, prelude::Prelude, validate::Validation};
use crate::{
    field::{Compiled, PolicyField},
    kyverno::matching::Match,
    request::Review,
    selector::all,
};

pub(super) struct Rule {
    pub name: Text,
    pub place: Place,
    pub matching: Match,
    excluding: Match,
    /// Whether it matches every request for its kinds.
    takes_all: bool,
    pub prelude: Prelude,
    pub work: Work,
    /// `allowExistingViolations`, which a rule in CEL does not heed.
    pub(crate) allows_existing: bool,
}

pub(super) enum Work {
    Validate(Box<Validation>, Enforcement),
    Mutate(RuleMutation),
}

impl Rule {
    /// Nothing for a rule that generates or changes other objects, which does not bear on the request.
    pub fn compile(
        spec: &PolicyField<'_>,
        rule: &PolicyField<'_>,
        template: &'static [&'static str],
    ) -> Compiled<Option<Self>> {
        let work = match rule.find("mutate") {
            Some(mutate) if mutate.find("targets").is_some() || spec.value["admission"] == false => return Ok(None),
            Some(mutate) => Work::Mutate(RuleMutation::compile(&mutate, template)?),
            None if rule.find("generate").is_some() => return Ok(None),
            None => Work::Validate(Validation::of_rule(rule, template)?.into(), Enforcement::compile(spec, rule)?),
        };
        let matching = Match::compile(&rule.get("match"))?;
        if matching.is_empty() {
            return Err(rule.get("match").invalid("a rule needs a `match`"));
        }
        let excluding = Match::compile(&rule.get("exclude"))?;
        Ok(Some(Self {
            name: rule.get("name").required_text()?.into(),
            place: rule.place.clone(),
            takes_all: matching.asks_only_for_kinds() && excluding.is_empty(),
            matching,
            excluding,
            prelude: Prelude::compile(rule)?,
            work,
            allows_existing: rule.value["validate"]["allowExistingViolations"] != false
                && rule.value["validate"]["cel"].is_null(),
        }))
    }

    /// The request is for one of its kinds.
    pub fn matches(&self, review: &Review<'_>) -> Fallible<bool> {
        if self.takes_all {
            return Ok(true);
        }
        match self.matching.matches(review) {
            Ok(false) => Ok(false),
            included => all([included, self.excluding.matches(review).map(|excluded| !excluded)]),
        }
    }
}
