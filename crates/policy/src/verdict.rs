//! What policies say of a request.

use clearance_admission::{StageName, stages};
use clearance_cel::value::Fault;
use clearance_model::{
    Text,
    route::{Place, Route},
};
use serde_json::Value;

/// Who evaluates a policy, in the order in which the API server asks them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Engine {
    MutatingAdmissionPolicy,
    ValidatingAdmissionPolicy,
    Gatekeeper,
    Kyverno,
}

impl Engine {
    pub(crate) fn stage(self) -> StageName {
        match self {
            Self::MutatingAdmissionPolicy => stages::MUTATING_POLICY,
            Self::ValidatingAdmissionPolicy => stages::VALIDATING_POLICY,
            Self::Gatekeeper => stages::GATEKEEPER,
            Self::Kyverno => stages::KYVERNO,
        }
    }
}

/// How a policy was not passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Fail,
    Error,
    Unknown,
}

/// What the cluster does about it, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    Audit,
    Warn,
    Deny,
}

/// A policy that a request does not pass.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyVerdict {
    pub engine: Engine,
    pub policy: Text,
    /// The rule of a Kyverno policy, or the binding of an admission policy.
    pub part: Text,
    pub outcome: Outcome,
    pub action: Action,
    pub message: String,
    /// The field of the policy that decided.
    pub place: Place,
    /// The field of the object, where that is known.
    pub route: Option<Route>,
    /// The fields to set, where the policy spells them out.
    pub cure: Vec<(Route, Value)>,
}

/// One change to the object.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyMutation {
    pub engine: Engine,
    pub policy: Text,
    pub part: Text,
    pub place: Place,
    /// The whole object afterwards.
    pub object: Value,
    ignores_errors: bool,
}

impl PolicyMutation {
    /// The verdict on a change that the API server cannot take.
    pub(crate) fn undone(self, reason: String) -> PolicyVerdict {
        let Self { engine, policy, part, place, ignores_errors, .. } = &self;
        let author = Author { engine: *engine, policy, part, action: Action::Deny, ignores_errors: *ignores_errors };
        author.verdict(PolicyObjection::fault(Fault::Error(reason), place))
    }
}

/// What the mutating policies of one engine did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mutated {
    pub mutations: Vec<PolicyMutation>,
    /// Those that failed, or whose effect is unknown.
    pub verdicts: Vec<PolicyVerdict>,
    /// An API server runs its policies in no set order, and another would give another result.
    pub(crate) depends_on_order: bool,
}

impl Mutated {
    /// The object so far, which was `original`.
    pub(crate) fn latest<'v>(&'v self, original: &'v Value) -> &'v Value {
        self.mutations.last().map_or(original, |mutation| &mutation.object)
    }

    /// Keeps what `author` made of the object, if that is a change.
    pub(crate) fn record(
        &mut self,
        author: Author<'_>,
        place: &Place,
        original: &Value,
        result: Result<Option<Value>, PolicyObjection>,
    ) {
        match result {
            Ok(Some(object)) if object != *self.latest(original) => {
                let (engine, policy, part) = (author.engine, author.policy.into(), author.part.into());
                self.mutations.push(PolicyMutation {
                    engine,
                    policy,
                    part,
                    place: place.clone(),
                    object,
                    ignores_errors: author.ignores_errors,
                });
            }
            Ok(_) => {}
            Err(objection) => self.verdicts.push(author.verdict(objection)),
        }
    }
}

/// A verdict before it is known whose it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicyObjection {
    pub outcome: Outcome,
    pub message: String,
    pub place: Place,
    pub route: Option<Route>,
    pub cure: Box<[(Route, Value)]>,
}

impl PolicyObjection {
    pub fn failure(message: String, place: &Place, route: Option<Route>) -> Self {
        Self { outcome: Outcome::Fail, message, place: place.clone(), route, cure: Box::default() }
    }

    /// Of the objections of an engine that stops at its first, the one to report. What is unknown hides no failure.
    pub fn decisive(objections: Vec<Self>) -> Option<Self> {
        objections.into_iter().min_by_key(|objection| objection.outcome == Outcome::Unknown)
    }

    pub fn fault(fault: Fault, place: &Place) -> Self {
        let outcome = if fault.is_unknown() { Outcome::Unknown } else { Outcome::Error };
        Self { outcome, ..Self::failure(fault.to_string(), place, None) }
    }
}

/// The policy that speaks, and what follows from its objections.
#[derive(Clone, Copy)]
pub(crate) struct Author<'p> {
    pub engine: Engine,
    pub policy: &'p str,
    pub part: &'p str,
    pub action: Action,
    /// Whether its `failurePolicy` is `Ignore`.
    pub(crate) ignores_errors: bool,
}

impl Author<'_> {
    pub fn verdict(self, objection: PolicyObjection) -> PolicyVerdict {
        let PolicyObjection { outcome, message, place, route, cure } = objection;
        let action = if outcome == Outcome::Error && self.ignores_errors { Action::Audit } else { self.action };
        let (policy, part) = (self.policy.into(), self.part.into());
        PolicyVerdict { engine: self.engine, policy, part, outcome, action, message, place, route, cure: cure.into() }
    }
}
