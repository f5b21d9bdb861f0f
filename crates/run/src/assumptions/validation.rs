//! The objects under review that a server checks further than the model does.

use clearance_admission::stages::dry_run;
use clearance_cluster::DryRunAnswer;
use clearance_manifest::Listed;
use clearance_model::{api_resource::group_of, route::Origin};
use clearance_rules::survey::Survey;
use foldhash::HashSet;

use super::naming;

const KINDS: &str =
    "objects of these kinds pass the API server's own rules, as only their fields and types are checked";
const DEFINITIONS: &str =
    "the API server accepts the types and the estimated cost of the CEL rules in these definitions";
const POLICIES: &str = "each engine accepts these policies, which are compiled here but not checked as fully";

pub(super) fn all(survey: &Survey<'_>) -> Vec<String> {
    let cluster = survey.cluster;
    let refused = survey.traces().filter(|one| one.trace.own_refusal().is_some()).map(|one| one.object().origin);
    let invalid = clearance_policy::invalid_policies(cluster).map(|policy| policy.place.origin);
    let told: HashSet<_> = refused.chain(invalid).chain(survey.fragments.iter().map(|one| one.origin)).collect();
    let is_open = |origin: Origin| {
        cluster.is_reported(origin)
            && !told.contains(&origin)
            && !matches!(dry_run::answer_on_object(cluster, origin), Some(DryRunAnswer::Admitted(_)))
    };
    let is_policy = |one: &&Listed| clearance_policy::is_policy(group_of(&one.api_version), &one.kind);
    let (policies, others): (Vec<_>, Vec<_>) =
        cluster.others.iter().filter(|one| !one.is_stored && is_open(one.origin)).partition(is_policy);
    let workloads = survey.reported().map(|judged| judged.workload);
    let workloads = workloads.filter(|one| !one.is_stored() && one.built().is_none() && is_open(one.origin));
    let kinds: HashSet<_> = (others.iter().map(|one| (one.api_version.as_str(), one.kind.as_str())))
        .chain(workloads.map(|one| (&*one.api_version, one.kind)))
        .collect();
    let kinds = kinds.into_iter().filter(|(api_version, kind)| clearance_api::lacks_rules(api_version, kind));
    let definitions = survey.definitions_with_rules.iter().filter(|one| is_open(one.origin));
    let all = [
        naming(KINDS, kinds.map(|(_, kind)| kind)),
        naming(DEFINITIONS, definitions.map(|one| &one.name)),
        naming(POLICIES, policies.iter().map(|one| format!("{}/{}", one.kind, one.name))),
    ];
    all.into_iter().flatten().collect()
}
