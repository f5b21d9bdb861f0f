//! Kyverno: the rules of ClusterPolicy and Policy, and the kinds that are written in CEL.

mod cel_policy;
mod conditions;
mod context;
mod filters;
mod jmespath;
mod leaf;
mod matching;
mod overlay;
mod pattern;
mod rules;
mod scope;
mod template;

pub(crate) use cel_policy::CelPolicy;
pub(crate) use context::addressed;
pub(crate) use filters::is_filtered_out;
pub(crate) use rules::{
    RulePolicy,
    exception::{CelException, RuleException},
};
