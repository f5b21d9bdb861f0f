//! What each of many bindings gives, with each role looked at once.

use std::{hash::Hash, rc::Rc};

use clearance_cluster::View;
use clearance_model::{
    Object,
    address::ByAddress,
    rbac::{PolicyRule, Role},
};
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    rbac,
    rbac::{Bound, Grant},
};

/// Each gift, with the role and position of the first rule that has it.
type OfRole<'c, T> = Rc<[(T, &'c Object<Role>, usize)]>;

pub struct GrantIndex<'c, T, F> {
    view: View<'c>,
    of_rule: F,
    known: HashMap<ByAddress<'c, Object<Role>>, OfRole<'c, T>>,
}

impl<'c, T: Copy + Eq + Hash, F: Fn(&'c PolicyRule) -> Vec<T>> GrantIndex<'c, T, F> {
    pub fn new(view: View<'c>, of_rule: F) -> Self {
        Self { view, of_rule, known: HashMap::default() }
    }

    pub fn of(&mut self, bound: Bound<'c>) -> Vec<(T, Grant<'c>)> {
        let Some(role) = rbac::role(self.view, bound.binding.namespace(), &bound.binding.role_ref) else {
            return Vec::new();
        };
        let grant_index = self.known.entry(ByAddress(role)).or_insert_with(|| {
            let rules = (rbac::sources(self.view, role).into_iter())
                .flat_map(|source| source.body.rules.iter().enumerate().map(move |(at, rule)| (source, at, rule)));
            let all = rules
                .flat_map(|(source, at, rule)| (self.of_rule)(rule).into_iter().map(move |gift| (gift, source, at)));
            all.unique_by(|(gift, ..)| *gift).collect()
        });
        grant_index.iter().map(|&(gift, source, position)| (gift, Grant { bound, role, source, position })).collect()
    }
}
