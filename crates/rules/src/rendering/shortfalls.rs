//! What the renderer has to tell, with the object that each thing is about.

use std::hash::BuildHasher;

use clearance_cluster::Cluster;
use clearance_model::{
    object::Object,
    unjudged::{Shortfall, ShortfallKind},
};
use foldhash::{HashMap, HashSet, fast::FixedState};
use itertools::Itertools;

use crate::finding::{Finding, Severity};

/// Each under review. The object is a release or an application, or stands for a folder or a file.
pub(crate) fn each(cluster: &Cluster) -> Vec<(Object<()>, &Shortfall)> {
    let told = cluster.outcomes.iter().filter(|(_, one)| one.shortfall.is_some());
    let outcomes = told.into_group_map_by(|(source, one)| (*source, &*one.kind, &*one.name));
    let listed = cluster.others.iter().take_while(|_| !outcomes.is_empty());
    let of_objects = listed.flat_map(|listed| {
        let all = outcomes.get(&(listed.origin.source, &*listed.kind, &*listed.name)).into_iter().flatten();
        let own = all.filter(|(_, one)| one.namespace.as_ref().is_none_or(|own| *own == listed.namespace));
        own.filter_map(|(_, one)| Some((cluster.named(listed, ()), one.shortfall.as_ref()?)))
    });
    let all = of_objects.chain(cluster.unrendered.iter().map(|folder| (folder.with(()), &folder.body)));
    all.filter(|(object, _)| cluster.is_reported(object.origin)).collect()
}

/// The same with each thing said once of an object.
pub(crate) fn distinct(cluster: &Cluster) -> impl Iterator<Item = (Object<()>, &Shortfall)> {
    each(cluster).into_iter().unique_by(|(object, one)| (object.origin, &one.kind, &one.gap))
}

/// An object that a cluster has stored has made its pods already, and they are judged as they are.
pub(crate) fn severity(cluster: &Cluster, object: &Object<()>) -> Severity {
    if cluster.listed_at(object.origin).is_some_and(|listed| listed.is_stored) {
        Severity::Warning
    } else {
        Severity::Error
    }
}

/// Those of `findings` whose object, or anything that goes into its rendering, was not the same `before`. Each is an error.
pub(crate) fn changed(before: &Cluster, after: &Cluster, findings: impl Fn(&Cluster) -> Vec<Finding>) -> Vec<Finding> {
    let with_digests = |cluster: &Cluster| {
        let told = each(cluster).into_iter().filter(|(_, one)| !matches!(one.kind, ShortfallKind::UnreadValue(_)));
        let inputs = told.map(|(object, one)| ((object.origin, &*one.gap.reason), one.inputs)).into_group_map();
        let mut written = HashMap::default();
        let digests = |finding: Finding| {
            let origin = finding.label.place.origin;
            // What stands for a folder has no bytes of its own.
            let object = || FixedState::default().hash_one((origin.length > 0).then(|| cluster.original(origin)));
            let object = *written.entry(origin).or_insert_with(object);
            let own =
                inputs.get(&(origin, finding.reason.as_deref().unwrap_or_default())).map_or(&[0][..], Vec::as_slice);
            (own.iter().map(|inputs| (finding.rule.name, object, *inputs)).collect_vec(), finding)
        };
        findings(cluster).into_iter().map(digests).collect_vec()
    };
    let known: HashSet<_> = with_digests(before).into_iter().flat_map(|(digests, _)| digests).collect();
    let new = with_digests(after).into_iter().filter(|(digests, _)| digests.iter().any(|one| !known.contains(one)));
    new.map(|(_, finding)| finding.severity(Severity::Error).note("the change reaches it")).collect()
}
