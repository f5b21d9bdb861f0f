//! What a whole run takes for granted, because the input holds something that is not modelled. The assumptions of one
//! verdict are in its trace.

mod control_plane;
mod controllers;
mod validation;

use std::fmt::Display;

use clearance_rules::survey::Survey;
use itertools::Itertools;

const MOST_NAMES: usize = 4;

/// Each completes the sentence "assumed: …". Input to which none applies gets none.
pub(crate) fn of_run(survey: &Survey<'_>) -> Vec<String> {
    let cluster = survey.cluster;
    let has_workloads = survey.reported().next().is_some();
    (control_plane::all(cluster).into_iter())
        .chain(validation::all(survey))
        .chain(has_workloads.then(|| controllers::kyverno(cluster)).flatten())
        .chain(controllers::flux(cluster))
        .chain(controllers::node_labels(cluster))
        .collect()
}

/// `sentence`, followed by the first few of `names`. `None` without any.
fn naming(sentence: &str, names: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let names = names.into_iter().map(|name| name.to_string()).sorted().dedup().collect_vec();
    let more = if names.len() > MOST_NAMES { format!(" and {} more", names.len() - MOST_NAMES) } else { String::new() };
    (!names.is_empty()).then(|| format!("{sentence}: {}{more}", names.iter().take(MOST_NAMES).join(", ")))
}
