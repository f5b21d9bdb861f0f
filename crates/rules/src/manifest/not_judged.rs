//! Something makes workloads, and they are not in the verdict.

use clearance_cluster::Cluster;
use clearance_manifest::Listed;
use clearance_model::{
    Object,
    data::{pod_makers, pod_makers::Maker},
    route,
    unjudged::Gap,
};
use itertools::Itertools;

use crate::finding::{Check, Finding, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "not-judged",
    severity: Severity::Warning,
    properties: &[],
    summary: "Something makes workloads that are not judged",
    explanation: "\
A run that says nothing has passed everything, so whatever it could not look into is named: a chart, a kustomization, a \
release or an application that could not be rendered, one that was rendered without some of its values, and a custom \
resource whose pods are not known. That is one of a well-known kind, or one whose operator is among the facts and may \
create workloads. Make this rule an error to require that all is judged.",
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
    let outcomes = cluster.outcomes.iter().into_group_map_by(|(source, one)| (*source, &*one.kind, &*one.name));
    let of_object = |listed: &Listed| {
        if let Some(gaps) = cluster.pod_makers.get(&listed.origin) {
            return Some(gaps.iter().map(|gap| finding(&cluster.named(listed, ()), gap)).collect_vec());
        }
        let (kind, maker) = pod_makers::find(&listed.api_version, &listed.kind)?;
        let gaps = match (maker, outcomes.get(&(listed.origin.source, kind, &*listed.name))) {
            (Maker::Operator, _) => {
                vec![gap(
                    "its operator makes the pods",
                    "write a recipe for its kind, or check its pods with `--cluster` once they exist",
                )]
            }
            (Maker::Renderer, None) => {
                vec![gap("it was not rendered", "run `clearance check` on the folder that holds it")]
            }
            (Maker::Renderer, Some(all)) => {
                let own =
                    all.iter().filter(|(_, one)| one.namespace.as_ref().is_none_or(|own| *own == listed.namespace));
                own.filter_map(|(_, one)| one.gap.clone()).unique().collect()
            }
        };
        Some(gaps.into_iter().map(|gap| finding(&cluster.named(listed, ()), &gap)).collect_vec())
    };
    let of_objects = cluster.others.iter().filter(|listed| cluster.is_reported(listed.origin)).filter_map(of_object);
    of_objects.flatten().chain(cluster.unrendered.iter().map(|folder| finding(folder, folder))).collect()
}

fn gap(reason: &str, cure: &str) -> Gap {
    Gap { reason: reason.into(), cure: cure.into(), is_partial: false }
}

fn finding<T>(object: &Object<T>, Gap { reason, cure, is_partial }: &Gap) -> Finding {
    let message =
        format!("{} is {} judged: {reason}", object.full_name(), if *is_partial { "not wholly" } else { "not" });
    Finding {
        reason: Some(reason.clone()),
        ..Finding::new(&RULE, object, route!["metadata", "name"], message).help(cure)
    }
}
