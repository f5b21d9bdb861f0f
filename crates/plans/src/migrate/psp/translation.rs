//! The CEL of one ValidatingAdmissionPolicy, within what a server compiles, evaluates and stores.

use clearance_model::{Object, security_policy::SecurityPolicy, wording::ticked};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    cel,
    cel::{CelRequirement, literal},
    profiles::{HolderProfile, PolicyHolder, may_use},
};
use crate::limits::{EXPRESSION_BYTES, OBJECT_BYTES};

const REFUSAL: &str = "no former PodSecurityPolicy admits the pod as it is";
/// The server drops a message of more than 5 KiB, so more would not be read.
const MOST_REASONS: usize = 50;
/// What the server records of each variable in `managedFields`, and the keys around it.
const VARIABLE_OVERHEAD: usize = 100;
/// A request may cost 10,000,000, and each of a policy's two questions to the authorizer costs 350,000.
const MOST_ASKED: usize = 13;

/// Former policies, of which one must admit a pod.
#[derive(Default)]
pub(super) struct Translation {
    variables: Vec<(String, String)>,
    admits: Vec<String>,
    reasons: Vec<String>,
    bytes: usize,
    /// How many of the policies ask the authorizer.
    asked: usize,
    /// The names of the policies for which there is no room.
    left_out: Vec<String>,
}

impl Translation {
    /// `None` if anyone may use a policy that refuses nothing.
    pub fn new(
        policies: &[&Object<SecurityPolicy>],
        profile: &HolderProfile,
        everywhere: &HolderProfile,
    ) -> Option<Self> {
        let mut translation = Self::default();
        // Should there be no room for all, those that only administrators hold are the ones to go.
        let need = |number: &usize| {
            let holders = &profile[*number];
            std::cmp::Reverse((holders.contains(&PolicyHolder::Anyone), *holders != everywhere[*number], holders.len()))
        };
        for number in (0..policies.len()).sorted_by_key(need) {
            let (name, holders, demands) = (policies[number].name(), &profile[number], cel::demands(policies[number]));
            if demands.is_empty() && holders.contains(&PolicyHolder::Anyone) {
                return None;
            }
            translation.add(number, name, may_use(holders, name), holders.contains(&PolicyHolder::Bound), demands);
        }
        Some(translation)
    }

    fn add(&mut self, number: usize, name: &str, may_use: String, asks: bool, demands: Vec<CelRequirement>) {
        let (usable, objections) = (format!("psp{number}_usable"), format!("psp{number}_objections"));
        let (mut variables, mut entries) = (vec![(usable.clone(), may_use)], Vec::new());
        for CelRequirement { subject, condition, objection } in demands {
            entries.push(format!("variables.psp{number}_{subject} ? '' : {}", literal(&objection)));
            variables.push((format!("psp{number}_{subject}"), condition));
        }
        if !entries.is_empty() {
            variables.push((objections.clone(), format!("[{}].filter(m, m != '')", entries.join(", "))));
        }
        let bytes: usize = variables.iter().map(|(_, expression)| literal(expression).len() + VARIABLE_OVERHEAD).sum();
        let admits = match (entries.is_empty(), asks) {
            (true, _) => format!("variables.{usable}"),
            (false, false) => format!("(variables.{usable} && size(variables.{objections}) == 0)"),
            (false, true) => format!("(size(variables.{objections}) == 0 && variables.{usable})"),
        };
        let is_too_long = variables.iter().any(|(_, expression)| expression.len() > EXPRESSION_BYTES)
            || (self.admits.len() + 1) * (admits.len() + " || ".len()) > EXPRESSION_BYTES / 2;
        if is_too_long || self.bytes + bytes > OBJECT_BYTES {
            return self.left_out.push(name.into());
        }
        if !entries.is_empty() && self.reasons.len() < MOST_REASONS {
            let reason = format!("{} + variables.{objections}.join(', ') + ']'", literal(&format!(" {name}: [")));
            // A message has no authorizer.
            let is_shown =
                if asks { format!("size(variables.{objections}) > 0") } else { format!("variables.{usable}") };
            self.reasons.push(format!("({is_shown} ? {reason} : '')"));
        }
        (self.bytes, self.asked) = (self.bytes + bytes, self.asked + usize::from(asks));
        self.variables.append(&mut variables);
        self.admits.push(admits);
    }

    /// The ways in which this may refuse a pod that a policy admitted.
    pub(crate) fn doubts(&self) -> impl Iterator<Item = String> {
        let left_out = (!self.left_out.is_empty()).then(|| {
            format!("it has no room for {}, and refuses the pods that only those admit", ticked(&self.left_out))
        });
        let asked = (self.asked > MOST_ASKED).then(|| {
            format!("it refuses a pod for which it must ask the authorizer about more than {MOST_ASKED} policies")
        });
        left_out.into_iter().chain(asked)
    }

    pub fn variables(&self) -> Value {
        let all = cel::with_shared(self.variables.clone()).into_iter();
        all.map(|(name, expression)| json!({"name": name, "expression": expression})).collect()
    }

    pub fn validation(&self) -> Value {
        let explanation = [&literal(&format!("{REFUSAL}:"))].into_iter().chain(&self.reasons).join(" + ");
        let expression = if self.admits.is_empty() { "false".into() } else { self.admits.join(" || ") };
        json!({"expression": expression, "reason": "Forbidden", "message": REFUSAL, "messageExpression": explanation})
    }
}
