//! The objects under review that are no workloads, through admission.

use clearance_admission::{
    Chain, Earlier, Request, Trace,
    stages::{dry_run, validation},
};
use clearance_api::FlawKind;
use clearance_cluster::{Cluster, DryRunAnswer};
use clearance_manifest::{Listed, Node, decode::patch::PatchSign};
use clearance_model::{Object, api_resource::group_of, data::kinds::BuiltInKind};
use rayon::prelude::*;

#[derive(Default)]
pub(crate) struct OtherObjects<'c> {
    pub others: Vec<Object<Trace<'c>>>,
    pub fragments: Vec<Object<()>>,
    pub unvalidated: usize,
    pub definitions_with_rules: Vec<&'c Listed>,
}

impl<'c> OtherObjects<'c> {
    pub fn judge(chain: &Chain, cluster: &'c Cluster, earlier: Option<&Earlier<'_>>) -> Self {
        let all = cluster
            .others
            .par_iter()
            .map(|listed| (listed, true))
            .chain(cluster.undecoded.par_iter().map(|listed| (listed, false)));
        let sent = all.filter(|(listed, _)| cluster.is_reported(listed.origin) && is_sent(cluster, listed));
        let judged = sent.fold(Self::default, |mut all, (listed, is_decoded)| {
            let mut trace = chain.admit(Request::of_object(cluster, listed).after(earlier));
            all.unvalidated += usize::from(trace.is_unvalidated);
            // Admission has just parsed it, so this look costs little.
            all.definitions_with_rules.extend(has_schema_rules(cluster, listed).then_some(listed));
            if !is_decoded {
                trace.policies.clear();
                trace.rulings.retain(|ruling| ruling.stage == validation::NAME);
            }
            if !trace.flaws.is_empty() && is_fragment(cluster, listed, &trace) {
                all.fragments.extend(is_decoded.then(|| cluster.named(listed, ())));
            } else if !(trace.rulings.is_empty()
                && trace.policies.is_empty()
                && trace.flaws.is_empty()
                && trace.charges.is_empty())
                || matches!(dry_run::answer_on_object(cluster, listed.origin), Some(DryRunAnswer::Withheld(_)))
            {
                all.others.push(cluster.named(listed, trace));
            }
            all
        });
        judged.reduce(Self::default, |mut all, next| {
            all.others.extend(next.others);
            all.fragments.extend(next.fragments);
            all.definitions_with_rules.extend(next.definitions_with_rules);
            Self { unvalidated: all.unvalidated + next.unvalidated, ..all }
        })
    }
}

fn has_schema_rules(cluster: &Cluster, listed: &Listed) -> bool {
    let has_key = |object: Node<'_>| object.descendants().any(|node| node.as_str() == Some("x-kubernetes-validations"));
    listed.kind == "CustomResourceDefinition"
        && !listed.is_stored
        && cluster.originals.with_tree(listed.origin, has_key) == Some(true)
}

/// A document without a name, such as a Kustomization, is sent to no server, unless it is of a kind that one defines.
fn is_sent(cluster: &Cluster, listed: &Listed) -> bool {
    let group = group_of(&listed.api_version);
    !listed.name.is_empty()
        || BuiltInKind::find(&listed.api_version, &listed.kind).is_some()
        || cluster
            .facts
            .custom_resources
            .iter(None)
            .map(|one| one.body.resource())
            .any(|one| one.group == group && one.kind() == listed.kind)
}

/// Whether it is a patch, by its directives, or by lacking only what a file of that name or a namesake may supply.
fn is_fragment(cluster: &Cluster, listed: &Listed, trace: &Trace<'_>) -> bool {
    let has_namesake = || {
        let kind = cluster.kind(group_of(&listed.api_version), &listed.kind);
        let mut all = kind
            .into_iter()
            .flat_map(|kind| kind.definitions(cluster, kind.namespace(cluster, &listed.namespace), &listed.name));
        all.any(|one| one.origin.source != listed.origin.source && cluster.is_reported(one.origin))
    };
    let lacks_fields = trace.flaws.iter().any(|flaw| flaw.kind == FlawKind::Missing)
        && !trace.flaws.iter().any(|flaw| flaw.is_of_decoding());
    match listed.patch_sign {
        PatchSign::None => false,
        PatchSign::Found => lacks_fields && has_namesake(),
        PatchSign::Named => lacks_fields,
        PatchSign::Directive => true,
    }
}
