//! `validate`: what a rule checks, and how.

use clearance_cel::value::{Fallible, Fault, Val};
use clearance_model::route::Place;

use super::{
    Exclusion,
    cel_check::CelCheck,
    patterns::Patterns,
    pod_security::PodSecurity,
    prelude::{Elements, Prelude},
    signatures::Signatures,
    status::Status,
};
use crate::{
    field::{Compiled, PolicyField},
    kyverno::{conditions::Conditions, scope::Scope, template::Template},
    verdict::{Outcome, PolicyObjection},
};

pub(super) enum Validation {
    /// What a loop can hold too, with the rule's message.
    Test(Test, Template),
    PodSecurity(PodSecurity),
    Cel(CelCheck),
    Signatures(Signatures),
    Unmodelled(Place),
}

pub(super) enum Test {
    Patterns(Patterns),
    Deny(Conditions, Place),
    Loops(Vec<Loop>),
}

pub(super) struct Loop {
    elements: Elements,
    /// Whether patterns are compared with the element, rather than with what they were compared with before.
    scopes_element: Option<bool>,
    prelude: Prelude,
    test: Test,
    place: Place,
}

/// What a test needs of its rule.
#[derive(Clone, Copy)]
struct RuleContext<'a, 'r> {
    rule: &'r str,
    message: &'a Template,
}

impl Validation {
    /// `template` leads from the object to the pod that a pattern was written for.
    pub fn of_rule(rule: &PolicyField<'_>, template: &'static [&'static str]) -> Compiled<Self> {
        let validate = rule.get("validate");
        Ok(if let Some(signatures) = Signatures::compile(rule)? {
            Self::Signatures(signatures)
        } else if let Some(standard) = validate.find("podSecurity") {
            Self::PodSecurity(PodSecurity::compile(&standard)?)
        } else if validate.find("cel").is_some() {
            Self::Cel(CelCheck::compile(rule)?)
        } else if let Some(tree) = validate.find("assert") {
            Self::Unmodelled(tree.place)
        } else {
            Self::Test(Test::compile(&validate, template)?, Template::of(validate.get("message").value, "@"))
        })
    }

    pub fn run<'a>(&'a self, scope: &mut Scope<'a>, rule: &str, excepted: &[&Exclusion]) -> Status {
        match self {
            Self::Test(test, message) => test.run(scope, None, RuleContext { rule, message }),
            Self::PodSecurity(standard) => standard.run(scope.review, rule, excepted),
            Self::Cel(check) => check.run(scope.review),
            Self::Signatures(signatures) => signatures.run(scope.review),
            Self::Unmodelled(place) => Status::fault(Fault::lacks("an `assert` tree"), place),
        }
    }
}

impl Test {
    fn compile(holder: &PolicyField<'_>, template: &'static [&'static str]) -> Compiled<Self> {
        if let Some(deny) = holder.find("deny") {
            Ok(Self::Deny(Conditions::compile(&deny.get("conditions"))?, deny.place))
        } else if let Some(patterns) = Patterns::compile(holder, template)? {
            Ok(Self::Patterns(patterns))
        } else if let Some(loops) = holder.find("foreach") {
            loops.each(Loop::compile).map(Self::Loops)
        } else {
            Err(holder.invalid("expected `pattern`, `anyPattern`, `deny`, `foreach`, `podSecurity` or `cel`"))
        }
    }

    fn run<'a>(&'a self, scope: &mut Scope<'a>, element: Option<&Val<'a>>, speaker: RuleContext<'a, '_>) -> Status {
        match self {
            Self::Patterns(patterns) => patterns.run(scope, element, speaker.rule, speaker.message),
            Self::Deny(conditions, place) => {
                deny(conditions, place, scope, speaker).unwrap_or_else(|fault| Status::fault(fault, place))
            }
            Self::Loops(loops) => Status::of_all(loops.iter().map(|each| each.run(scope, element, speaker))),
        }
    }
}

fn deny<'a>(
    conditions: &'a Conditions,
    place: &Place,
    scope: &mut Scope<'a>,
    speaker: RuleContext<'a, '_>,
) -> Fallible<Status> {
    let holding = conditions.holding(scope).map_err(|fault| fault.within("failed to check deny conditions"))?;
    let Some(holding) = holding else { return Ok(Status::Pass) };
    let route = scope.trail.route_in(scope.review.request.object);
    let messages = [speaker.message].into_iter().chain(holding.map(|condition| &condition.message));
    let messages: Vec<_> =
        messages.map(|message| message.wording(&mut scope.search())).filter(|text| !text.is_empty()).collect();
    let message = if messages.is_empty() {
        format!("validation error: rule {} failed", speaker.rule)
    } else {
        messages.join("; ")
    };
    Ok(Status::objects(PolicyObjection::failure(message, place, route)))
}

impl Loop {
    fn compile(each: PolicyField<'_>) -> Compiled<Self> {
        Ok(Self {
            elements: Elements::compile(&each)?,
            scopes_element: each.value["elementScope"].as_bool(),
            prelude: Prelude::compile(&each)?,
            test: Test::compile(&each, &[])?,
            place: each.place,
        })
    }

    /// Kyverno passes over a list that it cannot find, and over an error in any element but the last.
    fn run<'a>(&'a self, scope: &mut Scope<'a>, outer: Option<&Val<'a>>, speaker: RuleContext<'a, '_>) -> Status {
        let elements = match self.elements.find(scope) {
            Ok(elements) => elements,
            Err(fault) if fault.is_unknown() => return Status::fault(fault, &self.place),
            Err(_) => return Status::Skip,
        };
        let last = elements.len().saturating_sub(1);
        Status::of_all(elements.into_iter().enumerate().filter(|(_, element)| !element.is_null()).map(
            |(index, element)| {
                let is_map = matches!(element, Val::Map(_));
                if self.scopes_element == Some(true) && !is_map {
                    let message = "cannot use elementScope=true foreach rules for elements that are not maps";
                    return Status::fault(Fault::error(message), &self.place);
                }
                let subject = if self.scopes_element.unwrap_or(is_map) { Some(&element) } else { outer };
                let status = scope.with_element(element.clone(), index, |scope| match self.prelude.passes(scope) {
                    Ok(true) => self.test.run(scope, subject, speaker),
                    Ok(false) => Status::Skip,
                    Err(fault) => Status::fault(fault, &self.place),
                });
                match status {
                    Status::Objects(objection) if objection.outcome == Outcome::Error && index < last => Status::Skip,
                    status => status,
                }
            },
        ))
    }
}
