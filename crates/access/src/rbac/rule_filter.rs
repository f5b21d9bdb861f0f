//! The rules of one kind that each of many bindings gives.

use clearance_cluster::View;
use clearance_model::{
    Object,
    rbac::{PolicyRule, Role},
    route::SourceId,
};
use foldhash::HashMap;

use super::{Bound, Grant, role, sources};

/// Rules, each as its role and its position there.
type MatchingRules<'c> = Vec<(&'c Object<Role>, usize)>;

/// Looks at each ClusterRole once. One such as `admin` has hundreds of rules, and a binding in every namespace.
pub struct RuleFilter<'c, F> {
    keeps: F,
    known: HashMap<(*const Object<Role>, Option<SourceId>), MatchingRules<'c>>,
}

impl<'c, F: Fn(&PolicyRule) -> bool> RuleFilter<'c, F> {
    /// A sieve for the rules that it `keeps`.
    pub fn new(keeps: F) -> Self {
        Self { keeps, known: HashMap::default() }
    }

    /// The kept rules that one subject of a binding gets.
    pub fn grants(&mut self, view: View<'c>, bound: Bound<'c>) -> Vec<Grant<'c>> {
        let Some(role) = role(view, bound.binding.namespace(), &bound.binding.role_ref) else { return Vec::new() };
        let view = View {
            source: view.source.filter(|source| super::files_with_other_definitions(view.cluster).contains(source)),
            ..view
        };
        let sift = || {
            let rules =
                sources(view, role).into_iter().flat_map(|source| (0..source.rules.len()).map(move |at| (source, at)));
            rules.filter(|(source, at)| (self.keeps)(&source.rules[*at])).collect::<MatchingRules<'c>>()
        };
        let grant = |&(source, position): &_| Grant { bound, role, source, position };
        if role.namespace().is_empty() {
            self.known.entry((role, view.source)).or_insert_with(sift).iter().map(grant).collect()
        } else {
            sift().iter().map(grant).collect()
        }
    }
}
