//! What stages say, as values.

use std::fmt;

use clearance_access::authorization::aggregate;
use clearance_model::{
    Object, Text,
    cause::Cause,
    limits::Quota,
    resources::ResourceList,
    route::{Place, Route},
};
use serde::Serialize;
use serde_json::Value;

use crate::api_error::ApiError;

/// The name of a stage, as reports give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct StageName(pub &'static str);

impl StageName {
    pub(crate) const OPERATOR: Self = Self("Operator");
}

impl fmt::Display for StageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// How a stage ends.
#[derive(Debug)]
pub enum Ruling {
    Pass,
    Refuse(Denial),
    /// Whether it refuses depends on this, which is missing.
    Unknown(String),
    /// So does what it makes of the pod, and with that every later refusal.
    UnknownChange(String),
}

/// Why a stage refuses.
#[derive(Debug)]
pub struct Denial {
    /// The object or standard that refuses, where there is one.
    pub policy: Option<Text>,
    /// In the words of the real plugin.
    pub message: String,
    pub grounds: Vec<Ground>,
    /// How the API server reports it.
    pub failure: fn(String) -> ApiError,
}

/// One field that a stage objects to.
#[derive(Debug)]
pub struct Ground {
    pub cause: Cause,
    pub text: String,
    /// The field of the fact that it falls foul of.
    pub set_by: Option<Place>,
}

impl Denial {
    /// A refusal with no field to point at.
    pub fn new(policy: Option<&str>, message: impl Into<String>) -> Self {
        Self {
            policy: policy.map(Text::from),
            message: message.into(),
            grounds: Vec::new(),
            failure: ApiError::Forbidden,
        }
    }

    /// A refusal whose message lists its grounds.
    pub fn on(policy: Option<&str>, grounds: Vec<Ground>) -> Self {
        let texts: Vec<_> = grounds.iter().map(|ground| ground.text.clone()).collect();
        Self { grounds, ..Self::new(policy, aggregate(&texts)) }
    }
}

impl Ruling {
    /// Refuses for one field.
    pub fn refuse(policy: Option<&str>, cause: Cause, text: impl Into<String>, set_by: Option<Place>) -> Self {
        Self::Refuse(Denial::on(policy, vec![Ground { cause, text: text.into(), set_by }]))
    }
}

/// A stage that did not pass.
#[derive(Debug)]
pub struct StageRuling {
    pub stage: StageName,
    /// It is about an object that a controller makes, and not about the user's own.
    pub is_of_made: bool,
    pub ruling: Ruling,
}

impl StageRuling {
    pub fn refusal(&self) -> Option<(StageName, &Denial)> {
        if let Ruling::Refuse(denial) = &self.ruling { Some((self.stage, denial)) } else { None }
    }
}

/// A validating policy that an object does not pass, whatever its action.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PolicyResult {
    pub engine: StageName,
    pub policy: Text,
    pub result: PolicyOutcome,
    pub message: String,
    /// It refuses the request, and does not only warn or audit.
    #[serde(skip)]
    pub is_enforced: bool,
    /// The field of the policy.
    #[serde(skip)]
    pub source: Place,
    /// The field that it objects to, and then the edits that it spells out.
    #[serde(skip)]
    pub causes: Vec<Cause>,
    /// Their routes start at the pod, and not at the object.
    #[serde(skip)]
    pub is_of_pod: bool,
}

impl PolicyResult {
    pub fn is_refusal(&self) -> bool {
        self.is_enforced && self.result != PolicyOutcome::Unknown
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyOutcome {
    Fail,
    Error,
    Unknown,
}

/// One field of the whole pod that a stage set.
#[derive(Debug)]
pub struct FieldChange {
    pub stage: StageName,
    pub policy: Option<Text>,
    pub route: Route,
    /// Null where the field is absent.
    pub before: Value,
    pub after: Value,
}

/// A rolling update of a Deployment's pods.
#[derive(Debug)]
pub struct Rollout {
    /// What one of the old pods takes of a quota.
    pub old_usage: ResourceList,
    pub old_replicas: i64,
    /// How many pods it starts before it stops any.
    pub surge: i64,
    /// How many it may stop before a new one is ready.
    pub unavailable: i64,
}

/// What one pod, or one other object, takes of a quota.
#[derive(Debug)]
pub struct Charge<'c> {
    pub quota: &'c Object<Quota>,
    pub usage: ResourceList,
}
