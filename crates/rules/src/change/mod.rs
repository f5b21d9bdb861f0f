//! Rules on what a change does, which compare the cluster before and after it.

mod gains_permission;
mod needs_more;
mod removes_reference;
mod rewrites_volume;

use itertools::Itertools;

use crate::{
    finding::Rule,
    survey::{Judged, Survey},
};

pub(crate) static RULES: &[&Rule] =
    &[&needs_more::RULE, &gains_permission::RULE, &rewrites_volume::RULE, &removes_reference::RULE];

/// Each workload after the change, with its earlier self if it has one.
fn counterparts<'s>(
    before: &'s Survey<'s>,
    after: &'s Survey<'s>,
) -> impl Iterator<Item = (Option<&'s Judged<'s>>, &'s Judged<'s>)> {
    // Alternative installs define namesakes, which are paired in their order.
    let key = |judged: &Judged<'_>| (judged.workload.full_name(), judged.is_reported());
    let mut earlier = before.judged.iter().into_group_map_by(|judged| key(judged));
    earlier.values_mut().for_each(|namesakes| namesakes.reverse());
    after.judged.iter().map(move |judged| (earlier.get_mut(&key(judged)).and_then(Vec::pop), judged))
}
