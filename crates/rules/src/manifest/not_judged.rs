//! Something makes workloads, and they are not in the verdict.

use clearance_cluster::Cluster;
use clearance_manifest::Listed;
use clearance_model::{
    Object,
    data::{pod_makers, pod_makers::Maker},
    route,
    unjudged::{Gap, ShortfallKind},
};
use foldhash::HashSet;
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    rendering::shortfalls,
};

pub static RULE: Rule = Rule {
    name: "not-judged",
    severity: Severity::Warning,
    properties: &[],
    summary: "The pods of a chart, release or custom resource could not be judged",
    explanation: "\
A run without findings should mean that everything passed. So this rule names whatever `clearance` could not check: a \
chart, kustomization, release or application that could not be rendered, or was rendered without some of its values. \
It also names a custom resource whose pods are not known, if its kind is well known to make pods, or if its operator \
is among the facts and may create workloads.
The finding is an error if a release or application was not rendered at all, or if a change under `--against` affects \
something that is not judged. Under `rules` in `.clearance.yaml`, set this rule to `error` to fail on every case, or \
to `warning` to let them all pass.",
    flags: &[],
    bad: "
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {name: orders, namespace: shop}
spec: {replicas: 3}
",
    good: "
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata: {name: orders, namespace: shop}
spec: {cluster: {name: orders}}
",
    check: Check::Cluster(|survey| findings(survey.cluster)),
};

pub fn findings(cluster: &Cluster) -> Vec<Finding> {
    let tried: HashSet<_> = cluster.outcomes.iter().map(|(source, one)| (*source, &*one.kind, &*one.name)).collect();
    let of_object = |listed: &Listed| {
        if let Some(gaps) = cluster.pod_makers.get(&listed.origin) {
            let mut findings = gaps.iter().map(|gap| finding(&cluster.named(listed, ()), gap));
            let first = findings.next()?;
            return Some(findings.fold(first, |first, other| first.note(other.reason.as_deref().unwrap_or_default())));
        }
        let (kind, maker) = pod_makers::find(&listed.api_version, &listed.kind)?;
        let object = cluster.named(listed, ());
        match maker {
            Maker::Operator => Some(finding(
                &object,
                &gap(
                    "its operator makes the pods",
                    "write a recipe for its kind, or check its pods with `--cluster` once they exist",
                ),
            )),
            Maker::Renderer if tried.contains(&(listed.origin.source, kind, &*listed.name)) => None,
            Maker::Renderer => {
                let gap =
                    gap("it was not rendered", "run `clearance check` on its folder; its file may be at most 64 MiB");
                Some(finding(&object, &gap).severity(shortfalls::severity(cluster, &object)))
            }
        }
    };
    let of_renderings = shortfalls::distinct(cluster).filter_map(|(object, one)| match one.kind {
        ShortfallKind::Incomplete => Some(finding(&object, &one.gap)),
        ShortfallKind::Unrendered => Some(finding(&object, &one.gap).severity(shortfalls::severity(cluster, &object))),
        ShortfallKind::Failed | ShortfallKind::UnreadValue(_) => None,
    });
    let of_objects = cluster.others.iter().filter(|listed| cluster.is_reported(listed.origin)).filter_map(of_object);
    of_objects.chain(of_renderings).collect()
}

/// The custom resources whose pods are known only in part. `check` tells of those in `stage-unknown`.
pub fn partial_pods(cluster: &Cluster) -> Vec<Finding> {
    let reported = cluster.workloads.iter().filter(|workload| cluster.is_reported(workload.origin));
    let open = reported.filter_map(|workload| Some((workload, &workload.body.built()?.unknown.first()?.1)));
    let findings = open.dedup_by(|(one, _), (other, _)| one.origin == other.origin).map(|(workload, what)| {
        let gap = gap(&format!("its pods depend on {what}"), "check its pods with `--cluster` once they exist");
        finding(workload, &Gap { is_partial: true, ..gap })
    });
    findings.collect()
}

fn gap(reason: &str, cure: &str) -> Gap {
    Gap { reason: reason.into(), cure: cure.into(), is_partial: false }
}

fn finding<T>(object: &Object<T>, Gap { reason, cure, is_partial }: &Gap) -> Finding {
    let message =
        format!("{} is {} judged: {reason}", object.full_name(), if *is_partial { "not wholly" } else { "not" });
    Finding::new(&RULE, object, route!["metadata", "name"], message).reason(reason).help(cure)
}
