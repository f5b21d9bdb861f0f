//! The two kinds called PolicyException.

use clearance_cel::{
    Dialect, Environment,
    notation::wildcard,
    value::{Fallible, Fault, json},
};
use serde_json::Value;

use super::Exclusion;
use crate::{
    field::{Compiled, PolicyField},
    kubernetes::body::Body,
    kyverno::{conditions::Conditions, matching::Match, scope::Scope},
    request::Review,
};

/// An exception to the rules of a ClusterPolicy or Policy.
pub(crate) struct RuleException {
    pub(crate) namespace: String,
    /// Each policy, as `name` or `namespace/name`, with wildcards for its rules.
    rules: Vec<(String, Vec<String>)>,
    matching: Match,
    conditions: Conditions,
    /// If there are any, only these parts of a `podSecurity` rule are excepted.
    pub(crate) controls: Vec<Exclusion>,
}

impl RuleException {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let spec = document.get("spec");
        Ok(Self {
            namespace: document.namespace().into(),
            rules: spec
                .get("exceptions")
                .each(|one| Ok((one.get("policyName").required_text()?.into(), one.get("ruleNames").read()?)))?,
            matching: Match::compile(&spec.get("match"))?,
            conditions: Conditions::compile(&spec.get("conditions"))?,
            controls: spec.get("podSecurity").read()?,
        })
    }

    pub(crate) fn names(&self, policy: &str) -> bool {
        self.rules.iter().any(|(name, _)| name == policy)
    }

    pub(in crate::kyverno) fn covers<'a>(&'a self, policy: &str, rule: &str, scope: &mut Scope<'a>) -> Fallible<bool> {
        Ok(self.rules.iter().any(|(name, rules)| name == policy && wildcard::matches_any(rules, rule))
            && self.matching.matches(scope.review)?
            && Fault::overlook(self.conditions.hold(scope))? == Some(true))
    }
}

/// An exception to a ValidatingPolicy or MutatingPolicy.
pub(crate) struct CelException {
    pub(crate) namespace: String,
    /// Each policy's kind and name.
    pub(crate) policies: Vec<(String, String)>,
    pub(crate) body: Body,
    /// If there are any of these two, the policy still runs, and finds them in `exceptions`.
    pub(crate) images: Vec<Value>,
    pub(crate) values: Vec<Value>,
}

impl CelException {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let spec = document.get("spec");
        Ok(Self {
            namespace: document.namespace().into(),
            policies: spec
                .get("policyRefs")
                .each(|one| Ok((one.text("kind").into(), one.get("name").required_text()?.into())))?,
            body: Body::of(&spec, Environment { dialect: Dialect::Kyverno, has_params: false, variables: Vec::new() })?,
            images: json::items(spec.value, &["images"]).into(),
            values: json::items(spec.value, &["allowedValues"]).into(),
        })
    }
}

/// Runs `work` with the exceptions that Kyverno heeds. Where that is not known, and it matters, so is the result.
pub(crate) fn with_heeded<'e, E: 'e, T: PartialEq>(
    review: &Review<'_>,
    exceptions: impl Iterator<Item = (&'e E, &'e str)>,
    work: impl Fn(&[&'e E]) -> T,
) -> Fallible<T> {
    let (mut heeded, mut possible, mut doubt) = (Vec::new(), Vec::new(), None);
    for (exception, namespace) in exceptions {
        match review.facts.heeds_exceptions_in(namespace) {
            Ok(true) => heeded.push(exception),
            Ok(false) => continue,
            Err(fault) => doubt = Some(fault),
        }
        possible.push(exception);
    }
    let result = work(&heeded);
    doubt.filter(|_| work(&possible) != result).map_or(Ok(result), Err)
}
